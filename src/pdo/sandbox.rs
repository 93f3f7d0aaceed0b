//! `ATTR_POOL_SANDBOX`. All tasks take turns on one connection, whose real transaction is hidden and never commits. A task's
//! transaction is a savepoint in it.

use crate::pdo::{
    connection::{Connection, Waited},
    ffi::{HandleGuard, throw},
    pool::{LeasedConnection, PooledPdo, TaskSession},
    rules::LeaseState,
};
use crate::pool::Reason;
use crate::runtime::{Lock, Runtime};
use crate::sql::{Control, Effects};
use crate::zend::{Result, Shared, Thrown, exception};

/// The one connection that all tasks use while `ATTR_POOL_SANDBOX` is on, and whose turn it is.
pub struct Sandbox {
    pub leased: LeasedConnection,
    turn: Shared<Lock>,
}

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

    /// Comes after each call, so that a failure neither spoils the hidden transaction nor ends it unseen.
    pub fn recover_sandbox(&self, guard: &HandleGuard) {
        if let Some(has_savepoint) = self.state().transaction.sandbox {
            guard.driver().recover_sandbox(!has_savepoint);
        }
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
        self.rules().control_in(sql, self.handle().escapes_with_backslash())
    }

    /// Comes before SQL is sent.
    #[cold]
    pub fn check_sandboxed_sql(&self, sql: &[u8]) -> Result<()> {
        if self.has_lost_sandbox() {
            return Err(sandbox_is_lost());
        }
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
    /// `None` if the sandbox has been closed meanwhile.
    #[cold]
    pub fn take_turn_in(&self, sandbox: &Sandbox) -> Waited<Option<LeasedConnection>> {
        let runtime = Runtime::get();
        Lock::take(&sandbox.turn, &runtime)?;
        let is_current = self.sandbox.is_some_and(|current| current.is(sandbox));
        if is_current && !sandbox.leased.connection.has_lost_sandbox() {
            return Ok(Some(sandbox.leased.clone()));
        }
        sandbox.turn.release(&runtime);
        if is_current { Err(sandbox_is_lost()) } else { Ok(None) }
    }

    /// False unless it is the sandbox's connection.
    pub fn end_turn_in_sandbox(&self, leased: &LeasedConnection) -> bool {
        let sandbox = self.sandbox.get().filter(|sandbox| sandbox.leased.connection.is(&leased.connection));
        sandbox.inspect(|sandbox| sandbox.turn.release(&Runtime::get())).is_some()
    }

    /// The connection goes back to the pool, which resets it or, with a reason, drops it. Either rolls everything back.
    pub fn close_sandbox(&self, reason: Option<Reason>) {
        if let Some(sandbox) = self.sandbox.take() {
            sandbox.leased.connection.set_sandbox(None);
            sandbox.turn.release(&Runtime::get());
            self.release(&sandbox.leased, reason);
        }
    }
}

impl Shared<TaskSession> {
    pub fn open_sandbox(&self) -> Waited<()> {
        let pdo = &self.pdo;
        if pdo.sandbox.is_some() {
            return Ok(());
        }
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
            pdo.sandbox.set(Shared::new(Sandbox { leased, turn: Lock::new("the connection of a PDO's sandbox") }))
        })
    }

    /// Throws afterwards if the server has committed what should have been rolled back.
    pub fn close_sandbox(&self) -> Waited<()> {
        let Some(sandbox) = self.pdo.sandbox.get() else { return Ok(()) };
        let connection = &sandbox.leased.connection;
        if self.leased.take().is_some() {
            connection.holder.take();
        } else {
            Lock::take(&sandbox.turn, &Runtime::get())?;
        }
        self.update(LeaseState::forget_transaction);
        self.update(LeaseState::forget_state);
        if !self.pdo.sandbox.is_some_and(|current| current.is(&sandbox)) {
            sandbox.turn.release(&Runtime::get());
            return Ok(());
        }
        let outcome =
            if connection.is_usable() { connection.shielded(|| connection.check_sandbox()).map(drop) } else { Ok(()) };
        self.pdo.close_sandbox((!connection.is_usable()).then_some(Reason::Cancelled));
        outcome.and_then(|()| exception::check())
    }

    /// False if there is no sandbox.
    pub fn control_sandbox(&self, control: Control) -> Waited<bool> {
        if !self.pdo.sandbox.is_some() {
            return Ok(false);
        }
        let connection = self.connection(&|_| Effects::empty())?.connection;
        if !connection.is_sandboxed() {
            return Ok(false);
        }
        let runtime = Runtime::get();
        // An interruption would cost the whole sandbox.
        if control != Control::RollBack {
            runtime.check(&runtime.current())?;
        }
        connection.shielded(|| connection.control_sandbox(control)).map(|_| true)
    }

    /// As `control_sandbox`, if the SQL does nothing but begin or end a transaction.
    pub fn control_sandbox_by(&self, sql: &[u8]) -> Waited<bool> {
        let control = self.pdo.sandbox.peek(|sandbox| sandbox.leased.connection.control_in(sql)).flatten();
        control.filter(|control| *control != Control::Other).map_or(Ok(false), |control| self.control_sandbox(control))
    }
}
