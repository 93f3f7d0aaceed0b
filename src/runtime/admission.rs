//! How many tasks may have started at a time, because each takes memory and two mappings.
//!
//! Past the limit new tasks wait in order. A task that somebody awaits may go past it, since the one that awaits holds a
//! fiber until then. The last fibers go out only when nothing else can run, newest first, so that deep trees finish.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use once_cell::sync::Lazy;

use super::{Kind, Runtime, Task, task::State};
use crate::zend::{Shared, engine, exception::ERROR, ini};

const FIBER_SIZE: usize = 17 * 1024;
/// With so few fibers the derived limits are not worth working out.
const FEW: usize = 16;

static MAPPABLE: Lazy<usize> = Lazy::new(|| {
    let text = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
    (text.trim().parse().unwrap_or(65_530_usize) / 2).saturating_sub(1_500)
});

#[derive(Default)]
pub(super) struct Admission {
    started: Cell<usize>,
    /// Both lists may hold tasks that have since left the deferred state.
    deferred: RefCell<VecDeque<Shared<Task>>>,
    awaited: RefCell<Vec<Shared<Task>>>,
}

fn hard_limit() -> usize {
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
    fn has_room(&self) -> bool {
        self.started.get() < FEW && ini::max_fibers() == 0 || self.started.get() < soft_limit()
    }

    fn has_room_for_awaited(&self) -> bool {
        self.started.get() < soft_limit().midpoint(hard_limit())
    }

    #[inline]
    fn count(&self, task: &Task) {
        self.started.update(|started| started + 1);
        task.state.set(State::Admitted);
    }

    fn pop_awaited(&self) -> Option<Shared<Task>> {
        std::iter::from_fn(|| self.awaited.borrow_mut().pop()).find(|task| task.state.get() == State::Deferred)
    }

    fn pop_deferred(&self) -> Option<Shared<Task>> {
        std::iter::from_fn(|| self.deferred.borrow_mut().pop_front()).find(|task| task.state.get() == State::Deferred)
    }

    pub(super) fn forget_all(&self, started: usize) {
        self.started.set(started);
        self.deferred.take();
        self.awaited.take();
    }
}

impl Runtime {
    /// Decides whether a task from the ready queue that has not started may do so now.
    #[inline(always)]
    pub(super) fn admit(&self, task: &Shared<Task>) -> bool {
        let admission = &self.admission;
        if task.state.get() != State::New {
            return task.state.get() == State::Admitted;
        }
        if admission.started.get() == 0 && admission.deferred.borrow().is_empty() {
            admission.count(task);
            return true;
        }
        self.admit_or_defer(task)
    }

    #[inline(never)]
    fn admit_or_defer(&self, task: &Shared<Task>) -> bool {
        let admission = &self.admission;
        let admitted = admission.has_room() && admission.deferred.borrow().is_empty()
            || task.kind != Kind::User
            || task.cancelled.get()
            || task.awaited.get() && admission.has_room_for_awaited();
        if admitted {
            admission.count(task);
        } else {
            task.state.set(State::Deferred);
            admission.deferred.borrow_mut().push_back(task.clone());
            admission.awaited.borrow_mut().extend(task.awaited.get().then(|| task.clone()));
            self.fill_up();
        }
        admitted
    }

    #[inline]
    pub(super) fn note_awaited(&self, task: &Shared<Task>) {
        if !task.awaited.replace(true) && task.state.get() == State::Deferred {
            if self.admission.has_room_for_awaited() {
                self.start_soon(task);
            } else {
                self.admission.awaited.borrow_mut().push(task.clone());
            }
        }
    }

    /// Lets a deferred task start whatever the limit.
    pub(super) fn start_soon(&self, task: &Shared<Task>) {
        if task.state.get() == State::Deferred {
            self.admission.count(task);
            self.ready.borrow_mut().push_back(task.clone());
        }
    }

    /// An admitted task has ended.
    #[inline]
    pub(super) fn admit_successors(&self) {
        self.admission.started.update(|started| started - 1);
        if !self.admission.deferred.borrow().is_empty() {
            self.fill_up();
        }
    }

    fn fill_up(&self) {
        let admission = &self.admission;
        while let Some(task) = admission.has_room_for_awaited().then(|| admission.pop_awaited()).flatten() {
            self.start_soon(&task);
        }
        while let Some(task) = admission.has_room().then(|| admission.pop_deferred()).flatten() {
            self.start_soon(&task);
        }
    }

    /// Nothing can run. Starts a deferred task, or fails it if there is no fiber left. False if there is no such task.
    pub(super) fn start_one_more(&self) -> bool {
        let admission = &self.admission;
        let has_fiber = admission.started.get() < hard_limit();
        let Some(task) = admission.pop_awaited() else { return false };
        if has_fiber {
            self.start_soon(&task);
        } else {
            let message = format!(
                "Task #{} cannot start: {} tasks have started, all are waiting, and no more fit. Raise memory_limit or \
                 vm.max_map_count, or nest tasks less deeply",
                task.id,
                admission.started.get()
            );
            self.fail_to_start(&task, ERROR.exception(message));
        }
        true
    }
}
