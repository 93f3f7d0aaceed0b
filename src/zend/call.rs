//! Making objects, and calling methods and functions by name. Each of these can throw.

use std::ptr;

use super::{Class, Result, Value, exception, sys, table::find};

impl Class {
    /// An object on which no constructor has run.
    pub fn instantiate(&self) -> Result<Value> {
        if !self.exists() {
            return Err(exception::ERROR.throw(format!("Class \"{}\" not found", self.name)));
        }
        // SAFETY: the class exists.
        unsafe { Self::instantiate_entry(self.ptr()) }
    }

    /// Changes the table of handlers that its objects share, which extensions do not export.
    ///
    /// # Safety
    /// The table must be a writable static, and `swap` must put in handlers that suit the class and do nothing else.
    pub unsafe fn swap_handlers<T>(&self, swap: impl FnOnce(&mut sys::zend_object_handlers) -> T) -> Option<T> {
        let object = exception::catch(self.instantiate()).ok()?;
        // SAFETY: the object is alive.
        let table = unsafe { (*object.object_ptr()?).handlers };
        // The new handlers may not be ready for it.
        drop(object);
        // SAFETY: by the contract.
        unsafe { table.cast_mut().as_mut() }.map(swap)
    }

    /// Calls this class's own method on one of its instances, past any that overrides it.
    pub fn call_on(&self, object: &Value, method: &str, args: &[Value]) -> Result<Value> {
        let object = object.object_ptr().filter(|_| object.is_a(self));
        call(object.map_or(ptr::null_mut(), |_| self.ptr()), object.unwrap_or_default(), method, args)
    }

    pub fn call_static(&self, method: &str, args: &[Value]) -> Result<Value> {
        call(self.ptr(), ptr::null_mut(), method, args)
    }
}

impl Value {
    /// Calls a method whatever its visibility.
    pub fn call_method(&self, method: &str, args: &[Value]) -> Result<Value> {
        call(self.class_ptr().unwrap_or_default(), self.object_ptr().unwrap_or_default(), method, args)
    }
}

fn call(
    class: *mut sys::zend_class_entry,
    object: *mut sys::zend_object,
    method: &str,
    args: &[Value],
) -> Result<Value> {
    // SAFETY: the class is null or alive, and its function table holds pointers to functions.
    let function: *mut sys::zend_function =
        unsafe { class.as_ref().map_or(ptr::null_mut(), |class| find(&raw const class.function_table, method)) };
    if function.is_null() {
        return Err(exception::ERROR.throw(format!("Call to undefined method {method}()")));
    }
    // SAFETY: the method belongs to the class of the object, which the caller keeps alive.
    unsafe { call_known(function, object, class, args) }
}

/// # Safety
/// `function` must be alive, and `object` an instance of its class, or null for a static method or a function.
pub(super) unsafe fn call_known(
    function: *mut sys::zend_function,
    object: *mut sys::zend_object,
    class: *mut sys::zend_class_entry,
    args: &[Value],
) -> Result<Value> {
    let (mut result, count) = (Value::null(), args.len() as u32);
    // SAFETY: by the contract. The engine copies the arguments.
    unsafe {
        sys::zend_call_known_function(
            function,
            object,
            class,
            result.as_mut_ptr(),
            count,
            args.as_ptr().cast_mut().cast(),
            ptr::null_mut(),
        );
    }
    exception::check().map(|()| result)
}
