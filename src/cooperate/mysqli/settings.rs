//! Reading and writing the settings of a mysqli connection. The value of a variable is kept as the literal that sets it.

use super::{
    calls::Mysqli,
    objects::{status, with_connection},
    outcome,
};
use crate::cooperate::{
    call::call,
    session::{outcome::preserving, settings::Configurable},
    texts::Text,
};
use crate::libraries::mysqlnd::Mysqlnd;
use crate::runtime::{OnInterrupt, Runtime};
use crate::sql::is_plain_name;
use crate::zend::{Result, Value, engine};

/// That by which mysqlnd escapes strings. Its value is the address of an entry in a static table.
const CLIENT_CHARSET: &str = "character set";
const USER: &str = "user";
const DATABASE: &str = "database";
const ROLE: &str = "role";
/// What `SET NAMES` changes.
const CHARSET: [&str; 3] = ["@@character_set_client", "@@character_set_results", "@@collation_connection"];
const AUTOCOMMIT: &str = "@@autocommit";

fn spellings(name: &str) -> Vec<String> {
    match name {
        DATABASE | ROLE => vec![name.into()],
        // MariaDB has the newer names only from 11.1 on.
        "transaction_isolation" | "transaction_read_only" => {
            vec![format!("@@{name}"), name.replace("transaction", "@@tx")]
        }
        _ if name.starts_with('@') && !name.contains(char::REPLACEMENT_CHARACTER) => vec![name.into()],
        _ if is_plain_name(name.as_bytes()) => vec![format!("@@{name}")],
        _ => Vec::new(),
    }
}

/// `None` for a call that no setting bears on.
pub fn changed_by(method: &[u8], text: &Text) -> Option<Vec<String>> {
    let names = match method {
        b"select_db" => vec![DATABASE],
        b"autocommit" => vec![AUTOCOMMIT],
        b"set_charset" => [&CHARSET[..], &[CLIENT_CHARSET]].concat(),
        b"change_user" => [&CHARSET[..], &[CLIENT_CHARSET, USER, DATABASE]].concat(),
        b"query" | b"real_query" | b"multi_query" | b"execute_query" | b"execute" => {
            return Some(text.settings.iter().flat_map(|name| spellings(name)).collect());
        }
        b"prepare" | b"__construct" | b"begin_transaction" => Vec::new(),
        b"real_escape_string" | b"escape_string" | b"character_set_name" | b"get_charset" => Vec::new(),
        _ => return None,
    };
    Some(names.into_iter().map(String::from).collect())
}

/// The first row, or `None` after an error.
fn ask(handle: &Value, sql: &str) -> Result<Option<Vec<Value>>> {
    let send = || engine::quietly(|| with_connection(handle, |connection| connection.rows(sql).ok())?);
    let (rows, waited) = preserving(&outcome::OF_LINK, handle, || call(&Runtime::task(), OnInterrupt::Sever, send));
    waited.map(|()| rows.map(|mut rows| rows.pop().unwrap_or_default()))
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn expression(name: &str) -> String {
    match name {
        DATABASE => "DATABASE()".into(),
        ROLE => "CURRENT_ROLE()".into(),
        USER => "CURRENT_USER()".into(),
        CLIENT_CHARSET => "NULL".into(),
        // Unless it has been set, it is the clock.
        "@@timestamp" => "IF(ABS(@@timestamp - UNIX_TIMESTAMP(SYSDATE(6))) < 1, NULL, @@timestamp)".into(),
        _ => name
            .strip_prefix("@@")
            .map_or_else(|| format!("@{}", quoted(&name[1..])), |name| format!("@@SESSION.{name}")),
    }
}

fn from_hex(digits: &str) -> String {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    String::from_utf8_lossy(&(0..digits.len()).step_by(2).filter_map(byte).collect::<Vec<_>>()).into()
}

/// `HEX()` gives the bytes of a string but the value of a number, which tells the two apart.
fn literal(name: &str, [hex, text, charset, collation]: &[Value; 4]) -> Value {
    let literal = match text.text() {
        _ if text.is_null() => return Value::null(),
        text if !name.starts_with('@') || text != hex.text() => from_hex(&text),
        text => format!("_{} X'{text}' COLLATE `{}`", charset.text(), collation.text()),
    };
    literal.as_str().into()
}

impl Configurable for Mysqli {
    fn read(handle: &Value, names: &[String]) -> Result<Option<Vec<Value>>> {
        let columns = |name: &String| {
            let value = expression(name);
            format!("HEX({value}), HEX(CONCAT({value})), CHARSET({value}), COLLATION({value})")
        };
        let row = ask(handle, &format!("SELECT {} LIMIT 1", names.iter().map(columns).collect::<Vec<_>>().join(", ")))?;
        let value = |(name, columns): (&String, &[Value; 4])| match name.as_str() {
            CLIENT_CHARSET => with_connection(handle, Mysqlnd::charset).into(),
            name => literal(name, columns),
        };
        Ok(row
            .filter(|row| row.len() == 4 * names.len())
            .map(|row| names.iter().zip(row.as_chunks().0).map(value).collect()))
    }

    fn write(handle: &Value, name: &str, value: &Value) -> Result<bool> {
        let given = value.is_string().then(|| value.text());
        let sql = match (name, given) {
            (CLIENT_CHARSET, _) => {
                let charset = value.long().map(|address| address as usize);
                // SAFETY: `read` has taken the address from a connection.
                return Ok(charset
                    .and_then(|charset| with_connection(handle, |own| unsafe { own.set_charset(charset) }))
                    .is_some());
            }
            (USER, _) => return Ok(false),
            // That would commit.
            (AUTOCOMMIT, _) if status(handle).is_some_and(|status| status.is_in_transaction) => return Ok(false),
            // There is no way back to no database, but this one has none of the script's tables either.
            (DATABASE, database) => format!("USE {}", quoted(database.as_deref().unwrap_or("information_schema"))),
            (ROLE, None) => "SET ROLE NONE".into(),
            // MySQL quotes its roles, and MariaDB does not.
            (ROLE, Some(roles)) if roles == "NONE" || roles.starts_with('`') => format!("SET ROLE {roles}"),
            (ROLE, Some(role)) => format!("SET ROLE {}", quoted(&role)),
            ("@@timestamp", given) => format!("SET timestamp = {}", given.as_deref().unwrap_or("DEFAULT")),
            (_, Some(literal)) => format!("SET {} = {literal}", expression(name)),
            (_, None) if name.starts_with("@@") && name != CHARSET[1] => format!("SET {} = DEFAULT", expression(name)),
            (_, None) => format!("SET {} = NULL", expression(name)),
        };
        ask(handle, &sql).map(|row| row.is_some())
    }

    fn is_lost(handle: &Value) -> bool {
        with_connection(handle, Mysqlnd::is_lost) != Some(false)
    }
}
