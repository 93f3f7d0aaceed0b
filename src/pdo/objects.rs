//! The object handlers of PDO and its statements: freeing them, and finding a driver's own methods.

use once_cell::sync::OnceCell;

use super::{
    connection::{Connection, Connections, Health},
    methods::DriverMethod,
    pooled::Pooled,
    raw::{Dbh, PDO, STATEMENT},
    statement,
};
use crate::cooperate;
use crate::runtime::{OnInterrupt, Runtime};
use crate::zend::{Exception, Value, clear_weak_references, exception, sys, wrap};

struct Stock {
    free_pdo: sys::zend_object_free_obj_t,
    get_method: sys::zend_object_get_method_t,
    free_statement: sys::zend_object_free_obj_t,
}

static STOCK: OnceCell<Stock> = OnceCell::new();

/// The tables are found through instances, so this happens when the first PDO is constructed.
#[inline]
pub fn take_over_handlers() {
    let take_over = || {
        let (pdo, statement) = (PDO.handlers().ok_or(())?, STATEMENT.handlers().ok_or(())?);
        let stock = Stock { free_pdo: pdo.free_obj, get_method: pdo.get_method, free_statement: statement.free_obj };
        pdo.free_obj = Some(free_pdo);
        pdo.get_method = Some(get_method);
        statement.free_obj = Some(free_statement);
        statement::guard_rows();
        Ok::<_, ()>(stock)
    };
    let _ = STOCK.get_or_try_init(take_over);
}

/// A view of an object that is being freed, which must not change its count.
unsafe fn view(object: *mut sys::zend_object) -> std::mem::ManuallyDrop<Value> {
    // SAFETY: the caller passes a live object, and the value is never dropped.
    std::mem::ManuallyDrop::new(unsafe { Value::own_object(object) })
}

unsafe extern "C" fn free_statement(object: *mut sys::zend_object) {
    // SAFETY: the engine passes a statement, for the stock handler.
    unsafe {
        clear_weak_references(object);
        statement::free_statement(&view(object));
        STOCK.wait().free_statement.inspect(|free| free(object));
    }
}

unsafe extern "C" fn free_pdo(object: *mut sys::zend_object) {
    // SAFETY: the engine passes a PDO, for the stock handler.
    let (value, free) = unsafe { (view(object), || _ = STOCK.wait().free_pdo.inspect(|free| free(object))) };
    let connection = Dbh::of(&value).and_then(Connection::find);
    connection.as_ref().inspect(|connection| connection.object.clear());
    // SAFETY: as above.
    unsafe { clear_weak_references(object) };
    Pooled::of(&value).inspect(|pdo| pdo.close());
    let Some(connection) = connection else { return free() };
    let dbh = connection.dbh;
    // The list of persistent connections and this object are two of its owners.
    let outlives_object = || dbh.is_persistent() && dbh.fields().refcount > 2;
    if dbh.is_persistent() && !outlives_object() && connection.is_open() && !Connections::are_unwatched() {
        drop(exception::set_aside(|| exception::catch(connection.tidy())));
    }
    if outlives_object() {
        if connection.gate.is_held_by_other(&Runtime::get().current()) {
            // PDO would also roll that task's transaction back.
            dbh.fields().refcount -= 1;
            // SAFETY: the object is being freed, and has given up its share of the handle.
            return unsafe { sys::zend_object_std_dtor(object) };
        }
        return free();
    }
    let in_transaction = connection.in_transaction();
    connection.unregister();
    match Runtime::active() {
        // Without its methods, PDO frees the handle and sends nothing.
        _ if connection.health.get() == Health::Inherited => {
            dbh.fields().methods = std::ptr::null();
            free();
        }
        // PDO rolls back before it closes.
        Some(runtime) if in_transaction => exception::set_aside(|| {
            let ((), outcome) = runtime.shield(|| cooperate::call(&runtime.current(), OnInterrupt::Sever, free));
            exception::catch(outcome).err().filter(Exception::is_exit).map(Exception::throw);
        }),
        _ => free(),
    }
}

/// This may wait, while the engine has only borrowed the object from a variable that another task may overwrite.
fn learn_methods(object: Value, name: Value) -> bool {
    let has_learnt = Pooled::of(&object).is_some_and(|pdo| pdo.learn_methods_for(name.as_bytes().unwrap_or_default()));
    if object.is_last_reference() {
        super::pooled::freed();
    }
    has_learnt && exception::check().is_ok()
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
        let find = || STOCK.wait().get_method.map_or(std::ptr::null_mut(), |find| find(object, name, key));
        let mut function = find();
        if function.is_null()
            && exception::check().is_ok()
            && learn_methods(Value::share_object(*object), Value::share_string(name))
        {
            function = find();
        }
        if function.as_ref().is_some_and(|function| function.common.fn_flags & NEVER_CACHE != 0) {
            wrap::attach_recurring(function, &DriverMethod);
        }
        function
    }
}
