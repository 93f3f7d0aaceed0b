//! `foreach` over a result, which reads rows without calling a method.

use std::{ffi::c_int, ptr};

use once_cell::sync::OnceCell;

use super::{calls::Mysqli, objects::RESULT};
use crate::cooperate::client::{in_turn, is_idle};
use crate::zend::{Value, exception, sys};

type Start = unsafe extern "C" fn(*mut sys::zend_class_entry, *mut sys::zval, c_int) -> *mut sys::zend_object_iterator;
type Step = Option<unsafe extern "C" fn(*mut sys::zend_object_iterator)>;

struct Steps {
    ours: sys::zend_object_iterator_funcs,
    rewind: Step,
    advance: Step,
}

static START: OnceCell<Start> = OnceCell::new();
static STEPS: OnceCell<Steps> = OnceCell::new();

/// Only for start-up.
pub fn wrap_iteration() {
    // SAFETY: the class is null or alive, and there is one thread during start-up.
    if let Some(class) = unsafe { RESULT.ptr().as_mut() }
        && let Some(original) = class.get_iterator
    {
        START.get_or_init(|| original);
        class.get_iterator = Some(start);
    }
}

unsafe extern "C" fn start(
    class: *mut sys::zend_class_entry,
    result: *mut sys::zval,
    by_reference: c_int,
) -> *mut sys::zend_object_iterator {
    // SAFETY: these are the engine's arguments for the original, all of whose iterators have the same static steps.
    unsafe {
        let iterator = START.wait()(class, result, by_reference);
        if let Some(iterator) = iterator.as_mut() {
            let stock = &*iterator.funcs;
            let steps = STEPS.get_or_init(|| Steps {
                ours: sys::zend_object_iterator_funcs {
                    rewind: Some(rewind),
                    move_forward: Some(advance),
                    ..ptr::read(stock)
                },
                rewind: stock.rewind,
                advance: stock.move_forward,
            });
            iterator.funcs = &raw const steps.ours;
        }
        iterator
    }
}

unsafe extern "C" fn rewind(iterator: *mut sys::zend_object_iterator) {
    // SAFETY: the engine passes an iterator that `start` has made.
    unsafe { take_step(iterator, STEPS.wait().rewind) }
}

unsafe extern "C" fn advance(iterator: *mut sys::zend_object_iterator) {
    // SAFETY: as in `rewind`.
    unsafe { take_step(iterator, STEPS.wait().advance) }
}

/// The step does not yield, because the iterator shows a freed row until it has read the next.
///
/// # Safety
/// The iterator and the step must be mysqli's.
unsafe fn take_step(iterator: *mut sys::zend_object_iterator, step: Step) {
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
