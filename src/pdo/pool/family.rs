//! What a task takes over from its parent on a pooled PDO, and its use of a connection that it shares with its relatives.

use super::{LeasedConnection, session::TaskSession};
use crate::pdo::{
    connection::{Connection, Connections, Exclusion, Placement, Waited},
    rules::{LeaseState, Loss, PinReasons},
};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::{Descent, Inheritance, Job, Kind, Runtime, Task, now};
use crate::sql::Effects;
use crate::zend::{Shared, exception};

/// How often we look whether a call waits for a lock of an ancestor's.
const LOCK_CHECK_INTERVAL: Nanos = 500 * MILLISECOND;

impl Shared<TaskSession> {
    pub(super) fn bequeath(&self, descent: Descent) -> Option<Inheritance> {
        self.settle_for_heirs();
        self.ancestor.replace(self.ancestors().next());
        let is_inside = descent == Descent::Inside;
        if is_inside {
            self.begin_implicit_transaction();
        }
        let pinned = self.leased().filter(|connection| connection.pin_reasons().is_pinned());
        let placement = match self.loss() {
            Some(Loss::Transaction) if is_inside => Some(Placement::Excluded(Exclusion::RolledBack)),
            _ => self.state.placement(pinned.as_ref().filter(|connection| connection.is_usable()), descent),
        };
        let ancestor = self.leased.is_some() && pinned.is_some() && self.pdo.proxy.rules().has_pipelines;
        let ancestor = if ancestor { Some(self.clone()) } else { self.ancestors().next() };
        let temporaries = self.state.inherited_temporaries(pinned.as_deref());
        let settings = self.state.inherited_settings(descent);
        if placement.is_none() && ancestor.is_none() && settings.is_empty() && temporaries.is_empty() {
            return None;
        }
        let pdo = self.pdo.clone();
        let pass_to = move |task: &Shared<Task>| {
            let Some(heir) = pdo.session_of(task) else { return };
            heir.state.settings.replace(settings.clone());
            heir.state.temporaries.replace(temporaries.clone());
            heir.ancestor.replace(ancestor.clone());
            placement.iter().for_each(|placement| heir.state.place(task, placement));
        };
        Some(Shared::new(pass_to).unsize(|inner| inner))
    }

    /// A script without tasks has put off finding out what it has set. That takes a round trip or two, once.
    fn settle_for_heirs(&self) {
        let last = self.state.last_connection().and_then(Connections::by_key);
        let is_alone = !Runtime::has_had_tasks();
        let is_due = |last: &Shared<Connection>| !last.unexamined.is_empty() || is_alone && last.settings.has_unread();
        let Some(last) = last.filter(|last| is_due(last) && !self.lease().is_in_call() && !last.status().is_busy)
        else {
            return;
        };
        let settle = || {
            let connection = self.connection(&|_| Effects::AFTER_RUNS)?.connection;
            if connection.is(&last) {
                connection.shielded(|| connection.examine_now().and_then(|()| connection.read_settings()))?;
            }
            Ok(())
        };
        if self.leased().is_some() || last.is_usable() && !last.holder.is_some() && !last.is_shared.get() {
            exception::set_aside(|| exception::ignore(self.during_call(settle)));
        }
    }

    /// After `SET autocommit = 0`, a child's first statement would begin this task's transaction.
    fn begin_implicit_transaction(&self) {
        let is_due = |own: &Shared<Connection>| {
            own.handle().has_autocommit_off()
                && own.pin_reasons() - PinReasons::SETTINGS == PinReasons::SESSION_STATE
                && !own.begins_implicitly()
        };
        if let Some(own) = self.own_connection().filter(|own| is_due(own) && !self.lease().is_in_call()) {
            let begin =
                || own.shielded(|| own.command("begin a transaction", |guard| guard.driver().run_script(b"BEGIN")));
            exception::set_aside(|| exception::ignore(self.during_call(begin)));
        }
    }

    /// The connection that it shares, in its turn. `None` if it is to use one of its own.
    #[cold]
    pub(super) fn borrow(&self, classify: &dyn Fn(&Connection) -> Effects) -> Waited<Option<LeasedConnection>> {
        loop {
            if self.state.shared_connection().is_some_and(|shared| classify(&shared).contains(Effects::BEGINS)) {
                self.step_out();
            }
            self.join_sandbox();
            match self.state.take_turn()? {
                Some(connection) => {
                    connection.check_sandbox_is_whole()?;
                    self.pdo.show(self);
                    let object = connection.handle().object().ok_or_else(|| connection.refuse_shared())?;
                    return Ok(Some(LeasedConnection { connection, object }));
                }
                None if self.pdo.sandbox.is_some() => {}
                None => return Ok(None),
            }
        }
    }

    /// Watches the calls on its own connection, while an ancestor may hold locks.
    #[cold]
    pub(super) fn watch_for_ancestors_locks(&self) {
        if self.ancestors().next().is_none() || self.lock_watch.is_some_and(|watch| !watch.is_done()) {
            return;
        }
        let (session, task) = (self.clone(), Runtime::task());
        let watch = move || {
            while session.leased.is_some() && session.ancestors().next().is_some() {
                Runtime::get().sleep(LOCK_CHECK_INTERVAL)?;
                session.break_deadlock(&task)?;
            }
            Ok(())
        };
        let job = move || {
            exception::ignore::<()>(watch());
            exception::check()
        };
        self.lock_watch.set(Runtime::get().spawn(Kind::Daemon, Job::Native(Box::new(job))));
    }
}

impl TaskSession {
    /// Those that had a pinned connection when their descendants were spawned, and are still running.
    fn ancestors(&self) -> impl Iterator<Item = Shared<Self>> {
        std::iter::successors(self.ancestor.get(), |one| one.ancestor.get()).filter(|one| !one.is_over.get())
    }

    /// The server cannot see that the holder of a lock is waiting for the task that wants it.
    fn break_deadlock(&self, task: &Shared<Task>) -> Waited<()> {
        let is_slow = |own: &Shared<Connection>| own.is_in_call() && now() - own.last_used() >= LOCK_CHECK_INTERVAL;
        let Some(own) = self.own_connection().filter(is_slow) else { return Ok(()) };
        let Some(guard) = own.handle().guard() else { return Ok(()) };
        let (call, runtime) = (own.last_used(), Runtime::get());
        for ancestor in self.ancestors().filter(|ancestor| runtime.is_waiting_for(ancestor.task, task)) {
            let holder = ancestor
                .own_connection()
                .filter(|holder| holder.is_usable() && !holder.is_in_call() && !holder.status().is_busy);
            let Some((holder, question)) = holder.zip(guard.driver().asking_if_blocked()) else { continue };
            let answer = holder.shielded(|| holder.call_unseen(|guard| guard.driver().ask(&question)))?;
            let is_stuck = own.is_in_call() && own.last_used() == call && runtime.is_waiting_for(ancestor.task, task);
            if let Some(socket) =
                own.handle().socket().filter(|_| is_stuck && matches!(&answer, Some(Ok(rows)) if !rows.is_empty()))
            {
                own.deadlocked_with.set(Some(ancestor.task));
                guard.driver().stop_query(socket)?;
            }
        }
        Ok(())
    }

    /// It is about to begin a transaction. If it is inside another task's, it leaves that until its own has ended.
    pub fn step_out(&self) {
        let Some(shared) =
            self.state.shared_connection().filter(|_| self.state.is_guest() && !self.suspended.is_some())
        else {
            return;
        };
        self.suspended.replace(self.state.membership.take());
        if let Some(outermost) = shared.levels.outermost().filter(|_| shared.has_shared_state()) {
            self.state.place(&Runtime::task(), &outermost);
        }
    }

    /// Comes after each call of a task that shares a connection, or has stepped out.
    #[cold]
    pub(super) fn follow_shared(&self) {
        let shared =
            self.state.shared_connection().filter(|shared| !self.own_connection().is_some_and(|own| own.is(shared)));
        if let Some(shared) = shared.filter(|shared| shared.is_usable()) {
            self.observe(&shared);
        }
        if self.suspended.is_some() && self.lease().transaction().is_none() {
            self.state.leave_level();
            self.state.membership.replace(self.suspended.take());
        }
    }

    /// The task ends, or starts afresh. Its own transaction has been rolled back.
    pub(super) fn leave_family(&self) {
        self.state.leave_level();
        if self.suspended.is_some() {
            self.state.membership.replace(self.suspended.take());
            self.state.leave_level();
        }
        self.lock_watch.take().inspect(|watch| Runtime::get().cancel(watch));
        // Tasks that each start their successor must not make a chain that grows.
        self.ancestor.replace(self.ancestors().next());
    }

    /// Comes at the end of a call, so that settings pin nothing. With `is_leaving`, only those that others may want are read.
    #[inline(never)]
    pub fn read_settings_if_due(&self, is_leaving: bool) {
        let Some(connection) = self.own_connection().filter(|own| own.settings.has_unread()) else { return };
        // The statement that reads them would replace the warnings.
        let is_due = is_leaving
            || Runtime::has_had_tasks()
                && connection.pin_reasons() == PinReasons::SETTINGS
                && !connection.has_warnings();
        if is_due && connection.is_usable() && !connection.is_in_call() {
            self.update(LeaseState::enter);
            exception::set_aside(|| exception::ignore(connection.shielded(|| connection.read_settings())));
            self.update(LeaseState::leave);
        }
    }
}
