//! What a pool says about itself: counters, and who holds what.

use std::fmt::Write;

use super::{Lease, Ledger, Pool};
use crate::pool::{Histogram, Nanos, Reason, seconds};
use crate::runtime::{TIMEOUT, now};
use crate::zend::{Array, Thrown, Value};

/// How many holders a timeout's message names.
const HOLDERS_NAMED: usize = 3;

fn histogram(histogram: &Histogram) -> Array {
    let label = |bound: Option<Nanos>| bound.map_or_else(|| "+Inf".to_owned(), |bound| seconds(bound).to_string());
    let buckets =
        histogram.cumulative().fold(Array::new(), |buckets, (bound, count)| buckets.with(&label(bound), count));
    Array::new().with("count", histogram.count()).with("sum", seconds(histogram.sum)).with("buckets", buckets)
}

fn table<T: Into<Value>>(rows: impl IntoIterator<Item = (&'static str, T)>) -> Array {
    rows.into_iter().fold(Array::new(), |table, (name, value)| table.with(name, value))
}

impl Pool {
    pub(super) fn stats(&self) -> Array {
        let ledger = self.ledger();
        let state = ledger.borrow();
        let counts = [
            state.idle() as u64,
            state.busy() as u64,
            state.waiters().len() as u64,
            state.metrics.created,
            state.metrics.discarded(),
        ];
        drop(state);
        table(["idle", "busy", "waiting", "created", "discarded"].into_iter().zip(counts))
    }

    /// For `var_dump()`. The id is the one that `dump()` uses.
    pub(super) fn overview(&self) -> Array {
        let (limits, is_closed) = (self.limits(), self.ledger().borrow().is_closed());
        let head = Array::new().with("id", self.id).with("min", limits.min).with("max", limits.max);
        let mut overview = head.with("closed", is_closed).with("state", self.circuit_case());
        Value::from(self.stats()).entries().for_each(|(name, count)| overview.set(&name, count));
        overview
    }

    pub(super) fn metrics(&self) -> Array {
        let (cache, kept) = (self.source.cache_counts(), self.source.kept_counts());
        let (limits, metrics) = (self.limits(), self.ledger().borrow().metrics.clone());
        self.stats()
            .with("min", limits.min)
            .with("max", limits.max)
            .with("peak", metrics.peak)
            .with("acquires", metrics.acquires)
            .with("waits", metrics.waits)
            .with("timeouts", metrics.timeouts)
            .with("rejected", metrics.rejected)
            .with("discards", table(Reason::NAMES.into_iter().zip(metrics.discards)))
            .with(
                "statementCache",
                table([("hits", cache.hits), ("misses", cache.misses), ("evictions", cache.evictions)]),
            )
            .with("kept", table([("idle", kept.idle), ("reused", kept.reused), ("dropped", kept.dropped)]))
            .with("waitSeconds", histogram(&metrics.wait))
            .with("holdSeconds", histogram(&metrics.hold))
    }

    #[cold]
    pub(super) fn time_out(&self, ledger: &Ledger, limit: Nanos) -> Thrown {
        let (mut state, now) = (ledger.borrow_mut(), now());
        state.metrics.timeouts += 1;
        let mut message = format!(
            "Async\\Pool: no object was free within {} s (max {}, {} busy, {} waiting)",
            seconds(limit),
            state.limits.max,
            state.busy(),
            state.waiters().len()
        );
        let mut holders: Vec<_> = state.holders().collect();
        holders.sort_unstable_by_key(|(lease, since)| (*since, lease.serial));
        for (index, (lease, since)) in holders.iter().take(HOLDERS_NAMED).enumerate() {
            let lead = if index == 0 { ". Held longest:" } else { ";" };
            let _ = write!(
                message,
                "{lead} for {:.3} s by task #{}, acquired at {}",
                seconds(now - since),
                lease.task,
                lease.site
            );
        }
        drop(state);
        TIMEOUT.throw(message)
    }

    pub(super) fn describe_leak(&self, lease: &Lease, held: Nanos) -> String {
        format!(
            "Async\\Pool: task #{} has held an object for {:.3} s, longer than leakThreshold ({} s). It was acquired at {}",
            lease.task,
            seconds(held),
            seconds(self.settings.get().leak_threshold),
            lease.site
        )
    }
}
