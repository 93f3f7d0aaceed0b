//! A task's side of the levels: where it belongs, its turn, and where the tasks that it spawns belong.

use super::levels::{Exclusion, Kind, Level, Membership, Placement, refuse_ending};
use super::{Connection, Waited, task_state::TaskState};
use crate::pdo::ffi::throw;
use crate::runtime::{Descent, Lock, Runtime, Task};
use crate::sql::Dialect;
use crate::zend::{Result, Shared, Slot, exception};

impl TaskState {
    #[inline]
    pub(super) fn level(&self) -> Option<Shared<Level>> {
        self.membership.peek(|membership| membership.level.get())?
    }

    /// The connection that it shares with others.
    #[inline]
    pub fn shared_connection(&self) -> Option<Shared<Connection>> {
        self.level().map(|level| level.connection.clone())
    }

    /// `None` unless it shares a connection.
    pub fn is_in_shared_transaction(&self) -> Option<bool> {
        self.level().map(|level| level.is_in_transaction && level.connection.is_usable())
    }

    /// Whether it is inside a transaction that another task has begun.
    pub fn is_guest(&self) -> bool {
        self.level().is_some_and(|level| level.is_in_transaction && !level.connection.is_transaction_of(self))
    }

    pub fn check_owner(&self) -> Result<()> {
        if self.is_guest() { Err(refuse_ending()) } else { Ok(()) }
    }

    /// Whether other members may be waiting for it.
    pub fn has_turn(&self) -> bool {
        self.level().is_some_and(|level| level.is_owned_by(self) || level.holder.is_some_and(|holder| holder.is(self)))
    }

    pub fn is_excluded(&self) -> bool {
        self.membership.is_some_and(|membership| membership.exclusion.get().is_some())
    }

    pub(super) fn check_exclusion(&self) -> Result<()> {
        match self.membership.peek(|membership| membership.exclusion.get()).flatten() {
            None => Ok(()),
            Some(Exclusion::RolledBack) => Err(throw(
                "25000",
                "This task was spawned inside a transaction that has been rolled back. To keep a task outside, start it with request() or daemon()",
            )),
            Some(Exclusion::Lost) => Err(throw(
                "08003",
                "The connection that this task shared with its parent was lost or reset. Call resetSession(), and set it up again",
            )),
        }
    }

    pub fn place(&self, task: &Shared<Task>, placement: &Placement) {
        let membership = Shared::new(Membership { task: task.clone(), level: Slot::default(), exclusion: None.into() });
        match placement {
            Placement::In(level) if !level.is_closed.get() => Level::admit(level, &membership),
            Placement::In(_) => membership.exclusion.set(Some(Exclusion::Lost)),
            Placement::Excluded(exclusion) => membership.exclusion.set(Some(*exclusion)),
        }
        self.leave_level();
        self.membership.set(membership);
    }

    /// A transaction that it has begun must have ended.
    pub fn leave_level(&self) {
        if let Some(level) = self.membership.take().and_then(|membership| membership.level.take()) {
            level.connection.pass_turn_if_free();
        }
    }

    /// Runs a call of the script's, at whose end the task's turn may pass on.
    #[inline]
    pub fn during_call<T>(&self, body: impl FnOnce() -> T) -> T {
        self.calls.update(|calls| calls + 1);
        let result = body();
        self.calls.update(|calls| calls.saturating_sub(1));
        self.shared_connection().inspect(|connection| connection.pass_turn_if_free());
        result
    }
}

impl Shared<TaskState> {
    /// Waits for its level's turn. `None` if it shares no connection, or none any more.
    pub fn take_turn(&self) -> Waited<Option<Shared<Connection>>> {
        loop {
            self.shared_connection().inspect(|connection| connection.pass_turn_if_free());
            self.check_exclusion()?;
            let Some(level) = self.level() else {
                self.membership.take();
                return Ok(None);
            };
            if !level.holder.is_some_and(|holder| holder.is(self)) {
                let runtime = Runtime::get();
                Lock::take(&level.turn, &runtime)?;
                if !self.level().is_some_and(|still| still.is(&level)) {
                    level.turn.release(&runtime);
                    continue;
                }
                level.holder.set(self.clone());
            }
            return Ok(Some(level.connection.clone()));
        }
    }

    /// Its task has thrown, been cancelled or timed out, so the work under the savepoints that it has set after that tick is half done.
    pub fn roll_back_savepoints(&self, since: u64) {
        let Some(connection) = self.shared_connection().filter(|_| self.is_guest()) else { return };
        let own = || {
            let all = connection.levels.all.borrow();
            all.iter().enumerate().rev().find_map(|(depth, level)| match &level.kind {
                Kind::Savepoint(name) if level.is_owned_by(self) && level.tick > since => {
                    Some((depth, level.tick, name.clone()))
                }
                _ => None,
            })
        };
        self.during_call(|| {
            while let Some((depth, tick, name)) = own() {
                connection.settings.undo_since(tick);
                connection.close_levels(depth, Some(Exclusion::RolledBack));
                let quote: &[u8] = if connection.rules().dialect == Dialect::Mysql { b"`" } else { b"\"" };
                let send = |verb: &[u8]| {
                    connection.command("roll back to a savepoint", |guard| {
                        guard.driver().run_script(&[verb, b" SAVEPOINT ", quote, &name, quote].concat())
                    })
                };
                let undo = || connection.drain().and_then(|()| send(b"ROLLBACK TO")).and_then(|()| send(b"RELEASE"));
                if exception::catch(connection.shielded(undo)).is_err() {
                    connection.levels.is_spoilt.set(connection.in_transaction());
                }
            }
        });
    }

    /// For a task that this one spawns now. `own` is the connection that it has to itself.
    pub fn placement(&self, own: Option<&Shared<Connection>>, descent: Descent) -> Option<Placement> {
        let is_inside = descent == Descent::Inside;
        let exclusion = self.membership.peek(|membership| membership.exclusion.get()).flatten();
        if let Some(exclusion) = exclusion.filter(|exclusion| is_inside || *exclusion == Exclusion::Lost) {
            return Some(Placement::Excluded(exclusion));
        }
        let connection = self.shared_connection().or_else(|| own.cloned())?;
        let is_in_transaction = self.is_in_shared_transaction().unwrap_or_else(|| connection.in_transaction());
        if !(is_inside && is_in_transaction || connection.has_shared_state()) {
            return None;
        }
        connection.open_levels(self);
        connection.pass_turn_if_free();
        let is_fit = |level: &Shared<Level>| is_inside || !level.is_in_transaction;
        let outside = || connection.levels.all.borrow().iter().rfind(|level| is_fit(level)).cloned();
        self.level().filter(is_fit).or_else(outside).map(Placement::In)
    }
}
