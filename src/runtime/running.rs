//! A task's life, from its spawning to its outcome.

use std::cell::RefCell;

use super::{
    CANCELLED, Descent, Inheritance, Job, Kind, Runtime, Task,
    keeper::{keeper, prepare_for_tasks},
    task::{Raise, Scope, State},
};
use crate::zend::{
    Callable, Class, Exception, Result, Room, Shared, Site, Value, Versioned, engine, exception, ini, stack,
};

/// How many ended tasks leave their memory to new ones. `malloc` is slow for blocks of this size.
const SPARE_ROOMS: usize = 1024;

impl Task {
    /// The `Task` object is gone, so nobody can await this any more.
    #[inline]
    pub fn release_object(task: Shared<Self>) {
        if !task.is_done() {
            return;
        }
        if task.result.is_some() {
            task.result.set(Value::null());
        } else {
            if let (Some(failure), Some(home)) = (task.take_failure(), task.home.get()) {
                Runtime::get().fail(&home, failure);
            }
            task.exception.take();
        }
        if let Some(room) = task.vacate() {
            Runtime::with(|runtime| {
                let mut spare = runtime.spare_rooms.borrow_mut();
                if spare.len() < SPARE_ROOMS {
                    spare.push(room);
                }
            });
        }
    }

    /// What a task that this one spawns now starts with.
    #[inline(never)]
    pub fn inheritance(&self, descent: Descent) -> Vec<Inheritance> {
        let all = RefCell::new(Vec::new());
        self.each_attachment(|attachment| {
            let part = attachment.inheritance(descent);
            all.borrow_mut().extend(part);
        });
        all.into_inner()
    }

    /// Whether nobody needs to see that exception of its.
    fn is_excused_for(&self, thrown: &Exception) -> bool {
        self.observed.get() || thrown.value().is_a(&CANCELLED)
    }

    #[cold]
    fn take_blame(&self, thrown: &Exception) {
        if self.kind == Kind::User && !thrown.value().is_a(&CANCELLED) {
            thrown.blame(&self.name());
        }
    }

    /// Says whether there was anything to end.
    #[inline(always)]
    pub(super) fn end_attachments(&self, runtime: &Runtime) -> bool {
        let has_any = !self.attachments.borrow().is_empty();
        if has_any {
            self.end_each_attachment(runtime);
        }
        has_any
    }

    /// As `end_attachments`, where they can see what the task has returned.
    #[inline(always)]
    fn end_attachments_with(&self, runtime: &Runtime, result: Option<&Value>) -> bool {
        let has_any = !self.attachments.borrow().is_empty();
        if has_any {
            self.result.replace(result.cloned());
            self.end_each_attachment(runtime);
            self.result.take();
        }
        has_any
    }

    /// Only while its attachments end.
    pub fn returned(&self) -> Option<Value> {
        self.result.get()
    }

    #[inline(never)]
    fn end_each_attachment(&self, runtime: &Runtime) {
        runtime.shield(|| {
            let next = || self.attachments.borrow().last().cloned();
            // An attachment stays on the list while it ends, so that it hears of the waits that this takes.
            while let Some(attachment) = next() {
                exception::set_aside(|| attachment.ended());
                self.detach(&*attachment);
            }
        });
    }
}

impl Runtime {
    /// The task starts when the caller next waits.
    #[inline(always)]
    pub fn spawn(&self, kind: Kind, job: Job) -> Shared<Task> {
        let scope = if kind == Kind::User { self.current().scope() } else { self.internal.clone() };
        self.spawn_in(scope, kind, Descent::Inside, job)
    }

    /// As `spawn`, for a task of the script's that starts outside any transaction.
    pub fn spawn_apart(&self, job: Job) -> Shared<Task> {
        self.spawn_in(self.current().scope(), Kind::User, Descent::Apart, job)
    }

    /// A task of the script's that keeps no script alive, and neither do those that it spawns.
    pub fn spawn_in_background(&self, job: Job) -> Shared<Task> {
        self.spawn_in(self.background.clone(), Kind::User, Descent::Apart, job)
    }

    #[inline(always)]
    pub(super) fn spawn_in(&self, scope: Shared<Scope>, kind: Kind, descent: Descent, job: Job) -> Shared<Task> {
        if self.alive.get() == 0 && kind == Kind::User {
            prepare_for_tasks();
        }
        let has_attachments = self.current.read(|parent| !parent.attachments.borrow().is_empty()) == Some(true);
        let task = if has_attachments && kind == Kind::User {
            self.queue_heir(scope, descent, job)
        } else {
            self.queue_new(scope, kind, job, Site::here())
        };
        if self.current.read(|parent| parent.has_state.get() | parent.extras.is_some()) == Some(true)
            || stack::is_marked()
        {
            self.hand_state_down(&task);
        }
        task
    }

    #[inline(never)]
    fn queue_heir(&self, scope: Shared<Scope>, descent: Descent, job: Job) -> Shared<Task> {
        let inheritance = if self.is_parking() { Vec::new() } else { self.current().inheritance(descent) };
        let task = self.queue_new(scope, Kind::User, job, Site::here());
        inheritance.iter().for_each(|pass_to| pass_to(&task));
        task
    }

    /// A task of the script's at the top level, which gets nothing of the running one's state.
    #[inline(never)]
    pub fn spawn_orphan(&self, job: Job) -> Shared<Task> {
        let task = self.queue_new(self.root.clone(), Kind::User, job, Site::default());
        task.has_state.set(keeper().has_enrolled_all());
        task
    }

    #[inline(always)]
    fn queue_new(&self, scope: Shared<Scope>, kind: Kind, job: Job, site: Site) -> Shared<Task> {
        self.last_id.update(|id| id + 1);
        if kind == Kind::User {
            self.has_had_tasks.set(true);
        }
        self.alive.update(|alive| alive + 1);
        let room = self.spare_rooms.borrow_mut().pop().unwrap_or_else(Room::new);
        let (id, error_reporting) = (self.last_id.get(), engine::error_reporting());
        let task = room.fill(Task::new(id, kind, site, Some(job), error_reporting));
        self.adopt(scope, &task);
        if task.cancelled.get() {
            self.share_grace(&task);
        }
        self.enqueue(task.clone());
        self.ending.note_new_task();
        task
    }

    /// A task that the scheduler spawns has no parent, because the state of the one that ran last is not in place.
    #[cold]
    #[inline(never)]
    fn hand_state_down(&self, child: &Task) {
        if self.is_parking() {
            return child.has_state.set(true);
        }
        let parent = self.current();
        if parent.has_state.get() || stack::is_marked() {
            keeper().spawned(&parent, child);
        }
        if child.kind == Kind::User {
            parent.hand_context_down(child);
        }
    }

    /// The hook runs in the parent whenever the script is about to spawn a task.
    pub fn before_each_spawn(&self, hook: Callable) {
        let earlier = self.spawn_hooks.get();
        self.spawn_hooks
            .set(Shared::new(earlier.iter().flat_map(|hooks| hooks.iter().cloned()).chain([hook]).collect()));
    }

    pub fn forget_spawn_hooks(&self) {
        self.spawn_hooks.take();
    }

    /// The script is about to spawn a task. Tasks that have not started take no memory of PHP's, so `memory_limit` does not bound them.
    #[inline(always)]
    pub fn prepare_spawn(&self) -> Result<()> {
        if self.alive.get() < ini::max_tasks() && !self.spawn_hooks.is_some() {
            Ok(())
        } else {
            self.prepare_spawn_slowly()
        }
    }

    #[inline]
    pub fn run_spawn_hooks(&self) -> Result<()> {
        let Some(hooks) = self.spawn_hooks.get() else { return Ok(()) };
        Versioned::drop_overwritten_values();
        hooks.iter().try_for_each(|hook| hook.call(&[]).map(drop))
    }

    #[cold]
    fn prepare_spawn_slowly(&self) -> Result<()> {
        self.run_spawn_hooks()?;
        let most = ini::max_tasks();
        if self.alive.get().saturating_sub(self.internal.tasks.borrow().len()) < most {
            return Ok(());
        }
        let remedy = "Wait for some to end before you spawn more";
        Err(exception::ERROR
            .throw(format!("Cannot spawn a task: {most} are alive already (async_pool.max_tasks). {remedy}")))
    }

    /// Queues work that cannot wait where it arose.
    pub fn clean_up_later(&self, work: impl FnOnce() -> Result<()> + 'static) {
        self.spawn(Kind::Cleanup, Job::Native(Box::new(work)));
    }

    pub fn cancel(&self, task: &Shared<Task>) {
        if task.is_done() || task.kind == Kind::Cleanup {
            return;
        }
        self.count_interruption();
        if !task.cancelled.replace(true) {
            task.each_attachment(|attachment| attachment.cancelled(false));
        }
        self.start_soon(task);
        if task.is_cancelled() {
            self.wake(task);
        }
    }

    /// Makes a task's current wait throw, shielded or not.
    pub fn interrupt(&self, task: &Shared<Task>, class: &'static Class, message: String) {
        self.raise(task, Raise::New(class, message));
    }

    pub(super) fn raise(&self, task: &Shared<Task>, raise: Raise) {
        self.count_interruption();
        if !task.raised.is_some() {
            task.raised.set(Box::new(raise));
        }
        self.wake(task);
    }

    /// Runs the current task from start to end.
    #[inline]
    pub(super) fn run(&self, task: &Shared<Task>) {
        engine::set_error_reporting(task.error_reporting);
        if task.has_state.get() {
            keeper().running(task);
        }
        let skipped = task.cancelled.get() && !task.cancellation.is_from_finally.get() || self.ending.stops(task);
        let mut result = match task.job.take() {
            Some(Job::Script(callable, args)) if !skipped && args.is_null() => callable.call_as_body(None).ok(),
            Some(Job::Script(callable, args)) if !skipped => callable.apply(&args).ok(),
            Some(Job::Native(work)) if !skipped => work().ok().map(Value::from),
            _ => None,
        };
        task.has_returned.set(result.is_some());
        // Destructors run as values go, and each may throw, wait, or take up a connection again.
        let mut thrown: Option<Exception> = None;
        loop {
            if let Some(exception) = Exception::take() {
                if exception.is_exit() {
                    if !task.cancellation.is_forced() {
                        self.exit();
                    }
                } else if let Some(first) = &thrown {
                    first.chain(exception);
                } else {
                    task.take_blame(&exception);
                    thrown = Some(exception);
                }
                result = None;
            } else if task.kept.is_some() {
                task.kept.take();
            } else if !task.object.is_alive() && result.as_ref().is_some_and(|value| !value.is_null()) {
                result = Some(Value::null());
            } else if !task.object.is_alive() && thrown.as_ref().is_some_and(|thrown| task.is_excused_for(thrown)) {
                thrown = None;
            } else if !task.end_attachments_with(self, result.as_ref())
                && !task.drop_context()
                && exception::check().is_ok()
            {
                if !task.has_state.get() {
                    break;
                }
                self.shield(|| keeper().ending(task));
            }
        }
        engine::end_task();
        self.finish(task, result, thrown);
    }

    /// Records the outcome and tells everyone. With neither a result nor an exception, the task was cancelled.
    #[inline(always)]
    pub(super) fn finish(&self, task: &Shared<Task>, result: Option<Value>, thrown: Option<Exception>) {
        task.state.set(State::Done);
        task.observed.set(thrown.as_ref().is_some_and(|thrown| task.is_excused_for(thrown)));
        if let Some(result) = result {
            task.result.fill(result);
        }
        if let Some(thrown) = thrown {
            task.exception.fill(thrown);
        }
        if task.cancelled.get() {
            self.timers.clear(task.cancellation.timer.take());
        }
        self.alive.update(|alive| alive - 1);
        self.leave_scope(task);
        self.notify_joins(task);
        self.end_with_forker(task);
    }
}
