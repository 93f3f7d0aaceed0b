//! Calling PHP code.

use std::ptr;

use super::{Class, Result, Value, exception, sys};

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

    /// Whether it is one of PHP's own functions and needs no second argument. It would refuse one, or take it for an option.
    pub fn is_unary_builtin(&self) -> bool {
        // SAFETY: the value is a closure. Unlike a real function, the stand-in for `__call` has no module.
        unsafe {
            let function = &*sys::zend_get_closure_method_def(self.0.address() as *mut _);
            u32::from(function.type_) == sys::ZEND_INTERNAL_FUNCTION
                && !function.internal_function.module.is_null()
                && function.common.required_num_args <= 1
        }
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
