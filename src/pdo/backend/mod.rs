//! The process's part of a connection: the driver's handle, its health, its history and its plans.
//!
//! It is plainly owned, and names nothing that ends with the request: no PHP value and no task.

mod store;

pub use store::{Kept, Key, Store};

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use crate::pdo::{
    driver::Handle,
    ffi::Link,
    rules::{Facts, Health, PlanId, Plans, Record, Rules},
};
use crate::pool::Nanos;
use crate::sql::Effects;

pub struct Backend {
    link: Rc<Link>,
    record: Cell<Record>,
    plans: RefCell<Plans<Handle>>,
    last_used: Cell<Nanos>,
    /// In a sandbox, whether a task has a savepoint open. That counts as the transaction, and the real one is hidden.
    pub sandbox: Cell<Option<bool>>,
}

impl Backend {
    pub fn new(link: Rc<Link>, now: Nanos) -> Self {
        Self {
            plans: Plans::new(link.rules()).into(),
            link,
            record: Cell::default(),
            last_used: now.into(),
            sandbox: Cell::default(),
        }
    }

    #[inline]
    pub fn link(&self) -> &Rc<Link> {
        &self.link
    }

    #[inline]
    pub fn rules(&self) -> &'static Rules {
        self.link.rules()
    }

    #[inline]
    pub fn record(&self) -> Record {
        self.record.get()
    }

    #[inline]
    pub fn update<T>(&self, change: impl FnOnce(&mut Record) -> T) -> T {
        let mut record = self.record.get();
        let result = change(&mut record);
        self.record.set(record);
        result
    }

    /// A connection that we have closed counts as lost, whatever the client library thinks.
    #[inline]
    pub fn facts(&self) -> Facts {
        let facts = if self.is_open() { self.link.facts() } else { Facts::LOST };
        Facts { in_transaction: self.sandbox.get().unwrap_or(facts.in_transaction), ..facts }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.record().is_open()
    }

    #[inline]
    pub fn is_usable(&self) -> bool {
        !self.facts().is_lost
    }

    #[inline]
    pub fn is_in_call(&self) -> bool {
        self.record().is_in_call()
    }

    #[inline]
    pub fn in_transaction(&self) -> bool {
        self.record().in_transaction(self.facts())
    }

    #[inline]
    pub fn epoch(&self) -> u64 {
        self.record().epoch()
    }

    pub fn last_used(&self) -> Nanos {
        self.last_used.get()
    }

    #[inline]
    pub fn end_call(&self, now: Nanos, tick: impl FnOnce() -> u64) {
        let facts = self.facts();
        self.last_used.set(now);
        self.update(|record| {
            record.end_call();
            record.observe(facts, tick);
        });
    }

    #[inline]
    pub fn classify(&self, sql: &[u8]) -> Effects {
        self.plans.borrow_mut().classify(sql, self.link.escapes_with_backslash())
    }

    /// `None` once the plan has been closed, or its session is over.
    #[inline]
    pub fn plan(&self, id: PlanId) -> Option<Handle> {
        self.plans.borrow().handle(id).filter(|_| self.is_open()).cloned()
    }

    #[inline]
    pub fn has_plan(&self, id: PlanId) -> bool {
        self.is_open() && self.plans.borrow().handle(id).is_some()
    }

    /// `None` for a plan that has gone with the session that it was made in.
    pub fn adopt_plan(&self, handle: Handle, epoch: u64) -> Option<PlanId> {
        let exists = self.rules().has_local_plans() || epoch == self.epoch() && self.is_open();
        exists.then(|| self.plans.borrow_mut().adopt(handle))
    }

    #[inline]
    pub fn update_plans<T>(&self, change: impl FnOnce(&mut Plans<Handle>) -> T) -> T {
        change(&mut self.plans.borrow_mut())
    }

    #[inline]
    pub fn has_plans_to_close(&self) -> bool {
        self.plans.borrow().has_garbage()
    }

    /// Waits if the server answers that. The plans of a connection that belongs to the parent process stay.
    pub fn close_plans(&self) {
        let mut handles = self.update_plans(Plans::take_garbage);
        match (self.record().health(), self.link.wire()) {
            (Health::Inherited, _) => return,
            (Health::Open, Some(wire)) => wire.driver().close_plans(&mut handles),
            _ => Link::drop_plans(&mut handles),
        }
        self.update_plans(|plans| plans.postpone(handles));
    }
}
