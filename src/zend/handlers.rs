//! The engine's slots for the script's error and exception handlers, and the stacks of earlier ones.

use std::ptr;

use super::{Value, sys, sys::executor};

#[derive(Clone, Copy, PartialEq)]
pub enum HandlerKind {
    Error,
    Exception,
}

#[derive(Clone)]
pub struct ScriptHandler {
    /// Undefined if there is none.
    pub callable: Value,
    /// The errors that an error handler takes.
    pub levels: i32,
}

impl ScriptHandler {
    pub fn is_set(&self) -> bool {
        self.callable.kind() != sys::IS_UNDEF
    }

    /// As the script sees it.
    pub fn shown(&self) -> Value {
        if self.is_set() { self.callable.clone() } else { Value::null() }
    }
}

impl HandlerKind {
    fn places(self) -> (*mut Value, *mut sys::zend_stack) {
        // SAFETY: the executor's globals live as long as the thread.
        unsafe {
            let all = executor();
            match self {
                Self::Error => ((&raw mut (*all).user_error_handler).cast(), &raw mut (*all).user_error_handlers),
                Self::Exception => {
                    ((&raw mut (*all).user_exception_handler).cast(), &raw mut (*all).user_exception_handlers)
                }
            }
        }
    }

    pub fn replace(self, handler: ScriptHandler) -> ScriptHandler {
        // SAFETY: the slots are initialised for the whole request.
        unsafe {
            let levels = &raw mut (*executor()).user_error_handler_error_reporting;
            let levels = if self == Self::Error { levels.replace(handler.levels) } else { 0 };
            ScriptHandler { callable: self.places().0.replace(handler.callable), levels }
        }
    }

    /// What `set_error_handler()` and its sibling do.
    pub fn push(self, handler: ScriptHandler) {
        let earlier = std::mem::ManuallyDrop::new(self.replace(handler));
        // SAFETY: the stacks hold a zval and an int, and take over the reference.
        unsafe {
            sys::zend_stack_push(self.places().1, earlier.callable.as_ptr().cast());
            if self == Self::Error {
                let levels = &raw mut (*executor()).user_error_handlers_error_reporting;
                sys::zend_stack_push(levels, (&raw const earlier.levels).cast());
            }
        }
    }

    /// Undoes a push, and returns its handler.
    pub fn pop(self) -> Option<ScriptHandler> {
        /// # Safety
        /// The stack must hold that type.
        unsafe fn take<T>(stack: *mut sys::zend_stack) -> Option<T> {
            // SAFETY: by the contract. The top is null if the stack is empty.
            unsafe {
                let top = ptr::NonNull::new(sys::zend_stack_top(stack))?.cast::<T>().read();
                sys::zend_stack_del_top(stack);
                Some(top)
            }
        }
        // SAFETY: as in `push`.
        unsafe {
            let callable = take(self.places().1)?;
            let levels = &raw mut (*executor()).user_error_handlers_error_reporting;
            let levels = if self == Self::Error { take(levels)? } else { 0 };
            Some(self.replace(ScriptHandler { callable, levels }))
        }
    }
}
