//! `ATTR_POOL_SANDBOX`. All tasks are members of one level on one connection, whose real transaction is hidden and never commits. A task's
//! transaction is a savepoint in it.

use crate::pdo::{
    connection::{Connection, Waited},
    ffi::{HandleGuard, throw},
    pool::{PooledPdo, TaskSession},
    rules::LeaseState,
};
use crate::pool::Reason;
use crate::runtime::Runtime;
use crate::sql::{Control, Effects};
use crate::zend::{Result, Shared, Thrown, exception};

#[cold]
fn sandbox_is_lost() -> Thrown {
    let cause = "The transaction of PDO::ATTR_POOL_SANDBOX has ended: its connection was lost or interrupted, or a statement has committed it";
    throw("25000", &format!("{cause}. Set the attribute to false"))
}

impl Connection {
    pub fn is_sandboxed(&self) -> bool {
        self.state().transaction.sandbox.is_some()
    }

    fn set_sandbox(&self, has_savepoint: Option<bool>) {
        self.update(|state| state.transaction.sandbox = has_savepoint);
    }

    /// Comes after each call, so that a failure does not end a shared transaction unseen, or spoil the hidden one.
    pub fn recover_transaction(&self, guard: &HandleGuard) {
        if self.is_sandboxed() || !self.levels.is_empty() {
            guard.driver().recover_transaction(self.state().transaction.sandbox == Some(false));
        }
    }

    pub fn check_sandbox_is_whole(&self) -> Result<()> {
        if self.is_sandboxed() && self.has_lost_sandbox() { Err(sandbox_is_lost()) } else { Ok(()) }
    }

    /// Whether that SQL would commit a transaction, or end it, without saying so.
    pub fn commits_unasked(&self, sql: &[u8]) -> bool {
        self.control_in(sql).is_some_and(|control| control != Control::Begin) && self.rules().has_autocommit_switch
    }

    fn enter_sandbox(&self) -> Waited<()> {
        self.drain()?;
        self.set_sandbox(Some(false));
        self.command("open the sandbox", |guard| {
            guard.driver().run_script(b"BEGIN").and_then(|()| guard.driver().run_script(b"SAVEPOINT async_pool_guard"))
        })
    }

    fn has_lost_sandbox(&self) -> bool {
        !self.is_usable() || !self.handle().status().in_transaction && !self.status().is_busy
    }

    /// Another transaction may have begun in its place, but that has no such savepoint.
    fn check_sandbox(&self) -> Waited<()> {
        let mut is_whole = true;
        self.drain()?;
        self.command("close the sandbox", |guard| {
            if guard.driver().status().is_busy {
                self.unread.cut(Some(guard));
            }
            is_whole = guard.driver().run_script(b"ROLLBACK TO SAVEPOINT async_pool_guard").is_ok();
            Ok(())
        })?;
        let problem = "A statement has ended the transaction of PDO::ATTR_POOL_SANDBOX, so its writes may stay";
        if is_whole || !self.is_usable() { Ok(()) } else { Err(throw("25000", problem)) }
    }

    fn control_in(&self, sql: &[u8]) -> Option<Control> {
        self.rules().control_in(&self.handle().readable(sql), self.handle().escapes_with_backslash())
    }

    /// Comes before SQL is sent.
    #[cold]
    pub fn check_sandboxed_sql(&self, sql: &[u8]) -> Result<()> {
        self.check_sandbox_is_whole()?;
        if self.control_in(sql).is_none() {
            return Ok(());
        }
        let remedy = "Use beginTransaction(), commit() and rollBack(), and change MySQL's schema or truncate outside the sandbox";
        Err(throw("25000", &format!("This SQL would end the transaction of PDO::ATTR_POOL_SANDBOX. {remedy}")))
    }

    /// Comes after a statement. Outside a task's transaction, one that fails later is rolled back to this point.
    #[cold]
    pub fn advance_sandbox(&self) -> Waited<()> {
        if self.state().transaction.sandbox != Some(false)
            || !self.rules().error_aborts_transaction
            || !self.is_usable()
            || self.status().is_busy
        {
            return Ok(());
        }
        self.command("keep the sandbox", |guard| guard.driver().advance_sandbox())
    }

    /// Does to the task's savepoint what would be done to its transaction. As a real one, it rolls back if it cannot commit.
    pub fn control_sandbox(&self, control: Control) -> Waited<()> {
        let release = |guard: &HandleGuard| guard.driver().run_script(b"RELEASE SAVEPOINT async_pool_task");
        let undo = |guard: &HandleGuard| {
            guard.driver().run_script(b"ROLLBACK TO SAVEPOINT async_pool_task").and_then(|()| release(guard))
        };
        let is_open = self.state().transaction.sandbox == Some(true);
        self.drain()?;
        if control != Control::Begin {
            self.note_transaction_end(control == Control::Commit && !self.handle().has_failed_transaction());
        }
        self.command("control the transaction in the sandbox", |guard| {
            if guard.driver().status().is_busy && control == Control::RollBack {
                self.unread.cut(Some(guard));
            }
            let outcome = match control {
                Control::Begin if is_open => return Err("there is already an active transaction".into()),
                Control::Begin => guard.driver().run_script(b"SAVEPOINT async_pool_task"),
                _ if !is_open => Ok(()),
                Control::Commit if self.rules().error_aborts_transaction => release(guard).or_else(|_| undo(guard)),
                Control::Commit => release(guard),
                Control::RollBack | Control::Other => undo(guard),
            };
            outcome.inspect(|()| self.set_sandbox(Some(control == Control::Begin)))
        })?;
        self.advance_sandbox()
    }
}

impl PooledPdo {
    /// The connection goes back to the pool, which resets it or, with a reason, drops it. Either rolls everything back.
    pub fn close_sandbox(&self, reason: Option<Reason>) {
        if let Some(sandbox) = self.sandbox.take() {
            sandbox.connection.end_sharing();
            sandbox.connection.set_sandbox(None);
            self.release(&sandbox, reason);
        }
    }
}

impl Shared<TaskSession> {
    pub fn open_sandbox(&self) -> Waited<()> {
        let pdo = &self.pdo;
        if pdo.sandbox.is_some() {
            return Ok(());
        }
        self.read_settings_if_due(true);
        self.release_if_due(true);
        let leased = pdo.acquire(None)?;
        leased.connection.withdraw_permit(|_| true);
        let opened = leased.connection.enter_sandbox().and_then(|()| {
            // Those tasks would go on writing outside.
            let is_in_use = pdo.sessions.borrow().values().any(|one| one.leased.is_some()) || pdo.sandbox.is_some();
            let problem =
                "Cannot open a sandbox while a task is in a query, or has a transaction, unread rows or session state";
            if is_in_use {
                Err(throw("25000", &format!("{problem}. resetSession() ends those of the calling task")))
            } else {
                Ok(())
            }
        });
        if opened.is_err() {
            leased.connection.set_sandbox(None);
            pdo.release(&leased, None);
        }
        opened.map(|()| {
            leased.connection.open_common_level();
            pdo.sandbox.set(leased);
        })
    }

    /// Throws afterwards if the server has committed what should have been rolled back.
    pub fn close_sandbox(&self) -> Waited<()> {
        let Some(sandbox) = self.pdo.sandbox.get() else { return Ok(()) };
        let connection = &sandbox.connection;
        if self.state.is_guest() || self.state.is_excluded() {
            self.state.leave_level();
        }
        connection.prepare_to_roll_back(&self.state)?;
        self.update(LeaseState::forget_transaction);
        self.update(LeaseState::forget_state);
        self.state.during_call(|| {
            self.join_sandbox();
            self.state.take_turn()?;
            if !self.pdo.sandbox.is_some_and(|current| current.connection.is(connection)) {
                return Ok(());
            }
            let outcome = if connection.is_usable() {
                connection.shielded(|| connection.check_sandbox()).map(drop)
            } else {
                Ok(())
            };
            self.pdo.close_sandbox((!connection.is_usable()).then_some(Reason::Cancelled));
            outcome.and_then(|()| exception::check())
        })
    }

    /// Makes the task a member, if there is a sandbox.
    pub fn join_sandbox(&self) {
        let is_outside = self.state.shared_connection().is_none() && !self.state.is_excluded();
        if let Some(level) =
            self.pdo.sandbox.peek(|sandbox| sandbox.connection.levels.outermost()).flatten().filter(|_| is_outside)
        {
            self.state.place(&Runtime::task(), &level);
        }
    }

    /// False if there is no sandbox.
    pub fn control_sandbox(&self, control: Control) -> Waited<bool> {
        if !self.pdo.sandbox.is_some() {
            return Ok(false);
        }
        if control == Control::RollBack {
            self.leased().map_or(Ok(()), |connection| connection.prepare_to_roll_back(&self.state))?;
        }
        let effects = if control == Control::Begin { Effects::BEGINS } else { Effects::empty() };
        let connection = self.connection(&|_| effects)?.connection;
        self.state.check_owner()?;
        if !connection.is_sandboxed() {
            return Ok(false);
        }
        let runtime = Runtime::get();
        // An interruption would cost the whole sandbox.
        if control != Control::RollBack {
            runtime.check(&runtime.current())?;
        }
        connection.shielded(|| connection.control_sandbox(control))?;
        connection.open_levels(&self.state);
        Ok(true)
    }

    /// As `control_sandbox`, if the SQL does nothing but begin or end a transaction.
    pub fn control_sandbox_by(&self, sql: &[u8]) -> Waited<bool> {
        let control = self.pdo.sandbox.peek(|sandbox| sandbox.connection.control_in(sql)).flatten();
        control.filter(|control| *control != Control::Other).map_or(Ok(false), |control| self.control_sandbox(control))
    }
}
