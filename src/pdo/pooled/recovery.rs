//! How a task's use of a pooled PDO ends or starts afresh: by a timeout, by the task's end, or when the script asks.

use super::task_use::TaskUse;
use crate::cooperate::PDO_EXCEPTION;
use crate::pdo::{
    connection::{Connection, Connections, Waited},
    ffi::throw,
    rules::Tenure,
    statement::Borrower,
};
use crate::pool::Reason;
use crate::runtime::Attachment;
use crate::sql::Effects;
use crate::zend::{Exception, Shared, exception};

impl TaskUse {
    /// Rolls back on the task's behalf. A connection that cannot is dropped.
    fn force_roll_back(&self) {
        self.update(Tenure::forget_transaction);
        let Some(connection) = self.held().filter(|connection| connection.in_transaction()) else { return };
        self.update(Tenure::enter);
        let outcome = exception::catch(self.commons.pool.checked(|| connection.roll_back()));
        self.update(Tenure::leave);
        if let Err(failure) = outcome {
            self.give_back(Some(Reason::Reset));
            exception::ignore::<()>(Err(failure.throw()));
        }
    }

    pub fn ping(&self) -> Waited<bool> {
        match exception::catch(self.during_call(|| self.connection(&|_| Effects::empty())?.connection.ping())) {
            Err(failure) if failure.value().is_a(&PDO_EXCEPTION) => Ok(false),
            outcome => outcome.map_err(Exception::throw),
        }
    }

    /// The task goes on as if it had never used this PDO.
    pub fn reset(&self) -> Waited<()> {
        if self.tenure().is_in_call() {
            return Err(throw("HY000", "Cannot reset the session from inside one of its own statements"));
        }
        self.check_fiber()?;
        // No reset follows in a sandbox.
        if self.commons.sandbox.is_some() {
            self.force_roll_back();
        }
        self.update(Tenure::forget_transaction);
        self.update(Tenure::forget_state);
        self.visitor.forget_ids();
        self.end_claim();
        if self.task == self.commons.owner {
            self.commons.set_up_at.take();
        }
        // The pool resets or replaces a connection that is not clean.
        self.give_back(None);
        self.commons.hide(&self.view);
        self.view.clear();
        self.attributes.clear();
        exception::check()
    }

    /// The PDO is going. If its pool goes too, the connection can be cleaned and kept when its object is freed.
    pub fn dissolve(&self, is_pool_going: bool) {
        self.visitor.leave();
        match self.held().filter(|held| {
            is_pool_going && self.commons.connector.keeps() && !held.is_in_call() && !held.is_sandboxed()
        }) {
            Some(connection) => drop((connection.swap_tenant(None), self.held.take())),
            None => self.give_back(Some(Reason::Closed)),
        }
        self.end_claim();
        self.this.take();
    }

    /// The one that has its session or its insert id, if a fatal error has left that fit for use.
    pub fn connection_to_spare(&self) -> Option<Shared<Connection>> {
        let sandbox = self.commons.sandbox.peek(|sandbox| sandbox.held.connection.clone());
        let last = self.visitor.last_connection().and_then(Connections::by_key);
        let unused = sandbox.or(last).filter(|connection| connection.ties().is_empty());
        self.held().or(unused).filter(|connection| connection.can_be_spared())
    }

    /// Its calls will never return. A connection that it does not keep stays until the request ends, because freeing its object
    /// would run PHP code.
    pub fn abandon(&self, keeps_connection: bool) {
        let held = if keeps_connection { None } else { self.held.take() };
        std::mem::forget(Shared::new((held, self.seat.take())));
        self.is_inside_pdo.set(false);
        self.commons.convoys.abandon();
        self.update(Tenure::forget_calls);
    }
}

impl Attachment for TaskUse {
    fn parked(&self) {
        self.let_go(true);
    }

    fn resumed(&self) {
        if !self.is_spent() {
            self.commons.show(&self.view);
        }
    }

    fn timed_out(&self, since: u64) {
        if self.tenure().has_transaction_from_after(since) {
            self.force_roll_back();
            self.let_go(false);
            self.review_claim();
        }
    }

    fn is_engaged(&self) -> bool {
        self.tenure().stake().is_some() || self.held().is_some_and(|held| held.ties().is_pinned())
    }

    fn ended(&self) {
        if self.is_spent() && !self.held.is_some() {
            return;
        }
        let _pool = self.commons.pool_object.get();
        let forgotten = self.claim.get().filter(|_| self.in_transaction());
        if let Some(connection) = self.held() {
            connection.report_forgotten_transaction();
        }
        self.force_roll_back();
        self.end_claim();
        self.visitor.leave();
        self.update(Tenure::end);
        self.let_go(true);
        self.commons.hide(&self.view);
        let entry = self.all.borrow_mut().remove(&self.task);
        drop((entry, self.this.take()));
        // An exception that is pending now becomes the task's outcome.
        _ = forgotten.map(|claim| claim.begun.abandon());
    }

    fn is_spent(&self) -> bool {
        !self.this.is_some()
    }
}
