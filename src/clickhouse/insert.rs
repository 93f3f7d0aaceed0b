//! Inserts: all rows are checked against the table's types before the first byte is sent, and nothing is sent twice.

use std::{
    cell::OnceCell,
    collections::HashMap,
    io::Write,
    sync::{Arc, Mutex},
    time::Duration,
};

use tempfile::SpooledTempFile;

use super::{
    connection::{Endpoint, Exchange, Message, say_outcome_is_unknown, take_cancellation, was_refused},
    encode::{Places, is_in_order, put, put_length, put_string},
    exceptions::CLICKHOUSE_EXCEPTION,
    http::{Content, HttpFailure, Request},
    result::{Rows, unsupported},
    settings::Settings,
    sql::escape,
    types::Type,
};
use crate::runtime::Runtime;
use crate::zend::{Args, Result, Shared, Thrown, Value, exception};

/// Rows that do not come from an array wait in a temporary file once they take more than this.
const KEPT_IN_MEMORY: usize = 4 << 20;
const WRITTEN_AT_A_TIME: usize = 64 << 10;
/// The server's default for `max_query_size`.
const LONGEST_SQL: usize = 256 << 10;
/// How long an interrupted insert still waits for its answer.
const GRACE: Duration = Duration::from_secs(5);

/// The table, quoted, and its columns.
#[derive(Clone)]
pub struct InsertTarget {
    pub table: String,
    pub columns: Vec<Value>,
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

impl InsertTarget {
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

    fn places(&self) -> Places<'_> {
        Places::new(self.columns.iter().filter_map(Value::as_bytes), self.columns.len())
    }

    /// An array that has the row's values in the order of the columns.
    #[inline(always)]
    pub fn arrange<'a>(&'a self, places: &OnceCell<Places<'a>>, row: Value, position: usize) -> Result<Value> {
        let names = self.columns.iter().map(|name| name.as_bytes().unwrap_or_default());
        if is_in_order(&row, names.len(), names) {
            return Ok(row);
        }
        self.rearrange(places.get_or_init(|| self.places()), &row, position)
    }

    #[inline(never)]
    fn rearrange(&self, places: &Places, row: &Value, position: usize) -> Result<Value> {
        places.arrange(row).ok_or_else(|| {
            let lacks = |column: &&Value| row.entries().any(|(key, _)| key.is_string()) && row.field(&column.text()).is_none();
            let given = match self.columns.iter().find(lacks) {
                Some(column) => format!("an array without \"{}\"", column.text()),
                None if row.is_array() => format!("an array of {}", row.count()),
                None => row.type_name(),
            };
            exception::VALUE_ERROR.throw(format!(
                "Row {position} must be a list of {} values, one for each column, or have the columns for keys, {given} given",
                self.columns.len()
            ))
        })
    }

    /// The name of each column's type, and the type.
    fn types(&self, endpoint: &Endpoint, settings: &Settings) -> Result<Vec<(Value, Type)>> {
        let described = Rows::describe(endpoint, &format!("TABLE {}", self.table), settings)?;
        let all: HashMap<_, _> =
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

    /// The header names the types, so the server refuses the insert if the table has changed meanwhile. `None` for no rows.
    fn encode(
        &self,
        sql: &str,
        types: &[(Value, Type)],
        zone: &str,
        rows: &Value,
    ) -> std::result::Result<Option<SpooledTempFile>, Failed> {
        let mut file = SpooledTempFile::new(if rows.is_array() { usize::MAX } else { KEPT_IN_MEMORY });
        let mut store = |bytes: &mut Vec<u8>| {
            let outcome = file.write_all(bytes);
            bytes.clear();
            outcome.map_err(|error| {
                CLICKHOUSE_EXCEPTION.throw(format!("Cannot keep the rows in a temporary file: {error}"))
            })
        };
        let mut body = format!("{sql}\n").into_bytes();
        put_length(&mut body, types.len());
        self.columns
            .iter()
            .chain(types.iter().map(|(name, _)| name))
            .for_each(|text| put_string(&mut body, text.as_bytes().unwrap_or_default()));
        let (places, mut position, mut failed) = (OnceCell::new(), 0, Failed::Unwritten);
        let outcome = rows.for_each(|_, row| {
            let (row, mut index) = (self.arrange(&places, row, position)?, 0);
            let written = row.each_value(
                #[inline(always)]
                |value| put(&mut body, &types[index].1, value, zone).map(|()| index += 1),
            );
            if written.is_none() {
                // A `jsonSerialize()` that was interrupted says nothing about its row.
                if Runtime::task().must_stop() {
                    exception::check()?;
                }
                failed = Failed::Malformed(position);
                return Err(exception::VALUE_ERROR.throw(format!(
                    "Row {position}, column \"{}\": this {} does not fit the type {}",
                    self.columns[index].text(),
                    row.entries().nth(index).unwrap_or_default().1.type_name(),
                    types[index].0.text()
                )));
            }
            position += 1;
            if body.len() >= WRITTEN_AT_A_TIME { store(&mut body) } else { Ok(()) }
        });
        outcome.and_then(|()| store(&mut body)).map_err(|Thrown| failed)?;
        Ok((position > 0).then_some(file))
    }

    /// The rows are an array or a `Traversable`. On failure an exception is pending. If it succeeds though it was interrupted, the
    /// task is cancelled at its next wait.
    pub fn insert(&self, endpoint: &Endpoint, rows: &Value, mut settings: Settings) -> std::result::Result<(), Failed> {
        if rows.is_array() && rows.count() == 0 {
            return Ok(());
        }
        let types = self.types(endpoint, &settings)?;
        let zone = endpoint.zone(&settings).unwrap_or_else(|| "UTC".into());
        let columns = quoted(self.columns.iter().filter_map(Value::as_bytes), ", ");
        let sql = format!("INSERT INTO {} ({columns}) FORMAT RowBinaryWithNamesAndTypes", self.table);
        let Some(file) = self.encode(&sql, &types, &zone, rows)? else { return Ok(()) };
        if sql.len() >= LONGEST_SQL {
            settings.suggest("max_query_size", 2 * sql.len());
        }
        let request = Request { settings: settings.0, content: Content::Rows(Arc::new(Mutex::new(file))) };
        let (exchange, mut text) = (Exchange::start(endpoint, sql.as_str().into(), request)?, Vec::new());
        let answer = answer(&exchange, &mut text, None).unwrap_or_else(|Thrown| {
            take_cancellation()?;
            Runtime::get().shield(|| answer(&exchange, &mut text, Some(GRACE))).ok()?
        });
        match answer {
            Some(Ok(())) => {
                exchange.finish(None, None);
                return Ok(());
            }
            Some(Err(failure)) => {
                exchange.fail(&failure, false).throw();
                if was_refused(&failure) {
                    return Err(Failed::Unwritten);
                }
            }
            None => exchange.abandon(),
        }
        say_outcome_is_unknown();
        Err(Failed::MayBeWritten)
    }
}

/// `None` if the patience has run out. An insert has no result, so any `text` that comes can only be an error.
fn answer(
    exchange: &Shared<Exchange>,
    text: &mut Vec<u8>,
    patience: Option<Duration>,
) -> Result<Option<std::result::Result<(), HttpFailure>>> {
    loop {
        return Ok(Some(match Exchange::listen(exchange, patience)? {
            None => return Ok(None),
            Some(Message::Head(_)) => continue,
            Some(Message::Bytes(chunk)) => {
                text.extend(chunk);
                continue;
            }
            Some(_) if !text.is_empty() => Err(HttpFailure::Refused(String::from_utf8_lossy(text).into())),
            Some(Message::Failure(failure)) => Err(failure),
            Some(Message::End) => Ok(()),
        }));
    }
}
