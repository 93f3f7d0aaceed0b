//! For how long the running task has kept others from running.

use std::cell::Cell;

use super::now;
use crate::pool::{NEVER, Nanos};

pub(super) struct Stall {
    /// When the task began to run.
    began: Cell<Nanos>,
    /// Since when another task has been ready. The clock is read only while this is `NEVER`.
    wanted: Cell<Nanos>,
}

impl Stall {
    pub(super) fn new(is_timed: bool) -> Self {
        Self { began: if is_timed { now() } else { NEVER }.into(), wanted: if is_timed { NEVER } else { 0 }.into() }
    }

    #[inline(always)]
    pub(super) fn note_ready(&self) {
        #[cold]
        #[inline(never)]
        fn stamp(wanted: &Cell<Nanos>) {
            wanted.set(now());
        }
        if self.wanted.get() == NEVER {
            stamp(&self.wanted);
        }
    }

    #[cold]
    pub(super) fn begin_run(&self, are_others_ready: bool) {
        self.began.set(now());
        self.wanted.set(if are_others_ready { self.began.get() } else { NEVER });
    }

    /// How long others have waited, if it has reached the limit. Nothing tells when a socket became ready, so one that is
    /// counts from the start.
    pub(super) fn end_run(
        &self,
        now: Nanos,
        limit: Nanos,
        overslept: Nanos,
        has_socket_news: impl FnOnce() -> bool,
    ) -> Option<Nanos> {
        let (began, wanted) = (self.began.replace(NEVER), self.wanted.replace(0));
        let since = |moment: Nanos| Some(now.saturating_sub(moment.max(began))).filter(|waited| *waited >= limit);
        since(wanted.min(overslept)).or_else(|| since(began).filter(|_| has_socket_news()))
    }
}
