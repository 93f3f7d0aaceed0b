//! How a task's use of a pooled PDO ends or starts afresh: by a timeout, by the task's end, or when the script asks.

use super::session::TaskSession;
use crate::cooperate::PDO_EXCEPTION;
use crate::pdo::{
    connection::{Connection, Connections, Waited},
    ffi::{Code, throw},
    rules::LeaseState,
    transaction::refuse_forgotten_writes,
};
use crate::pool::Reason;
use crate::runtime::{Attachment, Descent, Inheritance, Runtime};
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
        // No reset follows on a connection that it only shares.
        if self.state.membership.is_some() {
            self.force_roll_back();
        }
        self.read_settings_if_due(true);
        self.state.settings.take();
        self.state.temporaries.take();
        self.update(LeaseState::forget_transaction);
        self.update(LeaseState::forget_state);
        self.state.forget_ids();
        self.forget_framework();

        // The pool resets or replaces a connection that is not clean.
        self.release(None);
        self.leave_family();
        self.pdo.hide(self);
        self.state.code.set(Code::NO_ERROR);
        self.core_attributes.take();
        self.attributes.clear();
        exception::check()
    }

    /// The PDO is going. If its pool goes too, the connection can be cleaned and kept when its object is freed.
    pub fn close(&self, is_pool_going: bool) {
        self.state.leave();
        self.own_connection().inspect(|own| own.end_sharing());
        self.leave_family();
        match self.own_connection().filter(|leased| {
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
        let sandbox = self.pdo.sandbox.peek(|sandbox| sandbox.connection.clone());
        let last = self.state.last_connection().and_then(Connections::by_key);
        let unused =
            sandbox.or(last).filter(|connection| connection.is_sandboxed() || connection.pin_reasons().is_empty());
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
        self.state.forget_calls();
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

    fn inheritance(&self, descent: Descent) -> Option<Inheritance> {
        if self.is_spent() { None } else { self.bequeath(descent) }
    }

    fn timed_out(&self, since: u64) {
        if self.lease().has_transaction_from_after(since) {
            self.force_roll_back();
            self.release_if_due(false);
            self.follow_shared();
            self.forget_framework_if_done();
        }
        self.state.roll_back_savepoints(since);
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
        let loses_writes = self.own_transaction().is_some_and(|connection| connection.has_forgotten_writes());
        if let Some(connection) = self.own_transaction() {
            connection.report_forgotten_transaction();
        }
        self.force_roll_back();
        if !Runtime::task().has_returned.get() {
            self.follow_shared();
            self.state.roll_back_savepoints(0);
        }
        self.forget_framework();
        self.state.leave();
        self.read_settings_if_due(true);
        self.update(LeaseState::end);
        self.leave_family();
        self.release_if_due(true);
        self.pdo.hide(self);
        let entry = self.pdo.sessions.borrow_mut().remove(&self.task);
        self.is_over.set(true);
        drop(entry);
        // An exception that is pending now becomes the task's outcome.
        _ = forgotten.map_or(Ok(()), |begun| begun.abandon()).map(|()| loses_writes.then(refuse_forgotten_writes));
    }

    fn is_spent(&self) -> bool {
        self.is_over.get()
    }
}
