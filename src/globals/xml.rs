//! libxml's errors, and whether they are collected. PHP does not export them, so this goes through its functions.

use std::cell::{Cell, RefCell};

use crate::zend::{Array, Slot, Value, engine, exception, request_local};

#[derive(Default)]
struct XmlState {
    /// What the main script has set.
    collects: Cell<bool>,
    is_called_by_us: Cell<bool>,
}
request_local!(XmlState);

pub(super) fn is_called_by_us() -> bool {
    XmlState::with_existing(|library| library.is_called_by_us.get()) == Some(true)
}

pub(super) fn everybody_collects() -> bool {
    XmlState::with_existing(|library| library.collects.get()) == Some(true)
}

fn call(name: &str, args: &[Value]) -> Value {
    let library = XmlState::get();
    library.is_called_by_us.set(true);
    let result = exception::set_aside(|| engine::call_function(name, args).and_then(exception::ignore));
    library.is_called_by_us.set(false);
    result.unwrap_or_default()
}

pub(super) fn collects() -> bool {
    call("libxml_use_internal_errors", &[]).is_true()
}

fn collect(is_on: bool) {
    call("libxml_use_internal_errors", &[is_on.into()]);
}

pub(super) fn set_for_everybody(is_on: bool) {
    XmlState::get().collects.set(is_on);
}

#[derive(Default)]
pub(super) struct Xml {
    /// Whether the task collects errors, if it does not follow the main script.
    mode: Cell<Option<bool>>,
    inherited: Cell<Option<bool>>,
    /// What it had collected before it last parked.
    errors: RefCell<Vec<Value>>,
    last: Slot<Value>,
}

impl Xml {
    pub fn is_unused(&self) -> bool {
        self.mode.get().is_none() && !self.last.is_some() && !everybody_collects()
    }

    pub fn set_mode(&self, is_on: bool) {
        self.mode.set(Some(is_on).filter(|_| self.inherited.get().is_some() || is_on != everybody_collects()));
    }

    pub fn forget_list(&self) {
        self.errors.take();
    }

    pub fn clear(&self) {
        self.forget_list();
        self.last.take();
    }

    pub fn all_before(&self, recent: &Value) -> Array {
        self.errors.borrow().iter().cloned().chain(recent.entries().map(|(_, error)| error)).collect()
    }

    pub fn last(&self) -> Option<Value> {
        self.last.get()
    }

    pub fn lift(&self) {
        if self.is_unused() {
            return;
        }
        let last = call("libxml_get_last_error", &[]);
        if last.is_object() {
            let recent = call("libxml_get_errors", &[]);
            self.errors.borrow_mut().extend(recent.entries().map(|(_, error)| error));
            self.last.set(last);
            call("libxml_clear_errors", &[]);
        }
        if self.mode.get().is_some() {
            collect(everybody_collects());
        }
    }

    pub fn install(&self) {
        if let Some(mode) = self.mode.get() {
            collect(mode);
        }
    }

    pub fn bequeath(&self, heir: &Self) {
        heir.mode.set(self.mode.get());
        heir.inherited.set(self.mode.get());
    }
}
