//! How a task's use of a pooled PDO ends or starts afresh: by a timeout, by the task's end, or when the script asks.

use super::session::TaskSession;
use crate::cooperate::PDO_EXCEPTION;
use crate::pdo::{
    connection::{Connection, Connections, Waited},
    ffi::{Code, throw},
    rules::LeaseState,
};
use crate::pool::Reason;
use crate::runtime::Attachment;
use crate::sql::Effects;
use crate::zend::{Exception, Shared, exception};

impl Shared<TaskSession> {
    pub fn ping(&self) -> Waited<bool> {
        match exception::catch(self.during_call(|| self.connection(&|_| Effects::empty())?.connection.ping())) {
            Err(failure) if failure.value().is_a(&PDO_EXCEPTION) => Ok(false),
            outcome => outcome.map_err(Exception::throw),
        }
    }
}

impl TaskSession {
    /// The task goes on as if it had never used this PDO.
    pub fn reset(&self) -> Waited<()> {
        if self.lease().is_in_call() {
            return Err(throw("HY000", "Cannot reset the session from inside one of its own statements"));
        }
        self.check_fiber()?;
        // No reset follows in a sandbox.
        if self.pdo.sandbox.is_some() {
            self.force_roll_back();
        }
        self.update(LeaseState::forget_transaction);
        self.update(LeaseState::forget_state);
        self.state.forget_ids();
        self.forget_framework();
        if self.task == self.pdo.owner {
            self.pdo.set_up_at.take();
        }
        // The pool resets or replaces a connection that is not clean.
        self.release(None);
        self.pdo.hide(self);
        self.state.code.set(Code::NO_ERROR);
        self.core_attributes.take();
        self.attributes.clear();
        exception::check()
    }

    /// The PDO is going. If its pool goes too, the connection can be cleaned and kept when its object is freed.
    pub fn close(&self, is_pool_going: bool) {
        self.state.leave();
        match self.leased().filter(|leased| {
            is_pool_going && self.pdo.connector.keeps() && !leased.is_in_call() && !leased.is_sandboxed()
        }) {
            Some(connection) => drop((connection.holder.take(), self.leased.take())),
            None => self.release(Some(Reason::Closed)),
        }
        self.forget_framework();
        self.is_over.set(true);
    }

    /// The one that has its session or its insert id, if a fatal error has left that fit for use.
    pub fn surviving_connection(&self) -> Option<Shared<Connection>> {
        let sandbox = self.pdo.sandbox.peek(|sandbox| sandbox.leased.connection.clone());
        let last = self.state.last_connection().and_then(Connections::by_key);
        let unused = sandbox.or(last).filter(|connection| connection.pin_reasons().is_empty());
        self.leased().or(unused).filter(|connection| connection.can_survive())
    }

    /// Its calls will never return. A connection that it does not keep stays until the request ends, because freeing its object
    /// would run PHP code.
    pub fn abandon(&self, keeps_connection: bool) {
        let leased = if keeps_connection { None } else { self.leased.take() };
        std::mem::forget(Shared::new((leased, self.pipeline.take())));
        self.is_inside_pdo.set(false);
        self.pdo.pipelines.abandon();
        self.update(LeaseState::forget_calls);
    }
}

impl Attachment for Shared<TaskSession> {
    fn parked(&self) {
        self.release_if_due(true);
    }

    fn resumed(&self) {
        if !self.is_spent() {
            self.pdo.show(self);
        }
    }

    fn timed_out(&self, since: u64) {
        if self.lease().has_transaction_from_after(since) {
            self.force_roll_back();
            self.release_if_due(false);
            self.forget_framework_if_done();
        }
    }

    fn is_engaged(&self) -> bool {
        self.lease().potential_loss().is_some() || self.leased().is_some_and(|leased| leased.pin_reasons().is_pinned())
    }

    fn ended(&self) {
        if self.is_spent() && !self.leased.is_some() {
            return;
        }
        let _pool = self.pdo.pool_object.get();
        let forgotten = self.state.transaction_owner.framework.get().filter(|_| self.in_transaction());
        if let Some(connection) = self.leased() {
            connection.report_forgotten_transaction();
        }
        self.force_roll_back();
        self.forget_framework();
        self.state.leave();
        self.update(LeaseState::end);
        self.release_if_due(true);
        self.pdo.hide(self);
        let entry = self.pdo.sessions.borrow_mut().remove(&self.task);
        self.is_over.set(true);
        drop(entry);
        // An exception that is pending now becomes the task's outcome.
        _ = forgotten.map(|begun| begun.abandon());
    }

    fn is_spent(&self) -> bool {
        self.is_over.get()
    }
}
