//! The ends of a script: its last line, `exit()`, a failure at the top level, a fatal error, and a fork.

use std::cell::Cell;
use std::os::fd::RawFd;

use super::{
    Kind, Runtime, Task,
    join::{Until, combine},
    task::{Raise, State},
};
use crate::zend::{
    Exception, Shared, Slot, engine, exception,
    fiber::{Context, disown_suspended_code},
};

#[derive(Default)]
pub(super) struct Ending {
    /// Every task unwinds at its wait, running no `catch` and no `finally`.
    exiting: Cell<bool>,
    /// A task has failed at the top level, so the main script stops and the other tasks are cancelled.
    failed: Cell<bool>,
    draining: Cell<bool>,
    /// The main script has been asked to let go of what it holds.
    main_retired: Cell<bool>,
    recovered: Cell<bool>,
    /// In a child process, the task that forked it.
    forked_by: Slot<Shared<Task>>,
    on_next_task: Cell<Option<fn()>>,
}

thread_local! {
    /// Holds `on_next_task` while there is no runtime, so that a script without tasks never makes one.
    static ON_FIRST_TASK: Cell<Option<fn()>> = const { Cell::new(None) };
}

impl Ending {
    pub(super) fn new() -> Self {
        Self {
            on_next_task: Cell::new(ON_FIRST_TASK.take()),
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
        self.on_next_task.take().inspect(|notify| notify());
    }

    /// A child process ends with the task that forked it, as a script ends with its last line.
    #[inline]
    pub(super) fn note_ended_task(&self, runtime: &Runtime, task: &Task) {
        if self.forked_by.read(|forker| forker.id) == Some(task.id) {
            self.forked_by.take();
            runtime.main.state.set(State::Parked);
            runtime.main.unwinding.set(true);
            runtime.raise(&runtime.main, Raise::Exception(Exception::exit()));
        }
    }

    /// The main script keeps its transactions for shutdown functions, unless the remaining tasks cannot do without.
    pub(super) fn retire_main(&self, runtime: &Runtime) -> bool {
        let retire = self.draining.get() && !self.main_retired.replace(true);
        if retire {
            runtime.raise(&runtime.main, Raise::New(&super::CANCELLED, String::new()));
        }
        retire
    }
}

impl Runtime {
    /// The running task has called `exit()`, or the main script has died of an exception.
    pub fn exit(&self) {
        self.current().unwinding.set(true);
        if !self.ending.exiting.replace(true) {
            // From a shutdown function, PHP goes on to the destructors before the tasks have unwound.
            if self.has_other_tasks() {
                disown_suspended_code();
            }
            for task in self.all_tasks() {
                self.start_soon(&task);
                self.wake(&task);
            }
        }
    }

    /// Runs every task to its end. Returns the failure that nobody handled, if there is one.
    pub fn drain(&self) -> Option<Exception> {
        let ending = &self.ending;
        ending.draining.set(true);
        self.main.raised.take();
        while self.alive.get() > 0 && self.can_switch() {
            let mut tasks = self.all_tasks().split_off(1);
            if tasks.iter().all(|task| task.kind == Kind::Daemon) {
                tasks.iter().for_each(|task| self.cancel(task));
            } else {
                tasks.retain(|task| task.kind != Kind::Daemon);
            }
            if let Err(interruption) = exception::catch(self.join(tasks, Until::AllEndRegardless)) {
                if interruption.value().is_a(&super::CANCELLED) {
                    self.main.end_attachments(self);
                } else if !interruption.is_exit() {
                    self.fail(&self.root, interruption);
                    break;
                }
            }
        }
        let mut failures = self.root.take_failures().into_iter();
        for flag in [
            &ending.draining,
            &ending.exiting,
            &ending.failed,
            &ending.main_retired,
            &self.root.cancelled,
            &self.main.unwinding,
        ] {
            flag.set(false);
        }
        failures.next().map(|first| combine(first, failures))
    }

    /// Whether `drain` has anything to do.
    pub fn has_leftovers(&self) -> bool {
        self.alive.get() > 0 || self.ending.failed.get()
    }

    /// Has `notify` called once, when a task is next spawned.
    pub fn on_next_task(notify: Option<fn()>) {
        Self::existing().map_or_else(|| ON_FIRST_TASK.set(notify), |runtime| runtime.ending.on_next_task.set(notify));
    }

    pub fn has_recovered(&self) -> bool {
        self.ending.recovered.get()
    }

    /// A fatal error has struck. Calls that are connecting run on until they have failed, so that they close their sockets.
    /// Their tasks go no further.
    pub fn fail_connects(&self) {
        let current = self.current();
        for task in self.all_tasks().iter().filter(|task| task.call.is_connecting.get() && task.call.is_waiting.get()) {
            let Some(context) = task.context.take() else { continue };
            engine::with_spare_memory(|| {
                task.raised.set(Box::new(Raise::Exception(Exception::exit())));
                task.call.undertaker.set(Context::current());
                self.make_current(task.clone());
                context.resume();
            });
            self.make_current(current.clone());
        }
    }

    /// A call has returned after an interruption. If that came from `fail_connects`, this is as far as the task gets.
    pub fn stop_if_dead(task: &Task) {
        if let Some(undertaker) = task.call.undertaker.take() {
            drop(Exception::take());
            task.context.set(Context::current());
            undertaker.resume();
        }
    }

    /// After a fatal error, when the frames of the main script are gone too.
    pub fn abandon_after_fatal_error(&self, half_done: impl Fn(RawFd)) {
        self.abandon_tasks(half_done);
        self.ending.recovered.set(true);
        self.ending.exiting.set(false);
        self.ending.draining.set(false);
        self.main.inner.take();
        self.main.context.take();
        self.main.call.is_waiting.set(false);
        self.main.state.set(State::Running);
        self.main.call.frame.set(0);
        self.main.call.interrupt.take();
    }

    /// In the child of a fork.
    pub fn abandon_after_fork(&self, half_done: impl Fn(RawFd)) {
        self.abandon_tasks(half_done);
        let forker = self.current();
        if forker.kind != Kind::Main {
            self.main.state.set(State::Frozen);
            self.adopt(self.root.clone(), &forker);
            self.ending.forked_by.set(forker);
        }
    }

    /// Every other task counts as cancelled and never runs again. What they own is left to the end of the request, so
    /// that no destructor runs.
    fn abandon_tasks(&self, half_done: impl Fn(RawFd)) {
        let current = self.current();
        disown_suspended_code();
        for task in self.all_tasks() {
            task.scopes().for_each(|scope| drop(scope.tasks.take()));
            if task.kind != Kind::Main && !task.is(&current) {
                task.state.set(State::Done);
                std::mem::forget(task);
            }
        }
        self.root.tasks.take();
        self.internal.tasks.take();
        std::mem::forget(Shared::new(self.root.take_failures()));
        self.root.cancelled.set(false);
        self.ending.failed.set(false);
        self.ready.take();
        self.round.set(0);
        let others = usize::from(current.kind != Kind::Main);
        self.alive.set(others);
        self.admission.forget_all(others);
        self.timers.clear_all();
        self.reactor.abandon(half_done);
        self.threads.abandon();
    }

    /// Whether `exit()` has left tasks that nothing has unwound.
    pub fn is_exiting(&self) -> bool {
        self.ending.exiting.get()
    }

    /// Whether background work that started now would only be stopped again.
    pub fn is_ending(&self) -> bool {
        self.ending.exiting.get() || self.ending.draining.get() && self.current().kind != Kind::User
    }

    pub fn free_spare_fibers(&self) {
        self.fibers.free_spare();
    }
}
