//! Turning `ATTR_POOL_SANDBOX` on and off, and a task's transaction while it is on.

use super::{commons::Sandbox, task_use::TaskUse};
use crate::pdo::{connection::Waited, ffi::throw, rules::Tenure, statement::Borrower};
use crate::pool::Reason;
use crate::runtime::{Lock, Runtime};
use crate::sql::{Control, Effects};
use crate::zend::{Shared, exception};

impl TaskUse {
    pub(super) fn open_sandbox(&self) -> Waited<()> {
        let commons = &self.commons;
        if commons.sandbox.is_some() {
            return Ok(());
        }
        self.let_go(true);
        let held = commons.acquire(None)?;
        held.connection.withdraw_ticket(|_| true);
        let opened = held.connection.enter_sandbox().and_then(|()| {
            // Those tasks would go on writing outside.
            let is_in_use = self.all.borrow().values().any(|one| one.held.is_some()) || commons.sandbox.is_some();
            let problem =
                "Cannot open a sandbox while a task is in a query, or has a transaction, unread rows or session state";
            if is_in_use {
                Err(throw("25000", &format!("{problem}. resetSession() ends those of the calling task")))
            } else {
                Ok(())
            }
        });
        if opened.is_err() {
            held.connection.sandbox.take();
            commons.give_back(&held, None);
        }
        opened.map(|()| {
            commons.sandbox.set(Shared::new(Sandbox { held, turn: Lock::new("the connection of a PDO's sandbox") }))
        })
    }

    /// Throws afterwards if the server has committed what should have been rolled back.
    pub(super) fn close_sandbox(&self) -> Waited<()> {
        let Some(sandbox) = self.commons.sandbox.get() else { return Ok(()) };
        let connection = &sandbox.held.connection;
        if self.held.take().is_some() {
            connection.swap_tenant(None);
        } else {
            Lock::take(&sandbox.turn, &Runtime::get())?;
        }
        self.update(Tenure::forget_transaction);
        self.update(Tenure::forget_state);
        if self.commons.sandbox.peek(|current| current.is(&sandbox)) != Some(true) {
            sandbox.turn.release(&Runtime::get());
            return Ok(());
        }
        let outcome =
            if connection.is_usable() { connection.shielded(|| connection.check_sandbox()).map(drop) } else { Ok(()) };
        self.commons.close_sandbox((!connection.is_usable()).then_some(Reason::Cancelled));
        outcome.and_then(|()| exception::check())
    }

    /// False if there is no sandbox.
    #[inline]
    pub(super) fn control_sandbox(&self, control: Control) -> Waited<bool> {
        if !self.commons.sandbox.is_some() {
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
    pub(super) fn control_sandbox_by(&self, sql: &[u8]) -> Waited<bool> {
        let control = self.commons.sandbox.peek(|sandbox| sandbox.held.connection.control_in(sql)).flatten();
        control.filter(|control| *control != Control::Other).map_or(Ok(false), |control| self.control_sandbox(control))
    }
}
