//! What a pool counts about itself.

use super::{MILLISECOND, Nanos};

/// Why an object left the pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Manual,
    Cancelled,
    Lost,
    Reset,
    Ping,
    Lifetime,
    Idle,
    Retired,
    Surplus,
    Closed,
}

impl Reason {
    pub const NAMES: [&str; 10] =
        ["manual", "cancelled", "lost", "reset", "ping", "lifetime", "idle", "retired", "surplus", "closed"];
}

#[derive(Clone, Default)]
pub struct Histogram {
    counts: [u64; Self::BOUNDS.len() + 1],
    pub sum: Nanos,
}

impl Histogram {
    /// Upper bounds of the buckets, in milliseconds.
    const BOUNDS: [u64; 13] = [1, 2, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000];

    #[inline]
    pub fn record(&mut self, duration: Nanos) {
        let bucket = Self::BOUNDS.iter().position(|bound| duration <= bound * MILLISECOND);
        self.counts[bucket.unwrap_or(Self::BOUNDS.len())] += 1;
        self.sum = self.sum.saturating_add(duration);
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Each upper bound with the number of durations at or below it. The last bucket has no bound.
    pub fn cumulative(&self) -> impl Iterator<Item = (Option<Nanos>, u64)> {
        self.counts.iter().enumerate().scan(0, |total, (index, count)| {
            *total += count;
            Some((Self::BOUNDS.get(index).map(|bound| bound * MILLISECOND), *total))
        })
    }
}

#[derive(Clone, Default)]
pub struct Metrics {
    pub created: u64,
    pub peak: usize,
    pub acquires: u64,
    pub waits: u64,
    pub timeouts: u64,
    pub rejected: u64,
    pub discards: [u64; Reason::NAMES.len()],
    pub wait: Histogram,
    pub hold: Histogram,
}

impl Metrics {
    pub fn discarded(&self) -> u64 {
        self.discards.iter().sum()
    }
}
