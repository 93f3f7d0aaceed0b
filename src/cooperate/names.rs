//! Which settings a string of SQL may change. A name too many does no harm, because settings are compared by their values.

use crate::sql::Dialect;

/// Stands for all that a PostgreSQL session has set.
pub const ALL: &str = "*";
pub const DATABASE: &str = "database";
pub const ROLE: &str = "role";
/// What MySQL's `SET NAMES` changes.
pub const CHARSET: [&str; 3] = ["@@character_set_client", "@@character_set_results", "@@collation_connection"];

/// The words in lower case, the symbols, and what is quoted with its opening quote before it. Comments are left out.
pub fn tokens(sql: &[u8], dialect: Dialect, backslashes: bool) -> impl Iterator<Item = String> {
    let mut rest = sql;
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.@$".contains(byte) || *byte > 127;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_ascii_start();
            let after = |end: &[u8]| {
                rest.windows(end.len()).position(|part| part == end).map_or(rest.len(), |at| at + end.len())
            };
            let (length, shown) = match *rest {
                [] => return None,
                // MySQL runs what is in such a comment.
                [b'/', b'*', b'!', ..] => (3 + rest[3..].iter().take_while(|byte| byte.is_ascii_digit()).count(), 0),
                [b'/', b'*', ..] => (after(b"*/"), 0),
                [b'-', b'-', b' ' | b'\t' | b'\n', ..] => (after(b"\n"), 0),
                [b'-', b'-', ..] if dialect == Dialect::Pgsql => (after(b"\n"), 0),
                [b'#', ..] if dialect == Dialect::Mysql => (after(b"\n"), 0),
                [quote @ (b'\'' | b'"' | b'`'), ..] => {
                    let mut end = 1;
                    while end < rest.len() && rest[end] != quote {
                        end += 1 + usize::from(backslashes && rest[end] == b'\\');
                    }
                    (end + 1, end.min(rest.len()))
                }
                _ => {
                    let length = rest.iter().take_while(|byte| is_in_word(byte)).count().max(1);
                    (length, length)
                }
            };
            // No name is longer.
            let token = String::from_utf8_lossy(&rest[..shown.min(130)]).to_ascii_lowercase();
            rest = rest.get(length..).unwrap_or_default();
            if shown > 0 {
                return Some(token);
            }
        }
    })
}

fn unquoted(token: &str) -> &str {
    token.trim_start_matches(['\'', '"', '`'])
}

/// Whether it can go into SQL as it is.
pub fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte))
}

/// PostgreSQL's parameter, such as `$1`, stands for the name that is given for it.
pub fn changed_by(tokens: &[String], dialect: Dialect) -> Vec<String> {
    let tokens: Vec<_> = tokens.iter().map(String::as_str).collect();
    let of_statement = if dialect == Dialect::Mysql { in_mysql } else { in_pgsql };
    let mut names: Vec<_> = tokens.split(|token| *token == ";").flat_map(of_statement).collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn tails<'a>(tokens: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    (0..tokens.len()).map(|start| &tokens[start..])
}

fn in_mysql(statement: &[&str]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let mut add = |more: &[&str]| names.extend(more.iter().map(|name| name.to_string()));
    let sets = statement.first() == Some(&"set") && statement.get(1) != Some(&"statement");
    match statement {
        ["use", ..] => add(&[DATABASE]),
        ["set", "role", ..] => add(&[ROLE]),
        ["set", "session" | "local", "transaction", ..] => {
            add(&["@@transaction_isolation", "@@transaction_read_only", "@@tx_isolation", "@@tx_read_only"]);
        }
        _ => {}
    }
    for tail in tails(statement) {
        match *tail {
            ["@", name, ..] if !name.contains('\u{fffd}') => add(&[&format!("@{}", unquoted(name))]),
            [name, ..] if name.strip_prefix('@').is_some_and(|name| !name.starts_with('@')) => add(&[name]),
            ["set" | ",", "names" | "charset" | "character" | "char", ..] if sets => add(&CHARSET),
            ["set" | "," | "session" | "local", name, "=" | ":", ..] if sets => {
                let name =
                    unquoted(name).trim_start_matches("@@").trim_start_matches("session.").trim_start_matches("local.");
                if is_plain(name) && !name.contains('.') {
                    add(&[&format!("@@{}", name.replace("character_set_connection", "collation_connection"))]);
                }
            }
            _ => {}
        }
    }
    names
}

fn in_pgsql(statement: &[&str]) -> Vec<String> {
    let mut names = Vec::new();
    for (position, tail) in tails(statement).enumerate() {
        // The body of a `DO` has statements too.
        let is_first = position == 0 || matches!(statement[position - 1], "begin" | "then" | "else" | "loop");
        let named = match *tail {
            ["set_config", "(", name, ..] if name.starts_with(['\'', '$']) => &[name][..],
            ["set_config", "(", ..] => &["all"],
            ["discard", "all", ..] if is_first => &["all"],
            ["set", "local" | "transaction" | "constraints", ..] => continue,
            ["set" | "reset", "session", ref rest @ ..] | ["set" | "reset", ref rest @ ..] if is_first => rest,
            _ => continue,
        };
        let found: &[&str] = match named.first().map_or("", |name| unquoted(name)) {
            "all" => &[ALL, ROLE],
            "time" => &["timezone"],
            "names" => &["client_encoding"],
            "schema" => &["search_path"],
            "xml" => &["xmloption"],
            "session" | "authorization" | "session_authorization" => &[ROLE],
            "characteristics" => {
                &["default_transaction_isolation", "default_transaction_read_only", "default_transaction_deferrable"]
            }
            name if is_plain(name) => &[name],
            _ => &[],
        };
        names.extend(found.iter().map(|name| name.to_string()));
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(sql: &str, dialect: Dialect) -> String {
        changed_by(&tokens(sql.as_bytes(), dialect, dialect == Dialect::Mysql).collect::<Vec<_>>(), dialect).join(" ")
    }

    #[test]
    fn each_way_to_change_a_setting_is_found() {
        let mysql = |sql| names(sql, Dialect::Mysql);
        assert_eq!(
            mysql("/*!40101 SET @A = 1, SESSION sql_mode := '', @@local.time_zone='@no' */"),
            "@@sql_mode @@time_zone @a"
        );
        assert_eq!(
            mysql("# set x = 1\nuse `a`; select 'it\\'s @no', 1 into @`b c`; set global x = 1"),
            "@b c database"
        );
        assert_eq!(mysql("update t set a = 1, b = 2 where c = '"), "");
        let pgsql = |sql| names(sql, Dialect::Pgsql);
        assert_eq!(
            pgsql("SET SESSION TIME ZONE 'UTC'; set local a.b = 1; reset \"app.x\"; update t set c = 1"),
            "app.x timezone"
        );
        assert_eq!(pgsql("select set_config('App.T', 'x', false), set_config($1, $2, false)"), "$1 app.t");
        assert_eq!(pgsql("do $$ begin set role x; end $$; discard all"), "* role");
    }
}
