//! Throwing, catching and setting aside exceptions, and raising warnings.

use std::ffi::CString;

pub use super::thrown::{Result, Thrown, check};
use super::{Array, Class, Value, sys};

pub static ERROR: Class = Class::named("Error");
pub static EXCEPTION: Class = Class::named("Exception");
pub static TYPE_ERROR: Class = Class::named("TypeError");
pub static VALUE_ERROR: Class = Class::named("ValueError");
pub static LOGIC: Class = Class::named("LogicException");
pub static RUNTIME: Class = Class::named("RuntimeException");

impl Class {
    /// An instance of this exception class, with the running code as its origin.
    pub fn exception(&self, message: impl AsRef<[u8]>) -> Exception {
        set_aside(|| {
            let exception = Exception(self.new_object().or_else(|| ERROR.new_object()).unwrap_or_default());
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

    /// The pending exception, which stays pending.
    pub fn pending() -> Option<Self> {
        Self::take().inspect(|exception| _ = exception.clone().throw())
    }

    pub fn exit() -> Self {
        // SAFETY: the engine returns a new object.
        Self(unsafe { Value::own_object(sys::zend_create_unwind_exit()) })
    }

    /// As `exit`, but `finally` blocks run.
    pub fn graceful_exit() -> Self {
        // SAFETY: the engine returns a new object.
        Self(unsafe { Value::own_object(sys::zend_create_graceful_exit()) })
    }

    /// A pending exception becomes the previous one of this.
    pub fn throw(self) -> Thrown {
        if let Some(object) = std::mem::ManuallyDrop::new(self).0.object_ptr() {
            // SAFETY: the object is a throwable or an exit, and the engine takes over our reference.
            unsafe { sys::ap_raise(object) };
        }
        Thrown
    }

    /// `None` for anything but a throwable.
    pub fn of(value: &Value) -> Option<Self> {
        (value.is_a(&EXCEPTION) || value.is_a(&ERROR)).then(|| Self(value.clone()))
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

    /// It was thrown in a task of the extension's, on behalf of the running code. Its trace goes on with that code.
    pub fn move_here(&self) {
        if self.is_exit() {
            return;
        }
        let here = ERROR.exception("");
        if self.get("line").long() == Some(0) {
            for property in ["file", "line"] {
                self.set(property, here.get(property));
            }
        }
        let frames = |exception: &Self| exception.get("trace").entries().map(|(_, frame)| frame);
        let is_real = |frame: &Value| frame.field("function").is_none_or(|name| name.as_bytes() != Some(b"{task}"));
        self.set("trace", frames(self).filter(is_real).chain(frames(&here)).collect::<Array>());
    }

    /// It has ended that task, which its trace now names last. A task that only passes it on adds nothing.
    pub fn blame(&self, task: &str) {
        let trace = self.get("trace");
        let last = trace.at(trace.count() as i64 - 1).and_then(|frame| frame.field("function"));
        if !last.is_some_and(|name| name.text().starts_with("{Task #")) {
            let mut trace = Array::copy_of(&trace);
            trace.set(&trace.len().into(), Array::new().with("function", &*format!("{{{task}}}")));
            self.set("trace", trace);
        }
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

/// Drops the exception of a failure that is nobody's to catch. An exit stays pending.
pub fn ignore<T>(result: Result<T>) -> Option<T> {
    match catch(result) {
        Err(exit) if exit.is_exit() => {
            exit.throw();
            None
        }
        outcome => outcome.ok(),
    }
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
