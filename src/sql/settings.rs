//! What we know of single settings, by their names in lower case.

use super::{
    effects::Effects,
    lexer::{
        Dialect::{self, Mysql, Pgsql, Sqlite},
        Lexer, Token,
    },
    words::is_one_of,
};

pub enum SettingKind {
    Copyable,
    /// It is the database's or the server's, and no session's.
    Global,
    /// Reading and assigning it would not give the same session. It has these effects instead.
    Uncopyable(Effects),
}

const MYSQL_UNCOPYABLE: &str = "timestamp insert_id last_insert_id identity rand_seed1 rand_seed2 gtid_next gtid_seq_no \
    pseudo_thread_id sql_log_bin debug debug_sync completion_type";
const COPYABLE_PRAGMAS: &str = "foreign_keys busy_timeout cache_size cache_spill synchronous recursive_triggers \
    case_sensitive_like query_only read_uncommitted reverse_unordered_selects automatic_index ignore_check_constraints \
    legacy_alter_table trusted_schema cell_size_check secure_delete mmap_size journal_size_limit wal_autocheckpoint \
    analysis_limit threads fullfsync checkpoint_fullfsync temp_store journal_mode max_page_count";
const GLOBAL_PRAGMAS: &str = "user_version application_id schema_version incremental_vacuum optimize soft_heap_limit \
    hard_heap_limit defer_foreign_keys";

/// Whether it can go into SQL as it is.
pub fn is_plain_name(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$@".contains(byte))
}

pub fn kind_of(dialect: Dialect, name: &[u8]) -> SettingKind {
    match dialect {
        Pgsql if name == b"seed" => SettingKind::Uncopyable(Effects::STATE | Effects::PERMANENT),
        Pgsql if name.starts_with(b"transaction_") && name != b"transaction_timeout" => SettingKind::Global,
        // A reset leaves the SQL that it has recorded.
        Mysql if name == b"profiling" => SettingKind::Uncopyable(Effects::UNCOPYABLE | Effects::PERMANENT),
        // While it is off there is a transaction, or the next statement begins one.
        Mysql if name == b"autocommit" => SettingKind::Uncopyable(Effects::STATE),
        Sqlite if is_one_of(GLOBAL_PRAGMAS, name) => SettingKind::Global,
        Sqlite if !is_one_of(COPYABLE_PRAGMAS, name) => SettingKind::Uncopyable(Effects::UNCOPYABLE | Effects::LASTING),
        _ if !is_plain_name(name) || dialect == Mysql && is_one_of(MYSQL_UNCOPYABLE, name) => {
            SettingKind::Uncopyable(Effects::UNCOPYABLE)
        }
        _ => SettingKind::Copyable,
    }
}

/// In MySQL's stored code, `SET name` assigns a local variable unless it is one of these.
pub const COMMON_VARIABLES: &str = "sql_mode time_zone foreign_key_checks unique_checks group_concat_max_len \
    sql_safe_updates max_sp_recursion_depth lc_time_names innodb_lock_wait_timeout autocommit names";

/// Those by which PostgreSQL reads a literal.
pub const PARSER_SETTINGS: &str = "timezone datestyle intervalstyle timezone_abbreviations transform_null_equals array_nulls \
    standard_conforming_strings backslash_quote client_encoding xmloption lc_monetary extra_float_digits";

/// Whether a prepared statement may mean something else, or need another plan, under another value of that setting.
pub fn changes_plans(dialect: Dialect, name: &str) -> bool {
    match dialect {
        Pgsql => !name.contains('.') && !name.ends_with("timeout") && name != "application_name",
        Mysql => !name.starts_with('@'),
        Sqlite => false,
    }
}

/// Whether that SQL does nothing but give settings the same values each time, provided that it finds the same ones.
/// `Some(true)` says that it reads those.
pub fn sets_constants(sql: &[u8], dialect: Dialect, backslashes: bool, is_set: impl Fn(&str) -> bool) -> Option<bool> {
    use Token::{Doubt, Name, Symbol, Word};
    let tokens: Vec<_> = Lexer { rest: sql, dialect, backslashes }.collect();
    let verbs = tokens.split(|token| *token == Symbol(b';')).filter_map(<[_]>::first);
    verbs.into_iter().all(|verb| ["set", "reset", "use", "select"].iter().any(|word| verb.is(word))).then_some(())?;
    let (mut reads, mut depth) = (false, 0);
    for place in 0..tokens.len() {
        let is_pure = |name: &Token| ["concat", "replace", "set_config"].iter().any(|function| name.is(function));
        let is_own = |name: &[u8]| is_set(&String::from_utf8_lossy(name).to_lowercase());
        let is_constant = match &tokens[place..] {
            [Symbol(b'@'), Symbol(b'@'), scope, Symbol(b'.'), Word(name), ..] if scope.is("session") => is_own(name),
            [Symbol(b'@'), Symbol(b'@'), Word(name), ..] => is_own(name),
            // It is assigned, and not read.
            [Symbol(b'@'), Word(_), Symbol(b'='), ..]
                if depth == 0 && (tokens[place - 1].is("set") || tokens[place - 1] == Symbol(b',')) =>
            {
                true
            }
            [Symbol(b'@'), ..] => tokens[..place].ends_with(&[Symbol(b'@')]),
            [Symbol(b'?' | b':' | b'$') | Doubt, ..] => false,
            [name @ (Word(_) | Name(_)), Symbol(b'('), ..] => is_pure(name) || name.is("select"),
            [word @ Word(text), ..] => {
                let is_clock = [&b"current_"[..], b"utc_", b"localtime"]
                    .iter()
                    .any(|start| text.to_ascii_lowercase().starts_with(start));
                !is_clock && !["from", "table", "default"].iter().any(|other| word.is(other))
            }
            _ => true,
        };
        is_constant.then_some(())?;
        depth += i32::from(tokens[place] == Symbol(b'(')) - i32::from(tokens[place] == Symbol(b')'));
        reads |= tokens[place] == Symbol(b'@');
    }
    Some(reads)
}

/// The statements of SQL that does nothing but give settings of the session constant values. `None` for any other.
pub fn set_up_statements(sql: &[u8], dialect: Dialect, backslashes: bool) -> Option<Vec<String>> {
    let text = str::from_utf8(sql).ok().filter(|text| text.is_ascii() && !text.contains('\0'))?;
    sets_constants(sql, dialect, backslashes, |_| true)?;
    let (mut lexer, mut statements) = (Lexer { rest: sql, dialect, backslashes }, Vec::new());
    while !lexer.rest.is_empty() {
        let start = sql.len() - lexer.rest.len();
        let mut end = start;
        while let Some(token) = lexer.next().filter(|token| *token != Token::Symbol(b';')) {
            let reaches_beyond = |word| token.is(word);
            let words = ["select", "global", "persist", "persist_only", "password", "for", "next", "previous"];
            end = (!words.into_iter().any(reaches_beyond)).then_some(sql.len() - lexer.rest.len())?;
        }
        if end > start {
            statements.push(text[start..end].to_owned());
        }
    }
    Some(statements)
}
