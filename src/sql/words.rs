//! What each keyword and function means for a session. All words are in lower case.

use once_cell::sync::Lazy;

use super::{
    effects::Effects,
    lexer::Dialect::{self, Mysql, Pgsql, Sqlite},
};

const NONE: Effects = Effects::empty();
const INSERTS: Effects = Effects::CHANGES_ROWS.union(Effects::MAKES_ID).union(Effects::WRITES);
/// MySQL commits by itself before it changes the schema, and its procedures commit each statement or whenever they like.
const ALTERS: Effects = Effects::WRITES.union(Effects::ESCAPES);
const RUNS_PROGRAM: Effects = ALTERS.union(Effects::IN_PARTS);

pub fn is_one_of(list: &str, word: &[u8]) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|listed| listed == word)
}

/// Text that we cannot read. In MySQL it may hide a `USE` or a `SET ROLE`.
pub fn unknown(dialect: Dialect) -> Effects {
    Effects::UNKNOWN | if dialect == Mysql { Effects::LASTING | ALTERS } else { Effects::WRITES }
}

/// From a statement's first words, and whether a `(` or `=` follows them.
pub fn statement(dialect: Dialect, [verb, second, third]: [&[u8]; 3], has_argument: bool) -> Effects {
    // In PostgreSQL any write can fire a trigger or a default that draws from a sequence.
    let hidden_id = if dialect == Pgsql { Effects::MAKES_ID } else { NONE };
    let alters = if dialect == Mysql { ALTERS } else { Effects::WRITES };
    match (verb, dialect) {
        (b"show", Mysql) if matches!(second, b"warnings" | b"errors" | b"count") => {
            Effects::READS_WARNINGS | Effects::AFTER_RUNS
        }
        (b"explain", Pgsql) => Effects::SELECTS | Effects::ACTS,
        (b"copy", Pgsql) => INSERTS | Effects::COPIES,
        (b"select" | b"values" | b"table" | b"with" | b"show" | b"explain" | b"describe" | b"desc", _) => {
            Effects::SELECTS
        }
        (b"insert" | b"replace" | b"merge" | b"copy", _) | (b"load", Mysql) => INSERTS,
        (b"update" | b"delete" | b"truncate", _) if (verb, dialect) != (b"truncate", Mysql) => {
            Effects::CHANGES_ROWS | Effects::WRITES | hidden_id
        }
        (b"truncate", _) => Effects::CHANGES_ROWS | alters,
        (b"begin", Mysql) if second != b"" && second != b"work" => unknown(dialect) | RUNS_PROGRAM,
        (b"call" | b"execute", Mysql) => unknown(dialect) | RUNS_PROGRAM,
        (b"call", Pgsql) => unknown(dialect) | Effects::IN_PARTS,
        (b"xa", Mysql) if matches!(second, b"start" | b"begin") => {
            Effects::UNKNOWN | Effects::LASTING | Effects::BEGINS
        }
        (b"xa", Mysql) => unknown(dialect) | Effects::COMMITS,
        (b"prepare", Pgsql) if second == b"transaction" => Effects::UNKNOWN | Effects::COMMITS,
        (b"commit" | b"rollback", Pgsql) if second == b"prepared" => Effects::WRITES | Effects::COMMITS,
        (b"start", _) if second != b"transaction" => Effects::UNKNOWN,
        (b"rollback" | b"abort", _) if matches!((second, third), (b"" | b"work" | b"transaction", b"")) => {
            Effects::ROLLS_BACK | Effects::ENDS | Effects::UNDOES
        }
        (b"rollback", _) if second == b"to" || third == b"to" => Effects::NAMES_SAVEPOINT,
        (b"rollback" | b"abort", _) => Effects::ENDS | Effects::UNDOES,
        (b"begin" | b"start", Mysql) => Effects::BEGINS | Effects::COMMITS | Effects::ENDS,
        (b"begin" | b"start", _) => Effects::BEGINS | Effects::OPENS,
        (b"commit" | b"end", _) => Effects::COMMITS | Effects::ENDS,
        (b"release", _) => Effects::NAMES_SAVEPOINT,
        (b"savepoint", _) => Effects::SAVEPOINT | Effects::NAMES_SAVEPOINT,
        (b"drop", Mysql) if matches!(second, b"database" | b"schema") => Effects::CHANGES_SCHEMA | unknown(dialect),
        (b"create" | b"alter" | b"drop" | b"rename", _) => Effects::CHANGES_SCHEMA | Effects::MAKES_ID | alters,
        (b"grant" | b"revoke" | b"comment" | b"refresh", _) | (b"notify", Pgsql) => alters,
        // It hides the error of a function that has been stopped.
        (b"do", Mysql) => Effects::IN_PARTS,
        (b"analyze" | b"optimize", Mysql) => Effects::COMMITS,
        (b"lock" | b"unlock", Mysql) => Effects::STATE | Effects::COMMITS,
        (b"analyze" | b"vacuum" | b"reindex" | b"optimize", _) | (b"lock" | b"close", Pgsql) => NONE,
        (b"kill", Mysql) => Effects::HANGS_UP,
        (b"declare" | b"fetch" | b"move", Pgsql) => Effects::SELECTS | hidden_id,
        (b"load", Pgsql) => Effects::STATE | Effects::PERMANENT,
        (b"set", Pgsql) if second == b"local" => Effects::SETS_LOCALLY,
        (b"set", Pgsql) if second == b"transaction" => Effects::OPENS,
        (b"set", Pgsql) if second == b"constraints" => NONE,
        (b"discard" | b"deallocate", Pgsql) => Effects::STATE | Effects::DROPS_PREPARED,
        (b"set", Mysql) if second == b"transaction" => Effects::AWAITS_TRANSACTION,
        (b"set", Mysql) if (second, third) == (b"resource", b"group") => Effects::UNCOPYABLE | Effects::PERMANENT,
        // Any statement may follow.
        (b"set", Mysql) if second == b"statement" => unknown(dialect) | Effects::STATE,
        (b"set", Sqlite) => unknown(dialect),
        (b"set", _) | (b"reset", Pgsql) => Effects::CONFIGURES,
        (b"lock" | b"unlock", _) | (b"listen" | b"unlisten", Pgsql) => Effects::STATE,
        (b"get", Mysql) => Effects::STATE | Effects::READS_WARNINGS | Effects::AFTER_RUNS,
        (b"pragma", Sqlite) if !has_argument || is_inquiring_pragma(if third.is_empty() { second } else { third }) => {
            Effects::SELECTS
        }
        (b"pragma", Sqlite) => Effects::SELECTS | Effects::CONFIGURES,
        (b"use", Mysql) => Effects::CONFIGURES | Effects::LASTING,
        (b"attach" | b"detach", Sqlite) => Effects::UNKNOWN | Effects::UNCOPYABLE | Effects::LASTING,
        _ => unknown(dialect),
    }
}

pub fn is_inquiring_pragma(name: &[u8]) -> bool {
    is_one_of(INQUIRING_PRAGMAS, name)
}

const INQUIRING_PRAGMAS: &str = "table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list \
    foreign_key_check integrity_check quick_check wal_checkpoint";

/// A word after the first, with the statement's verb and the word before it.
pub fn anywhere(dialect: Dialect, verb: &[u8], before: &[u8], word: &[u8]) -> Effects {
    match (word, dialect) {
        (b"hold", Pgsql) if verb == b"declare" && before == b"with" => Effects::STATE,
        (b"role", Mysql) if verb == b"set" => Effects::LASTING,
        (b"autocommit", Mysql) if verb == b"set" => Effects::COMMITS,
        (
            b"function" | b"procedure" | b"routine" | b"trigger" | b"view" | b"policy" | b"rule" | b"extension"
            | b"rename" | b"cascade" | b"inherits" | b"partition" | b"currval" | b"lastval",
            _,
        ) if matches!(verb, b"create" | b"alter" | b"drop") => Effects::DEFINES_CODE,
        (b"release", Mysql) if matches!(verb, b"commit" | b"rollback") && before != b"no" => Effects::HANGS_UP,
        (b"insert" | b"update" | b"delete" | b"merge" | b"replace", _)
            if matches!(verb, b"with" | b"explain" | b"analyze") =>
        {
            INSERTS
        }
        (b"update" | b"share" | b"no" | b"key", Pgsql) if before == b"for" => Effects::ACTS,
        (b"into", Pgsql) => Effects::ACTS | Effects::WRITES,
        (b"update" | b"share", Mysql) if matches!(before, b"for" | b"in") => Effects::ACTS,
        (b"outfile" | b"dumpfile", Mysql) if before == b"into" => Effects::ACTS,
        (b"execute", Pgsql) if verb == b"explain" => unknown(dialect),
        (b"pg_settings", Pgsql) if verb != b"select" => Effects::UNCOPYABLE,
        (_, Pgsql) if word.starts_with(b"pg_temp") => Effects::STATE,
        // SQLite applies some pragmas while it compiles them.
        (b"pragma", Sqlite) if verb == b"explain" => Effects::UNKNOWN | Effects::LASTING,
        (b"sql_calc_found_rows" | b"nextval", Mysql) => Effects::STATE,
        (b"value", Mysql) if before == b"next" => Effects::STATE,
        (b"value", Mysql) if before == b"previous" => Effects::AFTER_SESSION,
        _ => NONE,
    }
}

pub fn makes_temporary(before: &[u8], word: &[u8]) -> bool {
    matches!(word, b"temp" | b"temporary") && matches!(before, b"create" | b"into" | b"local" | b"global" | b"replace")
}

/// A word or a string among those by which PostgreSQL is told of a setting and its value.
pub fn setting(word: &[u8], text: &[u8]) -> Effects {
    match word {
        b"seed" => Effects::STATE | Effects::PERMANENT,
        // With this on the search path, any new table is temporary.
        _ if text.windows(7).any(|part| part.eq_ignore_ascii_case(b"pg_temp")) => Effects::STATE,
        _ => NONE,
    }
}

/// PostgreSQL calls a function of one argument also as if it were a field: `(1).pg_advisory_lock`.
pub fn field(name: &[u8]) -> Effects {
    match name {
        b"set_config" => NONE,
        b"nextval" | b"setval" => Effects::MAKES_ID,
        _ => function(Pgsql, name) - Effects::MAKES_ID - Effects::WRITES,
    }
}

/// The text of a string or a number, with the statement's verb.
pub fn literal(dialect: Dialect, verb: &[u8], text: &[u8]) -> Effects {
    let commits = |word: &[u8]| ["commit", "call"].iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes()));
    let has_parts = dialect == Pgsql && verb == b"do" && text.split(|byte| !byte.is_ascii_alphabetic()).any(commits);
    if has_parts { Effects::IN_PARTS } else { NONE }
}

/// A system variable of MySQL's.
pub fn variable(name: &[u8]) -> Effects {
    match name {
        b"identity" | b"last_insert_id" => Effects::READS_ID,
        b"warning_count" | b"error_count" => Effects::READS_WARNINGS | Effects::AFTER_RUNS,
        _ => NONE,
    }
}

/// A word before an opening parenthesis.
pub fn function(dialect: Dialect, name: &[u8]) -> Effects {
    match (name, dialect) {
        (b"lastval" | b"currval", Pgsql) => Effects::READS_ID,
        // With an argument it also sets the id.
        (b"last_insert_id", Mysql) => Effects::READS_ID | Effects::MAKES_ID,
        (b"found_rows", Mysql) => Effects::AFTER_SELECTS,
        (b"row_count", Mysql) => Effects::AFTER_RUNS,
        (b"lastval", Mysql) => Effects::AFTER_SESSION,
        (b"changes", Sqlite) => Effects::AFTER_CHANGES_ROWS,
        (b"total_changes", Sqlite) => Effects::AFTER_ALL,
        (b"get_lock" | b"setval", Mysql) => Effects::STATE,
        (b"load_extension", Sqlite) => Effects::UNCOPYABLE | Effects::LASTING,
        (b"set_config", Pgsql) => Effects::CONFIGURES,
        (b"set_limit" | b"set_user" | b"set_user_u", Pgsql) => Effects::UNCOPYABLE,
        (b"setseed" | b"dblink_connect" | b"dblink_connect_u", Pgsql) => Effects::STATE | Effects::PERMANENT,
        (
            b"pg_advisory_lock" | b"pg_advisory_lock_shared" | b"pg_try_advisory_lock" | b"pg_try_advisory_lock_shared",
            Pgsql,
        ) => Effects::STATE,
        (b"release_lock" | b"release_all_locks", Mysql) => Effects::ACTS,
        (b"pg_notify", Pgsql) => Effects::ACTS | Effects::WRITES,
        (
            b"pg_advisory_xact_lock"
            | b"pg_try_advisory_xact_lock"
            | b"txid_current"
            | b"pg_terminate_backend"
            | b"pg_cancel_backend",
            Pgsql,
        ) => Effects::ACTS,
        (_, Pgsql) if HARMLESS.binary_search(&name).is_err() => Effects::MAKES_ID | Effects::WRITES,
        (_, Mysql) if HARMLESS.binary_search(&name).is_err() && HARMLESS_IN_MYSQL.binary_search(&name).is_err() => {
            Effects::WRITES
        }
        _ => NONE,
    }
}

/// Whether it is one of the common keywords and functions, and so names no stored code.
pub fn is_built_in(dialect: Dialect, name: &[u8]) -> bool {
    let is_keyword = matches!(
        name,
        b"set" | b"conflict" | b"returning" | b"only" | b"skip" | b"nowait" | b"dual" | b"nextval" | b"set_config"
    );
    is_keyword || !function(dialect, name).contains(Effects::WRITES)
}

fn sorted(names: &'static str) -> Vec<&'static [u8]> {
    let mut names: Vec<_> = names.split(' ').map(str::as_bytes).collect();
    names.sort_unstable();
    names
}

/// What MySQL has built in beside those of `HARMLESS`. Any other name may be a stored function that writes.
static HARMLESS_IN_MYSQL: Lazy<Vec<&[u8]>> = Lazy::new(|| {
    sorted(
        "do index key partition match against columns straight_join xor div regexp rlike binary signed unsigned datetime \
    if ifnull isnull field find_in_set elt convert group_concat std stddev variance any_value ntile bit_and bit_or bit_count \
    sleep benchmark connection_id database schema user current_user release_lock release_all_locks is_free_lock is_used_lock \
    rand truncate ceiling pow sign log exp conv hex unhex bin crc32 sha1 sha2 uuid uuid_short uuid_to_bin bin_to_uuid \
    inet_aton inet_ntoa inet6_aton inet6_ntoa to_base64 from_base64 aes_encrypt aes_decrypt char_length character_length \
    octet_length locate instr mid substring_index lcase ucase reverse space ascii strcmp soundex quote regexp_like \
    regexp_substr curdate curtime current_date current_time current_timestamp sysdate utc_date utc_timestamp date_add \
    date_sub adddate subdate addtime datediff timediff timestampadd timestampdiff date_format time_format str_to_date \
    unix_timestamp from_unixtime convert_tz year month day hour minute second week weekday yearweek quarter dayofweek \
    dayofmonth dayofyear last_day to_days time_to_sec sec_to_time json_extract json_unquote json_value json_contains \
    json_contains_path json_overlaps json_length json_keys json_type json_valid json_search json_object json_array \
    json_arrayagg json_objectagg json_table json_set of point st_distance st_distance_sphere st_contains st_astext \
    st_geomfromtext st_x st_y",
    )
});

/// Keywords, types and functions of PostgreSQL that draw from no sequence. Any other name costs one round trip when the
/// connection changes hands, and makes its statement count as a write.
static HARMLESS: Lazy<Vec<&[u8]>> = Lazy::new(|| {
    sorted(
        "select from where and or not in exists any all some as on using join lateral values over filter \
        by group having union except intersect when then else case between like ilike distinct array row with materialized \
        limit offset explain cast extract varchar char character varying numeric decimal timestamp time interval bit \
        count sum avg min max coalesce nullif greatest least abs round floor ceil trunc mod power sqrt random length lower \
        upper trim ltrim rtrim btrim substring substr position strpos left right replace concat concat_ws format repeat lpad \
        rpad split_part md5 encode decode regexp_replace regexp_match to_char to_date to_timestamp to_number date date_trunc \
        date_part now age clock_timestamp generate_series unnest array_agg array_length array_to_string string_agg bool_and \
        bool_or row_number rank dense_rank lag lead first_value last_value json_agg jsonb_agg json_build_object \
        jsonb_build_object json_build_array jsonb_build_array to_json to_jsonb row_to_json jsonb_array_elements jsonb_each \
        to_tsvector to_tsquery plainto_tsquery ts_rank gen_random_uuid version current_setting current_database \
        current_schema pg_sleep pg_backend_pid pg_typeof pg_is_in_recovery to_regclass",
    )
});
