//! `foreach` over a result, which reads rows without calling a method.

use std::ffi::c_int;

use super::{calls::Mysqli, objects::RESULT};
use crate::cooperate::client::{in_turn, is_idle};
use crate::zend::{IteratorHook, RawIterator, Value, exception, sys};

type IteratorStep = Option<unsafe extern "C" fn(RawIterator)>;

static HOOK: IteratorHook = IteratorHook::new(|steps| {
    steps.rewind = Some(rewind);
    steps.move_forward = Some(advance);
});

/// Only for start-up.
pub fn wrap_iteration() {
    // SAFETY: this is start-up, and mysqli has no subclass of its result.
    unsafe { HOOK.install(&RESULT, start) }
}

unsafe extern "C" fn start(
    class: *mut sys::zend_class_entry,
    result: *mut sys::zval,
    by_reference: c_int,
) -> RawIterator {
    // SAFETY: these are the engine's arguments.
    unsafe { HOOK.get_iterator(class, result, by_reference) }
}

unsafe extern "C" fn rewind(iterator: RawIterator) {
    // SAFETY: the engine passes an iterator that `start` has made.
    unsafe { take_step(iterator, HOOK.stock_steps().rewind) }
}

unsafe extern "C" fn advance(iterator: RawIterator) {
    // SAFETY: as in `rewind`.
    unsafe { take_step(iterator, HOOK.stock_steps().move_forward) }
}

/// The step does not yield, because the iterator shows a freed row until it has read the next.
///
/// # Safety
/// The iterator and the step must be mysqli's.
unsafe fn take_step(iterator: RawIterator, step: IteratorStep) {
    let Some(step) = step else { return };
    // SAFETY: by the contract. The iterator's data is its result.
    let (result, take) = unsafe { (Value::borrow(&raw const (*iterator).data), || step(iterator)) };
    if is_idle() {
        return take();
    }
    // The engine finds a failure as the pending exception.
    _ = in_turn::<Mysqli>(result, || {
        take();
        exception::check()
    });
}
