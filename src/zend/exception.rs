//! Throwing, catching and setting aside exceptions, and raising warnings.

use std::ffi::CString;

use super::{Array, Class, Value, engine::executor, sys};

pub static ERROR: Class = Class::named("Error");
pub static EXCEPTION: Class = Class::named("Exception");
pub static TYPE_ERROR: Class = Class::named("TypeError");
pub static VALUE_ERROR: Class = Class::named("ValueError");
pub static LOGIC: Class = Class::named("LogicException");
pub static RUNTIME: Class = Class::named("RuntimeException");

/// An exception is pending in the engine.
#[derive(Debug)]
pub struct Thrown;

pub type Result<T> = std::result::Result<T, Thrown>;

#[inline]
pub fn check() -> Result<()> {
    // SAFETY: the executor's globals live as long as the thread.
    if unsafe { (*executor()).exception }.is_null() { Ok(()) } else { Err(Thrown) }
}

impl Class {
    /// An instance of this exception class, with the running code as its origin.
    pub fn exception(&self, message: impl AsRef<[u8]>) -> Exception {
        set_aside(|| {
            let exception = Exception(self.instantiate().or_else(|_| ERROR.instantiate()).unwrap_or_default());
            exception.set("message", Value::bytes(message.as_ref()));
            exception
        })
    }

    #[cold]
    pub fn throw(&self, message: impl AsRef<[u8]>) -> Thrown {
        self.exception(message).throw()
    }
}

/// A throwable, or one of the special objects by which `exit()` and the destruction of a fiber unwind the stack.
#[derive(Clone)]
pub struct Exception(Value);

impl Exception {
    /// Takes the pending exception out of the engine.
    #[inline]
    pub fn take() -> Option<Self> {
        check().err()?;
        // SAFETY: an exception is pending, and the engine hands over its reference.
        Some(Self(unsafe { Value::own_object(sys::ap_take_exception()) }))
    }

    pub fn exit() -> Self {
        // SAFETY: the engine returns a new object.
        Self(unsafe { Value::own_object(sys::zend_create_unwind_exit()) })
    }

    /// A pending exception becomes the previous one of this.
    pub fn throw(self) -> Thrown {
        if let Some(object) = std::mem::ManuallyDrop::new(self).0.object_ptr() {
            // SAFETY: the object is a throwable or an exit, and the engine takes over our reference.
            unsafe { sys::ap_raise(object) };
        }
        Thrown
    }

    pub fn value(&self) -> &Value {
        &self.0
    }

    /// Such an exception must be thrown again, never dropped or wrapped.
    pub fn is_exit(&self) -> bool {
        // SAFETY: the object is alive.
        self.0
            .object_ptr()
            .is_some_and(|object| unsafe { sys::zend_is_unwind_exit(object) || sys::zend_is_graceful_exit(object) })
    }

    fn base(&self) -> &'static Class {
        if self.0.is_a(&EXCEPTION) { &EXCEPTION } else { &ERROR }
    }

    pub fn get(&self, property: &str) -> Value {
        self.0.property(self.base(), property)
    }

    pub fn set(&self, property: &str, value: impl Into<Value>) {
        self.0.set_property(self.base(), property, value);
    }

    pub fn summary(&self) -> String {
        format!("{}: {}", self.0.type_name(), self.get("message").text())
    }

    /// Appends another exception to the chain of previous ones.
    pub fn chain(&self, other: Self) {
        if !self.is_exit() && !other.is_exit() {
            let other = std::mem::ManuallyDrop::new(other);
            // SAFETY: both are throwables. The engine takes over the reference, and refuses to close a loop.
            unsafe { sys::zend_exception_set_previous(self.0.address() as *mut _, other.0.address() as *mut _) }
        }
    }

    /// Removes the arguments of every frame of the trace that has an argument for which `is_secret` holds.
    pub fn hide_arguments(&self, is_secret: impl Fn(&Value) -> bool) {
        if self.is_exit() {
            return;
        }
        let frames = self.get("trace").entries().map(|(_, frame)| {
            if frame.field("args").is_some_and(|args| args.entries().any(|(_, arg)| is_secret(&arg))) {
                Array::copy_of(&frame).with("args", Array::new()).into()
            } else {
                frame
            }
        });
        self.set("trace", frames.collect::<Array>());
    }

    /// Prints PHP's "Uncaught ..." fatal error, and returns.
    pub fn report_uncaught(self) {
        let this = std::mem::ManuallyDrop::new(self);
        // SAFETY: the engine takes over our reference.
        unsafe { sys::zend_exception_error(this.0.address() as *mut _, sys::E_ERROR as _) };
    }
}

/// Turns a failure into the exception itself.
#[inline]
pub fn catch<T>(result: Result<T>) -> std::result::Result<T, Exception> {
    result.map_err(|Thrown| Exception::take().unwrap_or_else(|| ERROR.exception("A call failed without an exception")))
}

/// Runs cleanup while an exception may be pending, which would make PHP skip every callback. That exception survives: one
/// that the cleanup throws goes to the end of its chain, unless it is an exit.
#[inline]
pub fn set_aside<T>(cleanup: impl FnOnce() -> T) -> T {
    let pending = Exception::take();
    let result = cleanup();
    if let Some(pending) = pending {
        pending.throw();
    }
    result
}

pub fn warn(message: &str) {
    let message = CString::new(message.replace('\0', "")).unwrap_or_default();
    // SAFETY: the format takes one C string.
    set_aside(|| unsafe { sys::zend_error(sys::E_WARNING as _, c"%s".as_ptr(), message.as_ptr()) });
}
