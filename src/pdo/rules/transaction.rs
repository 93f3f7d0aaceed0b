//! Whether a connection has a transaction open.

use super::connection_state::DriverStatus;

/// What we know of it, beyond what the client library reports.
#[derive(Clone, Copy, Default, Debug)]
pub struct TransactionState {
    began: Option<u64>,
    /// Its `BEGIN` has yet to be sent, ahead of its first statement.
    pub is_postponed: bool,
    /// In a sandbox, whether a task has a savepoint open. That counts as the transaction, and the real one is hidden.
    pub sandbox: Option<bool>,
    /// The last statement has failed in a way that may have ended the transaction, and the server has not said so yet.
    pub may_have_rolled_back: bool,
}

impl TransactionState {
    /// libpq does not tell of the transaction while it waits for a reply.
    pub fn is_open(&self, status: DriverStatus) -> bool {
        let has_begun = status.in_transaction || self.is_postponed;
        !status.is_lost && (self.sandbox.unwrap_or(has_begun) || status.is_busy && self.began.is_some())
    }

    /// Whether the server certainly has one, so that the next write does not commit by itself. A sandbox's counts too.
    pub fn covers_writes(&self, status: DriverStatus) -> bool {
        status.in_transaction && !self.may_have_rolled_back || self.is_postponed
    }

    /// The tick at which it began. That stays known when the connection is lost.
    pub fn began(&self) -> Option<u64> {
        self.began
    }

    /// Takes note of one that has begun or ended, and says whether one has ended.
    pub(super) fn observe(&mut self, status: DriverStatus, tick: impl FnOnce() -> u64) -> bool {
        if self.is_open(status) {
            self.began.get_or_insert_with(tick);
            return false;
        }
        !status.is_lost && self.began.take().is_some()
    }

    pub(super) fn end(&mut self) {
        self.began = None;
    }
}
