//! What an event loop needs in order to run each of its callbacks as a task.
//!
//! One task, the *runner*, calls one callback after another. That cannot be told from a task for each, until a callback parks
//! the runner or leaves a trace on it. Then the task becomes that callback's own, and a new runner takes over.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::{Attachment, Job, OnInterrupt, Runtime, Task, task::Presence};
use crate::pool::Nanos;
use crate::zend::{Callable, Result, Shared, Slot, Value, request_local};

#[derive(Default)]
pub struct CallbackRunner {
    runner: Slot<Shared<RunnerTask>>,
    /// The runner is in a wait of its own, which needs no successor.
    is_resting: Cell<bool>,
    /// How many former runners are at work on their callbacks, and the runtime's count of abandonments at which that held.
    busy: Cell<(usize, u32)>,
}

/// A task that is the runner, or has been.
struct RunnerTask {
    callbacks: Shared<CallbackRunner>,
    task: Shared<Task>,
    /// What its successor runs. It is left with the task, because a task that parks must not run a destructor.
    body: Slot<Callable>,
    /// The count of abandonments at which it was counted as busy.
    counted_in: Cell<Option<u32>>,
}

impl CallbackRunner {
    fn runner(&self) -> Option<Shared<RunnerTask>> {
        self.runner.get().filter(|runner| !runner.task.is_done())
    }

    fn own_runner(&self, runtime: &Runtime) -> Option<Shared<RunnerTask>> {
        self.runner.get().filter(|runner| runner.task.id == runtime.current_id())
    }

    /// Spawns a runner if there is none, and otherwise ends its rest.
    pub fn wake(this: &Shared<Self>, runtime: &Runtime, body: Callable) {
        if this.runner().is_some() { this.end_rest(runtime) } else { Self::start_runner(this, runtime, body) }
    }

    fn start_runner(this: &Shared<Self>, runtime: &Runtime, body: Callable) {
        let task = runtime.spawn_orphan(Job::Script(body.clone(), Value::null()));
        task.presence.set(Presence::Background);
        runtime.note_awaited(&task);
        let runner =
            Shared::new(RunnerTask { callbacks: this.clone(), task, body: Some(body).into(), counted_in: None.into() });
        runner.task.attach(runner.clone().unsize(|inner| inner));
        this.is_resting.set(false);
        this.runner.set(runner);
    }

    fn end_rest(&self, runtime: &Runtime) {
        if let Some(runner) = self.runner().filter(|_| self.is_resting.get()) {
            runtime.wake(&runner.task);
        }
    }

    #[inline]
    pub fn is_runner(&self, runtime: &Runtime) -> bool {
        self.runner.read(|runner| runner.task.id) == Some(runtime.current_id())
    }

    /// Whether the running task is the runner, and as good as new.
    #[inline]
    pub fn is_fresh(&self, runtime: &Runtime) -> bool {
        self.runner.read(|runner| runner.task.is_untouched().then_some(runner.task.id))
            == Some(Some(runtime.current_id()))
    }

    /// Comes after a callback. If the running task must end, it has a successor when this returns.
    #[inline]
    pub fn is_over(&self, runtime: &Runtime) -> bool {
        let is_over = !self.is_fresh(runtime);
        if is_over && let Some(runner) = self.own_runner(runtime) {
            runner.step_down(runtime);
        }
        is_over
    }

    fn rest(&self, runtime: &Runtime, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(runner) = self.own_runner(runtime) else { return Ok(()) };
        self.is_resting.set(true);
        let outcome = wait();
        self.is_resting.update(|is_resting| is_resting && !runner.is_runner());
        outcome
    }

    /// The runner lets every ready task run once.
    pub fn pause(&self, runtime: &Runtime) -> Result<()> {
        self.rest(runtime, || runtime.suspend())
    }

    /// The runner waits for an event, the deadline or `wake`. An idle wait does not hide a deadlock.
    pub fn sleep(
        &self,
        runtime: &Runtime,
        descriptors: &mut [libc::pollfd],
        deadline: Nanos,
        is_idle: bool,
    ) -> Result<()> {
        let (task, presence) = (runtime.current(), if is_idle { Presence::Idle } else { Presence::Background });
        // No exchange is under way on these sockets, so a fork must leave them alone.
        let former = task.call.on_interrupt.replace(OnInterrupt::TimeOut);
        let outcome = self.rest(runtime, || task.counting_as(presence, || runtime.watch(&task, descriptors, deadline)));
        task.call.on_interrupt.set(former);
        outcome
    }

    /// A wait for another callback to resume this one. A task of the loop's keeps neither it nor the script alive meanwhile.
    pub fn wait_for_resume(&self, runtime: &Runtime, wait: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let task = runtime.current();
        let Some(runner) =
            FormerRunners::with(|all| all.0.borrow().get(&task.id).cloned()).or_else(|| self.own_runner(runtime))
        else {
            return wait();
        };
        if self.is_runner(runtime) {
            runner.step_down(runtime);
        }
        runner.count(runtime, false);
        runtime.review_drain(&task);
        let outcome = task.counting_as(Presence::Background, wait);
        runner.count(runtime, true);
        outcome
    }

    pub fn count_busy(&self, runtime: &Runtime) -> usize {
        let (count, era) = self.busy.get();
        if era == runtime.abandonments() { count } else { 0 }
    }

    /// A helper whose waits count for nothing.
    pub fn spawn_helper(runtime: &Runtime, body: Callable) -> Shared<Task> {
        let task = runtime.spawn_orphan(Job::Script(body, Value::null()));
        task.presence.set(Presence::Idle);
        runtime.note_awaited(&task);
        task
    }
}

/// Those of the former runners, by the id of the task.
#[derive(Default)]
struct FormerRunners(RefCell<HashMap<u64, Shared<RunnerTask>>>);
request_local!(FormerRunners);

impl Task {
    /// Its `RunnerTask` is the one attachment that a runner has.
    #[inline]
    fn is_untouched(&self) -> bool {
        !(self.is_known.get()
            | self.has_state.get()
            | self.cancelled.get()
            | self.kept.is_some()
            | self.inner.is_some()
            | self.extras.is_some())
            && self.attachments.borrow().len() == 1
    }

    /// Whether the running code would lose something, or take it from others, by going on in another task.
    pub fn is_engaged(&self) -> bool {
        let is_engaged = Cell::new(self.inner.is_some());
        self.each_attachment(|attachment| is_engaged.set(is_engaged.get() || attachment.is_engaged()));
        is_engaged.get()
    }

    fn counting_as<T>(&self, presence: Presence, body: impl FnOnce() -> T) -> T {
        let former = self.presence.replace(presence);
        let result = body();
        self.presence.set(former);
        result
    }
}

impl RunnerTask {
    fn is_runner(&self) -> bool {
        self.callbacks.runner.is_some_and(|runner| runner.is(self))
    }

    fn step_down(&self, runtime: &Runtime) {
        if let Some((own, body)) = self.callbacks.runner.get().zip(self.body.get()) {
            FormerRunners::with(|all| all.0.borrow_mut().insert(self.task.id, own));
            self.task.presence.set(Presence::Full);
            self.count(runtime, true);
            CallbackRunner::start_runner(&self.callbacks, runtime, body);
        }
    }

    /// The runner hears when the last callback has finished, because the loop may end then.
    fn count(&self, runtime: &Runtime, is_busy: bool) {
        let era = runtime.abandonments();
        let was_counted = self.counted_in.replace(is_busy.then_some(era)) == Some(era);
        let count = self.callbacks.count_busy(runtime) + usize::from(is_busy) - usize::from(was_counted);
        self.callbacks.busy.set((count, era));
        if count == 0 && self.callbacks.runner().is_some_and(|runner| runner.task.presence.get() == Presence::Idle) {
            self.callbacks.end_rest(runtime);
        }
    }
}

impl Attachment for RunnerTask {
    fn parked(&self) {
        if self.is_runner() && !self.callbacks.is_resting.get() {
            self.step_down(&Runtime::get());
        }
    }

    fn ended(&self) {
        if self.is_runner() {
            self.callbacks.runner.take();
        }
        FormerRunners::with(|all| all.0.borrow_mut().remove(&self.task.id));
        self.count(&Runtime::get(), false);
        self.body.take();
    }

    fn is_spent(&self) -> bool {
        false
    }
}
