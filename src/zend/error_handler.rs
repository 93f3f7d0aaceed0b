//! PHP unsets the script's error handler while it runs. If the handler waits, the other tasks still need it.

use std::{cell::RefCell, ptr};

use super::{Value, request_local, sys, sys::executor};

/// Those that are everybody's, as the engine's stack has them while none is running.
#[derive(Default)]
struct Installed(RefCell<Vec<Option<Value>>>);
request_local!(Installed);

fn slot() -> *mut Value {
    // SAFETY: the executor's globals live as long as the thread.
    unsafe { (&raw mut (*executor()).user_error_handler).cast() }
}

fn current() -> Option<Value> {
    // SAFETY: the zval is initialised for the whole request.
    Some(unsafe { &*slot() }).filter(|handler| handler.kind() != sys::IS_UNDEF).cloned()
}

/// A handler has been set for everybody.
pub fn note_set() {
    Installed::with(|installed| installed.0.borrow_mut().push(current()));
}

pub fn note_restored() {
    let _handler = Installed::with_existing(|installed| installed.0.borrow_mut().pop());
}

pub fn end_request() {
    Installed::with_existing(|installed| installed.0.take());
}

/// Runs a switch to other tasks.
#[inline(always)]
pub fn lending(switch: impl FnOnce()) {
    // SAFETY: as in `current`. The stack is empty unless a handler has been set.
    let is_running = unsafe { (*executor()).user_error_handlers.top > 0 && (*slot()).kind() == sys::IS_UNDEF };
    if is_running { lend(switch) } else { switch() }
}

#[cold]
#[inline(never)]
fn lend(switch: impl FnOnce()) {
    let Some(handler) = Installed::with_existing(|installed| installed.0.borrow().last().cloned()?).flatten() else {
        return switch();
    };
    let address = handler.address();
    // SAFETY: the zval is undefined. When the handler returns, the engine puts it back unless another has been set.
    unsafe { slot().write(handler) };
    switch();
    if current().is_some_and(|handler| handler.address() == address) {
        // SAFETY: as above.
        drop(unsafe { ptr::replace(slot(), Value::undefined()) });
    }
}
