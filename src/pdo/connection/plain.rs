//! The tasks that share a connection through its own PDO object. Each keeps its turn through a transaction or an unread
//! result, and has an error of its own.

use super::{Connection, Waited, task_state::Visitor};
use crate::pdo::ffi::{Code, Failure, Stmt};
use crate::runtime::{Attachment, Runtime, Task};
use crate::sql::Effects;
use crate::turn::Precedence;
use crate::zend::Shared;

/// One task's use of a plain PDO.
pub struct Guest {
    task: u64,
    pub connection: Shared<Connection>,
    pub visitor: Shared<Visitor>,
}

impl Shared<Connection> {
    /// Runs `body` for a task that uses the connection's own PDO object, in that task's turn.
    #[inline]
    pub fn take_turn<T>(&self, precedence: Precedence, body: impl FnOnce(&Guest) -> Waited<T>) -> Waited<T> {
        self.catch_up();
        if let Some(holder) = self.gate.holder().filter(|holder| holder.id != Runtime::with(Runtime::current_id)) {
            self.guest(&holder).inspect(|holder| holder.note_waiter());
        }
        self.exclusively_with(precedence, || {
            let task = Runtime::task();
            let guest = self.guest(&task).map_or_else(|| self.admit(&task), Ok)?;
            let outcome = body(&guest);
            self.keep_turn_if_engaged(&task);
            if self.is_pooled() {
                self.pins.note(self.ties());
            }
            outcome
        })
    }

    /// Whatever was done with the connection before anyone watched, the main script did.
    #[inline]
    pub fn catch_up(&self) {
        if self.record().history().contains(Effects::UNKNOWN) && self.is_open() && self.is_private_to(None) {
            let (runtime, facts) = (Runtime::get(), self.facts());
            let guest = self.begin_plain_session(runtime.main());
            self.assume_last_task(&guest.visitor);
            guest.note_error();
            self.update(|record| record.observe(facts, || runtime.tick()));
            self.keep_turn_if_engaged(runtime.main());
        }
    }

    fn admit(&self, task: &Task) -> Waited<Shared<Guest>> {
        let guest = self.begin_plain_session(task);
        self.outfit.get().map_or(Ok(()), |outfit| outfit.fit(self, None)).map(|()| guest)
    }

    fn begin_plain_session(&self, task: &Task) -> Shared<Guest> {
        let guest =
            Shared::new(Guest { task: task.id, connection: self.clone(), visitor: Shared::new(Visitor::default()) });
        guest.visitor.code.set(Code::NO_ERROR);
        self.guests.borrow_mut().insert(task.id, guest.clone());
        task.attach(guest.clone().unsize(|inner| inner));
        guest
    }
}

impl Connection {
    #[inline]
    pub fn guest(&self, task: &Task) -> Option<Shared<Guest>> {
        self.guests.borrow().get(&task.id).cloned()
    }

    #[inline]
    pub fn has_guests(&self) -> bool {
        !self.guests.borrow().is_empty()
    }

    pub(super) fn end_plain_sessions(&self) {
        self.gate.let_go();
        for guest in self.guests.take().values() {
            guest.visitor.leave();
        }
    }

    /// The task must be inside the gate.
    #[inline]
    fn keep_turn_if_engaged(&self, task: &Shared<Task>) {
        if self.ties().is_engaged() {
            self.gate.keep(task);
        } else {
            self.gate.let_go();
        }
    }

    /// Something has ended that may have kept the turn, perhaps in a task that has none.
    #[inline]
    pub(super) fn end_turn_if_free(&self) {
        if self.gate.is_kept() && !self.is_in_call() && !self.ties().is_engaged() {
            self.gate.let_go();
        }
    }

    /// A call has thrown. If that is because the connection is closed, `errorInfo()` says so too.
    #[cold]
    pub fn note_refusal(&self) {
        if let Some((failure, guest)) = Failure::of_closed_connection().zip(self.guest(&Runtime::task())) {
            guest.visitor.code.set(failure.code());
            guest.visitor.failure.set(failure);
        }
    }
}

impl Guest {
    /// The handle's error is this task's.
    #[inline]
    pub fn note_error(&self) {
        let link = self.connection.link();
        let code = link.dbh().failed_query().as_ref().and_then(Stmt::of).map_or(link.dbh().code(), Stmt::code);
        let failure = code.is_error().then(|| link.failure());
        if let Some(failure) = &failure {
            self.connection.note_failure(failure);
        }
        self.visitor.code.set(code);
        self.visitor.failure.replace(failure);
    }
}

impl Attachment for Guest {
    fn follows_switches(&self) -> bool {
        false
    }

    fn timed_out(&self, since: u64) {
        if self.is_engaged() && self.connection.record().transaction.began().is_some_and(|began| began > since) {
            self.connection.roll_back_or_close();
            self.connection.end_turn_if_free();
        }
    }

    fn is_engaged(&self) -> bool {
        self.connection.gate.is_kept_by(self.task)
    }

    fn ended(&self) {
        let connection = &self.connection;
        self.visitor.leave();
        let forgotten = self
            .visitor
            .transaction_owner
            .framework
            .take()
            .filter(|_| self.is_engaged() && connection.in_transaction());
        if self.is_engaged() {
            connection.report_forgotten_transaction();
            connection.roll_back_or_close();
        }
        // A reset during the rollback may have passed the turn on.
        if self.is_engaged() {
            connection.gate.let_go();
        }
        let guest = connection.guests.borrow_mut().remove(&self.task);
        drop(guest);
        // An exception that is pending now becomes the task's outcome.
        _ = forgotten.map(|begun| begun.abandon());
    }

    fn is_spent(&self) -> bool {
        self.visitor.is_gone()
    }
}
