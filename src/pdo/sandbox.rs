//! `ATTR_POOL_SANDBOX`. All tasks take turns on one connection, whose real transaction is hidden and never commits. A task's
//! transaction is a savepoint in it.

use crate::pdo::{
    connection::{Connection, Waited},
    ffi::{Wire, throw},
    pool::{Held, PooledPdo, TaskUse},
    rules::Tenure,
};
use crate::pool::Reason;
use crate::runtime::{Lock, Runtime};
use crate::sql::{Control, Effects};
use crate::zend::{Result, Shared, Thrown, exception};

/// The one connection that all tasks use while `ATTR_POOL_SANDBOX` is on, and whose turn it is.
pub struct Sandbox {
    pub held: Held,
    turn: Shared<Lock>,
}

#[cold]
fn sandbox_is_lost() -> Thrown {
    let cause = "The transaction of PDO::ATTR_POOL_SANDBOX has ended: its connection was lost or interrupted, or a statement has committed it";
    throw("25000", &format!("{cause}. Set the attribute to false"))
}

impl Connection {
    #[inline]
    pub fn is_sandboxed(&self) -> bool {
        self.record().transaction.sandbox.is_some()
    }

    fn set_sandbox(&self, has_savepoint: Option<bool>) {
        self.update(|record| record.transaction.sandbox = has_savepoint);
    }

    /// Comes after each call, so that a failure neither spoils the hidden transaction nor ends it unseen.
    #[inline]
    pub fn mend_sandbox(&self, wire: &Wire) {
        if let Some(has_savepoint) = self.record().transaction.sandbox {
            wire.driver().mend_sandbox(!has_savepoint);
        }
    }

    fn enter_sandbox(&self) -> Waited<()> {
        self.drain()?;
        self.set_sandbox(Some(false));
        self.command("open the sandbox", |wire| {
            wire.driver().run_script(b"BEGIN").and_then(|()| wire.driver().run_script(b"SAVEPOINT async_pool_guard"))
        })
    }

    fn has_lost_sandbox(&self) -> bool {
        !self.is_usable() || !self.link().facts().in_transaction && !self.facts().is_busy
    }

    /// Another transaction may have begun in its place, but that has no such savepoint.
    fn check_sandbox(&self) -> Waited<()> {
        let mut is_whole = true;
        self.drain()?;
        self.command("close the sandbox", |wire| {
            if wire.driver().facts().is_busy {
                self.unread.cut(Some(wire));
            }
            is_whole = wire.driver().run_script(b"ROLLBACK TO SAVEPOINT async_pool_guard").is_ok();
            Ok(())
        })?;
        let problem = "A statement has ended the transaction of PDO::ATTR_POOL_SANDBOX, so its writes may stay";
        if is_whole || !self.is_usable() { Ok(()) } else { Err(throw("25000", problem)) }
    }

    fn control_in(&self, sql: &[u8]) -> Option<Control> {
        self.rules().control_in(sql, self.link().escapes_with_backslash())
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
        if self.record().transaction.sandbox != Some(false)
            || !self.rules().error_aborts_transaction
            || !self.is_usable()
            || self.facts().is_busy
        {
            return Ok(());
        }
        self.command("keep the sandbox", |wire| wire.driver().advance_sandbox())
    }

    /// Does to the task's savepoint what would be done to its transaction. As a real one, it rolls back if it cannot commit.
    pub fn control_sandbox(&self, control: Control) -> Waited<()> {
        let release = |wire: &Wire| wire.driver().run_script(b"RELEASE SAVEPOINT async_pool_task");
        let undo = |wire: &Wire| {
            wire.driver().run_script(b"ROLLBACK TO SAVEPOINT async_pool_task").and_then(|()| release(wire))
        };
        let is_open = self.record().transaction.sandbox == Some(true);
        self.drain()?;
        self.command("control the transaction in the sandbox", |wire| {
            if wire.driver().facts().is_busy && control == Control::RollBack {
                self.unread.cut(Some(wire));
            }
            let outcome = match control {
                Control::Begin if is_open => return Err("there is already an active transaction".into()),
                Control::Begin => wire.driver().run_script(b"SAVEPOINT async_pool_task"),
                _ if !is_open => Ok(()),
                Control::Commit if self.rules().error_aborts_transaction => release(wire).or_else(|_| undo(wire)),
                Control::Commit => release(wire),
                Control::RollBack | Control::Other => undo(wire),
            };
            outcome.inspect(|()| self.set_sandbox(Some(control == Control::Begin)))
        })?;
        self.advance_sandbox()
    }
}

impl PooledPdo {
    /// `None` if the sandbox has been closed meanwhile.
    #[cold]
    pub fn take_turn_in(&self, sandbox: &Sandbox) -> Waited<Option<Held>> {
        let runtime = Runtime::get();
        Lock::take(&sandbox.turn, &runtime)?;
        let is_current = self.sandbox.peek(|current| current.is(sandbox)) == Some(true);
        if is_current && !sandbox.held.connection.has_lost_sandbox() {
            return Ok(Some(sandbox.held.clone()));
        }
        sandbox.turn.release(&runtime);
        if is_current { Err(sandbox_is_lost()) } else { Ok(None) }
    }

    /// False unless it is the sandbox's connection.
    #[inline]
    pub fn end_turn_in_sandbox(&self, held: &Held) -> bool {
        let sandbox = self.sandbox.get().filter(|sandbox| sandbox.held.connection.is(&held.connection));
        sandbox.inspect(|sandbox| sandbox.turn.release(&Runtime::get())).is_some()
    }

    /// The connection goes back to the pool, which resets it or, with a reason, drops it. Either rolls everything back.
    pub fn close_sandbox(&self, reason: Option<Reason>) {
        if let Some(sandbox) = self.sandbox.take() {
            sandbox.held.connection.set_sandbox(None);
            sandbox.turn.release(&Runtime::get());
            self.give_back(&sandbox.held, reason);
        }
    }
}

impl Shared<TaskUse> {
    pub fn open_sandbox(&self) -> Waited<()> {
        let pdo = &self.pdo;
        if pdo.sandbox.is_some() {
            return Ok(());
        }
        self.release_if_due(true);
        let held = pdo.acquire(None)?;
        held.connection.withdraw_ticket(|_| true);
        let opened = held.connection.enter_sandbox().and_then(|()| {
            // Those tasks would go on writing outside.
            let is_in_use = pdo.sessions.borrow().values().any(|one| one.held.is_some()) || pdo.sandbox.is_some();
            let problem =
                "Cannot open a sandbox while a task is in a query, or has a transaction, unread rows or session state";
            if is_in_use {
                Err(throw("25000", &format!("{problem}. resetSession() ends those of the calling task")))
            } else {
                Ok(())
            }
        });
        if opened.is_err() {
            held.connection.set_sandbox(None);
            pdo.give_back(&held, None);
        }
        opened.map(|()| {
            pdo.sandbox.set(Shared::new(Sandbox { held, turn: Lock::new("the connection of a PDO's sandbox") }))
        })
    }

    /// Throws afterwards if the server has committed what should have been rolled back.
    pub fn close_sandbox(&self) -> Waited<()> {
        let Some(sandbox) = self.pdo.sandbox.get() else { return Ok(()) };
        let connection = &sandbox.held.connection;
        if self.held.take().is_some() {
            connection.holder.take();
        } else {
            Lock::take(&sandbox.turn, &Runtime::get())?;
        }
        self.update(Tenure::forget_transaction);
        self.update(Tenure::forget_state);
        if self.pdo.sandbox.peek(|current| current.is(&sandbox)) != Some(true) {
            sandbox.turn.release(&Runtime::get());
            return Ok(());
        }
        let outcome =
            if connection.is_usable() { connection.shielded(|| connection.check_sandbox()).map(drop) } else { Ok(()) };
        self.pdo.close_sandbox((!connection.is_usable()).then_some(Reason::Cancelled));
        outcome.and_then(|()| exception::check())
    }

    /// False if there is no sandbox.
    #[inline]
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
    #[inline]
    pub fn control_sandbox_by(&self, sql: &[u8]) -> Waited<bool> {
        let control = self.pdo.sandbox.peek(|sandbox| sandbox.held.connection.control_in(sql)).flatten();
        control.filter(|control| *control != Control::Other).map_or(Ok(false), |control| self.control_sandbox(control))
    }
}
