//! `PDORow`, which reads its statement's current row without a method call.

use std::ffi::{c_int, c_void};

use once_cell::sync::OnceCell;

use super::Statement;
use crate::pdo::raw::{Stmt, throw};
use crate::runtime::Runtime;
use crate::zend::{Class, Value, sys};

static ROW: Class = Class::named("PDORow");

/// PDO walks the columns even while they are yet to be described, so a row that cannot be read is shown none.
fn reading<T>(row: &Value, read: impl FnOnce() -> T) -> T {
    // SAFETY: every row is embedded in this struct, and keeps its statement alive.
    let stmt = row.container::<sys::pdo_row_t>().and_then(|row| unsafe { (*row).stmt.as_mut() });
    let Some(statement) = stmt.and_then(|stmt| Statement::find(Stmt(stmt))) else { return read() };
    let (stmt, task) = (statement.stmt, Runtime::get().current());
    let access = if statement.gate.is_held_by_other(&task) {
        Err(throw("HY000", "Cannot read a lazy row while another task is using its statement"))
    } else {
        statement.results.check(&task, "executed")
    };
    if access.is_ok() && !stmt.fields().columns.is_null() {
        return read();
    }
    let count = std::mem::take(&mut stmt.fields().column_count);
    let result = read();
    stmt.fields().column_count = count;
    result
}

macro_rules! guard {
    ($table:ident: $($handler:ident($($name:ident: $kind:ty),*) -> $result:ty;)*) => {$({
        type Handler = unsafe extern "C" fn(*mut sys::zend_object, $($kind),*) -> $result;
        static STOCK: OnceCell<Handler> = OnceCell::new();
        unsafe extern "C" fn guarded(row: *mut sys::zend_object, $($name: $kind),*) -> $result {
            // SAFETY: the engine passes a live row, and these are its arguments for the stock handler.
            unsafe { reading(&Value::share_object(row), || STOCK.wait()(row, $($name),*)) }
        }
        if $table.$handler.is_some_and(|stock| STOCK.set(stock).is_ok()) {
            $table.$handler = Some(guarded);
        }
    })*};
}

pub fn guard_rows() {
    let Some(table) = ROW.handlers() else { return };
    guard! { table:
        read_property(name: *mut sys::zend_string, mode: c_int, cache: *mut *mut c_void, result: *mut sys::zval) -> *mut sys::zval;
        has_property(name: *mut sys::zend_string, check: c_int, cache: *mut *mut c_void) -> c_int;
        read_dimension(offset: *mut sys::zval, mode: c_int, result: *mut sys::zval) -> *mut sys::zval;
        has_dimension(offset: *mut sys::zval, check: c_int) -> c_int;
        get_properties_for(purpose: sys::zend_prop_purpose) -> *mut sys::zend_array;
    }
}
