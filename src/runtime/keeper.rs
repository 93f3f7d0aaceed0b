//! Who keeps PHP's global state apart for each task. The runtime calls it only for tasks that have any.

use once_cell::sync::OnceCell;

use super::task::Task;
use crate::zend::Shared;

pub trait StateKeeper: Sync {
    /// Runs the switch away from the running task and back.
    fn around_switch(&self, task: &Shared<Task>, switch: &mut dyn FnMut());
    /// Whether every task has state, even one without a parent.
    fn has_enrolled_all(&self) -> bool;
    fn spawned(&self, parent: &Task, child: &Task);
    /// The task starts, or has got state while it was parked.
    fn running(&self, task: &Task);
    /// May run PHP code. It is called until the task has no state left.
    fn ending(&self, task: &Task);
}

static KEEPER: OnceCell<&'static dyn StateKeeper> = OnceCell::new();

/// Only for start-up.
pub fn keep_state_with(keeper: &'static dyn StateKeeper) {
    KEEPER.get_or_init(|| keeper);
}

pub(super) fn keeper() -> &'static dyn StateKeeper {
    *KEEPER.wait()
}

static PREPARER: OnceCell<fn()> = OnceCell::new();

/// Has `prepare` called whenever the main script is about to spawn a task while there is no other. Only for start-up.
pub fn prepare_for_tasks_with(prepare: fn()) {
    PREPARER.get_or_init(|| prepare);
}

#[inline]
pub(super) fn prepare_for_tasks() {
    PREPARER.get().inspect(|prepare| prepare());
}
