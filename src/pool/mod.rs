//! The pool as a state machine, generic over its object. It has no PHP, no clock and no I/O: the caller passes the
//! time in, runs the hooks, and reports what came of them.
//!
//! The invariant: idle + busy + in transit ≤ max, and nothing is free while someone waits. Only lowering `max` can
//! leave more objects than that, and then none is created until the surplus has gone. While a server refuses
//! further connections, capacity above the *ceiling* does not count as free.

mod breaker;
mod metrics;
mod pace;
mod queue;
mod state;
#[cfg(test)]
mod tests;

pub use breaker::{Breaker, Circuit};
pub use metrics::{Histogram, Metrics, Reason};
pub use pace::Pace;
pub use queue::{Queue, Ticket};
pub use state::{Grant, Limits, State, WaitStatus};

/// Names one of a pool's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Id(usize);

/// A point in time or a duration.
pub type Nanos = u64;

/// A deadline that never comes, or a duration with no limit.
pub const NEVER: Nanos = Nanos::MAX;
pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1_000 * MILLISECOND;

/// What makes an object unusable.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Damage {
    Interrupted,
    Lost,
    /// It has state that no reset can undo.
    Unresettable,
    /// The server no longer takes writes, so the other objects are of no use either.
    Demoted,
}

pub fn seconds(duration: Nanos) -> f64 {
    duration as f64 / SECOND as f64
}
