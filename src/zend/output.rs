//! The stack of output buffers, of which the upper part is the running task's.
//!
//! PHP frees only a buffer that is on the stack. So one that has been taken off stays alive, and each is looked for on the
//! stack before it is taken off again.

use std::{
    cell::{Cell, RefCell},
    ffi::{c_int, c_void},
};

use super::{Shared, sys};

struct OutputBuffer {
    /// Empty once it has ended.
    handler: Cell<Option<*mut c_void>>,
    owner: u64,
}

/// One task's buffers, and those that it has inherited.
#[derive(Default)]
pub struct Buffers {
    list: RefCell<Vec<Shared<OutputBuffer>>>,
    /// While they are on the stack, how many of everybody's lie below them.
    base: Cell<Option<c_int>>,
}

fn level() -> c_int {
    // SAFETY: it reads a global.
    unsafe { sys::ap_output_level() }
}

impl Buffers {
    pub fn is_empty(&self) -> bool {
        self.list.borrow().is_empty()
    }

    /// Takes note of the buffers that the running task has ended, and of those that it has started since the last time.
    pub fn update(&self, task: u64) {
        let (top, mut list) = (level(), self.list.borrow_mut());
        let base = self.base.get().map_or(top, |base| base.min(top));
        // SAFETY: the levels exist.
        let present: Vec<_> = (base..top).map(|level| unsafe { sys::ap_output_at(level) }).collect();
        let kept = list.iter().zip(&present).take_while(|(known, found)| known.handler.get() == Some(**found)).count();
        for ended in list.drain(kept..) {
            ended.handler.take();
        }
        let adopt = |handler: &*mut c_void| Shared::new(OutputBuffer { handler: Some(*handler).into(), owner: task });
        list.extend(present[kept..].iter().map(adopt));
        self.base.set(Some(base));
    }

    /// For a task that the running one spawns.
    pub fn bequeath(&self, task: u64, heir: &Self) {
        if !self.is_empty() {
            self.update(task);
            heir.list.borrow_mut().clone_from(&self.list.borrow());
        }
    }

    pub fn lift(&self, task: u64) {
        if self.base.get().is_some() {
            self.update(task);
        }
        if let Some(base) = self.base.take() {
            // SAFETY: the list has every buffer above that level.
            unsafe { sys::ap_output_lift(base) };
        }
    }

    /// No other task's may be on the stack.
    pub fn install(&self) {
        self.list.borrow_mut().retain(|buffer| buffer.handler.get().is_some());
        if self.is_empty() || self.base.get().is_some() {
            return;
        }
        self.base.set(Some(level()));
        for handler in self.list.borrow().iter().filter_map(|buffer| buffer.handler.get()) {
            // SAFETY: it has not been on the stack since it was last seen there, so it is alive.
            unsafe { sys::ap_output_push(handler) };
        }
    }

    /// Flushes and ends the top one if the task has started it, which may run PHP code. False if there is none.
    pub fn end_one(&self, task: u64) -> bool {
        if self.base.get().is_some() {
            self.update(task);
        }
        let is_own = self.list.borrow().last().is_some_and(|buffer| buffer.owner == task);
        if is_own {
            // SAFETY: it ends the active buffer, as `ob_end_flush()` does.
            unsafe { sys::ap_output_end() };
        }
        is_own
    }
}
