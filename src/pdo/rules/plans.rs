//! How a PostgreSQL query comes to have a plan in the cache, and loses it.
//!
//! The server does not notice every migration that changes what a text means, and it may keep a plan that suits only common values.
//! So a statement runs as a new one would, unless it only reads and its plan suits all values. A *guard* then follows each
//! execution. That is a query whose answer changes with anything that the plan depends on. If it has, the rows are thrown away.
//!
//! A write keeps no plan, because a guard behind it would come too late, and one ahead would miss the migration that it waits for.

use std::{ffi::CStr, rc::Rc};

/// Most texts that come only twice would never repay the inspection.
const RUNS_BEFORE_INSPECTION: u32 = 2;
/// Tables grow and get indexes, so a plan that does not suit is looked at again after this many runs.
const RUNS_AFTER_REFUSAL: u32 = 1000;
const MOST_DOUBLINGS: u32 = 7;

/// What an inspection has found of a query that can keep its plan.
pub struct Approval {
    pub guard: Box<CStr>,
    /// Inside a transaction a savepoint must come first, which costs as much as planning for a single table.
    pub has_joins: bool,
    /// It can reach no stored code, and so leaves the session as it is.
    pub is_inert: bool,
}

/// What the guard has answered when the plan was made.
pub type Fingerprint = Rc<[u8]>;

#[derive(Clone)]
enum Stage {
    /// For that many more runs.
    Waiting(u32),
    Approved(Rc<Approval>),
    Kept {
        has_joins: bool,
        is_inert: bool,
        fingerprint: Fingerprint,
        made_in: Option<u64>,
    },
}

/// How one execution is sent. `H` is the driver's name for a prepared statement.
#[derive(Clone)]
pub enum Attempt<H> {
    Unnamed,
    /// Unnamed, with the inspection behind it.
    Inspect,
    Prepare(Rc<Approval>),
    Reuse {
        plan: H,
        guard: H,
        fingerprint: Fingerprint,
        is_inert: bool,
    },
}

pub enum Verdict<H> {
    /// Nothing was learnt, or the plan is still good.
    Unchanged,
    Approved(Approval),
    Prepared {
        plan: H,
        guard: H,
        fingerprint: Fingerprint,
    },
    /// The statement must be sent again.
    Stale,
}

#[derive(Clone)]
pub struct PlanState {
    stage: Stage,
    losses: u32,
}

impl Default for PlanState {
    fn default() -> Self {
        Self { stage: Stage::Waiting(RUNS_BEFORE_INSPECTION), losses: 0 }
    }
}

impl PlanState {
    /// `transaction` is the tick at which the open one began, and `names` are those of the plan and its guard.
    pub fn attempt<H>(&mut self, transaction: Option<u64>, names: impl FnOnce() -> Option<(H, H)>) -> Attempt<H> {
        let repays = |has_joins: bool| has_joins || transaction.is_none();
        // Until its verdict has come, an attempt counts as refused.
        match &mut self.stage {
            Stage::Waiting(runs @ 1..) => *runs -= 1,
            Stage::Waiting(_) => {
                self.stage = Stage::Waiting(RUNS_AFTER_REFUSAL);
                return Attempt::Inspect;
            }
            Stage::Approved(approval) if repays(approval.has_joins) => {
                let attempt = Attempt::Prepare(approval.clone());
                self.stage = Stage::Waiting(RUNS_AFTER_REFUSAL);
                return attempt;
            }
            // The guard tells time by the start of the transaction, so it is blind in the one that has made it.
            Stage::Kept { has_joins, is_inert, fingerprint, made_in }
                if repays(*has_joins) && (transaction.is_none() || transaction != *made_in) =>
            {
                match names() {
                    Some((plan, guard)) => {
                        return Attempt::Reuse { plan, guard, fingerprint: fingerprint.clone(), is_inert: *is_inert };
                    }
                    None => self.lose(),
                }
            }
            Stage::Approved(_) | Stage::Kept { .. } => {}
        }
        Attempt::Unnamed
    }

    pub fn approve(&mut self, approval: Approval) {
        self.stage = Stage::Approved(Rc::new(approval));
    }

    pub fn keep(&mut self, approval: &Approval, fingerprint: Fingerprint, made_in: Option<u64>) {
        self.stage = Stage::Kept { has_joins: approval.has_joins, is_inert: approval.is_inert, fingerprint, made_in };
    }

    /// Each loss costs a round trip, so a plan that keeps going stale waits longer each time.
    pub fn lose(&mut self) {
        self.stage = Stage::Waiting(RUNS_BEFORE_INSPECTION << self.losses);
        self.losses = MOST_DOUBLINGS.min(self.losses + 1);
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.stage, Stage::Kept { .. })
    }
}
