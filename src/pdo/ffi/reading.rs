//! The two ways of reading a statement without a method call: `foreach`, and the `PDORow` of `FETCH_LAZY`.

use std::ffi::{c_int, c_void};

use once_cell::sync::OnceCell;

use super::stmt::{STATEMENT, Stmt};
use crate::zend::{Class, IteratorHook, RawIterator, Result, Value, sys};

static ROW: Class = Class::named("PDORow");

pub struct ReadingHooks {
    /// Runs a step of an iteration over that statement, or throws.
    pub step: fn(&Value, &mut dyn FnMut()),
    pub check_lazy_row: fn(Stmt) -> Result<()>,
}

static HOOKS: OnceCell<ReadingHooks> = OnceCell::new();

static ITERATOR: IteratorHook = IteratorHook::new(|steps| {
    steps.move_forward = Some(advance);
    steps.valid = Some(is_valid);
    steps.get_current_data = Some(current);
});

/// Only for start-up.
pub fn guard_iterators(hooks: ReadingHooks) {
    HOOKS.get_or_init(|| hooks);
    // SAFETY: this is start-up, and PDO has no internal subclass of its statement.
    unsafe { ITERATOR.install(&STATEMENT, get_iterator) }
}

unsafe extern "C" fn get_iterator(
    class: *mut sys::zend_class_entry,
    object: *mut sys::zval,
    by_reference: c_int,
) -> RawIterator {
    let mut iterator = std::ptr::null_mut();
    // SAFETY: these are the arguments that the engine has passed for the stock function.
    unsafe {
        // The engine passes the variable itself, which another task may overwrite while this one waits for its turn.
        let object = Value::borrow(object).clone();
        (HOOKS.wait().step)(&object, &mut || iterator = ITERATOR.get_iterator(class, object.as_ptr(), by_reference));
    }
    iterator
}

/// Where the iterator keeps its row. It is null at the end, and during a step.
///
/// # Safety
/// The iterator must be PDO's, and alive.
unsafe fn row_of(iterator: RawIterator) -> *mut sys::zval {
    // SAFETY: by the contract.
    ITERATOR.stock_steps().get_current_data.map_or(std::ptr::null_mut(), |get| unsafe { get(iterator) })
}

unsafe extern "C" fn advance(iterator: RawIterator) {
    let Some(step) = ITERATOR.stock_steps().move_forward else { return };
    // SAFETY: PDO's iterator holds its statement and owns its row, and the stock step takes what the engine has passed.
    unsafe {
        (HOOKS.wait().step)(Value::borrow(&raw const (*iterator).data), &mut || {
            // The stock step frees the row, and leaves it in place while it waits for the next.
            while let Some(row) = row_of(iterator).cast::<Value>().as_mut() {
                drop(std::mem::replace(row, Value::undefined()));
            }
            step(iterator);
        });
    }
}

/// Another task's step must not pass for the end of the rows, so this waits for it.
unsafe extern "C" fn current(iterator: RawIterator) -> *mut sys::zval {
    // SAFETY: as in `advance`.
    unsafe {
        if row_of(iterator).is_null() {
            (HOOKS.wait().step)(Value::borrow(&raw const (*iterator).data), &mut || {});
        }
        row_of(iterator)
    }
}

unsafe extern "C" fn is_valid(iterator: RawIterator) -> c_int {
    // SAFETY: as in `advance`.
    if unsafe { current(iterator) }.is_null() { -1 } else { 0 }
}

/// Converting the key may run PHP code, which must come before the row is checked. `None` if it throws.
///
/// # Safety
/// The key must be null or alive.
unsafe fn plain_key(key: *mut sys::zval) -> Option<Option<Value>> {
    // SAFETY: by the contract. The engine returns null or a string of ours.
    unsafe {
        match key.as_ref().map(|key| Value::borrow(key).clone()).filter(|key| key.is_object() || key.is_array()) {
            Some(key) => Some(Some(Value::own_string(sys::zval_try_get_string_func(key.as_ptr()).as_mut()?))),
            None => Some(None),
        }
    }
}

/// PDO walks the columns even while they are yet to be described, so a row that cannot be read is shown none.
///
/// # Safety
/// The object must be a live row.
unsafe fn read_row<T>(row: *mut sys::zend_object, read: impl FnOnce() -> T) -> T {
    // SAFETY: every row is embedded in this struct, and keeps its statement alive.
    let (_alive, stmt) = unsafe {
        let row = Value::share_object(row);
        let stmt = row.container::<sys::pdo_row_t>().and_then(|row| Stmt::made((*row).stmt.as_mut()?));
        (row, stmt)
    };
    match stmt {
        Some(stmt) if (HOOKS.wait().check_lazy_row)(stmt).is_err() || !stmt.is_described() => {
            stmt.without_columns(read)
        }
        _ => read(),
    }
}

macro_rules! guard {
    ($table:ident: $($handler:ident($($name:ident: $kind:ty),*) -> $result:ty $(, by $key:ident)?;)*) => {$({
        type Handler = unsafe extern "C" fn(*mut sys::zend_object, $($kind),*) -> $result;
        static STOCK: OnceCell<Handler> = OnceCell::new();
        unsafe extern "C" fn guarded(row: *mut sys::zend_object, $($name: $kind),*) -> $result {
            $(
                // SAFETY: the engine passes null or a live key.
                let Some(converted) = (unsafe { plain_key($key) }) else { return Default::default() };
                let $key = converted.as_ref().map_or($key, Value::as_ptr);
            )?
            // SAFETY: the engine passes a live row, and these are its arguments for the stock handler.
            unsafe { read_row(row, || STOCK.wait()(row, $($name),*)) }
        }
        if $table.$handler.is_some_and(|stock| STOCK.set(stock).is_ok()) {
            $table.$handler = Some(guarded);
        }
    })*};
}

pub(super) fn guard_rows() {
    if HOOKS.get().is_some() {
        // SAFETY: PDO's table is writable, and each handler stands in for the one that it replaces.
        unsafe { ROW.swap_handlers(guard_table) };
    }
}

fn guard_table(table: &mut sys::zend_object_handlers) {
    guard! { table:
        read_property(name: *mut sys::zend_string, mode: c_int, cache: *mut *mut c_void, result: *mut sys::zval) -> *mut sys::zval;
        has_property(name: *mut sys::zend_string, check: c_int, cache: *mut *mut c_void) -> c_int;
        read_dimension(offset: *mut sys::zval, mode: c_int, result: *mut sys::zval) -> *mut sys::zval, by offset;
        has_dimension(offset: *mut sys::zval, check: c_int) -> c_int, by offset;
        get_properties_for(purpose: sys::zend_prop_purpose) -> *mut sys::zend_array;
    }
}
