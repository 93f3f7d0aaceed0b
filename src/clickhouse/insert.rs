//! Inserts: all rows are checked against the table's types before the first byte is sent, and nothing is sent twice.

use clickhouse::error::Error;

use super::{
    connection::{Endpoint, Exchange, is_refusal_to_connect, server_code},
    encode::{put, put_string},
    parameters::escape,
    result::{RESULT, Rows, unsupported},
    types::Type,
};
use crate::zend::{Args, Result, Thrown, Value, exception};

/// The server's codes for what it checks before it writes: the column, table and database (16, 60, 81), the types (117),
/// read-only mode (164), the login (192 to 194, 516), its load (202) and privileges (497).
const REFUSALS: [i64; 11] = [16, 60, 81, 117, 164, 192, 193, 194, 516, 202, 497];

/// The table, quoted, and its columns.
pub struct Target {
    pub table: String,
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
                exchange.fail(&error, false).throw();
                Err(if was_refused(&error) { Failed::Unwritten } else { Failed::MayBeWritten })
            }
            _ => Ok(exchange.finish(None)),
        }
    }
}

/// A materialized view runs when the table itself has the rows.
fn was_refused(error: &Error) -> bool {
    match error {
        Error::BadResponse(text) => {
            server_code(text).is_some_and(|code| REFUSALS.contains(&code)) && !text.contains("pushing to view")
        }
        _ => is_refusal_to_connect(error),
    }
}
