//! Functions of ours that the engine calls but no script can name.

use std::{cell::UnsafeCell, ptr};

use super::{Handler, Result, Value, call, declare, sys};

/// A function that is in no function table. It appears in stack traces under its name.
pub struct Internal(UnsafeCell<std::mem::MaybeUninit<sys::zend_function>>);

// SAFETY: it is written during start-up, when there is one thread, and only read afterwards.
unsafe impl Sync for Internal {}

impl Internal {
    pub const fn new() -> Self {
        Self(UnsafeCell::new(std::mem::MaybeUninit::zeroed()))
    }

    fn ptr(&self) -> *mut sys::zend_function {
        self.0.get().cast()
    }

    /// Must run during start-up, before any other method.
    pub fn define(&self, name: &str, handler: Handler) {
        // SAFETY: a zeroed internal function with a name and a handler is valid. The two handler types differ only in
        // references for pointers.
        unsafe {
            let function = &mut *self.ptr().cast::<sys::zend_internal_function>();
            function.type_ = sys::ZEND_INTERNAL_FUNCTION as _;
            function.function_name = ext_php_rs::types::ZendStr::new_interned(name, true).into_raw();
            function.handler = std::mem::transmute::<Handler, sys::zif_handler>(handler);
        }
    }

    /// As `define`, for a function that takes one argument.
    pub fn define_unary(&self, name: &str, handler: Handler) {
        self.define(name, handler);
        let (entry, arg_info) = declare::function("unary(mixed $value)", handler).build().expect("a valid declaration");
        // SAFETY: the description of the parameter follows that of the result, and is never freed.
        unsafe {
            let function = &mut *self.ptr().cast::<sys::zend_internal_function>();
            (function.num_args, function.required_num_args, function.arg_info) =
                (1, 1, entry.arg_info.add(1).cast_mut());
        }
        std::mem::forget(arg_info);
    }

    pub fn call(&self) -> Result<Value> {
        // SAFETY: the function is static and has no class.
        unsafe { call::call_known(self.ptr(), ptr::null_mut(), ptr::null_mut(), &[]) }
    }

    pub fn to_closure(&self) -> Value {
        let mut closure = Value::null();
        // SAFETY: the engine copies the function into a new closure.
        unsafe {
            sys::zend_create_closure(
                closure.as_mut_ptr(),
                self.ptr(),
                ptr::null_mut(),
                ptr::null_mut(),
                ptr::null_mut(),
            )
        };
        closure
    }

    /// Runs after the shutdown functions that are registered so far.
    pub fn queue_at_shutdown(&self) {
        // SAFETY: the function is static.
        unsafe { sys::ap_queue_shutdown_function(self.ptr()) }
    }
}
