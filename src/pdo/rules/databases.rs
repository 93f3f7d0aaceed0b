//! How each database behaves, as far as the other rules depend on it. Each driver names one of these.

use std::ffi::CStr;

use crate::sql::{self, Control, Dialect, Effects};

/// When a statement's text is prepared.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Preparing {
    /// At its first execution. Until then nothing is sent.
    Deferred,
    /// At once, in a round trip.
    OnServer,
    /// At once, in this process. That applies a pragma, too.
    InProcess,
}

/// The insert id that the server keeps for a session.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum ServerId {
    /// Only the client library has one.
    None,
    /// It can be read and cleared, and `lastInsertId()` asks for it.
    ReadOnly,
    /// It can also be set. `lastInsertId()` reads another one, in the client library.
    Settable,
}

#[derive(PartialEq, Debug)]
pub struct Rules {
    pub dialect: Dialect,
    /// As a data source name begins.
    pub name: &'static CStr,
    pub preparing: Preparing,
    pub server_id: ServerId,
    /// The server answers the closing of a prepared statement, which must therefore wait for a call.
    pub answers_closing: bool,
    /// A prepared statement keeps the database and the SQL mode that it was made in.
    pub prepared_keep_settings: bool,
    /// An execution reads its whole result, unless the script has asked for something else.
    pub buffers_rows: bool,
    /// Rows to come occupy the whole connection, and each result of a batch may carry an insert id.
    pub has_one_result_at_a_time: bool,
    /// The driver asks the server for the details of a column.
    pub describes_on_server: bool,
    /// An interrupted call leaves the connection working.
    pub survives_interruption: bool,
    /// A query can be stopped only while its socket is open.
    pub cancels_by_socket: bool,
    pub error_aborts_transaction: bool,
    /// With autocommit off, any statement begins a transaction.
    pub has_autocommit_switch: bool,
    /// A statement reports the rows that the connection's last write changed, even if it is no write itself.
    pub repeats_row_count: bool,
    /// A reset can undo `Effects::LASTING`.
    pub resets_everything: bool,
    /// A reset can leave the cached prepared statements on the server.
    pub reset_keeps_prepared: bool,
    /// The client library can send a statement before the reply to the last has come.
    pub has_pipelines: bool,
    /// What the driver reports in `errorInfo()` for a connection that has gone.
    pub number_of_loss: Option<i64>,
}

pub static PGSQL: Rules = Rules {
    dialect: Dialect::Pgsql,
    name: c"pgsql",
    preparing: Preparing::Deferred,
    server_id: ServerId::ReadOnly,
    answers_closing: true,
    prepared_keep_settings: false,
    buffers_rows: true,
    has_one_result_at_a_time: false,
    describes_on_server: true,
    survives_interruption: false,
    cancels_by_socket: true,
    error_aborts_transaction: true,
    has_autocommit_switch: false,
    repeats_row_count: false,
    resets_everything: true,
    reset_keeps_prepared: true,
    has_pipelines: true,
    number_of_loss: None,
};

pub static MYSQL: Rules = Rules {
    dialect: Dialect::Mysql,
    name: c"mysql",
    preparing: Preparing::OnServer,
    server_id: ServerId::Settable,
    answers_closing: false,
    prepared_keep_settings: true,
    buffers_rows: true,
    has_one_result_at_a_time: true,
    describes_on_server: false,
    survives_interruption: false,
    cancels_by_socket: false,
    error_aborts_transaction: false,
    has_autocommit_switch: true,
    repeats_row_count: false,
    resets_everything: true,
    reset_keeps_prepared: false,
    has_pipelines: false,
    number_of_loss: Some(2006),
};

pub static SQLITE: Rules = Rules {
    dialect: Dialect::Sqlite,
    name: c"sqlite",
    preparing: Preparing::InProcess,
    server_id: ServerId::None,
    answers_closing: false,
    prepared_keep_settings: false,
    buffers_rows: false,
    has_one_result_at_a_time: false,
    describes_on_server: false,
    survives_interruption: true,
    cancels_by_socket: false,
    error_aborts_transaction: false,
    has_autocommit_switch: false,
    repeats_row_count: true,
    resets_everything: false,
    reset_keeps_prepared: false,
    has_pipelines: false,
    number_of_loss: None,
};

impl Rules {
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        [&PGSQL, &MYSQL, &SQLITE].into_iter().find(|rules| rules.name.to_bytes() == name)
    }

    /// As `classify`, for a sandbox. MySQL commits by itself before it changes the schema.
    pub fn control_in(&self, sql: &[u8], backslashes: bool) -> Option<Control> {
        let commits =
            || self.dialect == Dialect::Mysql && self.classify(sql, backslashes).contains(Effects::CHANGES_SCHEMA);
        sql::control_in(sql, self.dialect, backslashes).or_else(|| commits().then_some(Control::Other))
    }

    /// `backslashes` says whether a backslash escapes the next character of a string.
    pub fn classify(&self, sql: &[u8], backslashes: bool) -> Effects {
        sql::classify(sql, self.dialect, backslashes)
    }

    /// Such a prepared statement holds its `PDOStatement`'s rows, so it serves one statement at a time. No reset drops it.
    pub fn prepares_locally(&self) -> bool {
        self.preparing == Preparing::InProcess
    }

    /// What merely preparing a statement with these effects does.
    pub fn effects_of_preparing(&self, of_statement: impl FnOnce() -> Effects) -> Effects {
        if self.prepares_locally() {
            of_statement() & (Effects::SESSION | Effects::LASTING | Effects::CONFIGURES) | Effects::USES_SETTINGS
        } else {
            Effects::USES_SETTINGS
        }
    }

    /// Whether a prepared statement made now could be lent to any later `PDOStatement` that has the same settings. On PostgreSQL
    /// none is lent, and `PlanState` decides.
    pub fn may_cache(&self, effects: Effects, history: Effects) -> bool {
        self.preparing != Preparing::Deferred
            && !effects.intersects(Effects::SESSION | Effects::CONFIGURES)
            && !(self.prepared_keep_settings && history.contains(Effects::SESSION))
    }

    /// Whether the session takes another statement after an error.
    pub fn goes_on_after_error(&self, in_transaction: bool) -> bool {
        !(self.error_aborts_transaction && in_transaction)
    }
}
