//! A connection's plans, and a statement's hold on one of them.

use super::Connection;
use crate::pdo::{
    driver::Handle,
    ffi::Link,
    rules::{Health, PlanId, Plans, Typing},
};
use crate::sql::Effects;
use crate::zend::{Shared, engine, exception, is_sweeping};

impl Connection {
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

    /// The plans that the change leaves without a use are closed at once where that needs no answer, or else by the next call.
    #[inline]
    pub(super) fn change_plans<T>(&self, change: impl FnOnce(&mut Plans<Handle>) -> T) -> T {
        let result = self.update_plans(change);
        self.close_plans_if_silent();
        result
    }

    #[inline]
    pub fn has_plans_to_close(&self) -> bool {
        self.plans.borrow().has_garbage()
    }

    #[inline]
    pub(super) fn close_plans_if_silent(&self) {
        if self.has_plans_to_close() && !self.rules().answers_closing && !self.is_in_call() {
            exception::set_aside(|| engine::quietly(|| self.close_plans()));
        }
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

pub struct Loan {
    pub(super) connection: Shared<Connection>,
    /// `None` once something else has taken the duty to give it back.
    pub(super) plan: Option<PlanId>,
}

impl Loan {
    /// Hands a plan that a statement has made in that epoch over to its connection. `None` if it is gone already.
    pub fn of_new(connection: &Shared<Connection>, handle: Handle, epoch: u64) -> Option<Self> {
        connection.adopt_plan(handle, epoch).map(|plan| Self { connection: connection.clone(), plan: Some(plan) })
    }

    #[inline]
    pub fn is_valid(&self) -> bool {
        self.plan.is_some_and(|plan| self.connection.has_plan(plan))
    }

    pub fn is_from(&self, connection: &Connection) -> bool {
        self.connection.is(connection)
    }

    /// `None` unless a new statement can use the plan.
    #[inline]
    pub fn handle(&self) -> Option<Handle> {
        self.connection.plan(self.plan?).filter(Handle::is_available)
    }

    /// `None` once the plan is gone.
    #[inline]
    pub fn with_typing<T>(&self, access: impl FnOnce(&mut Typing) -> T) -> Option<T> {
        self.connection.update_plans(|plans| plans.typing(self.plan?).map(access))
    }

    /// Every statement that has this plan prepares again before it next runs.
    pub fn condemn(&self) {
        if let Some(plan) = self.plan {
            self.connection.change_plans(|plans| plans.condemn(plan));
        }
    }
}

impl Drop for Loan {
    #[inline]
    fn drop(&mut self) {
        if let Some(plan) = self.plan.filter(|_| !is_sweeping()) {
            self.connection.change_plans(|plans| plans.give_back(plan));
        }
    }
}
