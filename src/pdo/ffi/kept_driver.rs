//! The table of a handle that we may keep, or that `Pool::pdo()` lends. It is its driver's own, but for the calls that can save a round trip.

use std::{mem::ManuallyDrop, ptr, sync::Mutex};

use once_cell::sync::OnceCell;

use super::{
    dbh::{Dbh, DbhKey},
    errors::Failure,
    stmt::Stmt,
    wrapped_stmt::WrappedStmt,
};
use crate::zend::{Result, Value, sys};

type Raw = *mut sys::pdo_dbh_t;

/// They do what those of `ProxyHooks` do.
pub struct KeptHooks {
    pub prepare: fn(DbhKey, Stmt, Value) -> Result<()>,
    pub exec: fn(DbhKey, &Value) -> Result<Option<i64>>,
}

#[repr(C)]
struct Table {
    /// First, so that the handle's pointer to it leads here.
    methods: sys::pdo_dbh_methods,
    stock: &'static sys::pdo_dbh_methods,
}

static HOOKS: OnceCell<KeptHooks> = OnceCell::new();
/// One for each driver.
static TABLES: Mutex<Vec<&'static Table>> = Mutex::new(Vec::new());

/// Only for start-up.
pub fn serve_kept_handles(hooks: KeptHooks) {
    HOOKS.get_or_init(|| hooks);
}

/// # Safety
/// The handle must be alive.
unsafe fn table_of(raw: Raw) -> Option<&'static Table> {
    // SAFETY: a handle's table is null or alive, and only ours has this function.
    unsafe {
        let methods = (*raw).methods;
        ptr::fn_addr_eq(methods.as_ref()?.doer?, exec as unsafe extern "C" fn(_, _) -> _).then(|| &*methods.cast())
    }
}

/// The table of the handle's own driver.
///
/// # Safety
/// The handle must be connected.
pub unsafe fn stock_methods(raw: Raw) -> &'static sys::pdo_dbh_methods {
    // SAFETY: by the contract, and a stock driver's table is static.
    unsafe { table_of(raw).map_or_else(|| &*(*raw).methods, |table| table.stock) }
}

impl Dbh<'_> {
    /// Whether it is one that we may keep.
    #[inline]
    pub fn is_ours(self) -> bool {
        self.has_our_table() && self.persistent_name().is_some()
    }

    #[inline]
    pub fn has_our_table(self) -> bool {
        // SAFETY: the handle is alive.
        unsafe { table_of(self.raw()) }.is_some()
    }

    /// Its driver must be a stock one. PDO then takes it from its list of persistent handles without a check.
    pub fn install_our_table(self) {
        // SAFETY: the handle is alive, and a stock driver's table is static.
        let Some(stock) = (unsafe { (*self.raw()).methods.as_ref() }).filter(|_| !self.has_our_table()) else { return };
        let mut tables = TABLES.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let table = tables.iter().copied().find(|table| ptr::eq(table.stock, stock)).unwrap_or_else(|| {
            let methods = sys::pdo_dbh_methods {
                preparer: Some(prepare),
                doer: Some(exec),
                fetch_err: Some(describe_error),
                check_liveness: None,
                ..*stock
            };
            tables.push(Box::leak(Box::new(Table { methods, stock })));
            tables[tables.len() - 1]
        });
        // SAFETY: as above.
        unsafe { (*self.raw()).methods = ptr::from_ref(table).cast() };
    }
}

unsafe extern "C" fn prepare(
    raw: Raw,
    _: *mut sys::zend_string,
    stmt: *mut sys::pdo_stmt_t,
    options: *mut sys::zval,
) -> bool {
    // SAFETY: here and below, PDO calls our table with the handle that has it, and with live arguments. The statement has its SQL,
    // and the options are null or an array.
    let (stmt, options) =
        unsafe { (Stmt::unprepared(stmt), options.as_ref().map(|options| Value::borrow(options).clone())) };
    (HOOKS.wait().prepare)(DbhKey(raw as usize), stmt, options.unwrap_or_default()).is_ok()
        && WrappedStmt::find(stmt).is_some()
}

unsafe extern "C" fn exec(raw: Raw, sql: *const sys::zend_string) -> sys::zend_long {
    // SAFETY: as in `prepare`.
    (HOOKS.wait().exec)(DbhKey(raw as usize), &unsafe { Value::share_string(sql) }).ok().flatten().unwrap_or(-1)
}

/// The driver knows nothing of a failure to prepare the statement again.
unsafe extern "C" fn describe_error(raw: Raw, stmt: *mut sys::pdo_stmt_t, info: *mut sys::zval) {
    // SAFETY: as in `prepare`. The array is new, and takes over the values.
    unsafe {
        stock_methods(raw).fetch_err.inspect(|describe| describe(raw, stmt, info));
        if !stmt.is_null() && Value::borrow(info).count() <= 1 {
            let stmt = Stmt::new(stmt);
            for detail in
                Failure::details(WrappedStmt::find(stmt).and_then(WrappedStmt::known_failure).as_ref(), stmt.code())
            {
                sys::zend_hash_next_index_insert((*info).value.arr, ManuallyDrop::new(detail).as_ptr());
            }
        }
    }
}
