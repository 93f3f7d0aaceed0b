//! SQLite, through libsqlite3 and pdo_sqlite.

mod settings;

use std::{
    cell::Cell,
    ffi::{CString, c_char, c_int, c_void},
    os::fd::RawFd,
    ptr,
    rc::Rc,
};

use super::{
    blank::BlankHandle,
    catalogue::DriverKind,
    contract::{Compiled, Driver, DriverInfo, Name, Outcome, PreparedName, StmtView, asks_for_cursor, stock_prepare},
    error_info::ErrorInfo,
    riders::Answer,
};
use crate::libraries::{
    layout::{Layout, assert_layout, first_failed},
    libsqlite::Libsqlite,
};
use crate::pdo::driver::session::{ResetOutcome, SessionControl};
use crate::pdo::rules::{DriverStatus, SQLITE};
use crate::sql::Effects;
use crate::zend::{Value, symbol::text, sys};

type Pointer = *mut c_void;

const EXTENDED_RESULT_CODES: i64 = 1002;
const TRANSACTION_MODE: i64 = 1005;

fn library() -> &'static Libsqlite {
    Libsqlite::get().expect("the driver is offered only if libsqlite3 is loaded")
}

/// `pdo_sqlite_db_handle` of `ext/pdo_sqlite/php_pdo_sqlite_int.h`. PHP 8.5 adds fields at its end.
#[repr(C)]
struct RawHandle {
    database: Pointer,
    error: ErrorInfo,
    functions: Pointer,
    collations: Pointer,
}

assert_layout!("pdo_sqlite": RawHandle is pdo_sqlite_db_handle { database: db, functions: funcs, collations });

/// The start of `pdo_sqlite_stmt`, from the same header.
#[repr(C)]
struct RawStatement {
    handle: *mut RawHandle,
    /// It is null for SQL that is only a comment, which SQLite's functions accept.
    compiled: Cell<Pointer>,
}

assert_layout!("pdo_sqlite": RawStatement is pdo_sqlite_stmt { handle: H, compiled: stmt });

pub static KIND: DriverKind = DriverKind {
    rules: &SQLITE,
    is_loaded: || Libsqlite::get().is_some(),
    was_found: std::sync::atomic::AtomicBool::new(false),
    new_driver: |dbh| Rc::new(Sqlite { dbh }),
    says_no_room: |_, _| false,
    ask_for_tracking: None,
    layout: Layout::of("pdo_sqlite"),
};

struct Sqlite {
    dbh: *mut sys::pdo_dbh_t,
}

impl Sqlite {
    /// The `sqlite3`.
    fn database(&self) -> Pointer {
        // SAFETY: a connected handle has its driver's struct.
        unsafe { (*(*self.dbh).driver_data.cast::<RawHandle>()).database }
    }

    /// Whether the driver takes that field for a list of callbacks, which it shows to the garbage collector.
    fn keeps_callbacks_in(&self, field: fn(&mut RawHandle) -> &mut Pointer) -> bool {
        // A node begins with the next one. All its callbacks seem to be set, and the driver only copies them to the buffer.
        let mut node = [usize::MAX; 64];
        node[0] = 0;
        // SAFETY: the handle is connected. The collector is not running, and empties its buffer before it uses it.
        unsafe {
            let (blank, buffer) = (BlankHandle::like(self.dbh, 0), sys::zend_get_gc_buffer_create());
            *field(&mut *blank.private()) = node.as_mut_ptr().cast();
            if let Some(trace) = blank.methods().get_gc {
                trace(blank.dbh(), buffer);
            }
            (*buffer).cur != (*buffer).start
        }
    }

    /// Returns the first value.
    fn run(&self, sql: impl AsRef<[u8]>) -> Outcome<String> {
        let first = self.answer(sql.as_ref())?.into_iter().next().flatten();
        Ok(String::from_utf8_lossy(&first.unwrap_or_default()).into())
    }

    /// Has the first value of each row.
    fn answer(&self, sql: &[u8]) -> Outcome<Answer> {
        unsafe extern "C" fn keep(
            target: Pointer,
            count: c_int,
            values: *mut *mut c_char,
            _: *mut *mut c_char,
        ) -> c_int {
            // The pragma empty_result_callbacks asks for calls without a row.
            if count > 0 && !values.is_null() {
                // SAFETY: the target is the list below, and the row has that many values.
                unsafe { (*target.cast::<Answer>()).push(Some(text(*values).into_bytes())) };
            }
            0
        }
        let (sql, mut answer) = (CString::new(sql).unwrap_or_default(), Answer::new());
        let (database, target) = (self.database(), (&raw mut answer).cast());
        // SAFETY: here and below, SQLite is given its own open database.
        unsafe {
            let status = (library().sqlite3_exec)(database, sql.as_ptr(), Some(keep), target, ptr::null_mut());
            if status == 0 { Ok(answer) } else { Err(text((library().sqlite3_errmsg)(database))) }
        }
    }
}

impl DriverInfo for Sqlite {
    /// The driver's own flag misses a raw `BEGIN`.
    fn status(&self) -> DriverStatus {
        // SAFETY: as in `answer`.
        let in_transaction = unsafe { (library().sqlite3_get_autocommit)(self.database()) } == 0;
        DriverStatus { is_lost: false, in_transaction, is_busy: false }
    }

    fn socket(&self) -> Option<RawFd> {
        None
    }

    fn escapes_with_backslash(&self) -> bool {
        false
    }

    fn client_id(&self) -> Option<i64> {
        // SAFETY: as in `answer`.
        Some(unsafe { (library().sqlite3_last_insert_rowid)(self.database()) })
    }

    fn set_client_id(&self, id: i64) {
        // SAFETY: as in `answer`.
        unsafe { (library().sqlite3_set_last_insert_rowid)(self.database(), id) }
    }

    fn unreadable_attribute(&self, attribute: i64) -> Option<Value> {
        match attribute {
            EXTENDED_RESULT_CODES | TRANSACTION_MODE => Some(0_i64.into()),
            _ => (attribute == i64::from(sys::PDO_ATTR_TIMEOUT)).then(|| 60_i64.into()),
        }
    }

    fn can_share_prepared(&self, options: &Value) -> bool {
        !asks_for_cursor(options)
    }
}

impl SessionControl for Sqlite {
    /// Changing `temp_store` drops everything temporary, whatever depends on what.
    fn reset(&self, history: Effects, _: Option<&[PreparedName]>) -> Outcome<ResetOutcome> {
        self.roll_back()?;
        if history.contains(Effects::SESSION) {
            let store = self.run("PRAGMA temp_store")?;
            let other = if store == "1" { 2 } else { 1 };
            self.run(format!("PRAGMA temp_store = {other}; PRAGMA temp_store = {store}"))?;
        }
        Ok(ResetOutcome::KeptPrepared)
    }
}

impl Driver for Sqlite {
    fn ping(&self) -> bool {
        true
    }

    fn roll_back(&self) -> Outcome {
        // SAFETY: the handle is alive.
        unsafe { (*self.dbh).set_in_txn(false) };
        if self.status().in_transaction { self.run("ROLLBACK").map(drop) } else { Ok(()) }
    }

    fn run_script(&self, sql: &[u8]) -> Outcome {
        self.run(sql).map(drop)
    }

    fn hang_up(&self) {
        drop(self.roll_back());
    }

    fn mismatch(&self) -> Option<&'static str> {
        let dbh = self.dbh;
        // SAFETY: the method is from this handle's table, and returns a string of ours.
        let reported = unsafe { (*(*dbh).methods).last_id.map(|last_id| Value::own_string(last_id(dbh, ptr::null()))) };
        let agrees =
            !self.database().is_null() && reported.map(|id| id.text()) == self.client_id().map(|id| id.to_string());
        first_failed([
            ("pdo_sqlite_db_handle.db", &|| agrees),
            ("pdo_sqlite_db_handle.funcs", &|| self.keeps_callbacks_in(|handle| &mut handle.functions)),
            ("pdo_sqlite_db_handle.collations", &|| self.keeps_callbacks_in(|handle| &mut handle.collations)),
        ])
    }

    unsafe fn statement(&self, stmt: *mut sys::pdo_stmt_t) -> (*const dyn StmtView, Option<&'static str>) {
        // SAFETY: by the contract.
        unsafe {
            let statement = (*stmt).driver_data.cast::<RawStatement>();
            let compiled = (*statement).compiled.get();
            let begins_with_word = || {
                let sql = Value::share_string((*stmt).query_string);
                sql.as_bytes().unwrap_or_default().trim_ascii_start().first().is_some_and(u8::is_ascii_alphabetic)
            };
            let agrees = (*statement).handle.cast() == (*self.dbh).driver_data
                && if compiled.is_null() {
                    !begins_with_word()
                } else {
                    (library().sqlite3_db_handle)(compiled) == self.database()
                };
            (statement, (!agrees).then_some("pdo_sqlite_stmt.stmt"))
        }
    }

    unsafe fn prepare(
        &self,
        stmt: *mut sys::pdo_stmt_t,
        options: &Value,
        prepared_name: Option<&PreparedName>,
    ) -> bool {
        // SAFETY: by the contract. Once the stock driver has succeeded, the statement has its struct.
        unsafe {
            let Some(PreparedName(Name::Compiled(compiled))) = prepared_name else {
                return stock_prepare(stmt, (*stmt).query_string, options);
            };
            // An empty string compiles to nothing, which leaves room for the handle.
            let is_prepared = stock_prepare(stmt, Value::from("").address() as *mut _, options);
            if is_prepared {
                (*(*stmt).driver_data.cast::<RawStatement>()).compiled.set(compiled.pointer.get());
                compiled.is_lent.set(true);
            }
            is_prepared
        }
    }

    fn close_prepared(&self, prepared_names: &mut Vec<PreparedName>) {
        finalize(prepared_names);
    }
}

/// Closes local prepared statements, and drops all others. This needs no connection: a closed database lingers until its last statement
/// is finalized. A prepared statement that a statement still points at stays in the list.
pub fn finalize(prepared_names: &mut Vec<PreparedName>) {
    prepared_names.retain(|prepared_name| match &prepared_name.0 {
        Name::Compiled(compiled) if compiled.is_lent.get() => true,
        Name::Compiled(compiled) => {
            // SAFETY: no statement points at it, and the pointer is used only this once.
            unsafe { (library().sqlite3_finalize)(compiled.pointer.take()) };
            false
        }
        _ => false,
    });
}

impl StmtView for RawStatement {
    fn prepared_name(&self) -> Option<PreparedName> {
        let compiled = || Compiled { pointer: self.compiled.clone(), is_lent: Cell::new(true) };
        (!self.compiled.get().is_null()).then(|| PreparedName(Name::Compiled(Rc::new(compiled()))))
    }

    fn disarm(&self) {
        self.abandon_rows();
        self.forget_values();
        self.compiled.take();
    }

    fn has_rows_to_come(&self, _: DriverStatus) -> bool {
        // SAFETY: here and below, the compiled statement is null or alive.
        unsafe { (library().sqlite3_stmt_busy)(self.compiled.get()) != 0 }
    }

    fn complete(&self) -> Outcome {
        let (library, compiled) = (library(), self.compiled.get());
        // SAFETY: as in `has_rows_to_come`. Null does not fail.
        unsafe {
            let status = (library.sqlite3_reset)(compiled);
            if status == 0 {
                Ok(())
            } else {
                Err(text((library.sqlite3_errmsg)((library.sqlite3_db_handle)(compiled))))
            }
        }
    }

    fn abandon_rows(&self) {
        // SAFETY: as in `has_rows_to_come`.
        unsafe { (library().sqlite3_reset)(self.compiled.get()) };
    }

    /// A read takes its locks at its first step.
    fn steps_freely(&self) -> bool {
        // SAFETY: the handle's struct outlives every call on a statement, and SQLite is given its own statement.
        unsafe {
            let handle = &*self.handle;
            handle.functions.is_null()
                && handle.collations.is_null()
                && (library().sqlite3_stmt_readonly)(self.compiled.get()) != 0
        }
    }

    fn points_into_values(&self) -> bool {
        true
    }

    fn forget_values(&self) {
        if !self.compiled.get().is_null() {
            // SAFETY: the compiled statement is alive.
            unsafe { (library().sqlite3_clear_bindings)(self.compiled.get()) };
        }
    }
}
