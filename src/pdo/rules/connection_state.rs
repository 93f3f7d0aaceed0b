//! What is known of one connection: its health, what has run on it, and what pins it to a task.

use super::{databases::Rules, transaction::TransactionState};
use crate::pool::Damage;
use crate::sql::Effects;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Health {
    Open,
    Interrupted,
    /// Its pool has dropped it, though the script still refers to it.
    Dropped,
    /// This is a forked child, and the connection is the parent's.
    Inherited,
    /// PHP has freed the handle.
    Freed,
}

/// What the client library reports.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct DriverStatus {
    pub is_lost: bool,
    pub in_transaction: bool,
    /// A reply is still to be read, so nothing else can be sent.
    pub is_busy: bool,
}

impl DriverStatus {
    pub const LOST: Self = Self { is_lost: true, in_transaction: false, is_busy: false };
}

bitflags::bitflags! {
    /// Why a connection cannot simply pass to another task.
    #[derive(Clone, Copy, Default, PartialEq, Debug)]
    pub struct PinReasons: u16 {
        const TRANSACTION = 1;
        /// A reply that somebody may want is still to be read.
        const REPLY = 1 << 1;
        /// A statement has rows to come.
        const ROWS = 1 << 2;
        /// One of those statements is a write, which SQLite commits only once its rows are read or dropped.
        const WRITE = 1 << 3;
        /// A statement has rows to come, which an execution that is waiting will replace.
        const SUPERSEDED_ROWS = 1 << 4;
        const SESSION_STATE = 1 << 5;
        /// The server may be about to hang up, or may no longer take writes.
        const SUSPICION = 1 << 6;
        /// A task has made settings whose values nobody has read yet.
        const SETTINGS = 1 << 7;
        /// Other tasks are inside its session or its transaction.
        const MEMBERS = 1 << 8;
    }
}

impl PinReasons {
    /// Whether another task's statement would meet, or become part of, what a task has begun.
    pub fn is_engaged(self) -> bool {
        self.intersects(Self::TRANSACTION | Self::REPLY | Self::WRITE)
    }

    /// Whether its task would lose something by giving the connection back.
    pub fn is_pinned(self) -> bool {
        self.is_engaged() || self.intersects(Self::ROWS | Self::SESSION_STATE | Self::SETTINGS | Self::MEMBERS)
    }

    pub fn needs_reset(self) -> bool {
        !self.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Demotion {
    Unlikely,
    Suspected,
    Confirmed,
}

#[derive(Clone, Copy, Debug)]
pub struct ConnectionState {
    health: Health,
    epoch: u64,
    history: Effects,
    /// How many of the statements in that may have reached stored code.
    runs: u64,
    /// What the pool's init hook has run, which the next reset must undo too.
    baseline: Effects,
    demotion: Demotion,
    /// A call was interrupted. Even if the connection still works, a pool drops it.
    was_interrupted: bool,
    /// How many calls into the driver are under way. More than one means that a callback has come back in.
    calls: u32,
    pub transaction: TransactionState,
}

impl Default for ConnectionState {
    /// Anything may have run on a connection before it was first seen.
    fn default() -> Self {
        Self {
            health: Health::Open,
            epoch: 0,
            history: Effects::UNKNOWN | Effects::LASTING,
            runs: 0,
            baseline: Effects::empty(),
            demotion: Demotion::Unlikely,
            was_interrupted: false,
            calls: 0,
            transaction: TransactionState::default(),
        }
    }
}

impl ConnectionState {
    pub fn health(&self) -> Health {
        self.health
    }

    pub fn is_open(&self) -> bool {
        self.health == Health::Open
    }

    /// Counts the resets. A statement is good only in the epoch that made it.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// What has run since the last reset.
    pub fn history(&self) -> Effects {
        self.history
    }

    pub fn is_in_call(&self) -> bool {
        self.calls > 0
    }

    /// `rows` are the reasons that the unread results give. A reply that nobody can want is drained before the next call, and
    /// pins nothing.
    pub fn pin_reasons(&self, status: DriverStatus, rows: PinReasons, is_reply_abandoned: bool) -> PinReasons {
        let mut reasons = rows;
        reasons.set(PinReasons::TRANSACTION, self.transaction.is_open(status));
        reasons.set(
            PinReasons::REPLY,
            status.is_busy && !is_reply_abandoned && !rows.contains(PinReasons::SUPERSEDED_ROWS),
        );
        reasons.set(
            PinReasons::SESSION_STATE,
            self.history.intersects(Effects::SESSION | Effects::HIDDEN | Effects::AWAITS_TRANSACTION),
        );
        reasons.set(
            PinReasons::SUSPICION,
            self.demotion == Demotion::Suspected || self.history.contains(Effects::HANGS_UP),
        );
        reasons
    }

    /// Whether something has happened to the session that only a reset undoes.
    pub fn needs_reset(&self) -> bool {
        self.history.intersects(Effects::SESSION | Effects::HANGS_UP)
    }

    /// Why a pool must drop the connection. A task that is still inside it is interrupted then.
    pub fn damage(&self, status: DriverStatus) -> Option<Damage> {
        if self.was_interrupted || self.is_in_call() {
            Some(Damage::Interrupted)
        } else if status.is_lost {
            Some(Damage::Lost)
        } else {
            (self.demotion == Demotion::Confirmed).then_some(Damage::Demoted)
        }
    }

    pub fn is_beyond_reset(&self, rules: &Rules) -> bool {
        !rules.resets_everything && self.history.contains(Effects::LASTING)
    }

    /// Refuses unless the connection is open.
    pub fn begin_call(&mut self) -> Result<(), Health> {
        if !self.is_open() {
            return Err(self.health);
        }
        self.calls += 1;
        Ok(())
    }

    pub fn end_call(&mut self) {
        self.calls = self.calls.saturating_sub(1);
    }

    /// Takes note of a transaction that has begun or ended.
    pub fn observe(&mut self, status: DriverStatus, tick: impl FnOnce() -> u64) {
        if self.transaction.observe(status, tick) {
            self.history -= Effects::CHANGES_ROWS | Effects::SETS_LOCALLY | Effects::AWAITS_TRANSACTION;
        }
    }

    pub fn note(&mut self, effects: Effects) {
        // A setting is its task's, and no part of the connection's history.
        self.history |= effects - Effects::CONFIGURES;
        self.runs += u64::from(!effects.is_empty());
    }

    /// The read that was noted last has reached no stored code.
    pub fn note_inert_run(&mut self) {
        self.runs = self.runs.saturating_sub(1);
    }

    /// Whether anything that has run since the last reset may have changed the session.
    pub fn may_have_changed(&self) -> bool {
        self.runs > 0 || !(self.history - Effects::RUNS - Effects::SELECTS).is_empty()
    }

    pub fn suspect_demotion(&mut self) {
        if self.demotion == Demotion::Unlikely {
            self.demotion = Demotion::Suspected;
        }
    }

    /// A call was interrupted. Says whether the connection must be cut off, so that the reply reaches nobody.
    pub fn interrupt(&mut self, rules: &Rules) -> bool {
        self.was_interrupted = true;
        !rules.survives_interruption && self.close(Health::Interrupted)
    }

    /// Its pool has no more use for it. False if it was closed already.
    pub fn retire(&mut self) -> bool {
        self.close(Health::Dropped)
    }

    fn close(&mut self, health: Health) -> bool {
        let was_open = self.is_open();
        if was_open {
            self.health = health;
        }
        was_open
    }

    /// The calls under way will never return, because of a fatal error or a fork.
    pub fn forget_calls(&mut self) {
        self.calls = 0;
    }

    pub fn disown(&mut self) {
        self.health = Health::Inherited;
        self.forget_calls();
    }

    pub fn free(&mut self) {
        if self.health != Health::Inherited {
            self.health = Health::Freed;
        }
    }

    /// The statements made so far may no longer use the connection.
    pub fn end_epoch(&mut self) {
        self.epoch += 1;
    }

    /// Returns all that the reset must undo.
    pub fn begin_reset(&mut self) -> Effects {
        self.end_epoch();
        self.since_login()
    }

    /// What has run since the last reset, with what the init option has left.
    pub fn since_login(&self) -> Effects {
        self.history | self.baseline
    }

    /// Whether the server must be asked, after a reset, if it still takes writes.
    pub fn suspects_demotion(&self) -> bool {
        self.demotion == Demotion::Suspected
    }

    pub fn end_reset(&mut self, is_demoted: bool) {
        self.demotion = if is_demoted { Demotion::Confirmed } else { Demotion::Unlikely };
        self.was_interrupted = false;
        self.transaction.end();
        self.start_clean();
    }

    /// What has run so far is the state that every user starts from.
    pub fn set_baseline(&mut self, is_behind_pooler: bool) {
        self.baseline = if is_behind_pooler {
            Effects::empty()
        } else {
            self.history & (Effects::SESSION | Effects::LASTING | Effects::UNREADABLE)
        };
        self.start_clean();
    }

    /// From here on, the session counts as untouched.
    pub fn start_clean(&mut self) {
        (self.history, self.runs) = (Effects::empty(), 0);
    }
}
