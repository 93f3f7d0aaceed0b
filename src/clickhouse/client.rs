//! The methods of `Async\ClickHouse\Client`.

use super::{
    batch::Batch,
    binding::Binding,
    config::{Config, whole},
    connection::{Endpoint, reporting},
    insert::InsertTarget,
    result::Rows,
    settings::{Settings, refusal},
    sql, totals,
};
use crate::api::{
    iterable,
    pool::{Pool, Timings},
};
use crate::pool::{Limits, SECOND};
use crate::zend::{Args, Array, Native, NativeClass, Result, Shared, Thrown, Value, handler};

static CLIENT: NativeClass<Endpoint> = NativeClass::named("Async\\ClickHouse\\Client");

impl Native for Endpoint {
    fn class() -> &'static NativeClass<Self> {
        &CLIENT
    }

    fn free(this: Shared<Self>) {
        this.pool.close();
    }

    fn show(&self) -> Array {
        self.config.overview().with("pool", self.pool_object.clone())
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
            .method(
                "insert(string $table, array $columns, iterable $rows, array $options = []): void",
                handler!(insert),
            )
            .method(
                "insertBatch(string $table, array $columns, array $options = []): Async\\ClickHouse\\Batch",
                handler!(insert_batch),
            )
            .method("getPool(): Async\\Pool", handler!(|args| Ok(CLIENT.this(args)?.pool_object.clone())))
    });
    CLIENT.mark_sensitive("__construct", 0);
}

fn construct(args: Args) -> Result<()> {
    let config = Shared::new(Config::parse(args, &args.optional(0, Args::array)?.unwrap_or_default())?);
    CLIENT.construct(args, || {
        let settings = Timings { check_timeout: 5 * SECOND, ..Timings::default() };
        let (pool, pool_object) = Pool::create(config.clone().unsize(|inner| inner), Limits::new(config.max), settings);
        Shared::new(Endpoint { config, pool, pool_object })
    })
}

/// The options at that position, and the settings that result from them.
fn options(args: Args, position: usize, endpoint: &Endpoint, keys: &[&str]) -> Result<(Value, Settings)> {
    let options = args.optional(position, Args::array)?.unwrap_or_default();
    args.check_keys(position, &options, keys)?;
    Settings::parse(args, position, &options).map(|settings| (options, settings.on_top_of(&endpoint.config.settings)))
}

fn query(args: Args) -> Result<Value> {
    let (endpoint, sql) = (CLIENT.this(args)?, args.string(0)?);
    let sql = str::from_utf8(sql.as_bytes().unwrap_or_default())
        .map_err(|_| args.value_error(0, "must be UTF-8. Pass other bytes as a parameter"))?;
    let given = args.optional(1, Args::array)?.unwrap_or_default();
    let (_, mut settings) = options(args, 2, &endpoint, &["settings"])?;
    if let Some(key) = sql::replacement_for(sql).filter(|_| settings.get("session_id").is_none()) {
        let problem = "must not be USE or SET, which would have no effect on later queries";
        return Err(args.value_error(0, &format!("{problem}. Give the client the key \"{key}\"")));
    }
    let statement = sql::Statement::read(sql);
    if let Some(why) = statement.settings.iter().find_map(|(name, value)| refusal(name, value)) {
        return Err(args.value_error(0, &why));
    }
    let mut query =
        Binding { args, endpoint: &endpoint, settings: &mut settings, statement: &statement }.bind(sql, &given);
    if let Ok(query) = query.as_mut()
        && statement.has_totals
        && statement.is_select
    {
        totals::ask_for(query);
    }
    reporting(query.and_then(|query| Rows::query(&endpoint, sql.into(), query, settings, statement.is_insert)))
}

fn insert(args: Args) -> Result<()> {
    let (endpoint, target, rows) = (CLIENT.this(args)?, InsertTarget::parse(args)?, iterable(args, 2)?);
    let (_, settings) = options(args, 3, &endpoint, &["settings"])?;
    reporting(target.insert(&endpoint, &rows, settings).map_err(|_| Thrown))
}

fn insert_batch(args: Args) -> Result<Value> {
    let (endpoint, target) = (CLIENT.this(args)?, InsertTarget::parse(args)?);
    let (options, settings) = options(args, 2, &endpoint, &["settings", "max_rows"])?;
    let max_rows = args.setting(2, &options, "max_rows", "a number of at least 1", whole)?;
    Ok(Batch::start(Value::clone(&args.this()), Endpoint::clone(&endpoint), target, settings, max_rows))
}
