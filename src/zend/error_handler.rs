//! PHP unsets the script's error handler while it runs. If the handler waits, the other tasks still need it.

use std::ptr;

use super::{Result, Slot, Value, engine::executor, request_local, sys, wrap, wrap::Wrapped};

#[derive(Default)]
struct Installed(Slot<Value>);
request_local!(Installed);

fn slot() -> *mut Value {
    // SAFETY: the executor's globals live as long as the thread.
    unsafe { (&raw mut (*executor()).user_error_handler).cast() }
}

fn current() -> Option<Value> {
    // SAFETY: the zval is initialised for the whole request.
    Some(unsafe { &*slot() }).filter(|handler| handler.kind() != sys::IS_UNDEF).cloned()
}

pub fn wrap_all() {
    fn remember(call: &Wrapped) -> Result<()> {
        call.proceed();
        Ok(drop(Installed::get().0.replace(current())))
    }
    wrap::function("set_error_handler", &remember);
    wrap::function("restore_error_handler", &remember);
}

pub fn end_request() {
    Installed::existing().inspect(|installed| drop(installed.0.take()));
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
    let Some(handler) = Installed::existing().and_then(|installed| installed.0.get()) else { return switch() };
    let address = handler.address();
    // SAFETY: the zval is undefined. When the handler returns, the engine puts it back unless another has been set.
    unsafe { slot().write(handler) };
    switch();
    if current().is_some_and(|handler| handler.address() == address) {
        // SAFETY: as above.
        drop(unsafe { ptr::replace(slot(), Value::undefined()) });
    }
}
