//! What differs between pgsql, mysql and sqlite. These talk to the client libraries directly, so that nothing here changes
//! PDO's error state. A method that may wait runs inside `Connection::call`.

#[cfg(mysqlnd)]
mod mysql;
mod pgsql;
mod sqlite;

use std::{
    ffi::CString,
    os::fd::{OwnedFd, RawFd},
};

use super::{
    raw::{Dbh, Failure, Stmt},
    sql::{Dialect, Effects},
};
use crate::zend::{Result, Value};

/// The error is the server's or the library's message.
pub type Outcome<T = ()> = std::result::Result<T, String>;

/// Begins to stop the running query, given the socket if that is still open, and returns the rest of that work.
pub type Canceller = Box<dyn FnOnce(Dbh, Option<OwnedFd>) -> Result<Box<dyn FnOnce() -> Result<()>>>>;

/// What the server, or SQLite, has made of a statement's text.
#[derive(Clone)]
pub enum Handle {
    Named(CString),
    Cursor(CString),
    #[cfg(mysqlnd)]
    Numbered {
        id: u64,
        parameters: u32,
    },
    Compiled(usize),
}

/// What a failure says about a plan that was made earlier.
#[derive(PartialEq)]
pub enum Staleness {
    Fresh,
    /// It may be the cause, but the statement may have run.
    Suspect,
    /// The server refused the plan before running it.
    Refused,
}

pub trait Driver: Sync {
    fn dialect(&self) -> Dialect;
    fn escapes_with_backslash(&self, dbh: Dbh) -> bool;

    fn socket(&self, dbh: Dbh) -> Option<RawFd>;
    fn is_lost(&self, dbh: Dbh) -> bool;
    /// As the client library reports it.
    fn in_transaction(&self, dbh: Dbh) -> bool;
    /// Whether a reply is still to be read, so that nothing else can be sent.
    fn is_busy(&self, dbh: Dbh) -> bool;

    fn ping(&self, dbh: Dbh) -> bool;
    fn roll_back(&self, dbh: Dbh) -> Outcome;
    /// `history` is all that has run since the last reset.
    fn reset(&self, dbh: Dbh, history: Effects) -> Outcome;
    /// Ends the session without waiting, though the PDO object lives on.
    fn hang_up(&self, dbh: Dbh);
    /// Must be called while the connection is open.
    fn canceller(&self, dbh: Dbh) -> Option<Canceller>;

    /// Whether the failure may mean that the server has stopped taking writes, and after a reset, whether it has.
    fn suggests_demotion(&self, _failure: &Failure) -> bool {
        false
    }
    fn confirms_demotion(&self, _dbh: Dbh) -> bool {
        true
    }

    /// What an attribute that the driver cannot report is, if no option has set it.
    fn unreadable_attribute(&self, attribute: i64) -> Option<Value>;

    /// The insert id that the client library keeps, for a driver whose `lastInsertId()` reads it there.
    fn client_id(&self, dbh: Dbh) -> Option<i64>;
    fn set_client_id(&self, _dbh: Dbh, _id: i64) {}
    /// The insert id that the server keeps for the session.
    fn server_id(&self, _dbh: Dbh, _then_clear: bool) -> Outcome<Option<String>> {
        Ok(None)
    }
    fn clear_server_id(&self, _dbh: Dbh) -> Outcome {
        Ok(())
    }
    /// Gives the session that id unless it has one. False if the server has no way to.
    fn lend_server_id(&self, _dbh: Dbh, _id: &str) -> Outcome<bool> {
        Ok(false)
    }
    fn has_warnings(&self, _dbh: Dbh) -> bool {
        false
    }
    fn clear_warnings(&self, _dbh: Dbh) -> Outcome {
        Ok(())
    }

    /// Runs the stock driver's `preparer`. With a handle, the statement uses that and nothing is sent.
    fn prepare(&self, dbh: Dbh, stmt: Stmt, options: &Value, handle: Option<&Handle>) -> bool;
    /// Makes a statement that has not run yet run without leaving a plan. False if the driver cannot.
    fn run_unnamed(&self, _stmt: Stmt) -> bool {
        false
    }
    /// Whether `prepare` with these options would use a plan that others could use too.
    fn can_share_plan(&self, dbh: Dbh, options: &Value) -> bool;
    fn handle_of(&self, stmt: Stmt) -> Option<Handle>;
    /// Makes the statement forget its handle, so that its destructor sends nothing.
    fn take_handle(&self, stmt: Stmt);
    /// PDO is about to free the bound values, which the client library may point into.
    fn forget_values(&self, _stmt: Stmt) {}
    /// Leaves in the list what must wait for a better moment.
    fn close(&self, dbh: Option<Dbh>, handles: &mut Vec<Handle>);
    fn staleness(&self, _dbh: Dbh, _stmt: Stmt, _failure: &Failure) -> Staleness {
        Staleness::Fresh
    }

    /// Called after each call on a statement. Says whether rows are still to come from the connection.
    fn has_rows_to_come(&self, dbh: Dbh, stmt: Stmt) -> bool;
    /// The statement may have been left in the middle of an execution, with a result that is freed already.
    fn forget_result(&self, _stmt: Stmt) {}
    /// Whether the rows stay on the server, in a cursor.
    fn has_cursor(&self, _stmt: Stmt) -> bool {
        false
    }
    /// Ends a statement that has rows still to come, for a driver that commits its write only then.
    fn complete(&self, _dbh: Dbh, _stmt: Stmt) -> Outcome {
        Ok(())
    }
    /// Reads and drops a reply that the driver's `cursor_closer` leaves pending.
    fn drop_pending_reply(&self, _dbh: Dbh) {}
    /// Lets go of the rows of a failed or abandoned statement, without sending anything.
    fn abandon_rows(&self, _stmt: Stmt) {}
    /// Runs a method of a statement that has no rows to come, so that it leaves the connection's exchange alone.
    fn detached(&self, _dbh: Dbh, body: &mut dyn FnMut()) {
        body();
    }
    /// Closes the streams whose transaction is over. Their descriptors would name another task's large objects in the next one.
    fn close_stale_streams(&self, _dbh: Dbh) {}
    /// Whether reading that column as a stream opens a large object.
    fn is_large_object(&self, _stmt: Stmt, _column: usize) -> bool {
        false
    }
}

pub fn named(name: &[u8]) -> Option<&'static dyn Driver> {
    match name {
        b"pgsql" => pgsql::Pgsql::if_loaded(),
        #[cfg(mysqlnd)]
        b"mysql" => mysql::Mysql::if_loaded(),
        b"sqlite" => sqlite::Sqlite::if_loaded(),
        _ => None,
    }
}

fn stock_prepare(dbh: Dbh, stmt: Stmt, sql: *mut crate::zend::sys::zend_string, options: &Value) -> bool {
    let options = if options.is_array() { options.as_ptr() } else { std::ptr::null_mut() };
    // SAFETY: these are the arguments that PDO passes.
    dbh.methods().preparer.is_some_and(|prepare| unsafe { prepare(dbh.0, sql, stmt.0, options) })
}

/// A driver's setting, as `prepare()`'s options override it.
fn is_set(dbh: Dbh, options: &Value, attribute: i64) -> bool {
    options.at(attribute).unwrap_or_else(|| dbh.driver_attribute(attribute).1).is_truthy()
}

/// # Safety
/// The pointer must be null or a C string.
unsafe fn text(pointer: *const std::ffi::c_char) -> String {
    // SAFETY: by the contract.
    unsafe { crate::zend::symbol::copy(pointer) }.unwrap_or_default().to_string_lossy().trim_end().to_owned()
}
