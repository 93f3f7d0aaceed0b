//! How many tasks may have started at a time, because each takes memory and two mappings.
//!
//! Past the limit new tasks wait in order. A task that somebody awaits may go past it, since the one that awaits holds a
//! fiber until then. The last fibers go out only when nothing else can run, newest first, so that deep trees finish.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use once_cell::sync::Lazy;

use super::{Task, task::State};
use crate::zend::{Shared, engine, ini};

const FIBER_SIZE: usize = 17 * 1024;
/// With so few fibers the derived limits are not worth working out.
const FEW: usize = 16;

static MAPPABLE: Lazy<usize> = Lazy::new(|| {
    let text = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
    (text.trim().parse().unwrap_or(65_530_usize) / 2).saturating_sub(1_500)
});

#[derive(Default)]
pub(super) struct Admission {
    pub(super) started: Cell<usize>,
    /// Both lists may hold tasks that have since left the deferred state.
    pub(super) deferred: RefCell<VecDeque<Shared<Task>>>,
    pub(super) awaited: RefCell<Vec<Shared<Task>>>,
}

pub(super) fn hard_limit() -> usize {
    (*MAPPABLE).min(engine::memory_limit().map_or(usize::MAX, |bytes| bytes / 4 * 3 / FIBER_SIZE)).max(FEW)
}

fn soft_limit() -> usize {
    match ini::max_fibers() {
        0 => (hard_limit() / 3 * 2).max(FEW),
        set => set.min(hard_limit()),
    }
}

impl Admission {
    #[inline]
    pub(super) fn has_room(&self) -> bool {
        self.started.get() < FEW && ini::max_fibers() == 0 || self.started.get() < soft_limit()
    }

    pub(super) fn has_room_for_awaited(&self) -> bool {
        self.started.get() < soft_limit().midpoint(hard_limit())
    }

    #[inline]
    pub(super) fn count(&self, task: &Task) {
        self.started.update(|started| started + 1);
        task.state.set(State::Admitted);
    }

    pub(super) fn pop_awaited(&self) -> Option<Shared<Task>> {
        std::iter::from_fn(|| self.awaited.borrow_mut().pop()).find(|task| task.state.get() == State::Deferred)
    }

    pub(super) fn pop_deferred(&self) -> Option<Shared<Task>> {
        std::iter::from_fn(|| self.deferred.borrow_mut().pop_front()).find(|task| task.state.get() == State::Deferred)
    }

    pub(super) fn forget_all(&self, started: usize) {
        self.started.set(started);
        self.deferred.take();
        self.awaited.take();
    }
}
