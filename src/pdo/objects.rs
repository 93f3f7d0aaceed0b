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
use crate::zend::{Class, Exception, Value, exception, sys, wrap};

struct Stock {
    free_pdo: sys::zend_object_free_obj_t,
    get_method: sys::zend_object_get_method_t,
    free_statement: sys::zend_object_free_obj_t,
}

static STOCK: OnceCell<Stock> = OnceCell::new();

/// The tables are not exported, so this happens when the first PDO is constructed, and finds them through instances.
#[inline]
pub fn take_over_handlers() {
    let handlers_of = |class: &Class| {
        let object = exception::catch(class.instantiate()).ok()?;
        // SAFETY: the object is alive, and PDO's tables are writable statics.
        unsafe { (*object.object_ptr()?).handlers.cast_mut().as_mut() }
    };
    let take_over = || {
        let (pdo, statement) = (handlers_of(&PDO).ok_or(())?, handlers_of(&STATEMENT).ok_or(())?);
        let stock = Stock { free_pdo: pdo.free_obj, get_method: pdo.get_method, free_statement: statement.free_obj };
        pdo.free_obj = Some(free_pdo);
        pdo.get_method = Some(get_method);
        statement.free_obj = Some(free_statement);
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
        statement::free_statement(&view(object));
        STOCK.wait().free_statement.inspect(|free| free(object));
    }
}

unsafe extern "C" fn free_pdo(object: *mut sys::zend_object) {
    // SAFETY: the engine passes a PDO, for the stock handler.
    let (value, free) = unsafe { (view(object), || _ = STOCK.wait().free_pdo.inspect(|free| free(object))) };
    Pooled::of(&value).inspect(|pdo| pdo.close());
    let Some((dbh, connection)) = Dbh::of(&value).and_then(|dbh| Some((dbh, Connection::find(dbh)?))) else {
        return free();
    };
    // Without its methods, PDO frees the handle and sends nothing.
    let free_silently = || {
        let methods = std::mem::take(&mut dbh.fields().methods);
        free();
        methods
    };
    connection.object.clear();
    // The list of persistent connections and this object are two of its owners.
    let outlives_object = || dbh.is_persistent() && dbh.fields().refcount > 2;
    if dbh.is_persistent() && !outlives_object() && connection.is_open() && !Connections::are_unwatched() {
        drop(exception::set_aside(|| exception::catch(connection.tidy())));
    }
    if outlives_object() {
        if connection.gate.is_held_by_other(&Runtime::get().current()) {
            let methods = free_silently();
            return dbh.fields().methods = methods;
        }
        return free();
    }
    let in_transaction = connection.in_transaction();
    connection.unregister();
    match Runtime::active() {
        _ if connection.health.get() == Health::Inherited => drop(free_silently()),
        // PDO rolls back before it closes.
        Some(runtime) if in_transaction => exception::set_aside(|| {
            let ((), outcome) = runtime.shield(|| cooperate::call(&runtime.current(), OnInterrupt::Sever, free));
            exception::catch(outcome).err().filter(Exception::is_exit).map(Exception::throw);
        }),
        _ => free(),
    }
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
            && Pooled::of(&view(*object)).is_some_and(|pdo| pdo.learn_methods_for(Value::string_bytes(name)))
        {
            function = find();
        }
        if function.as_ref().is_some_and(|function| function.common.fn_flags & NEVER_CACHE != 0) {
            wrap::attach_recurring(function, &DriverMethod);
        }
        function
    }
}
