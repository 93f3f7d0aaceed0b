//! Making a pooled PDO from the constructor's arguments.

use super::{
    PooledPdo,
    connect_args::{ConnectArgs, hiding_password, number},
    connector::Connector,
};
use crate::api;
use crate::cooperate::PDO_EXCEPTION;
use crate::pdo::{
    connection::Waited,
    driver::{DriverKind, PipelineMode, Refusal},
    ffi::{Constructor, Dbh, PDO, throw},
    rules::{
        MYSQL, PGSQL, Rules, SQLITE,
        dsn::{self, Storage},
        options,
    },
};
use crate::pool::{Limits, NEVER, Nanos};
use crate::zend::{Args, Class, Result, Value, engine};

/// These classes exist from PHP 8.4 on.
static SUBCLASSES: [(&Rules, Class); 3] = [
    (&PGSQL, Class::named("Pdo\\Pgsql")),
    (&MYSQL, Class::named("Pdo\\Mysql")),
    (&SQLITE, Class::named("Pdo\\Sqlite")),
];

struct Sizes {
    limits: Limits,
    cache: usize,
    pipeline: usize,
    health_interval: Nanos,
}

fn sizes(args: Args, connect_args: &ConnectArgs) -> Result<Sizes> {
    let count = |attribute, least, default| {
        Ok(number(args, connect_args.option(attribute), attribute, least, true)?
            .map_or(default, |count| count as usize))
    };
    let (min, max) = (count(options::MIN, 0, 0)?, count(options::MAX, 1, options::DEFAULT_MAX)?);
    let cache = count(options::STMT_CACHE_SIZE, 0, 0)?;
    let interval =
        number(args, connect_args.option(options::HEALTHCHECK_INTERVAL), options::HEALTHCHECK_INTERVAL, 0, false)?
            .filter(|seconds| *seconds > 0.0);
    let pipeline = count(options::PIPELINE, 0, 0)?;
    if pipeline > options::DEEPEST_PIPELINE {
        return Err(args
            .value_error(3, &format!("must not have a PDO::ATTR_POOL_PIPELINE above {}", options::DEEPEST_PIPELINE)));
    }
    if min > max {
        let problem = format!("must not have a PDO::ATTR_POOL_MIN ({min}) greater than PDO::ATTR_POOL_MAX ({max})");
        return Err(args.value_error(3, &problem));
    }
    Ok(Sizes {
        limits: Limits { min, ..Limits::new(max) },
        cache,
        pipeline,
        health_interval: interval.and_then(api::nanos).unwrap_or(NEVER),
    })
}

fn rules(args: Args, connect_args: &ConnectArgs) -> Result<&'static Rules> {
    let Some((name, _)) = dsn::split(connect_args.dsn()) else {
        return Err(args.error(&PDO_EXCEPTION, 0, "must be a valid data source name"));
    };
    if name == b"uri" {
        return Err(throw("IM001", "A pooled PDO needs the data source name itself, not a uri: that leads to one"));
    }
    if Rules::named(name).is_some() && engine::find_module(&format!("pdo_{}", String::from_utf8_lossy(name))).is_none()
    {
        return Err(PDO_EXCEPTION.throw("could not find driver"));
    }
    let rules = DriverKind::named(name).map_err(Refusal::throw)?.rules;
    if connect_args.is_persistent() {
        return Err(throw(
            "IM001",
            "PDO::ATTR_PERSISTENT cannot be used with a pool: all its connections would be one session. Use PDO::ATTR_POOL_KEEP",
        ));
    }
    if dsn::storage(connect_args.dsn()) == Storage::Private {
        return Err(throw("IM001", dsn::PRIVATE_STORAGE));
    }
    Ok(rules)
}

/// The object that is being constructed, and the class of its connections.
fn object_for(constructor: &Constructor, rules: &Rules) -> Result<(Value, &'static Class)> {
    let subclass =
        SUBCLASSES.iter().find(|(own, class)| *own == rules && class.exists()).map_or(&PDO, |(_, class)| class);
    let object = constructor.object(subclass)?;
    let names_driver = constructor.this().is_none() || SUBCLASSES.iter().any(|(_, class)| object.is_a(class));
    if names_driver && !object.is_a(subclass) {
        let (given, wanted) = (object.type_name(), subclass.name);
        return Err(
            PDO_EXCEPTION.throw(format!("{given} cannot be used for connecting to this driver. Use {wanted} instead"))
        );
    }
    Ok((object, subclass))
}

pub fn construct_pooled(constructor: &Constructor, options: &Value) -> Waited<()> {
    hiding_password(|| constructor.args().check_count_and(|args| build(constructor, args, options)))
}

fn build(constructor: &Constructor, args: Args, options: &Value) -> Waited<()> {
    let connect_args = ConnectArgs::parse(args, options.clone())?;
    if connect_args.option(options::SANDBOX).is_some_and(|value| value.is_truthy()) {
        return Err(args.value_error(3, "must not set PDO::ATTR_POOL_SANDBOX. Use setAttribute()"));
    }
    let (sizes, rules) = (sizes(args, &connect_args)?, rules(args, &connect_args)?);
    if sizes.pipeline > 1 && rules.has_pipelines && !PipelineMode::is_offered() {
        return Err(throw(
            "IM001",
            "PDO::ATTR_POOL_PIPELINE needs libpq 14 or later, and pdo_pgsql has loaded an older one",
        ));
    }
    let (object, class) = object_for(constructor, rules)?;
    let connector = Connector::new(connect_args, class, Some(sizes.cache));
    let (pool, pool_object) = Connector::pool(&connector, sizes.limits, sizes.health_interval);
    pool.fill()?;
    pool.configure(sizes.limits, pool.settings());
    let pdo = PooledPdo::new(rules, connector, pool, pool_object, sizes.pipeline);
    let dbh = Dbh::of(&object).filter(|dbh| pdo.install(*dbh)).ok_or_else(Constructor::refuse_second_call)?;
    // The connections have the options from their constructor. The handle needs those that PDO itself keeps.
    for (attribute, value) in options.entries() {
        if attribute.long().is_some_and(|attribute| dbh.core(attribute).is_some()) {
            PDO.call_on(&object, "setAttribute", &[attribute, value])?;
        }
    }
    constructor.finish(object);
    Ok(())
}
