//! How near the script is to its end, and what that means for each task.

use std::cell::Cell;

use super::{Kind, Task};
use crate::zend::{Shared, Slot, engine, request_local};

#[derive(Default)]
pub(super) struct Ending {
    /// Every task unwinds at its wait, running no `catch` and no `finally`.
    pub(super) exiting: Cell<bool>,
    /// A task has failed at the top level, so the main script stops and the other tasks are cancelled.
    pub(super) failed: Cell<bool>,
    pub(super) draining: Cell<bool>,
    /// The main script has been asked to let go of what it holds.
    pub(super) main_retired: Cell<bool>,
    pub(super) recovered: Cell<bool>,
    /// In a child process, the task that forked it.
    pub(super) forked_by: Slot<Shared<Task>>,
    pub(super) on_next_task: Cell<Option<fn()>>,
}

/// Holds `on_next_task` while there is no runtime, so that a script without tasks never makes one.
#[derive(Default)]
pub(super) struct OnFirstTask(pub(super) Cell<Option<fn()>>);
request_local!(OnFirstTask);

impl Ending {
    pub(super) fn new() -> Self {
        Self {
            on_next_task: Cell::new(OnFirstTask::with(|first| first.0.take())),
            recovered: Cell::new(engine::has_bailed_out()),
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn is_near(&self) -> bool {
        self.exiting.get() || self.failed.get()
    }

    pub(super) fn is_draining(&self) -> bool {
        self.draining.get()
    }

    /// Between a fatal error and `abandon_tasks`, no other task may run.
    #[inline]
    pub(super) fn is_sound(&self) -> bool {
        !engine::has_bailed_out() || self.recovered.get()
    }

    /// Whether the task must unwind as by `exit()`.
    #[inline(always)]
    pub(super) fn stops(&self, task: &Task) -> bool {
        self.is_near()
            && !task.unwinding.get()
            && match task.kind {
                Kind::Main => !self.draining.get() && (self.exiting.get() || !task.is_shielded()),
                Kind::User | Kind::Daemon => self.exiting.get(),
                Kind::Cleanup => false,
            }
    }

    pub(super) fn note_failure(&self) {
        self.failed.set(true);
    }

    #[inline]
    pub(super) fn note_new_task(&self) {
        if let Some(notify) = self.on_next_task.take() {
            notify();
        }
    }
}
