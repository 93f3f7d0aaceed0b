//! PDO keeps its error state and its own attributes in the one handle. So the handle shows one task's at a time, and
//! changes over whenever another task calls or resumes.

use std::cell::{Cell, RefCell};

use crate::pdo::ffi::{Code, CoreAttribute, Dbh, Failure};
use crate::zend::{Slot, Value};

/// While the handle shows it, it holds what it has displaced there.
#[derive(Default)]
pub struct View {
    code: Cell<Code>,
    failed_query: Slot<Value>,
    attributes: RefCell<Vec<(i64, CoreAttribute)>>,
    /// One of those attributes is the former default, which its call under way has begun with.
    borrowed: Cell<Option<i64>>,
    /// The details of its error, for which the handle has no place.
    pub(super) failure: Slot<Failure>,
}

impl View {
    /// Runs no PHP code, so it is safe while tasks switch.
    #[inline]
    pub fn trade_with(&self, dbh: Dbh) {
        let shown = dbh.code();
        dbh.set_code(self.code.replace(shown));
        self.failed_query.replace(dbh.swap_failed_query(self.failed_query.take()));
        self.attributes.borrow_mut().iter_mut().for_each(|(_, value)| dbh.swap_core(value));
    }

    /// It is shown, and its task is about to change that attribute for itself alone.
    pub fn keep_default(&self, dbh: Dbh, attribute: i64) {
        let mut attributes = self.attributes.borrow_mut();
        if attributes.iter().all(|(known, _)| *known != attribute) {
            attributes.extend(dbh.core(attribute).map(|default| (attribute, default)));
        }
    }

    /// It is not shown, and the default is about to change in the middle of its task's call.
    pub fn borrow_default(&self, dbh: Dbh, attribute: i64) {
        if self.attributes.borrow().iter().all(|(known, _)| *known != attribute) {
            self.keep_default(dbh, attribute);
            self.borrowed.set(Some(attribute));
        }
    }

    /// It is shown, and that call is over.
    #[inline]
    pub fn return_default(&self, dbh: Dbh) {
        let Some(attribute) = self.borrowed.take() else { return };
        let default = self.attributes.borrow_mut().extract_if(.., |(known, _)| *known == attribute).next();
        if let Some((_, default)) = default {
            dbh.set_core(&default);
        }
    }

    /// It must not be shown.
    pub fn clear(&self) {
        self.code.set(Code::NO_ERROR);
        self.attributes.take();
    }
}
