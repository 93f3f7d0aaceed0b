//! The tasks that share a connection through its own PDO object. Each keeps its turn through a transaction or an unread
//! result, and has an error of its own.

use std::rc::Rc;

use super::{Connection, Waited, task_state::TaskState, unexamined::Bequest};
use crate::pdo::{
    ffi::{Code, Failure, Stmt},
    rules::Setting,
    transaction::refuse_forgotten_writes,
};
use crate::runtime::{Attachment, Descent, Inheritance, Runtime, Task};
use crate::sql::Effects;
use crate::turn::Precedence;
use crate::zend::{Shared, Slot};

/// One task's use of a plain PDO.
pub struct PlainSession {
    task: u64,
    pub connection: Shared<Connection>,
    pub state: Shared<TaskState>,
    /// What it has yet to inherit. A task that never uses the PDO causes no look-up of stored code.
    bequest: Slot<Bequest>,
}

impl Shared<Connection> {
    /// Runs `body` for a task that uses the connection's own PDO object, in that task's turn.
    pub fn take_turn<T>(&self, precedence: Precedence, body: impl FnOnce(&PlainSession) -> Waited<T>) -> Waited<T> {
        self.catch_up();
        let task = Runtime::task();
        if let Some(holder) = self.gate.holder().filter(|holder| holder.id != task.id) {
            self.plain_session(&holder).inspect(|holder| holder.note_waiter());
        }
        let own = self.plain_session(&task);
        let in_turn = || {
            self.exclusively_with(&task, precedence, || {
                // A reset may have ended the session while the task waited.
                let session = own.clone().filter(|own| !own.state.is_gone()).or_else(|| self.plain_session(&task));
                let session = session.map_or_else(|| self.admit(&task), Ok)?;
                let outcome = session.state.during_call(|| {
                    if session.bequest.is_some() {
                        self.receive_bequest(&session)?;
                    }
                    self.prepare_quoting_for(&session.state).and_then(|()| body(&session))
                });
                self.keep_turn_if_engaged(&task);
                if self.is_pooled() {
                    self.pin_origins.note(self.pin_reasons());
                }
                outcome
            })
        };
        // Rows that are to come keep the turn already.
        match own.as_ref().filter(|own| precedence != Precedence::Again && own.state.membership.is_some()) {
            Some(member) => member.state.during_call(|| member.state.take_turn().and_then(|_| in_turn())),
            None => in_turn(),
        }
    }

    #[cold]
    fn receive_bequest(&self, heir: &PlainSession) -> Waited<()> {
        let made = || heir.bequest.get().and_then(|bequest| bequest.get().cloned());
        if made().is_none() {
            self.examine_now()?;
        }
        if let Some(made) = made() {
            let applies = |setting: &&Rc<Setting>| !setting.is_local || heir.state.membership.is_some();
            heir.state.settings.replace_with(|own| own.with(made.entries().filter(applies).cloned()));
            heir.bequest.take();
        }
        Ok(())
    }

    /// Whatever was done with the connection before anyone watched, the main script did.
    pub fn catch_up(&self) {
        if self.is_unseen() {
            let (runtime, status) = (Runtime::get(), self.status());
            let session = self.begin_plain_session(runtime.main());
            self.assume_last_task(&session.state);
            session.note_error();
            self.update(|state| state.observe(status, || runtime.tick()));
            self.keep_turn_if_engaged(runtime.main());
        }
    }

    fn admit(&self, task: &Task) -> Waited<Shared<PlainSession>> {
        let session = self.begin_plain_session(task);
        self.init.get().map_or(Ok(()), |init| init.fit(self, None)).map(|()| session)
    }

    fn begin_plain_session(&self, task: &Task) -> Shared<PlainSession> {
        let session = Shared::new(PlainSession {
            task: task.id,
            connection: self.clone(),
            state: Shared::new(TaskState::default()),
            bequest: Slot::default(),
        });
        session.state.code.set(Code::NO_ERROR);
        self.plain_sessions.borrow_mut().insert(task.id, session.clone());
        task.attach(session.clone().unsize(|inner| inner));
        session
    }
}

impl Connection {
    pub fn plain_session(&self, task: &Task) -> Option<Shared<PlainSession>> {
        self.plain_sessions.borrow().get(&task.id).cloned()
    }

    /// Whether all its use so far was before anyone watched.
    pub fn is_unseen(&self) -> bool {
        self.state().history().contains(Effects::UNKNOWN) && self.is_open() && self.is_private_to(None)
    }

    pub fn has_plain_sessions(&self) -> bool {
        !self.plain_sessions.borrow().is_empty()
    }

    pub(super) fn end_plain_sessions(&self) {
        self.end_sharing();
        self.gate.end_turn();
        for session in self.plain_sessions.take().values() {
            session.state.leave();
        }
    }

    /// The task must be inside the gate.
    fn keep_turn_if_engaged(&self, task: &Shared<Task>) {
        if self.pin_reasons().is_engaged() {
            self.gate.keep(task);
        } else {
            self.gate.end_turn();
        }
    }

    /// Something has ended that may have kept the turn, perhaps in a task that has none.
    pub fn end_turn_if_free(&self) {
        if self.gate.is_kept() && !self.is_in_call() && !self.pin_reasons().is_engaged() {
            self.gate.end_turn();
        }
    }

    /// The running task gives it back to a pool of the script's, and need not be the one that has begun the transaction.
    pub fn roll_back_for_pool(&self) {
        let task = Runtime::task();
        self.gate.end_turn();
        self.gate.keep(&task);
        self.roll_back_or_close();
        self.plain_session(&task).inspect(|own| own.state.leave_level());
        self.pass_on_if_free();
    }

    /// A call has thrown. If that is because the connection is closed, `errorInfo()` says so too.
    #[cold]
    pub fn note_refusal(&self) {
        if let Some((failure, session)) = Failure::of_closed_connection().zip(self.plain_session(&Runtime::task())) {
            session.state.code.set(failure.code());
            session.state.failure.set(failure);
        }
    }
}

impl PlainSession {
    /// The handle's error is this task's.
    pub fn note_error(&self) {
        let handle = self.connection.handle();
        let code = handle.dbh().failed_query().as_ref().and_then(Stmt::of).map_or(handle.dbh().code(), Stmt::code);
        let failure = code.is_error().then(|| handle.failure());
        if let Some(failure) = &failure {
            self.connection.note_failure(failure);
        }
        self.state.code.set(code);
        self.state.failure.replace(failure);
    }
}

impl Attachment for PlainSession {
    fn follows_switches(&self) -> bool {
        false
    }

    fn inheritance(&self, descent: Descent) -> Option<Inheritance> {
        let connection =
            Some(&self.connection).filter(|connection| !self.state.is_gone() && connection.is_open())?.clone();
        let placement = self.state.placement(self.is_engaged().then_some(&connection), descent);
        let (settings, epoch) = (self.state.inherited_settings(descent), connection.epoch());
        let bequest = self.bequest.get().or_else(|| connection.unexamined.bequest_of(&self.state));
        if placement.is_none() && settings.is_empty() && bequest.is_none() {
            return None;
        }
        let pass_to = move |task: &Shared<Task>| {
            if connection.is_open() && connection.epoch() == epoch {
                let heir = connection.plain_session(task).unwrap_or_else(|| connection.begin_plain_session(task));
                heir.state.settings.replace(settings.clone());
                heir.bequest.replace(bequest.clone());
                placement.iter().for_each(|placement| heir.state.place(task, placement));
            }
        };
        Some(Shared::new(pass_to).unsize(|inner| inner))
    }

    fn timed_out(&self, since: u64) {
        self.state.roll_back_savepoints(since);
        if self.is_engaged() && self.connection.state().transaction.began().is_some_and(|began| began > since) {
            self.connection.roll_back_or_close();
            self.connection.end_turn_if_free();
        }
    }

    fn is_engaged(&self) -> bool {
        self.connection.gate.is_kept_by(self.task)
    }

    fn ended(&self) {
        let connection = &self.connection;
        if !Runtime::task().has_returned.get() {
            self.state.roll_back_savepoints(0);
        }
        self.state.leave();
        self.bequest.take();
        let forgotten =
            self.state.transaction_owner.framework.take().filter(|_| self.is_engaged() && connection.in_transaction());
        let loses_writes = self.is_engaged() && connection.has_forgotten_writes();
        if self.is_engaged() {
            connection.report_forgotten_transaction();
            connection.roll_back_or_close();
        }
        // A reset during the rollback may have passed the turn on.
        if self.is_engaged() {
            connection.gate.end_turn();
        }
        self.state.leave_level();
        let session = connection.plain_sessions.borrow_mut().remove(&self.task);
        drop(session);
        // An exception that is pending now becomes the task's outcome.
        _ = forgotten.map_or(Ok(()), |begun| begun.abandon()).map(|()| loses_writes.then(refuse_forgotten_writes));
    }

    fn is_spent(&self) -> bool {
        self.state.is_gone()
    }
}
