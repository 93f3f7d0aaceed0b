//! Calling PHP code, and functions of ours that the engine calls but no script can name.

use std::{cell::UnsafeCell, ptr};

use super::{Class, Handler, Result, Value, class, exception, sys};

pub(super) static CLOSURE: Class = Class::named("Closure");

/// Any callable, held as a closure: it is resolved once, in the scope that passed it.
#[derive(Clone)]
#[repr(transparent)]
pub struct Callable(Value);

impl Callable {
    #[inline(always)]
    pub(super) fn view(value: &Value) -> Option<&Self> {
        // SAFETY: the engine sets the class during start-up, and this type is a transparent value.
        unsafe { (value.class_ptr()? == sys::zend_ce_closure).then(|| &*ptr::from_ref(value).cast()) }
    }

    /// The error is the engine's reason why the value cannot be called.
    pub fn resolve(value: &Value) -> Result<std::result::Result<Self, String>> {
        if let Some(closure) = Self::view(value) {
            return Ok(Ok(closure.clone()));
        }
        let mut reason = ptr::null_mut();
        // SAFETY: the engine only reads the value, and allocates `reason`, which is freed here.
        unsafe {
            if !sys::zend_is_callable_ex(
                value.as_ptr(),
                ptr::null_mut(),
                0,
                ptr::null_mut(),
                ptr::null_mut(),
                &raw mut reason,
            ) {
                let text = std::ffi::CStr::from_ptr(if reason.is_null() { c"".as_ptr() } else { reason })
                    .to_string_lossy()
                    .into_owned();
                if !reason.is_null() {
                    sys::ap_free(reason.cast());
                }
                return exception::check().map(|()| Err(text));
            }
        }
        Ok(Ok(Self(CLOSURE.call_static("fromCallable", std::slice::from_ref(value))?)))
    }

    pub fn value(&self) -> &Value {
        &self.0
    }

    #[inline]
    pub fn call(&self, args: &[Value]) -> Result<Value> {
        self.invoke(args, ptr::null_mut())
    }

    /// Integer keys are positional arguments and string keys named ones.
    #[inline]
    pub fn apply(&self, args: &Value) -> Result<Value> {
        self.invoke(&[], args.table().unwrap_or_default())
    }

    /// A faster `call`, for the body of `with()` or of a task. Both run right above an internal function's frame.
    #[inline(always)]
    pub fn call_as_body(&self, argument: Option<&Value>) -> Result<Value> {
        let (mut result, argument) = (Value::null(), argument.map_or(ptr::null_mut(), Value::as_ptr));
        // SAFETY: the value is a closure, and the argument is copied.
        unsafe { sys::ap_call_closure_from_function(self.0.address() as *mut _, result.as_mut_ptr(), argument) };
        Self::outcome(result)
    }

    #[inline]
    fn invoke(&self, args: &[Value], named: *mut sys::HashTable) -> Result<Value> {
        let mut result = Value::null();
        // SAFETY: the value is a closure, and the engine copies the arguments.
        unsafe {
            sys::ap_call_closure(
                self.0.address() as *mut _,
                result.as_mut_ptr(),
                args.len() as u32,
                args.as_ptr().cast_mut().cast(),
                named,
            );
        }
        Self::outcome(result)
    }

    #[inline(always)]
    fn outcome(result: Value) -> Result<Value> {
        match result.kind() {
            sys::IS_UNDEF => Err(exception::Thrown),
            // SAFETY: `result` owns the reference for as long as it is read.
            sys::IS_REFERENCE => exception::check().map(|()| unsafe { Value::borrow(result.as_ptr()) }.clone()),
            _ => exception::check().map(|()| result),
        }
    }
}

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
        let (entry, arg_info) = super::function("unary(mixed $value)", handler).build().expect("a valid declaration");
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
        unsafe { class::call_known(self.ptr(), ptr::null_mut(), ptr::null_mut(), &[]) }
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
