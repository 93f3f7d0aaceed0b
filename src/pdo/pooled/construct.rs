//! Making a pooled PDO from the constructor's arguments.

use std::cell::{Cell, RefCell, UnsafeCell};

use super::{Everyone, Pooled, table};
use crate::api;
use crate::pdo::{
    attributes::{
        self, DEFAULT_MAX, EMULATE_PREPARES, POOL_HEALTHCHECK_INTERVAL, POOL_MAX, POOL_MIN, POOL_STMT_CACHE_SIZE,
    },
    connector::{Target, hiding_password},
    driver,
    dsn::Storage,
    extras::unsupported_driver,
    raw::{Dbh, PDO, PDO_EXCEPTION, throw},
    sql::Dialect,
};
use crate::pool::{Limits, NEVER};
use crate::runtime::Runtime;
use crate::zend::{Args, Array, Class, Result, Shared, Slot, Value, engine, exception, sys, wrap::Wrapped};

/// By dialect. These classes exist from PHP 8.4 on.
static SUBCLASSES: [Class; 3] = [Class::named("Pdo\\Pgsql"), Class::named("Pdo\\Mysql"), Class::named("Pdo\\Sqlite")];
const NAMES: [&std::ffi::CStr; 3] = [c"pgsql", c"mysql", c"sqlite"];

/// An option that is a number of at least `least`. Settings often come from the environment, as strings.
fn number(args: Args, options: &Value, attribute: i64, least: u8, is_whole: bool) -> Result<Option<f64>> {
    let Some(value) = options.at(attribute).filter(|value| !value.is_null()) else { return Ok(None) };
    let (name, kind) = (
        attributes::pool_attribute_name(attribute).unwrap_or_default(),
        if is_whole { "an integer" } else { "a number" },
    );
    let number =
        value.long().map(|whole| whole as f64).or_else(|| value.double()).or_else(|| value.text().trim().parse().ok());
    match number.filter(|number| !is_whole || number.fract() == 0.0) {
        None => Err(args.error(
            &exception::TYPE_ERROR,
            3,
            &format!("must have {kind} for PDO::{name}, {} given", value.type_name()),
        )),
        Some(number) if number >= least.into() => Ok(Some(number)),
        Some(_) => {
            Err(args.value_error(3, &format!("must have {kind} greater than or equal to {least} for PDO::{name}")))
        }
    }
}

fn dialect_of(args: Args, target: &Target) -> Result<Dialect> {
    let Some((name, _)) = target.dsn.split() else {
        return Err(args.error(&PDO_EXCEPTION, 0, "must be a valid data source name"));
    };
    if name == b"uri" {
        return Err(throw("IM001", "A pooled PDO needs the data source name itself, not a uri: that leads to one"));
    }
    let is_known = NAMES.iter().any(|known| known.to_bytes() == name);
    if is_known && engine::find_module(&format!("pdo_{}", String::from_utf8_lossy(name))).is_none() {
        return Err(PDO_EXCEPTION.throw("could not find driver"));
    }
    let dialect = driver::named(name).ok_or_else(unsupported_driver)?.dialect();
    if target.is_persistent() {
        return Err(throw(
            "IM001",
            "PDO::ATTR_PERSISTENT cannot be used with a pool: all its connections would be one session",
        ));
    }
    if target.dsn.storage() == Storage::Private {
        return Err(throw(
            "IM001",
            "Each connection of a pool would have its own copy of an in-memory or temporary SQLite database. Use a file, or sqlite:file:/name?vfs=memdb",
        ));
    }
    Ok(dialect)
}

/// The object being constructed, or a new one for `connect()`.
fn object_for(call: &Wrapped, subclass: &'static Class) -> Result<Value> {
    let this = call.args.this();
    let object = match call.args.called_class() {
        _ if this.is_object() => Value::clone(&this),
        class if class == PDO.ptr() => subclass.instantiate()?,
        // SAFETY: it is the class that the method was called on.
        class => unsafe { Class::instantiate_entry(class) }?,
    };
    let is_foreign = SUBCLASSES.iter().any(|class| object.is_a(class)) || !this.is_object();
    if is_foreign && !object.is_a(subclass) {
        return Err(PDO_EXCEPTION.throw(format!(
            "{} cannot be used for connecting to this driver. Use {} instead",
            object.type_name(),
            subclass.name
        )));
    }
    Ok(object)
}

pub fn construct(call: &Wrapped, options: Value) -> Result<()> {
    hiding_password(|| {
        call.args.check_count_and(|args| {
            let mut target = Target::parse(args, options.clone())?;
            let count = |attribute, least, default| {
                Ok(number(args, &options, attribute, least, true)?.map_or(default, |count| count as usize))
            };
            let (min, max, cache_size) =
                (count(POOL_MIN, 0, 0)?, count(POOL_MAX, 1, DEFAULT_MAX)?, count(POOL_STMT_CACHE_SIZE, 0, 0)?);
            let interval = number(args, &options, POOL_HEALTHCHECK_INTERVAL, 0, false)?
                .filter(|seconds| *seconds > 0.0)
                .and_then(api::nanos);
            if min > max {
                return Err(args.value_error(
                    3,
                    &format!("must not have a PDO::ATTR_POOL_MIN ({min}) greater than PDO::ATTR_POOL_MAX ({max})"),
                ));
            }
            let dialect = dialect_of(args, &target)?;
            let subclass = &SUBCLASSES[dialect as usize];
            let object = object_for(call, subclass)?;
            // MySQL emulates prepares by default, which would bypass the cache.
            if dialect == Dialect::Mysql && cache_size > 0 && options.at(EMULATE_PREPARES).is_none() {
                let mut native = Array::copy_of(&options);
                native.set(&EMULATE_PREPARES.into(), false);
                target.options = native.into();
            }
            let limits = Limits { min, ..Limits::new(max) };
            let (connector, pool, pool_object) = target.into_pool(
                if subclass.exists() { subclass } else { &PDO },
                Some(cache_size),
                limits,
                interval.unwrap_or(NEVER),
            );
            pool.fill()?;
            pool.configure(limits, pool.settings());
            let dbh = Dbh::of(&object).ok_or_else(unsupported_driver)?;
            let name = NAMES[dialect as usize];
            let driver = sys::pdo_driver_t {
                driver_name: name.as_ptr(),
                driver_name_len: name.count_bytes(),
                api_version: sys::PDO_DRIVER_API.into(),
                db_handle_factory: None,
            };
            let pdo = Shared::new(Pooled {
                dbh,
                dialect,
                connector,
                pool,
                pool_object: Some(pool_object).into(),
                table: UnsafeCell::new(table::methods()),
                driver,
                has_connected: Cell::new(false),
                owner: Runtime::get().current().id,
                sessions: RefCell::default(),
                shown: Slot::default(),
            });
            install(pdo);
            // The connections have the options from their constructor. The handle needs those that PDO itself keeps.
            for (attribute, value) in options
                .entries()
                .filter(|(attribute, _)| attribute.long().is_some_and(|attribute| dbh.core(attribute).is_some()))
            {
                PDO.call_on(&object, "setAttribute", &[attribute, value])?;
            }
            Ok(if call.args.this().is_object() {
            } else {
                call.set_result(object)
            })
        })
    })
}

fn install(pdo: Shared<Pooled>) {
    let fields = pdo.dbh.fields();
    (fields.methods, fields.driver) = (pdo.table.get(), (&raw const pdo.driver).cast_mut());
    (fields.error_mode, fields.default_fetch_type) = (sys::PDO_ERRMODE_EXCEPTION as _, sys::PDO_FETCH_BOTH as _);
    fields.set_alloc_own_columns(true as _);
    Everyone::get().0.borrow_mut().insert(pdo.dbh, pdo.clone());
    // This reference belongs to the handle, and its `closer` gives it up.
    fields.driver_data = (&raw const **std::mem::ManuallyDrop::new(pdo)).cast_mut().cast();
}
