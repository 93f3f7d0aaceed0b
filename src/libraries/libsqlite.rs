//! SQLite's library.

use std::ffi::{c_char, c_int, c_void};

use crate::zend::symbol::library;

type Pointer = *mut c_void;
type OnRow = unsafe extern "C" fn(Pointer, c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

library!(pub Libsqlite {
    fn sqlite3_exec(Pointer, *const c_char, Option<OnRow>, Pointer, *mut *mut c_char) -> c_int;
    fn sqlite3_stmt_readonly(*mut c_void) -> c_int;
    fn sqlite3_errmsg(Pointer) -> *const c_char;
    fn sqlite3_get_autocommit(Pointer) -> c_int;
    fn sqlite3_last_insert_rowid(Pointer) -> i64;
    fn sqlite3_set_last_insert_rowid(Pointer, i64);
    fn sqlite3_db_handle(Pointer) -> Pointer;
    fn sqlite3_stmt_busy(Pointer) -> c_int;
    fn sqlite3_reset(Pointer) -> c_int;
    fn sqlite3_clear_bindings(Pointer) -> c_int;
    fn sqlite3_finalize(Pointer) -> c_int;
});
