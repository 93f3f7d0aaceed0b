//! What a statement may leave in the database if its connection is cut before the answer has been read.

use super::effects::Effects;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Stake {
    /// A write that happens whole or not at all, so the server can be asked to stop it.
    Write,
    /// Writes that commit one by one. Stopping them would leave some.
    Batch,
    /// The end of a transaction. Stopped under synchronous replication, it would succeed without the replica.
    Commit,
}

impl Stake {
    /// What is at stake in the later calls that read its answer. The first has returned, so the write must not be stopped.
    pub fn later(self) -> Self {
        if self == Self::Write { Self::Batch } else { self }
    }
}

/// Where a statement runs.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Transaction {
    None,
    /// None is open, but with autocommit off any statement begins one.
    Implicit,
    Open,
}

impl Transaction {
    pub fn of(is_open: bool, begins_implicitly: bool) -> Self {
        match (is_open, begins_implicitly) {
            (true, _) => Self::Open,
            (false, true) => Self::Implicit,
            (false, false) => Self::None,
        }
    }
}

impl Effects {
    /// `None` for a read, and for a write that a cut connection rolls back.
    #[inline]
    pub fn stake(self, transaction: impl FnOnce() -> Transaction) -> Option<Stake> {
        if !self.intersects(Self::WRITES | Self::COMMITS) {
            return None;
        }
        let transaction = transaction();
        let writes = self.contains(Self::WRITES) && (transaction == Transaction::None || self.contains(Self::ESCAPES));
        let commits = self.contains(Self::COMMITS) && (transaction == Transaction::Open || self.contains(Self::WRITES));
        match (writes, commits) {
            (false, false) => None,
            _ if self.contains(Self::IN_PARTS) => Some(Stake::Batch),
            (_, true) => Some(Stake::Commit),
            (true, false) => Some(Stake::Write),
        }
    }
}
