//! Starting tasks, or deferring them, within the limits of `admission`.

use super::{Kind, Runtime, Task, admission::hard_limit, task::State};
use crate::zend::{Shared, exception::ERROR};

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
            self.enqueue(task.clone());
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
        // One that nobody awaits may still be the one to send or to release what the others wait for.
        let next = admission.pop_awaited().or_else(|| has_fiber.then(|| admission.pop_deferred())?);
        let Some(task) = next else { return false };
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
