//! Standing in front of the steps of another extension's `foreach`.

use std::{ffi::c_int, ptr};

use once_cell::sync::OnceCell;

use super::{Class, sys};

pub type RawIterator = *mut sys::zend_object_iterator;
type Steps = sys::zend_object_iterator_funcs;
type GetIterator = unsafe extern "C" fn(*mut sys::zend_class_entry, *mut sys::zval, c_int) -> RawIterator;

/// For a class all of whose iterators have the same static steps.
pub struct IteratorHook {
    stock: OnceCell<GetIterator>,
    /// Ours, and the stock ones.
    steps: OnceCell<(Steps, Steps)>,
    /// Replaces some of the steps.
    patch: fn(&mut Steps),
}

// SAFETY: it holds only function pointers.
unsafe impl Sync for IteratorHook {}

impl IteratorHook {
    pub const fn new(patch: fn(&mut Steps)) -> Self {
        Self { stock: OnceCell::new(), steps: OnceCell::new(), patch }
    }

    /// `ours` is to call `get_iterator`.
    ///
    /// # Safety
    /// This must be start-up, and the class must have no internal subclass.
    pub unsafe fn install(&self, class: &Class, ours: GetIterator) {
        // SAFETY: the class is null or alive, and there is one thread.
        if let Some(own) = unsafe { class.ptr().as_mut() }.and_then(|class| class.get_iterator.as_mut()) {
            self.stock.get_or_init(|| std::mem::replace(own, ours));
        }
    }

    /// Makes the stock iterator, and gives it our steps.
    ///
    /// # Safety
    /// The arguments must be those of the engine, for the class that this is installed in.
    pub unsafe fn get_iterator(
        &'static self,
        class: *mut sys::zend_class_entry,
        object: *mut sys::zval,
        by_reference: c_int,
    ) -> RawIterator {
        // SAFETY: by the contract. The iterator is null or new, and its steps are static.
        unsafe {
            let iterator = self.stock.wait()(class, object, by_reference);
            if let Some(iterator) = iterator.as_mut() {
                let copy = || {
                    let mut ours = ptr::read(iterator.funcs);
                    (self.patch)(&mut ours);
                    (ours, ptr::read(iterator.funcs))
                };
                iterator.funcs = &raw const self.steps.get_or_init(copy).0;
            }
            iterator
        }
    }

    /// Only for our steps, which cannot run before these are known.
    pub fn stock_steps(&self) -> &Steps {
        &self.steps.wait().1
    }
}
