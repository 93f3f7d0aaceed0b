//! The ends of a script: its last line, `exit()`, a failure at the top level, a fatal error, and a fork.

use std::os::fd::RawFd;

use foldhash::HashSet;

use super::{
    CANCELLED, Kind, Runtime, Task,
    ending::OnFirstTask,
    join::{Until, combine},
    lock::Lock,
    signals,
    task::{Join, Presence, Raise, State},
};
use crate::zend::{Exception, Result, Shared, engine, exception, fiber::disown_suspended_code};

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

    /// Whether `exit()` would stop another task of the script's.
    pub fn would_drop_tasks(&self) -> bool {
        let current = self.current();
        !self.is_exiting()
            && self.tasks_of(&[&self.root]).iter().any(|task| {
                task.kind == Kind::User
                    && task.presence.get() == Presence::Full
                    && !task.is_done()
                    && !task.is(&current)
            })
    }

    /// In the main script, waits for the tasks that its end would wait for. In a task it does nothing.
    pub fn await_tasks_of_script(&self, except: &HashSet<u64>) -> Result<()> {
        while self.current().kind == Kind::Main && self.can_switch() {
            let mut tasks = self.tasks_of(&[&self.root]);
            tasks.retain(|task| task.kind == Kind::User && task.presence.get() == Presence::Full && !task.is_done());
            tasks.retain(|task| !except.contains(&task.id));
            if tasks.is_empty() {
                break;
            }
            self.join_all(tasks)?;
        }
        Ok(())
    }

    /// Runs every task to its end. Returns the failure that nobody handled, if there is one.
    pub fn drain(&self) -> Option<Exception> {
        let ending = &self.ending;
        ending.draining.set(true);
        self.main.raised.take();
        while self.alive.get() > 0 && self.can_switch() {
            let mut tasks = self.tasks_of(&[&self.root, &self.internal]).split_off(1);
            tasks.retain(|task| task.kind != Kind::Daemon && task.presence.get() == Presence::Full);
            if tasks.is_empty() {
                tasks = self.stop_daemons();
            }
            if let Err(interruption) = exception::catch(self.join(tasks, Until::AllEndRegardless)) {
                if interruption.value().is_a(&CANCELLED) {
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

    /// The script's daemons go first, then the tasks of its event loop, and then the extension's, which the others may need.
    /// Returns those that it has stopped.
    fn stop_daemons(&self) -> Vec<Shared<Task>> {
        let daemons = [&self.background, &self.root, &self.internal].map(|scope| scope.snapshot());
        let tasks = daemons.into_iter().find(|tasks| !tasks.is_empty()).unwrap_or_default();
        for task in &tasks {
            // As PHP ends a suspended `Fiber`: only `finally` runs.
            if task.presence.get() != Presence::Full && task.state.get() == State::Parked && !task.cancelled.get() {
                self.raise(task, Raise::Exception(Exception::graceful_exit()));
            }
            self.cancel(task);
        }
        tasks
    }

    /// The script's end need not wait for that task any more.
    pub(super) fn review_drain(&self, task: &Task) {
        let is_drain = |join: &&Shared<Join>| {
            self.ending.is_draining() && join.waiter.read(|waiter| waiter.kind) == Some(Kind::Main)
        };
        for join in task.joins.borrow().iter().filter(is_drain) {
            join.next.set(join.members.len());
            self.wake(&self.main);
        }
    }

    /// Whether the main script has ended, and only waits for tasks.
    pub fn is_draining(&self) -> bool {
        self.ending.is_draining()
    }

    /// Whether `drain` has anything to do.
    pub fn has_leftovers(&self) -> bool {
        self.alive.get() > 0 || self.ending.failed.get()
    }

    /// Has `notify` called once, when a task is next spawned.
    pub fn on_next_task(notify: Option<fn()>) {
        if Self::with_existing(|runtime| runtime.ending.on_next_task.set(notify)).is_none() {
            OnFirstTask::with(|first| first.0.set(notify));
        }
    }

    pub fn has_recovered(&self) -> bool {
        self.ending.recovered.get()
    }

    /// After a fatal error, when the frames of the main script are gone too.
    pub fn abandon_after_fatal_error(&self, half_done: impl Fn(RawFd)) {
        self.abandon_tasks(half_done);
        self.ending.recovered.set(true);
        self.ending.exiting.set(false);
        self.ending.draining.set(false);
        self.main.scopes().collect::<Vec<_>>().iter().for_each(|scope| scope.closed.set(true));
        self.main.inner.take();
        std::mem::forget(self.main.extras.take());
        self.main.queue_status.take();
        self.main.context.take();
        self.main.call.is_waiting.set(false);
        self.main.state.set(State::Running);
        self.main.call.frame.set(0);
        self.main.call.peer.take();
        std::mem::forget(self.main.call.write.take());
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
            // Its reply may have come already, so the reactor does not know of every such socket.
            if engine::has_bailed_out() || !task.is(&current) {
                task.call.peer.take().map(&half_done);
            }
            task.scopes().for_each(|scope| drop(scope.tasks.take()));
            if task.kind != Kind::Main && !task.is(&current) {
                task.state.set(State::Abandoned);
                std::mem::forget(task);
            }
        }
        self.root.tasks.take();
        self.internal.tasks.take();
        self.background.tasks.take();
        self.abandonments.update(|count| count + 1);
        self.loop_waiter.take();
        self.count_interruption();
        Lock::forget_waits();
        std::mem::forget(Shared::new(self.root.take_failures()));
        self.root.cancelled.set(false);
        self.ending.failed.set(false);
        self.ready.take();
        self.round.set(0);
        let others = usize::from(current.kind != Kind::Main);
        self.alive.set(others);
        self.admission.forget_all(others);
        self.timers.clear_all();
        self.is_inspection_due.set(false);
        signals::forget();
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

    /// A child process ends with the task that forked it, as a script ends with its last line.
    #[inline]
    pub(super) fn end_with_forker(&self, task: &Task) {
        if self.ending.forked_by.read(|forker| forker.id) == Some(task.id) {
            self.ending.forked_by.take();
            self.main.state.set(State::Parked);
            self.main.unwinding.set(true);
            self.raise(&self.main, Raise::Exception(Exception::exit()));
        }
    }

    /// The main script keeps its transactions for shutdown functions, unless the remaining tasks cannot do without.
    pub(super) fn retire_main(&self) -> bool {
        let retire = self.ending.draining.get() && !self.ending.main_retired.replace(true);
        if retire {
            self.raise(&self.main, Raise::New(&CANCELLED, String::new()));
        }
        retire
    }
}
