//! Whether a transaction is open, whose it is, and rolling it back on its task's behalf.
//!
//! `TransactionState` alone says whether a connection has one. It belongs to the task that has the connection: on a plain PDO the
//! one that keeps the turn, and on a pooled PDO the holder. Where tasks share it, its level says whose it is. A holder whose connection is lost stays in its transaction until it
//! rolls back. `TransactionOwner` says who within that task has begun it.

use std::cell::Cell;

use crate::pdo::{
    connection::{CallText, Connection, Waited},
    ffi::{AUTOCOMMIT, throw},
    frameworks::FrameworkTransaction,
    pool::TaskSession,
    rules::{LeaseState, Loss},
};
use crate::pool::Reason;
use crate::runtime::Runtime;
use crate::sql::{Control, Effects, Stake, Transaction};
use crate::zend::{Shared, Slot, Thrown, exception, fiber::ScriptFiber, mistakes};

/// Who has begun a task's transaction. The checks in `frameworks` refuse the calls of anyone else.
#[derive(Default)]
pub struct TransactionOwner {
    /// Only a pooled PDO takes note of it.
    pub fiber: Cell<Option<OwningFiber>>,
    /// The framework's object through which it was begun.
    pub framework: Slot<Shared<FrameworkTransaction>>,
}

#[derive(Clone, Copy)]
pub struct OwningFiber {
    /// The tick at which the transaction began.
    pub transaction: u64,
    pub fiber: ScriptFiber,
    /// One of Revolt's own drivers runs it.
    pub is_in_loop: bool,
}

impl Connection {
    pub fn in_transaction(&self) -> bool {
        self.state().transaction.is_open(self.status())
    }

    /// Whether any statement begins a transaction.
    pub fn begins_implicitly(&self) -> bool {
        self.rules().has_autocommit_switch && !self.handle().dbh().commits_automatically()
    }

    /// Turning autocommit on commits.
    pub fn effects_of_setting(&self, attribute: i64) -> Effects {
        if attribute == AUTOCOMMIT && self.begins_implicitly() { Effects::COMMITS } else { Effects::empty() }
    }

    /// What a statement with those effects may leave in the database, if it is sent now and its answer is not read.
    pub fn stake_of(&self, effects: Effects) -> Option<Stake> {
        let is_covered = || self.state().transaction.covers_writes(self.handle().status());
        // Where the transaction outlives an interruption, so does a write inside it.
        let outlives = self.rules().survives_interruption && effects.contains(Effects::WRITES);
        effects.stake(|| Transaction::of(is_covered() && !outlives, self.begins_implicitly()))
    }

    pub fn roll_back(&self) -> Waited<()> {
        self.note_transaction_end(false);
        if self.is_sandboxed() {
            return self.control_sandbox(Control::RollBack);
        }
        if self.end_postponed_transaction() {
            return Ok(());
        }
        self.drain()?;
        self.command("roll the transaction back", |guard| {
            if guard.driver().status().is_busy {
                self.unread.cut(Some(guard));
            }
            guard.driver().roll_back()
        })
    }

    /// For the task that keeps the turn.
    pub fn roll_back_or_close(&self) {
        if self.in_transaction() && exception::catch(self.shielded(|| self.roll_back())).is_err() {
            self.end_session();
        }
    }

    /// Whether the running task has returned with writes in a transaction that it has never asked for.
    pub fn has_forgotten_writes(&self) -> bool {
        let has_written = self.in_transaction() && self.state().history().contains(Effects::CHANGES_ROWS);
        has_written
            && self.handle().has_autocommit_off()
            && Runtime::with(|runtime| {
                runtime.current().has_returned.get() && runtime.current_id() != runtime.main().id
            })
    }

    /// The running task is ending, and its transaction is about to be rolled back.
    pub fn report_forgotten_transaction(&self) {
        if let Some(site) = self.began_at.take().filter(|_| self.in_transaction() && Runtime::task().has_returned.get())
        {
            let mistake = "the transaction that began here was rolled back, because its task returned with it open";
            mistakes::log(&site, &format!("{mistake}. Call commit() or rollBack() before the task returns"));
        }
    }
}

impl TaskSession {
    pub fn in_transaction(&self) -> bool {
        let is_open = |connection: Shared<Connection>| {
            self.state.is_in_shared_transaction().unwrap_or(true) && connection.in_transaction()
        };
        self.usable().map_or(self.loss() == Some(Loss::Transaction), is_open)
    }

    /// The connection on which it has begun a transaction itself.
    pub fn own_transaction(&self) -> Option<Shared<Connection>> {
        self.leased().filter(|connection| connection.in_transaction() && connection.is_transaction_of(&self.state))
    }

    /// Rolls back on the task's behalf. A connection that cannot is dropped.
    pub fn force_roll_back(&self) {
        self.update(LeaseState::forget_transaction);
        let Some(connection) = self.own_transaction() else { return };
        self.update(LeaseState::enter);
        let outcome = exception::catch(self.pdo.pool.checked(|| connection.roll_back()));
        self.update(LeaseState::leave);
        if let Err(failure) = outcome {
            connection.end_session();
            self.release(Some(Reason::Reset));
            exception::ignore::<()>(Err(failure.throw()));
        }
        connection.pass_turn_if_free();
    }

    /// Whether the SQL does nothing but roll back a transaction that went with its connection. That ends it for the task too.
    pub fn ends_lost_transaction(&self, sql: &[u8]) -> bool {
        if self.loss() != Some(Loss::Transaction) {
            return false;
        }
        let effects = self.pdo.proxy.rules().classify(sql, false);
        if effects.contains(Effects::BEGINS) {
            self.update(LeaseState::begin_again);
        }
        let is_ended = effects.contains(Effects::ROLLS_BACK);
        if is_ended {
            self.update(LeaseState::forget_transaction);
        }
        is_ended
    }
}

impl Shared<TaskSession> {
    /// `rollBack()`. It succeeds on a lost connection too, because the server has then rolled back.
    pub fn roll_back(&self) -> Waited<bool> {
        if let Some(connection) = self.usable() {
            if self.control_sandbox(Control::RollBack)? {
                return Ok(true);
            }
            connection.prepare_to_roll_back(&self.state)?;
            let effects = Effects::RUNS | Effects::ROLLING_BACK;
            let roll_back = || {
                Ok(connection.control_unsent(&self.state, effects)?
                    || connection.run(&self.state, effects, CallText::Nothing, |guard| guard.stock_roll_back())?)
            };
            let has_succeeded = connection.shielded(roll_back)?.unwrap_or(true);
            if connection.is_usable() {
                if !has_succeeded {
                    self.fail_as(&connection);
                }
                return Ok(has_succeeded);
            }
        }
        self.update(LeaseState::forget_transaction);
        Ok(true)
    }
}

/// A caller would have committed them, but a parent cannot.
#[cold]
pub fn refuse_forgotten_writes() -> Thrown {
    let remedy = "Call commit() in this task, or beginTransaction() in its parent before that spawns it";
    throw(
        "25000",
        &format!("Autocommit is off, so the writes of this task were rolled back when it returned. {remedy}"),
    )
}
