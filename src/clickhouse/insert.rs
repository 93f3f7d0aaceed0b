//! Inserts: all rows are checked against the table's types before the first byte is sent, and nothing is sent twice.

use std::cell::RefCell;

use clickhouse::error::Error;

use super::{
    connection::{Endpoint, Exchange, is_refusal_to_connect},
    encode::{put, put_string},
    parameters::escape,
    result::{RESULT, Rows, unsupported},
    types::Type,
};
use crate::zend::{Args, Class, Native, NativeClass, Result, Shared, Slot, Thrown, Tracer, Value, exception, handler};

static BATCH: NativeClass<Batch> = NativeClass::named("Async\\ClickHouse\\Batch");
static COUNTABLE: Class = Class::named("Countable");

/// The table, quoted, and its columns.
pub struct Target {
    table: String,
    columns: Vec<Value>,
}

/// How far a failed insert got.
pub enum Failed {
    /// The server has none of it.
    Unwritten,
    /// As `Unwritten`, because of the row at that position.
    Malformed(usize),
    MayBeWritten,
}

impl From<Thrown> for Failed {
    fn from(_: Thrown) -> Self {
        Self::Unwritten
    }
}

fn quoted<'a>(names: impl Iterator<Item = &'a [u8]>, separator: &str) -> String {
    let quote = |name| {
        let mut text = String::new();
        escape(&mut text, name, "`");
        text
    };
    names.map(quote).collect::<Vec<_>>().join(separator)
}

impl Target {
    /// From the first two arguments. The first dot in the table's name ends the database's.
    pub fn parse(args: Args) -> Result<Self> {
        let (table, columns) = (args.string(0)?, args.array(1)?.entries().map(|(_, name)| name).collect::<Vec<_>>());
        let parts = || table.as_bytes().unwrap_or_default().splitn(2, |byte| *byte == b'.');
        if parts().any(<[u8]>::is_empty) {
            return Err(
                args.value_error(0, "must be a table's name, or a database's and a table's with a dot between them")
            );
        }
        if columns.is_empty() || columns.iter().any(|name| name.as_bytes().is_none_or(<[u8]>::is_empty)) {
            return Err(args.value_error(1, "must be a list of one or more column names"));
        }
        Ok(Self { table: quoted(parts(), "."), columns })
    }

    /// Rows are positional, so one with names for keys is a mistake that would put values into the wrong columns.
    pub fn check_shape(&self, row: &Value, position: usize) -> Result<()> {
        if row.count() == self.columns.len()
            && row.entries().zip(0..).all(|((key, _), index)| key.long() == Some(index))
        {
            return Ok(());
        }
        let given = if row.is_array() { format!("an array of {}", row.count()) } else { row.type_name() };
        Err(exception::VALUE_ERROR.throw(format!(
            "Row {position} must be a list of {} values, one for each column, {given} given",
            self.columns.len()
        )))
    }

    /// The name of each column's type, and the type.
    fn types(&self, endpoint: &Endpoint) -> Result<Vec<(Value, Type)>> {
        let result = Rows::query(
            endpoint,
            format!("DESCRIBE TABLE {}", self.table),
            vec![("print_pretty_type_names".into(), "0".into())],
        )?;
        let described = Value::from(RESULT.unwrap(&result).ok_or(Thrown)?.fetch_all()?);
        let all: std::collections::HashMap<_, _> =
            described.entries().filter_map(|(_, row)| Some((row.field("name")?.text(), row.field("type")?))).collect();
        let find = |column: &Value| {
            let name = all.get(&column.text()).ok_or_else(|| {
                exception::VALUE_ERROR.throw(format!("Table {} has no column \"{}\"", self.table, column.text()))
            })?;
            Ok((
                name.clone(),
                Type::parse(name.as_bytes().unwrap_or_default()).ok_or_else(|| unsupported(column, name))?,
            ))
        };
        self.columns.iter().map(find).collect()
    }

    /// The header names the types, so the server refuses the insert if the table has changed meanwhile.
    fn encode(&self, types: &[(Value, Type)], rows: &[Value]) -> std::result::Result<Vec<u8>, Failed> {
        let mut body = Vec::new();
        clickhouse_types::put_leb128(&mut body, types.len() as u64);
        self.columns
            .iter()
            .chain(types.iter().map(|(name, _)| name))
            .for_each(|text| put_string(&mut body, text.as_bytes().unwrap_or_default()));
        for (position, row) in rows.iter().enumerate() {
            for (((_, value), (name, kind)), column) in row.entries().zip(types).zip(&self.columns) {
                if put(&mut body, kind, &value).is_none() {
                    exception::VALUE_ERROR.throw(format!(
                        "Row {position}, column \"{}\": this {} does not fit the type {}",
                        column.text(),
                        value.type_name(),
                        name.text()
                    ));
                    return Err(Failed::Malformed(position));
                }
            }
        }
        Ok(body)
    }

    /// On failure an exception is pending.
    pub fn insert(&self, endpoint: &Endpoint, rows: &[Value]) -> std::result::Result<(), Failed> {
        if rows.is_empty() {
            return Ok(());
        }
        let body = self.encode(&self.types(endpoint)?, rows)?;
        let sql = format!(
            "INSERT INTO {} ({}) FORMAT RowBinaryWithNamesAndTypes",
            self.table,
            quoted(self.columns.iter().filter_map(Value::as_bytes), ", ")
        );
        let exchange = Exchange::start(endpoint, None, |client, _| async move {
            let mut insert = client.insert_formatted_with(sql);
            insert.send(body.into()).await?;
            insert.end().await
        })?;
        match Exchange::receive(&exchange, None).map_err(|Thrown| Failed::MayBeWritten)? {
            Some(Err(error)) => {
                let was_refused = is_refusal_to_connect(&error)
                    || matches!(&error, Error::BadResponse(text) if text.starts_with("Code: "));
                exchange.fail(&error, false).throw();
                Err(if was_refused { Failed::Unwritten } else { Failed::MayBeWritten })
            }
            _ => Ok(exchange.finish(None)),
        }
    }
}

pub struct Batch {
    /// Destroying the client would close the pool.
    client: Slot<Value>,
    endpoint: Endpoint,
    target: Target,
    rows: RefCell<Vec<Value>>,
}

impl Native for Batch {
    const DESTRUCTS: bool = true;

    fn class() -> &'static NativeClass<Self> {
        &BATCH
    }

    fn destruct(this: &Shared<Self>) {
        let count = this.rows.borrow().len();
        if count > 0 {
            exception::warn(&format!(
                "Async\\ClickHouse\\Batch was destroyed with {count} unflushed rows for {}. Call flush()",
                this.target.table
            ));
        }
    }

    fn free(this: Shared<Self>) {
        drop((this.rows.take(), this.client.take()));
    }

    fn trace(&self, tracer: &Tracer) {
        self.rows.try_borrow().iter().flat_map(|rows| rows.iter()).for_each(|row| tracer.add(row));
    }
}

pub fn declare() {
    BATCH.register(|class| {
        class
            .implements(&COUNTABLE)
            .method("append(array $row): void", handler!(|args: Args| BATCH.this(args)?.append(args.array(0)?)))
            .method("flush(): void", handler!(|args| BATCH.this(args)?.flush()))
            .method("count(): int", handler!(|args| Ok(BATCH.this(args)?.rows.borrow().len())))
    });
}

impl Batch {
    pub fn start(client: Value, endpoint: Endpoint, target: Target) -> Value {
        BATCH.wrap(Shared::new(Self { client: Some(client).into(), endpoint, target, rows: RefCell::default() }))
    }

    /// The copy holds no references to the script's variables.
    fn append(&self, row: Value) -> Result<()> {
        let position = self.rows.borrow().len();
        self.target.check_shape(&row, position)?;
        let row = row.entries().map(|(_, value)| value).collect::<crate::zend::Array>();
        Ok(self.rows.borrow_mut().push(row.into()))
    }

    /// Rows that the server certainly lacks stay for another try, but for a malformed one.
    fn flush(&self) -> Result<()> {
        let mut rows = self.rows.take();
        match self.target.insert(&self.endpoint, &rows) {
            Ok(()) => return Ok(()),
            Err(Failed::MayBeWritten) => return Err(Thrown),
            Err(Failed::Malformed(position)) => drop(rows.remove(position)),
            Err(Failed::Unwritten) => {}
        }
        self.rows.borrow_mut().splice(..0, rows);
        Err(Thrown)
    }
}
