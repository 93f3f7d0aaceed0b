//! What we know of single settings, by their names in lower case.

use super::{
    effects::Effects,
    lexer::Dialect::{self, Mysql, Pgsql, Sqlite},
    words::{PARSER_SETTINGS, is_one_of},
};

pub enum SettingKind {
    Copyable,
    /// It is the database's or the server's, and no session's.
    Global,
    /// Reading and assigning it would not give the same session. It has these effects instead.
    Uncopyable(Effects),
}

const MYSQL_UNCOPYABLE: &str = "timestamp insert_id last_insert_id identity rand_seed1 rand_seed2 gtid_next gtid_seq_no \
    pseudo_thread_id sql_log_bin debug debug_sync profiling completion_type";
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

/// What a prepared statement keeps of that setting: `SKEWS_PREPARED` if any does, and `CONFIGURES` if some may.
pub fn changes_parsing(dialect: Dialect, name: &str) -> Effects {
    match dialect {
        Pgsql if is_one_of(PARSER_SETTINGS, name.as_bytes()) => Effects::SKEWS_PREPARED,
        _ if name.starts_with('@') || name.contains('.') => Effects::empty(),
        _ => Effects::CONFIGURES,
    }
}
