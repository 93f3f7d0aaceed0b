//! Inserts: all rows are checked against the table's types before the first byte is sent, and nothing is sent twice.

use std::{
    collections::HashMap,
    io::Write,
    sync::{Arc, Mutex},
};

use tempfile::SpooledTempFile;

use super::{
    connection::{Endpoint, Exchange, Message, server_code},
    encode::{Places, put, put_string},
    exceptions::CLICKHOUSE_EXCEPTION,
    http::{Content, HttpFailure, Request},
    result::{RESULT, Rows, unsupported},
    settings::Settings,
    sql::escape,
    types::Type,
};
use crate::zend::{Args, Array, Result, Thrown, Value, exception};

/// Rows that do not come from an array wait in a temporary file once they take more than this.
const KEPT_IN_MEMORY: usize = 4 << 20;
const WRITTEN_AT_A_TIME: usize = 64 << 10;
/// The server's default for `max_query_size`.
const LONGEST_SQL: usize = 256 << 10;

/// The server's codes for what it checks before it writes: the column, table and database (16, 60, 81), the types (117),
/// read-only mode (164), the login (192 to 194, 516), its load (202) and privileges (497).
const REFUSALS: [i64; 11] = [16, 60, 81, 117, 164, 192, 193, 194, 516, 202, 497];

/// The table, quoted, and its columns.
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

    /// The row's values, in the order of the columns.
    fn arrange(&self, places: &Places, row: &Value, position: usize) -> Result<Vec<Value>> {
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

    pub fn as_list(&self, row: &Value, position: usize) -> Result<Value> {
        let is_list = row.count() == self.columns.len()
            && row.entries().zip(0..).all(|((key, _), index)| key.long() == Some(index));
        if is_list {
            Ok(row.clone())
        } else {
            Ok(self.arrange(&self.places(), row, position)?.into_iter().collect::<Array>().into())
        }
    }

    /// The name of each column's type, and the type.
    fn types(&self, endpoint: &Endpoint, mut settings: Settings) -> Result<Vec<(Value, Type)>> {
        settings.0.remove("query_id");
        settings.set("print_pretty_type_names", 0);
        let result = Rows::query(endpoint, format!("DESCRIBE TABLE {}", self.table), Vec::new(), settings)?;
        let described = Value::from(RESULT.unwrap(&result).ok_or(Thrown)?.fetch_all()?);
        let all: HashMap<_, _> =
            described.entries().filter_map(|(_, row)| Some((row.field("name")?.text(), row.field("type")?))).collect();
        let find = |column: &Value| {
            let name = all.get(&column.text()).ok_or_else(|| {
                exception::VALUE_ERROR.throw(format!("Table {} has no column \"{}\"", self.table, column.text()))
            })?;
            Ok((
                name.clone(),
                Type::parse(name.as_bytes().unwrap_or_default())
                    .filter(|kind| !matches!(kind, Type::Dynamic))
                    .ok_or_else(|| unsupported(column, name))?,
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
        clickhouse_types::put_leb128(&mut body, types.len() as u64);
        self.columns
            .iter()
            .chain(types.iter().map(|(name, _)| name))
            .for_each(|text| put_string(&mut body, text.as_bytes().unwrap_or_default()));
        let (places, mut position, mut failed) = (self.places(), 0, Failed::Unwritten);
        let outcome = rows.for_each(|_, row| {
            for ((value, (name, kind)), column) in
                self.arrange(&places, &row, position)?.iter().zip(types).zip(&self.columns)
            {
                if put(&mut body, kind, value, zone).is_none() {
                    failed = Failed::Malformed(position);
                    return Err(exception::VALUE_ERROR.throw(format!(
                        "Row {position}, column \"{}\": this {} does not fit the type {}",
                        column.text(),
                        value.type_name(),
                        name.text()
                    )));
                }
            }
            position += 1;
            if body.len() >= WRITTEN_AT_A_TIME { store(&mut body) } else { Ok(()) }
        });
        outcome.and_then(|()| store(&mut body)).map_err(|Thrown| failed)?;
        Ok((position > 0).then_some(file))
    }

    /// The rows are an array or a `Traversable`. On failure an exception is pending.
    pub fn insert(&self, endpoint: &Endpoint, rows: &Value, mut settings: Settings) -> std::result::Result<(), Failed> {
        if rows.is_array() && rows.count() == 0 {
            return Ok(());
        }
        let types = self.types(endpoint, settings.clone())?;
        let zone = endpoint.zone(&settings).unwrap_or_else(|| "UTC".into());
        let columns = quoted(self.columns.iter().filter_map(Value::as_bytes), ", ");
        let sql = format!("INSERT INTO {} ({columns}) FORMAT RowBinaryWithNamesAndTypes", self.table);
        let Some(file) = self.encode(&sql, &types, &zone, rows)? else { return Ok(()) };
        if sql.len() >= LONGEST_SQL {
            settings.suggest("max_query_size", 2 * sql.len());
        }
        if types.iter().any(|(_, kind)| kind.has_json()) {
            settings.set("input_format_binary_read_json_as_string", 1);
            settings.keep_json_strings();
        }
        let request = Request { settings: settings.0, content: Content::Rows(Arc::new(Mutex::new(file))) };
        let (exchange, mut answer) = (Exchange::start(endpoint, sql.as_str().into(), request)?, Vec::new());
        let failure = loop {
            match Exchange::receive(&exchange, None).map_err(|Thrown| Failed::MayBeWritten)? {
                None | Some(Message::Head(_)) => {}
                // An insert has no result, so this can only be an error.
                Some(Message::Bytes(chunk)) => answer.extend(chunk),
                Some(_) if !answer.is_empty() => break HttpFailure::Refused(String::from_utf8_lossy(&answer).into()),
                Some(Message::Failure(failure)) => break failure,
                Some(Message::End) => {
                    exchange.finish(None, None);
                    return Ok(());
                }
            }
        };
        exchange.fail(&failure, false).throw();
        Err(if was_refused(&failure) { Failed::Unwritten } else { Failed::MayBeWritten })
    }
}

/// A materialized view runs when the table itself has the rows.
fn was_refused(failure: &HttpFailure) -> bool {
    match failure {
        HttpFailure::Refused(text) => {
            server_code(text).is_some_and(|code| REFUSALS.contains(&code)) && !text.contains("pushing to view")
        }
        HttpFailure::Unsendable(_) | HttpFailure::Unreachable(_) => true,
        HttpFailure::Broken(_) => false,
    }
}
