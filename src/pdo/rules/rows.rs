//! Where the rows of a statement's result are, and what becomes of them when the statement goes.

use super::{
    connection_state::{DriverStatus, PinReasons},
    databases::Rules,
};

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub enum Rows {
    /// The statement has all of them, if there are any.
    #[default]
    Here,
    /// Some are still to come from the connection, which they pin for these reasons.
    ToCome(PinReasons),
    /// The connection was lost before the last one.
    Broken,
    /// A reset, a rollback or an interruption has taken the rest away.
    Cut,
}

/// How a call on a statement has ended.
#[derive(Clone, Copy, Debug)]
pub struct CallOutcome {
    pub was_interrupted: bool,
    pub has_succeeded: bool,
    pub is_lost: bool,
    /// The driver says that rows are still to come.
    pub has_more: bool,
    /// Some statement of this connection had rows to come before the call.
    pub was_occupied: bool,
}

/// Who is using the connection when a statement is destroyed.
#[derive(Clone, Copy, Debug)]
pub struct ConnectionUse {
    pub status: DriverStatus,
    pub is_in_call: bool,
    /// It is another task's turn.
    pub is_taken: bool,
    /// Waiting would hold no other task up.
    pub may_wait: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Disposal {
    Free,
    /// Read and drop the rest first.
    Drain,
    /// Leave that to the connection's next call.
    Postpone,
}

impl Rows {
    pub fn are_to_come(self) -> bool {
        matches!(self, Self::ToCome(_))
    }

    /// Whether reading on must throw.
    pub fn are_gone(self) -> bool {
        matches!(self, Self::Broken | Self::Cut)
    }

    pub fn pin_reasons(self) -> PinReasons {
        if let Self::ToCome(reasons) = self { reasons } else { PinReasons::empty() }
    }

    /// `reasons` are those that rows to come would make.
    pub fn after(self, outcome: CallOutcome, rules: &Rules, reasons: PinReasons) -> Self {
        // After a failure, the rows to come may be another statement's.
        let has_begun = outcome.has_succeeded && !(rules.has_one_result_at_a_time && outcome.was_occupied);
        match self {
            Self::Cut => self,
            Self::ToCome(_) if outcome.was_interrupted => Self::Cut,
            Self::ToCome(_) if outcome.is_lost => Self::Broken,
            _ if !outcome.has_more || !(has_begun || self.are_to_come()) => Self::Here,
            _ if outcome.is_lost => Self::Broken,
            _ => Self::ToCome(reasons),
        }
    }

    pub fn disposal(self, rules: &Rules, around: impl FnOnce() -> ConnectionUse) -> Disposal {
        let Self::ToCome(reasons) = self else { return Disposal::Free };
        let around = around();
        let must_drain = reasons.contains(PinReasons::WRITE) || around.status.is_busy;
        // SQLite can finish a statement while the same task runs another, but not while another task waits for a lock.
        let is_locked_out = rules.prepares_locally() && around.is_taken && around.is_in_call;
        match must_drain {
            _ if around.status.is_lost => Disposal::Free,
            _ if is_locked_out => Disposal::Postpone,
            true if around.is_taken || !around.may_wait => Disposal::Postpone,
            true => Disposal::Drain,
            false => Disposal::Free,
        }
    }
}
