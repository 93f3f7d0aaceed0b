//! How long a task keeps its connection of a pooled PDO, and what it may do once that is lost.

use super::connection_state::{ConnectionState, PinReasons};
use crate::pool::{MILLISECOND, Nanos};
use crate::sql::Effects;

/// How long a task that is not pinned may keep others waiting.
const LONGEST_SLICE: Nanos = 100 * MILLISECOND;
/// How many statements in a row it may run if others were waiting already when it got the connection.
const STATEMENTS_IN_A_SLICE: u32 = 2;
/// A time slice lasts this many times as long as passing the connection on takes, which bounds the throughput lost.
const SLICE_PER_HANDOVER: Nanos = 12;

/// What went with a task's connection. Its calls throw until it says that it knows.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Loss {
    Transaction,
    SessionState,
}

/// Who else could use the connection.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// The task is parked, or another task is running, so no call of its own can follow at once.
    pub is_away: bool,
    pub has_waiters: bool,
}

/// What a statement begins that the task's later ones count on.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
enum Opening {
    #[default]
    Nothing,
    SessionState,
    /// It does nothing but begin a transaction.
    Begin,
    Transaction,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct LeaseState {
    /// How many of PDO's methods the task is inside. Its connection stays while it is in any.
    depth: u32,
    /// Whether the call that it is in has used the connection yet.
    has_used: bool,
    /// The tick at which its transaction began.
    transaction: Option<u64>,
    /// Its SQL has shown that it counts on session state.
    has_state: bool,
    /// What the statement under way does, until the task has seen its connection survive that.
    attempt: Opening,
    /// The transaction was lost before it had anything in it, so beginning again is as good as rolling back.
    was_lost_empty: bool,
    has_ended: bool,
    leased_at: Nanos,
    /// How many statements it has run on its present connection.
    statements: u32,
}

impl LeaseState {
    pub fn enter(&mut self) {
        self.has_used &= self.depth > 0;
        self.depth += 1;
    }

    /// Says whether the call has used a connection.
    pub fn leave(&mut self) -> bool {
        self.depth = self.depth.saturating_sub(1);
        self.has_used
    }

    pub fn is_in_call(&self) -> bool {
        self.depth > 0
    }

    pub fn is_in_one_call(&self) -> bool {
        self.depth == 1
    }

    /// Whether its statement could run among other tasks': it is in one call only, and has nothing at stake.
    pub fn may_share(&self) -> bool {
        self.depth == 1 && self.potential_loss().is_none()
    }

    /// Says whether this is the call's first use, the only one before which the connection may change.
    pub fn begin_use(&mut self) -> bool {
        !std::mem::replace(&mut self.has_used, true)
    }

    pub fn begin_lease(&mut self, now: Nanos) {
        (self.leased_at, self.statements) = (now, 0);
    }

    pub fn count_statement(&mut self) {
        self.statements = self.statements.saturating_add(1);
    }

    /// What the task is missing if it has no usable connection.
    pub fn potential_loss(&self) -> Option<Loss> {
        self.transaction.map(|_| Loss::Transaction).or(self.has_state.then_some(Loss::SessionState))
    }

    pub fn transaction(&self) -> Option<u64> {
        self.transaction
    }

    pub fn has_transaction_from_after(&self, tick: u64) -> bool {
        self.transaction.is_some_and(|began| began > tick)
    }

    /// Whether the task has kept the first waiter waiting for too long. `handover` is how long passing the connection on takes.
    pub fn has_used_slice(&self, wanted_since: Nanos, handover: Nanos, now: Nanos) -> bool {
        now.saturating_sub(wanted_since.max(self.leased_at)) >= LONGEST_SLICE
            || wanted_since <= self.leased_at
                && self.statements >= STATEMENTS_IN_A_SLICE
                && now.saturating_sub(self.leased_at) >= SLICE_PER_HANDOVER * handover
    }

    /// Whether a statement with these effects could as well run on another connection.
    pub fn may_move(reasons: PinReasons, effects: impl FnOnce() -> Effects) -> bool {
        let reads_leftovers = |effects: Effects| !effects.needs().is_empty() || effects.contains(Effects::READS_ID);
        !reasons.is_pinned() && !reads_leftovers(effects())
    }

    /// Takes note of what the task now has on its connection, which must be undamaged.
    pub fn observe(&mut self, state: &ConnectionState) {
        self.transaction = state.transaction.began();
        self.has_state = state.history().intersects(Effects::INTENDED | Effects::HIDDEN | Effects::AWAITS_TRANSACTION);
    }

    /// A statement with those effects is about to be prepared or sent.
    pub fn attempt(&mut self, effects: Effects, begins_implicitly: bool) {
        self.attempt = match effects.contains(Effects::BEGINS) {
            true if !effects.contains(Effects::IN_PARTS)
                && !effects.intersects(Effects::SELECTS | Effects::CHANGES_ROWS) =>
            {
                Opening::Begin
            }
            true => Opening::Transaction,
            false if begins_implicitly => Opening::Transaction,
            false if effects.contains(Effects::CONFIGURES) => Opening::SessionState,
            false => Opening::Nothing,
        };
    }

    /// The connection has given its whole answer.
    pub fn end_attempt(&mut self) {
        self.attempt = Opening::Nothing;
    }

    /// The connection is of no more use. A script may ignore that error, and its next statement must not run as if what the
    /// last one was to begin had never been asked for. An interruption throws in every error mode, and unwinds the task.
    pub fn lose_connection(&mut self, was_interrupted: bool, tick: impl FnOnce() -> u64) {
        match std::mem::take(&mut self.attempt) {
            Opening::Begin | Opening::SessionState if was_interrupted => {}
            Opening::SessionState => self.has_state = true,
            attempt @ (Opening::Begin | Opening::Transaction) if self.transaction.is_none() => {
                (self.transaction, self.was_lost_empty) = (Some(tick()), attempt == Opening::Begin);
            }
            _ => {}
        }
    }

    /// The task is about to begin a transaction.
    pub fn begin_again(&mut self) {
        if self.was_lost_empty {
            self.forget_transaction();
        }
    }

    /// While others wait, a connection stays until its task does something else, so that calls in a row use the same one.
    /// After the task's end only rows to come keep it, because their statement may have been returned to another task.
    pub fn must_release(&self, reasons: PinReasons, demand: impl FnOnce() -> Demand) -> bool {
        if self.has_ended {
            return !reasons.intersects(PinReasons::ROWS | PinReasons::MEMBERS);
        }
        let is_due = |demand: Demand| demand.is_away || !demand.has_waiters || reasons.contains(PinReasons::SUSPICION);
        !reasons.is_pinned() && is_due(demand())
    }

    pub fn forget_transaction(&mut self) {
        (self.transaction, self.was_lost_empty, self.attempt) = (None, false, Opening::Nothing);
    }

    pub fn note_state(&mut self) {
        self.has_state = true;
    }

    pub fn forget_state(&mut self) {
        self.has_state = false;
    }

    /// The calls that it is inside may never return.
    pub fn forget_calls(&mut self) {
        self.depth = 0;
    }

    pub fn end(&mut self) {
        self.has_ended = true;
        self.forget_calls();
    }
}
