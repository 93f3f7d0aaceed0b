//! What a driver offers, split by what its callers need.
//!
//! A driver points at PDO's handle, and keeps what we have learnt of that connection. Its statement is a view of the stock
//! driver's own struct. Only `DriverHandle` and `DriverStmt` hand them out, and only while that memory is alive.

use std::{
    cell::Cell,
    ffi::{CStr, CString, c_int, c_void},
    os::fd::{OwnedFd, RawFd},
    ptr,
    rc::Rc,
};

use super::{pgsql::PipelineMode, riders::SettingsControl, session::SessionControl, wire::Wire};
use crate::pdo::{
    ffi::{Failure, stock_methods},
    rules::{DriverStatus, Staleness},
};
use crate::sql::Charset;
use crate::zend::{Result, Value, sys};

/// The error is the server's or the library's message.
pub type Outcome<T = ()> = std::result::Result<T, String>;

/// The rest of the work of stopping a query, which may wait.
pub type CancelWork = Box<dyn FnOnce() -> Result<()>>;

/// A driver's name for a prepared statement.
#[derive(Clone)]
pub struct PreparedName(pub(super) Name);

#[derive(Clone)]
pub(super) enum Name {
    Statement(Rc<CStr>),
    Cursor(CString),
    #[cfg(mysqlnd)]
    Number {
        id: u64,
        parameters: u32,
        /// As the driver sends it. It is known once the prepared statement has been lent.
        text: Rc<std::cell::OnceCell<Box<[u8]>>>,
    },
    Compiled(Rc<Compiled>),
}

/// A `sqlite3_stmt`. It is null once it has been finalized.
pub(super) struct Compiled {
    pub(super) pointer: Cell<*mut c_void>,
    /// A driver's statement points at it.
    pub(super) is_lent: Cell<bool>,
}

impl PreparedName {
    /// The statement that was made with this name, or has given it, is gone.
    ///
    /// # Safety
    /// No statement of the driver may point at it any more.
    pub unsafe fn release(self) {
        if let Name::Compiled(compiled) = self.0 {
            compiled.is_lent.set(false);
        }
    }

    /// `None` without the driver that numbers them.
    #[cfg_attr(not(mysqlnd), allow(unused_variables))]
    fn of_number(id: u32, parameters: u32) -> Option<Self> {
        #[cfg(mysqlnd)]
        return Some(Self(Name::Number { id: id.into(), parameters, text: Rc::default() }));
        #[cfg(not(mysqlnd))]
        None
    }

    /// For one that is only to be closed.
    pub(super) fn numbered(id: u32) -> Option<Self> {
        Self::of_number(id, 0)
    }

    /// Stands in for one with that many parameters, which the server is to prepare in the round trip of its execution.
    pub fn deferred(parameters: u32) -> Option<Self> {
        Self::of_number(0, parameters)
    }

    pub fn is_deferred(&self) -> bool {
        match self.0 {
            #[cfg(mysqlnd)]
            Name::Number { id, .. } => id == 0,
            _ => false,
        }
    }

    /// `None` unless the server has counted them.
    pub fn parameters(&self) -> Option<u32> {
        match self.0 {
            #[cfg(mysqlnd)]
            Name::Number { parameters, .. } => Some(parameters),
            _ => None,
        }
    }

    /// Whether a `PDOStatement` that was lent this prepared statement can replace it with `reprepare`.
    pub fn can_be_replaced(&self) -> bool {
        match &self.0 {
            #[cfg(mysqlnd)]
            Name::Number { text, .. } => text.get().is_some(),
            _ => false,
        }
    }

    /// Whether those should not wait for a moment at which closing them costs no round trip.
    pub fn must_be_closed(all: &[Self]) -> bool {
        all.len() >= 64 || all.iter().any(|prepared_name| matches!(prepared_name.0, Name::Cursor(_)))
    }

    /// Whether a new statement can take it.
    pub fn is_available(&self) -> bool {
        !matches!(&self.0, Name::Compiled(compiled) if compiled.is_lent.get() || compiled.pointer.get().is_null())
    }
}

/// What the client library knows. None of these waits or runs PHP code.
pub trait DriverInfo {
    fn status(&self) -> DriverStatus;
    fn socket(&self) -> Option<RawFd>;
    fn escapes_with_backslash(&self) -> bool;

    /// The one in which the server reads SQL.
    fn charset(&self) -> Charset {
        Charset::Transparent
    }

    /// Whether each transaction may run in another session.
    fn is_behind_pooler(&self) -> bool {
        false
    }

    /// Whether the server could report each change of the session, and has not been asked to.
    fn can_track(&self) -> bool {
        false
    }

    /// Whether the server has last said that it does not commit each statement.
    fn has_autocommit_off(&self) -> bool {
        false
    }

    /// Whether the server can put a setting back to what it was after the login, without being told the value.
    fn remembers_login(&self) -> bool {
        false
    }

    /// Whether the transaction can only be rolled back.
    fn has_failed_transaction(&self) -> bool {
        false
    }

    /// The insert id, for a driver whose `lastInsertId()` reads it in the client library.
    fn client_id(&self) -> Option<i64> {
        None
    }

    fn set_client_id(&self, _id: i64) {}

    fn has_warnings(&self) -> bool {
        false
    }

    /// Whether what a query has changed is reported only with the answer to a later statement.
    fn reports_late(&self) -> bool {
        false
    }

    /// Whether the last reply has said that the session has changed. An error says nothing, so it counts too.
    fn reports_change(&self) -> bool {
        false
    }

    /// Whether the last error may have ended the transaction, though `status` still shows it.
    fn may_have_rolled_back(&self) -> bool {
        false
    }

    /// Whether the rows that are still to be read end without an error. `None` if that cannot be seen yet.
    fn end_of_rows(&self) -> Option<bool> {
        (!self.status().is_busy).then_some(true)
    }

    /// Whether a result has been read to its end, and another follows.
    fn has_later_results(&self) -> bool {
        false
    }

    /// Whether the failure may mean that the server has stopped taking writes.
    fn suggests_demotion(&self, _failure: &Failure) -> bool {
        false
    }

    /// Whether the client library has failed by itself, which leaves the server's warnings as they were.
    fn is_own_failure(&self, _failure: &Failure) -> bool {
        false
    }

    /// Whether the server may close the connection after reporting this.
    fn suggests_hanging_up(&self, _failure: &Failure) -> bool {
        false
    }

    /// Whether the session still remembers what earlier tasks have drawn from sequences.
    fn has_foreign_sequences(&self) -> bool {
        false
    }

    /// Drops what has arrived of the answer to a reset, for a connection that is about to be closed.
    fn drop_arrived_answers(&self) {}

    /// Some connection, which may be to the same database, is about to change the schema.
    fn note_schema_change(&self) {}

    /// What was known of the session itself no longer holds: PDO has connected the handle again, or the request is over.
    fn forget_session(&self) {}

    /// Whether the server has refused to prepare a statement because it has too many.
    fn says_too_many_prepared(&self, _failure: &Failure) -> bool {
        false
    }

    /// Whether the server has refused to prepare a statement that the stock driver would then emulate.
    fn says_unpreparable(&self, _failure: &Failure) -> bool {
        false
    }

    /// Whether a statement can be prepared in the round trip of its execution, where the stock driver takes one for each.
    fn can_defer_preparing(&self) -> bool {
        false
    }

    /// Whether a prepared statement keeps the types of the values that it has run with.
    fn keeps_bound_types(&self) -> bool {
        false
    }

    /// What an attribute that the driver cannot report is, if no option has set it.
    fn unreadable_attribute(&self, attribute: i64) -> Option<Value>;

    /// Whether preparing with these options would make a prepared statement that other `PDOStatement` objects could use too.
    fn can_share_prepared(&self, options: &Value) -> bool;
}

/// What we send on our own account, and what `DriverHandle` and `DriverStmt` need. Any of these may wait.
pub trait Driver: DriverInfo + SessionControl + SettingsControl {
    fn ping(&self) -> bool;
    fn roll_back(&self) -> Outcome;
    /// Runs the script's own SQL, and drops its results.
    fn run_script(&self, sql: &[u8]) -> Outcome;
    /// Ends the session, though the PDO object lives on.
    fn hang_up(&self);

    /// Asked after a reset, when no setting of the session can make it read-only.
    fn confirms_demotion(&self) -> bool {
        true
    }

    /// Gives the session that id unless it has one.
    fn lend_server_id(&self, _id: i128) -> Outcome {
        Err("the server cannot be told an id".into())
    }

    fn clear_warnings(&self) -> Outcome {
        Ok(())
    }

    /// Comes after each call in a transaction that tasks share, so that a failure does not end it unseen. In a sandbox it may also
    /// undo the failure.
    fn recover_transaction(&self, _may_roll_back: bool) {}

    /// SQL that gives a row if the session that runs it holds a lock for which this one waits, perhaps through others.
    fn asking_if_blocked(&self) -> Option<String> {
        None
    }

    /// Reads and drops the results that follow one which has been read to its end.
    fn drop_later_results(&self) {}

    /// Closes the streams whose transaction is over. Their descriptors would name another task's large objects in the next one.
    fn close_stale_streams(&self) {}

    /// Comes after a statement in a sandbox, for a server on which a failure aborts the transaction. `recover_transaction` rolls back
    /// to this point.
    fn advance_sandbox(&self) -> Outcome {
        Ok(())
    }

    fn pipeline_mode(&self) -> Option<PipelineMode<'_>> {
        None
    }

    fn wire(&self) -> Option<&dyn Wire> {
        None
    }

    /// The first field of the handle that disagrees with what the stock driver or the client library reports.
    fn mismatch(&self) -> Option<&'static str>;

    /// `errorInfo()` reports the driver's last error until a call has succeeded.
    ///
    /// # Safety
    /// The handle must be persistent.
    unsafe fn forget_error(&self) {}

    /// A view of a statement's struct, and the first of its fields that disagrees.
    ///
    /// # Safety
    /// This driver must have made the statement, on this handle.
    unsafe fn statement(&self, stmt: *mut sys::pdo_stmt_t) -> (*const dyn StmtView, Option<&'static str>);

    /// Runs the stock driver's `preparer`. With the name of one of its prepared statements, the `PDOStatement` uses that and
    /// nothing is sent.
    ///
    /// # Safety
    /// The `PDOStatement` must be new, and have its SQL and this handle. A prepared statement that is named must be available.
    unsafe fn prepare(&self, stmt: *mut sys::pdo_stmt_t, options: &Value, prepared_name: Option<&PreparedName>)
    -> bool;

    /// Runs `prepare` for a statement that is to run unnamed, and could otherwise share a prepared statement.
    fn without_naming(&self, prepare: &mut dyn FnMut()) {
        prepare();
    }

    /// Replaces the prepared statement that a `PDOStatement` was lent with a new one. With `executes`, it does so in the round
    /// trip of the execution, which must follow. False if it keeps the former one.
    ///
    /// # Safety
    /// As for `statement`, and no call may be inside the struct.
    unsafe fn reprepare(&self, _private: *mut c_void, _lent: &PreparedName, _executes: bool) -> bool {
        false
    }

    /// Leaves in the list what must wait for a better moment.
    fn close_prepared(&self, prepared_names: &mut Vec<PreparedName>);

    /// Gets what stopping a query will need, if that must be got while the connection is open.
    fn prepare_for_cancelling(&self) {}

    /// Begins to stop the running query and that many behind it, given the socket if that is still open.
    fn cancel(&self, _socket: Option<OwnedFd>, _queued: usize) -> Option<CancelWork> {
        None
    }

    /// Asks the server to stop the running query, and leaves the connection open. False if the request may still be on its way.
    fn stop_query(&self, _socket: RawFd) -> Result<bool> {
        Ok(true)
    }

    /// Runs a method of a statement that has no rows to come, so that it leaves the connection's exchange alone.
    fn detached(&self, body: &mut dyn FnMut()) {
        body();
    }

    /// Reads and drops a reply that the stock `cursor_closer` leaves pending.
    fn drop_pending_reply(&self) {}

    /// That statement has no more rows to come, and may be freed.
    fn forget_statement(&self, _private: *mut c_void) {}
}

pub trait StmtView {
    /// The prepared statement that it has made. It counts as lent to this `PDOStatement`.
    fn prepared_name(&self) -> Option<PreparedName>;
    /// Makes the `PDOStatement` forget its prepared statement, so that its destructor sends nothing.
    fn disarm(&self);

    /// Makes a `PDOStatement` that has not run yet run without leaving a prepared statement. False if the driver cannot.
    fn run_unnamed(&self) -> bool {
        false
    }

    fn staleness(&self, _failure: &Failure) -> Staleness {
        Staleness::Fresh
    }

    /// The stock driver has executed it with success.
    fn note_execution(&self) {}

    fn has_rows_to_come(&self, connection: DriverStatus) -> bool;

    /// Whether the stock driver, when it frees this statement, drops the later results of whichever has some.
    /// `is_done` says that its own have been read or closed.
    fn drops_later_results(&self, _is_done: bool) -> bool {
        false
    }

    /// Whether its next row comes without a wait and without PHP code, though it has not been buffered.
    fn steps_freely(&self) -> bool {
        false
    }

    /// Whether the rows stay on the server, in a cursor.
    fn has_cursor(&self) -> bool {
        false
    }

    /// Ends a statement that has rows still to come, for a driver that commits its write only then.
    fn complete(&self) -> Outcome {
        Ok(())
    }

    /// Lets go of the rows of a failed or abandoned statement, without sending anything.
    fn abandon_rows(&self) {}

    /// Whether the client library goes on reading the bound values while it makes rows.
    fn points_into_values(&self) -> bool {
        false
    }

    fn forget_values(&self) {}

    /// The statement was left in the middle of an execution, perhaps with a result that is freed already.
    fn forget_result(&self) {}

    /// Whether reading that column as a stream opens a large object.
    ///
    /// # Safety
    /// The result must have that column.
    unsafe fn is_large_object(&self, _column: usize) -> bool {
        false
    }
}

/// # Safety
/// The handle must be connected, the statement new, and the SQL alive.
pub(super) unsafe fn stock_prepare(stmt: *mut sys::pdo_stmt_t, sql: *mut sys::zend_string, options: &Value) -> bool {
    let options = if options.is_array() { options.as_ptr() } else { ptr::null_mut() };
    // SAFETY: these are the arguments that PDO passes.
    unsafe { stock_methods((*stmt).dbh).preparer.is_some_and(|prepare| prepare((*stmt).dbh, sql, stmt, options)) }
}

/// The driver's status and answer.
///
/// # Safety
/// The handle must be connected.
pub unsafe fn stock_attribute(dbh: *mut sys::pdo_dbh_t, attribute: i64) -> (c_int, Value) {
    let mut value = Value::null();
    // SAFETY: by the contract. The driver writes a value that we then own.
    let status = unsafe { (*(*dbh).methods).get_attribute.map_or(0, |get| get(dbh, attribute, value.as_mut_ptr())) };
    (status, value)
}

pub(super) fn asks_for_cursor(options: &Value) -> bool {
    options.at(sys::PDO_ATTR_CURSOR.into()).is_some_and(|cursor| cursor.is_truthy())
}

pub(super) fn parse_id(text: &str) -> Outcome<i128> {
    text.parse().map_err(|_| format!("the server reported {text:?} as an insert id"))
}
