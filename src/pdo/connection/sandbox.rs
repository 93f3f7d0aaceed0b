//! A connection whose real transaction is hidden and never commits. A task's transaction is a savepoint in it.

use super::{channel::Channel, waiting::Waited};
use crate::pdo::ffi::{Wire, throw};
use crate::sql::Control;
use crate::zend::{Result, Thrown};

#[cold]
pub fn sandbox_is_lost() -> Thrown {
    let cause = "The transaction of PDO::ATTR_POOL_SANDBOX has ended: its connection was lost or interrupted, or a statement has committed it";
    throw("25000", &format!("{cause}. Set the attribute to false"))
}

impl Channel {
    #[inline]
    pub fn is_sandboxed(&self) -> bool {
        self.sandbox.get().is_some()
    }

    pub fn enter_sandbox(&self) -> Waited<()> {
        self.tidy()?;
        self.sandbox.set(Some(false));
        self.command("open the sandbox", |wire| {
            wire.driver().run_script(b"BEGIN").and_then(|()| wire.driver().run_script(b"SAVEPOINT async_pool_guard"))
        })
    }

    pub fn has_lost_sandbox(&self) -> bool {
        !self.is_usable() || !self.link().facts().in_transaction && !self.facts().is_busy
    }

    /// Another transaction may have begun in its place, but that has no such savepoint.
    pub fn check_sandbox(&self) -> Waited<()> {
        let mut is_whole = true;
        self.tidy()?;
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

    pub fn control_in(&self, sql: &[u8]) -> Option<Control> {
        self.rules().control_in(sql, self.link().escapes_with_backslash())
    }

    /// Comes before SQL is sent.
    #[cold]
    pub(super) fn guard_sandbox(&self, sql: &[u8]) -> Result<()> {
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
    pub(super) fn advance_sandbox(&self) -> Waited<()> {
        if self.sandbox.get() != Some(false)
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
        let is_open = self.sandbox.get() == Some(true);
        self.tidy()?;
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
            outcome.inspect(|()| self.sandbox.set(Some(control == Control::Begin)))
        })?;
        self.advance_sandbox()
    }
}
