//! MySQL's variables, database and role, and its stored code.

#![deny(unsafe_code)]

use super::{
    connection::Mysql,
    login::{TRACKING, may_set},
};
use crate::pdo::{
    driver::{
        contract::{DriverInfo, Outcome},
        riders::{Answer, Assignment, Listing, Riders, SettingsControl, from_hex, is_plain},
    },
    rules::Literal,
};
use crate::sql::Charset;

/// A longer value of a user variable stays on its connection.
const LONGEST_VALUE: usize = 32 * 1024;
const MOST_SCHEMAS: usize = 50;
const SYSTEM: &str = "('sys', 'mysql', 'information_schema', 'performance_schema')";

/// `schemas` is a condition on a schema's name.
fn version(schemas: &str) -> String {
    format!(
        "SELECT CAST(CONCAT_WS('/', (SELECT CONCAT_WS('/', COUNT(*), SUM(CRC32(routine_definition))) \
         FROM information_schema.routines WHERE routine_schema NOT IN {SYSTEM}), \
         (SELECT CONCAT_WS('/', COUNT(*), SUM(CRC32(action_statement))) FROM information_schema.triggers WHERE event_object_schema {schemas}), \
         (SELECT CONCAT_WS('/', COUNT(*), SUM(CRC32(view_definition))) FROM information_schema.views WHERE table_schema {schemas})) AS BINARY) LIMIT 1"
    )
}

/// A view that the login may not read can make state only through a function, and may call any.
fn listing(schemas: &str) -> String {
    let view = format!(
        "IF(view_definition = '' AND EXISTS (SELECT 1 FROM information_schema.routines \
         WHERE routine_type = 'FUNCTION' AND routine_schema NOT IN {SYSTEM}), NULL, view_definition)"
    );
    let parts = [
        ("''", 'v', format!("({})", version(schemas)), String::new()),
        ("''", 'l', "@@init_connect".into(), String::new()),
        ("routine_name", 'c', "routine_definition".into(), format!("routines WHERE routine_schema NOT IN {SYSTEM}")),
        ("event_object_table", 'w', "action_statement".into(), format!("triggers WHERE event_object_schema {schemas}")),
        ("table_name", 'u', "''".into(), format!("tables WHERE table_schema {schemas}")),
        ("table_name", 'u', view, format!("views WHERE table_schema {schemas}")),
    ];
    let select = |(name, kind, code, source): (&str, char, String, String)| {
        let from = if source.is_empty() { "" } else { "FROM information_schema." };
        format!("(SELECT CAST({name} AS BINARY), '{kind}', CAST({code} AS BINARY) {from}{source})")
    };
    format!("{} LIMIT {}", parts.map(select).join(" UNION ALL "), u32::MAX)
}

impl Mysql {
    /// MariaDB has the newer names only from 11.1 on.
    pub(super) fn variable(&self, name: &str) -> String {
        match name.strip_prefix('@') {
            Some(name) => format!("@`{name}`"),
            None if matches!(name, "transaction_isolation" | "transaction_read_only") && self.client().is_mariadb() => {
                format!("@@session.{}", name.replace("transaction", "tx"))
            }
            None => format!("@@session.{name}"),
        }
    }

    /// It gives `n` and a number, `s` and a string in hexadecimal digits, a literal, or `!`.
    fn describing(&self, name: &str) -> String {
        let (value, is_user) = match name {
            "database" => ("DATABASE()".into(), false),
            "role" => ("CURRENT_ROLE()".into(), false),
            _ => (self.variable(name), name.starts_with('@')),
        };
        let string = match is_user {
            true => {
                format!("CONCAT('_', CHARSET({value}), ' X''', HEX({value}), ''' COLLATE `', COLLATION({value}), '`')")
            }
            false => format!("CONCAT('s', HEX(CONVERT({value} USING utf8mb4)))"),
        };
        // Only a floating-point number is written with an exponent.
        let is_float = format!("LOCATE('e', ({value} * 0 + 1) * 100000000000000000000) AND NOT LOCATE('e', {value})");
        let exponent = if is_user { format!("IF({is_float}, 'e0', '')") } else { "''".into() };
        let ascii = |sql: String| format!("CONVERT({sql} USING ascii)");
        let (number, string) = (ascii(format!("CONCAT('n', {value}, {exponent})")), ascii(string));
        format!(
            "CAST(CASE WHEN {value} IS NULL THEN NULL WHEN LENGTH({value}) > {LONGEST_VALUE} THEN _ascii'!' \
             WHEN HEX({value}) <> HEX(CAST({value} AS BINARY)) THEN {number} ELSE {string} END AS BINARY)"
        )
    }
}

impl SettingsControl for Mysql {
    fn ask(&self, sql: &str) -> Outcome<Answer> {
        self.client().send(crate::zend::sys::COM_QUERY, sql.as_bytes())?;
        self.client().read_answer()
    }

    fn begin_riders(&self, riders: &mut Riders) {
        self.send_ahead(riders);
    }

    fn end_riders(&self, riders: &mut Riders, _: bool) {
        self.collect_answers(riders);
    }

    fn reading(&self, names: &[&str]) -> String {
        format!("SELECT {} LIMIT 1", names.iter().map(|name| self.describing(name)).collect::<Vec<_>>().join(", "))
    }

    fn literal(&self, name: &str, value: Option<&[u8]>) -> Option<Literal> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let literal = match (name, value) {
            ("database", None) => return None,
            ("role", None) => "NONE".into(),
            (_, None) => "NULL".into(),
            (_, Some([b'n', number @ ..])) => text(number),
            (_, Some(literal @ [b'_', ..])) => text(literal),
            (_, Some([b's', digits @ ..])) => match from_hex(digits)? {
                // Oracle's MySQL gives a list of quoted names.
                roles if name == "role" && !self.client().is_mariadb() => text(roles.is_ascii().then_some(&roles)?),
                plain if matches!(name, "database" | "role") => {
                    format!("`{}`", text(is_plain(&plain).then_some(&plain)?))
                }
                plain if is_plain(&plain) => format!("'{}'", text(&plain)),
                _ => format!("_utf8mb4 X'{}'", text(digits)),
            },
            _ => return None,
        };
        Some(literal.into())
    }

    /// The handshake chooses the character set, and may add to `sql_mode`.
    fn default_of(&self, name: &str) -> Option<Literal> {
        let is_chosen = name == "sql_mode" || name.starts_with("character_set_") || name.starts_with("collation_");
        let is_set = self.client().init_commands().iter().any(|sql| may_set(sql, name));
        (!is_chosen && !is_set).then(|| if name.starts_with('@') { "NULL" } else { "DEFAULT" }.into())
    }

    fn applying(&self, assignments: &[Assignment]) -> Vec<String> {
        let (mut statements, mut variables) = (Vec::new(), Vec::new());
        for Assignment { name, value, .. } in assignments {
            match (&**name, value.as_deref().unwrap_or("NULL")) {
                ("role", role) => statements.insert(0, format!("SET ROLE {role}")),
                ("database", database) => statements.push(format!("USE {database}")),
                (name, value) => variables.push(format!("{} = {value}", self.variable(name))),
            }
        }
        statements.extend((!variables.is_empty()).then(|| format!("SET {}", variables.join(", "))));
        statements
    }

    fn changes_quoting(&self, name: &str, value: &str) -> bool {
        match name {
            "sql_mode" => value.contains("NO_BACKSLASH_ESCAPES") == self.client().escapes_with_backslash(),
            "character_set_client" => Charset::named_in(value.as_bytes()) != self.client_charset(),
            _ => false,
        }
    }

    fn note_charset(&self, text: Option<&[u8]>) {
        self.state.charset.set(text.map(Charset::named_in));
    }

    /// The server opens every table that is listed. So among many databases only the connection's own is.
    fn list_code(&self) -> Option<Outcome<Listing>> {
        let own =
            format!("SELECT HEX(DATABASE()) FROM information_schema.schemata HAVING COUNT(*) > {MOST_SCHEMAS} LIMIT 1");
        Some(self.ask(&own).and_then(|own| {
            let own = own
                .first()
                .and_then(Option::as_deref)
                .map(|digits| format!("= _utf8mb4 X'{}'", String::from_utf8_lossy(digits)));
            let schemas = own.unwrap_or_else(|| format!("NOT IN {SYSTEM}"));
            Ok(Listing::of(&self.ask(&listing(&schemas))?, version(&schemas)))
        }))
    }

    fn start_tracking(&self) -> Option<String> {
        (self.can_track() && !self.state.is_tracked.replace(true)).then(|| format!("SET {TRACKING}"))
    }
}
