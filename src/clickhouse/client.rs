//! The methods of `Async\ClickHouse\Client`.

use super::{
    batch::Batch,
    config::{Config, check_keys},
    connection::Endpoint,
    insert::Target,
    parameters,
    result::Rows,
};
use crate::api::pool::{Pool, Settings};
use crate::pool::{Limits, SECOND};
use crate::zend::{Args, Native, NativeClass, Result, Shared, Thrown, Value, handler};

static CLIENT: NativeClass<Endpoint> = NativeClass::named("Async\\ClickHouse\\Client");

/// The HTTP interface would take these for parts of the request.
const RESERVED_SETTINGS: [&str; 6] = ["default_format", "query", "compress", "decompress", "user", "password"];

impl Native for Endpoint {
    fn class() -> &'static NativeClass<Self> {
        &CLIENT
    }

    fn free(this: Shared<Self>) {
        this.pool.close();
    }
}

pub fn declare() {
    CLIENT.register(|class| {
        class
            .method("__construct(array $config = [])", handler!(construct))
            .method(
                "query(string $sql, array $params = [], array $options = []): Async\\ClickHouse\\Result",
                handler!(query),
            )
            .method("insert(string $table, array $columns, array $rows): void", handler!(insert))
            .method("insertBatch(string $table, array $columns): Async\\ClickHouse\\Batch", handler!(insert_batch))
            .method("getPool(): Async\\Pool", handler!(|args| Ok(CLIENT.this(args)?.pool_object.clone())))
    });
    CLIENT.mark_sensitive("__construct", 0);
}

fn construct(args: Args) -> Result<()> {
    let config = Shared::new(Config::parse(args, &args.optional(0, Args::array)?.unwrap_or_default())?);
    CLIENT.construct(args, |_| {
        let settings = Settings { check_timeout: 5 * SECOND, ..Settings::default() };
        let (pool, pool_object) = Pool::create(config.clone().unsize(|inner| inner), Limits::new(config.max), settings);
        Shared::new(Endpoint { config, pool, pool_object })
    })
}

fn name_of(args: Args, position: usize, key: &Value) -> Result<String> {
    let is_name = |name: &String| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    Some(key.text())
        .filter(is_name)
        .ok_or_else(|| args.value_error(position, "must have names of letters, digits and underscores for keys"))
}

fn query(args: Args) -> Result<Value> {
    let (endpoint, sql) = (CLIENT.this(args)?, args.string(0)?);
    let sql = str::from_utf8(sql.as_bytes().unwrap_or_default())
        .map_err(|_| args.value_error(0, "must be UTF-8. Pass other bytes as a parameter"))?;
    let (params, options) =
        (args.optional(1, Args::array)?.unwrap_or_default(), args.optional(2, Args::array)?.unwrap_or_default());
    check_keys(args, 2, &options, &["settings"])?;
    let given = options.field("settings").unwrap_or_default();
    if !given.is_array() && !given.is_null() {
        return Err(args.value_error(2, "must have an array for \"settings\""));
    }
    let mut settings = Vec::new();
    for (key, value) in given.entries() {
        let (name, mut text) = (name_of(args, 2, &key)?, value.text());
        let is_scalar = value.is_string()
            || (value.is_long() || value.is_double() || value.is_bool())
                && parameters::write(&mut text, &value, None, 0).is_some();
        if !is_scalar || RESERVED_SETTINGS.contains(&&*name) {
            return Err(args.value_error(2, &format!("cannot set \"{name}\" to this {}", value.type_name())));
        }
        settings.push((name, text));
    }
    let types = if params.count() > 0 { parameters::declared_types(sql) } else { Default::default() };
    for (key, value) in params.entries() {
        let (name, mut text) = (name_of(args, 1, &key)?, String::new());
        let refuse = || args.value_error(1, &format!("cannot bind this {} to \"{name}\"", value.type_name()));
        parameters::write(&mut text, &value, types.get(&*name), 0).ok_or_else(refuse)?;
        settings.push((format!("param_{name}"), text));
    }
    Rows::query(&endpoint, sql.to_owned(), settings)
}

fn insert(args: Args) -> Result<()> {
    let (endpoint, target) = (CLIENT.this(args)?, Target::parse(args)?);
    let rows: Vec<_> = args.array(2)?.entries().map(|(_, row)| row).collect();
    rows.iter().enumerate().try_for_each(|(position, row)| target.check_shape(row, position))?;
    target.insert(&endpoint, &rows).map_err(|_| Thrown)
}

fn insert_batch(args: Args) -> Result<Value> {
    Ok(Batch::start(Value::clone(&args.this()), Endpoint::clone(&*CLIENT.this(args)?), Target::parse(args)?))
}
