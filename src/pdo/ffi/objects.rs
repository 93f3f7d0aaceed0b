//! The object handlers of PDO and its statements: freeing them, and finding a driver's own methods.

use std::ptr;

use once_cell::sync::OnceCell;

use super::{
    dbh::{Dbh, DbhKey, PDO},
    handle::DriverHandle,
    kept::{drop_methods, making_methods},
    reading::guard_rows,
    stmt::{STATEMENT, Stmt},
};
use crate::cooperate;
use crate::pool::Nanos;
use crate::runtime::{OnInterrupt, Runtime};
use crate::zend::{
    Result, Value, clear_weak_references, exception, sys,
    wrap::{self, Wrapper},
};

/// How a PDO object goes.
#[derive(Clone, Copy, PartialEq)]
pub enum CloseMode {
    Stock,
    /// PDO rolls back before it closes, and other tasks may run meanwhile. That may take this long.
    RollingBack(Nanos),
    /// Nothing is sent, and the driver's struct stays.
    Silent,
    /// The persistent handle has other objects, and PDO must not roll back what a task has begun on one of them.
    LeavingHandle,
    /// The process keeps the handle, and the driver only frees what it has of the request's.
    Kept,
}

pub struct ObjectHooks {
    /// The `DriverHandle` knows the object no longer.
    pub freeing_pdo: fn(Dbh) -> CloseMode,
    /// With the key of the statement's handle, which may be freed already.
    pub freeing_statement: fn(Stmt, DbhKey),
    /// The PDO has no such method. Says whether that has changed. It may wait.
    pub learn_method: fn(&Value, &[u8]) -> Result<bool>,
    pub driver_method: &'static dyn Wrapper,
}

struct StockHandlers {
    free_pdo: sys::zend_object_free_obj_t,
    get_method: sys::zend_object_get_method_t,
    free_statement: sys::zend_object_free_obj_t,
}

static HOOKS: OnceCell<ObjectHooks> = OnceCell::new();
static STOCK: OnceCell<StockHandlers> = OnceCell::new();

/// Only for start-up.
pub fn take_over_objects(hooks: ObjectHooks) {
    HOOKS.get_or_init(|| hooks);
}

/// The tables are found through instances, so this happens when the first PDO is constructed.
pub(super) fn take_over_handlers() {
    let take_over = || {
        HOOKS.get()?;
        // SAFETY: PDO's tables are writable, and each handler stands in for the one that it replaces.
        let stock = unsafe {
            // Both at once: a swap frees an object of the class, which must not yet come to our handler.
            let (free_pdo, get_method) =
                PDO.swap_handlers(|pdo| (pdo.free_obj.replace(free_pdo), pdo.get_method.replace(get_method)))?;
            StockHandlers {
                free_pdo,
                get_method,
                free_statement: STATEMENT.swap_handlers(|statement| statement.free_obj.replace(free_statement))?,
            }
        };
        guard_rows();
        Some(stock)
    };
    let _ = STOCK.get_or_try_init(|| take_over().ok_or(()));
}

unsafe extern "C" fn free_statement(object: *mut sys::zend_object) {
    // SAFETY: the engine passes a statement, which is whole until the stock handler has it.
    unsafe {
        clear_weak_references(object);
        if let Some(stmt) = Stmt::made(object.byte_sub(std::mem::offset_of!(sys::pdo_stmt_t, std)).cast()) {
            (HOOKS.wait().freeing_statement)(stmt, DbhKey(stmt.owner().0 as usize));
        }
        if let Some(free) = STOCK.wait().free_statement {
            free(object);
        }
    }
}

unsafe extern "C" fn free_pdo(object: *mut sys::zend_object) {
    // SAFETY: the engine passes a PDO, whose handle is whole until the stock handler has it.
    let dbh = unsafe { Dbh::of_object(object) };
    let handle = DriverHandle::find(dbh.key());
    if let Some(handle) = &handle {
        handle.forget_object(object);
    }
    // SAFETY: the engine is freeing the object.
    unsafe { clear_weak_references(object) };
    drop_methods(dbh);
    let mode = (HOOKS.wait().freeing_pdo)(dbh);
    if let Some(handle) = handle {
        handle.revoke_if_unowned();
    }
    let raw = dbh.raw();
    // SAFETY: the handle is alive until the stock handler frees it, and the object has a share of a persistent one.
    unsafe {
        let free = || _ = STOCK.wait().free_pdo.map(|free| free(object));
        match (mode, Runtime::active()) {
            (CloseMode::LeavingHandle, _) if dbh.is_persistent() && (*raw).refcount > 1 => {
                (*raw).refcount -= 1;
                sys::zend_object_std_dtor(object);
            }
            (CloseMode::Kept, _) if (*raw).refcount > 1 => {
                if let Some(end_request) = (*(*raw).methods).persistent_shutdown {
                    end_request(raw);
                }
                (*raw).refcount -= 1;
                sys::zend_object_std_dtor(object);
            }
            // Without its methods, PDO frees the handle and sends nothing.
            (CloseMode::Silent, _) if DriverHandle::find(dbh.key()).is_none() => {
                (*raw).methods = ptr::null();
                free();
            }
            (CloseMode::RollingBack(limit), Some(runtime)) => exception::set_aside(|| {
                let free = || cooperate::call(&runtime.current(), OnInterrupt::Sever, free).1;
                exception::ignore(runtime.shield(|| runtime.timeout(limit, free)));
            }),
            _ => free(),
        }
    }
}

/// The engine has only borrowed the object, from a variable that another task may overwrite while this one waits.
fn learn_method(object: Value, name: Value) -> bool {
    let outcome = (HOOKS.wait().learn_method)(&object, name.as_bytes().unwrap_or_default());
    if object.is_last_reference() {
        super::errors::throw("08003", "The pooled PDO has been destroyed");
    }
    matches!(outcome, Ok(true)) && exception::check().is_ok()
}

/// Before PHP 8.4 a driver's methods exist only here: PDO makes them for each handle when one is first asked for.
unsafe extern "C" fn get_method(
    object: *mut *mut sys::zend_object,
    name: *mut sys::zend_string,
    key: *const sys::zval,
) -> *mut sys::zend_function {
    const NEVER_CACHE: u32 = 1 << 19;
    // SAFETY: the engine passes a PDO and a name, for the stock handler. The function belongs to this thread's handle.
    unsafe {
        let stock = || STOCK.wait().get_method.map_or(ptr::null_mut(), |find| find(object, name, key));
        let find = || making_methods(Dbh::of_object(*object), stock);
        let mut function = find();
        if function.is_null()
            && exception::check().is_ok()
            && learn_method(Value::share_object(*object), Value::share_string(name))
        {
            function = find();
        }
        if function.as_ref().is_some_and(|function| function.common.fn_flags & NEVER_CACHE != 0) {
            wrap::attach_recurring(function, HOOKS.wait().driver_method);
        }
        function
    }
}
