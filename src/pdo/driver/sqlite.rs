//! SQLite, through libsqlite3 and pdo_sqlite.

use std::{
    ffi::{CString, c_char, c_int, c_void},
    os::fd::RawFd,
    ptr,
};

use super::{Canceller, Driver, Handle, Outcome, stock_prepare, text};
use crate::pdo::{
    raw::{Dbh, Stmt},
    sql::{Dialect, Effects},
};
use crate::zend::{Value, symbol::library, sys};

type Pointer = *mut c_void;
type OnRow = unsafe extern "C" fn(Pointer, c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

library!(Libsqlite {
    fn sqlite3_exec(Pointer, *const c_char, Option<OnRow>, Pointer, *mut *mut c_char) -> c_int;
    fn sqlite3_errmsg(Pointer) -> *const c_char;
    fn sqlite3_get_autocommit(Pointer) -> c_int;
    fn sqlite3_last_insert_rowid(Pointer) -> i64;
    fn sqlite3_set_last_insert_rowid(Pointer, i64);
    fn sqlite3_stmt_busy(Pointer) -> c_int;
    fn sqlite3_reset(Pointer) -> c_int;
    fn sqlite3_clear_bindings(Pointer) -> c_int;
    fn sqlite3_finalize(Pointer) -> c_int;
});

const EXTENDED_RESULT_CODES: i64 = 1002;
const TRANSACTION_MODE: i64 = 1005;

/// The `sqlite3_stmt`, which pdo_sqlite keeps second in its struct. It is null for SQL that is only a comment.
fn compiled<'a>(stmt: Stmt) -> &'a mut Pointer {
    // SAFETY: this driver is given only statements of pdo_sqlite, and no reference is kept across a call into it.
    unsafe { &mut *stmt.private::<Pointer>().add(1) }
}

pub struct Sqlite(&'static Libsqlite);

impl Sqlite {
    pub fn if_loaded() -> Option<&'static dyn Driver> {
        static DRIVER: once_cell::sync::OnceCell<Option<Sqlite>> = once_cell::sync::OnceCell::new();
        Some(DRIVER.get_or_init(|| Libsqlite::get().map(Self)).as_ref()?)
    }

    /// Returns the first value of the last row.
    fn run(&self, dbh: Dbh, sql: &str) -> Outcome<String> {
        unsafe extern "C" fn keep(target: Pointer, _: c_int, values: *mut *mut c_char, _: *mut *mut c_char) -> c_int {
            // SAFETY: the target is the string below, and a row has at least one value.
            unsafe { *target.cast::<String>() = text(*values) };
            0
        }
        let (sql, mut value) = (CString::new(sql).unwrap_or_default(), String::new());
        // SAFETY: here and below, the handle's client is an open `sqlite3`.
        unsafe {
            let status =
                (self.0.sqlite3_exec)(dbh.client(), sql.as_ptr(), Some(keep), (&raw mut value).cast(), ptr::null_mut());
            if status == 0 { Ok(value) } else { Err(text((self.0.sqlite3_errmsg)(dbh.client()))) }
        }
    }
}

impl Driver for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn escapes_with_backslash(&self, _: Dbh) -> bool {
        false
    }

    fn socket(&self, _: Dbh) -> Option<RawFd> {
        None
    }

    fn is_lost(&self, _: Dbh) -> bool {
        false
    }

    /// The driver's own flag misses a raw `BEGIN`.
    fn in_transaction(&self, dbh: Dbh) -> bool {
        // SAFETY: as in `run`.
        unsafe { (self.0.sqlite3_get_autocommit)(dbh.client()) == 0 }
    }

    fn is_busy(&self, _: Dbh) -> bool {
        false
    }

    fn ping(&self, _: Dbh) -> bool {
        true
    }

    fn roll_back(&self, dbh: Dbh) -> Outcome {
        dbh.fields().set_in_txn(false);
        if self.in_transaction(dbh) { self.run(dbh, "ROLLBACK").map(drop) } else { Ok(()) }
    }

    /// Changing `temp_store` drops everything temporary, whatever depends on what.
    fn reset(&self, dbh: Dbh, history: Effects) -> Outcome {
        self.roll_back(dbh)?;
        if history.contains(Effects::SESSION) {
            let store = self.run(dbh, "PRAGMA temp_store")?;
            self.run(
                dbh,
                &format!("PRAGMA temp_store = {}; PRAGMA temp_store = {store}", if store == "1" { 2 } else { 1 }),
            )?;
        }
        Ok(())
    }

    fn hang_up(&self, dbh: Dbh) {
        drop(self.roll_back(dbh));
    }

    fn canceller(&self, _: Dbh) -> Option<Canceller> {
        None
    }

    fn unreadable_attribute(&self, attribute: i64) -> Option<Value> {
        match attribute {
            EXTENDED_RESULT_CODES | TRANSACTION_MODE => Some(0_i64.into()),
            _ => (attribute == i64::from(sys::PDO_ATTR_TIMEOUT)).then(|| 60_i64.into()),
        }
    }

    fn client_id(&self, dbh: Dbh) -> Option<i64> {
        // SAFETY: as in `run`.
        Some(unsafe { (self.0.sqlite3_last_insert_rowid)(dbh.client()) })
    }

    fn set_client_id(&self, dbh: Dbh, id: i64) {
        // SAFETY: as in `run`.
        unsafe { (self.0.sqlite3_set_last_insert_rowid)(dbh.client(), id) }
    }

    fn prepare(&self, dbh: Dbh, stmt: Stmt, options: &Value, handle: Option<&Handle>) -> bool {
        let Some(&Handle::Compiled(address)) = handle else {
            return stock_prepare(dbh, stmt, stmt.fields().query_string, options);
        };
        // An empty string compiles to nothing, which leaves room for the handle.
        let is_prepared = stock_prepare(dbh, stmt, Value::from("").address() as *mut _, options);
        *compiled(stmt) = address as Pointer;
        is_prepared
    }

    fn can_share_plan(&self, _: Dbh, options: &Value) -> bool {
        !options.at(sys::PDO_ATTR_CURSOR.into()).is_some_and(|cursor| cursor.is_truthy())
    }

    fn handle_of(&self, stmt: Stmt) -> Option<Handle> {
        Some(*compiled(stmt) as usize).filter(|address| *address != 0).map(Handle::Compiled)
    }

    fn take_handle(&self, stmt: Stmt) {
        self.abandon_rows(stmt);
        self.forget_values(stmt);
        *compiled(stmt) = ptr::null_mut();
    }

    fn forget_values(&self, stmt: Stmt) {
        if !compiled(stmt).is_null() {
            // SAFETY: the compiled statement is alive.
            unsafe { (self.0.sqlite3_clear_bindings)(*compiled(stmt)) };
        }
    }

    /// A closed database lingers until its last statement is finalized.
    fn close(&self, _: Option<Dbh>, handles: &mut Vec<Handle>) {
        for handle in handles.drain(..) {
            if let Handle::Compiled(address) = handle {
                // SAFETY: the handle was the last owner.
                unsafe { (self.0.sqlite3_finalize)(address as Pointer) };
            }
        }
    }

    fn has_rows_to_come(&self, _: Dbh, stmt: Stmt) -> bool {
        // SAFETY: SQLite accepts null.
        unsafe { (self.0.sqlite3_stmt_busy)(*compiled(stmt)) != 0 }
    }

    fn complete(&self, dbh: Dbh, stmt: Stmt) -> Outcome {
        // SAFETY: SQLite accepts null, and the handle's client is open.
        unsafe {
            if (self.0.sqlite3_reset)(*compiled(stmt)) == 0 {
                Ok(())
            } else {
                Err(text((self.0.sqlite3_errmsg)(dbh.client())))
            }
        }
    }

    fn abandon_rows(&self, stmt: Stmt) {
        // SAFETY: SQLite accepts null.
        unsafe { (self.0.sqlite3_reset)(*compiled(stmt)) };
    }
}
