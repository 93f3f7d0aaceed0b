//! How long a lease lasts, and which waiters therefore have too little time left to finish.
//!
//! Under overload, the first waiter is always about to give up. Serving it costs the object, and the next one is no better off.

use super::{MILLISECOND, NEVER, Nanos};

/// A moving mean and mean deviation, as TCP keeps them of its round trips.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    mean: Nanos,
    deviation: Nanos,
}

impl Pace {
    /// A lease that was cut short would have lasted longer, so it says something only if it was long already.
    #[inline]
    pub fn record(&mut self, held: Nanos, was_cut_short: bool) {
        if self.mean == 0 {
            self.mean = held;
        } else if !was_cut_short || held > self.mean {
            self.deviation = self.deviation - self.deviation / 8 + held.abs_diff(self.mean) / 8;
            self.mean = self.mean - self.mean / 8 + held / 8;
        }
    }

    /// A waiter that has most of its time left is given up only if even a short lease would be too long for it.
    pub fn is_hopeless(&self, since: Nanos, deadline: Nanos, now: Nanos) -> bool {
        let (left, waited) = (deadline.saturating_sub(now), now.saturating_sub(since));
        let short = self.mean.saturating_sub(2 * self.deviation);
        let long = self.mean + self.mean / 4 + 4 * self.deviation + 2 * MILLISECOND;
        deadline != NEVER && (left < short || left < long.min(waited))
    }
}
