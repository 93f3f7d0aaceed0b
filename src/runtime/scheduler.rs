//! Parking, waking, and switching from one task to the next.

#![allow(unsafe_code)]

use super::{
    Kind, Runtime, Task, Wait,
    keeper::keeper,
    now,
    task::{Job, Raise, State},
};
use crate::pool::{NEVER, Nanos, seconds};
use crate::zend::{
    Exception, Result, Shared, Thrown, engine,
    exception::{self, ERROR},
    fiber::{self, Canary, Context, FiberBody},
    frames::Frames,
    ini, mistakes, stack,
};

/// While tasks keep each other busy, sockets are looked at this often.
const POLL_INTERVAL: Nanos = 250_000;

/// Runs one task after another for as long as there are new ones.
struct Worker;

impl FiberBody for Worker {
    fn run() -> Context {
        let runtime = &*Runtime::get();
        loop {
            let task = runtime.current();
            runtime.run(&task);
            runtime.admit_successors();
            drop(task);
            let next = runtime.next_task();
            let context = next.context.take();
            runtime.make_current(next);
            let Some(context) = context else { continue };
            if runtime.fibers.has_enough_spare() {
                if let Some(ended) = runtime.fibers.end_current() {
                    // SAFETY: that fiber returned from here before this one could run.
                    unsafe { ended.free_idle() };
                }
                return context;
            }
            runtime.fibers.spare_current();
            // SAFETY: a task has a context only while it is suspended there.
            unsafe { context.resume() };
        }
    }

    fn died() -> Context {
        let runtime = Runtime::get();
        runtime.fail_connects();
        runtime.make_current(runtime.main.clone());
        runtime.main.context.take().expect("the main script is suspended while a task runs")
    }
}

impl Task {
    /// Shows the calls that it is inside. `read` must not wait.
    pub fn with_frames<T>(&self, read: impl FnOnce(Frames) -> T) -> T {
        let frame = match self.state.get() {
            State::Running => engine::current_frame(),
            State::Parked | State::Ready if Runtime::with(|runtime| runtime.ending.is_sound()) => self.frame.get(),
            _ => 0,
        };
        // SAFETY: a task that has not been resumed is still in the frame in which it waited, unless a fatal error has struck.
        unsafe { Frames::from(frame, read) }
    }
}

impl Runtime {
    /// Whether the running code may park. If not, a wait must block or fail.
    #[inline]
    pub fn can_switch(&self) -> bool {
        fiber::can_switch() && self.ending.is_sound()
    }

    /// Whether this is an attachment hearing that its task parks. No PHP code may run now.
    #[inline]
    pub fn is_parking(&self) -> bool {
        self.current.read(|task| task.state.get()) != Some(State::Running)
    }

    /// Throws what the task's next wait would throw.
    #[inline]
    pub fn check(&self, task: &Task) -> Result<()> {
        if task.raised.is_some() || task.cancelled.get() || task.inner.is_some() || self.ending.is_near() {
            self.check_slowly(task, true)
        } else {
            Ok(())
        }
    }

    pub(super) fn check_slowly(&self, task: &Task, cancellable: bool) -> Result<()> {
        if self.ending.stops(task) && fiber::can_switch() {
            task.unwinding.set(true);
            return Err(Exception::exit().throw());
        }
        match task.raised.take().map(|raise| *raise) {
            Some(Raise::Exception(exception)) => Err(exception.throw()),
            Some(Raise::New(class, message)) => Err(class.throw(message)),
            None if cancellable && task.is_cancelled() => self.throw_cancellation(),
            None => Ok(()),
        }
    }

    /// Lets other tasks run until something wakes this one. That may be anything, so the caller checks and parks again.
    #[inline]
    pub fn park(&self, task: &Shared<Task>, wait: Wait) -> Result<()> {
        self.check(task)?;
        self.switch_away(task, wait)?;
        self.check(task)
    }

    pub fn suspend(&self) -> Result<()> {
        let task = self.current();
        self.check(&task)?;
        self.try_to_switch(&task, Wait::Turn);
        self.check(&task)
    }

    #[inline]
    pub fn wake(&self, task: &Shared<Task>) {
        if task.state.get() == State::Parked {
            task.state.set(State::Ready);
            self.enqueue(task.clone());
        }
    }

    #[inline(always)]
    pub(super) fn enqueue(&self, task: Shared<Task>) {
        self.stall.note_ready();
        self.ready.borrow_mut().push_back(task);
    }

    #[inline]
    pub(super) fn switch_away(&self, task: &Shared<Task>, wait: Wait) -> Result<()> {
        if self.try_to_switch(task, wait) { Ok(()) } else { Err(cannot_wait(wait)) }
    }

    #[inline(never)]
    pub(super) fn try_to_switch(&self, task: &Shared<Task>, wait: Wait) -> bool {
        if task.has_state.get() || !fiber::can_switch_plainly() {
            return self.try_to_switch_with_care(task, wait);
        }
        self.switch_without_state(task, wait);
        true
    }

    #[inline(always)]
    fn switch_without_state(&self, task: &Shared<Task>, wait: Wait) {
        self.switch(task, wait);
        if task.has_state.get() {
            keeper().running(task);
        }
    }

    #[cold]
    #[inline(never)]
    fn try_to_switch_with_care(&self, task: &Shared<Task>, wait: Wait) -> bool {
        if !self.can_switch() {
            return false;
        }
        if task.has_state.get() || stack::is_marked() {
            keeper().around_switch(task, &mut || self.switch(task, wait));
        } else {
            self.switch_without_state(task, wait);
        }
        true
    }

    #[inline(always)]
    fn switch(&self, task: &Shared<Task>, wait: Wait) {
        task.wait.set(wait);
        task.frame.set(engine::current_frame());
        task.state.set(State::Parked);
        let mut canary = Canary::set();
        task.each_follower(|attachment| attachment.parked());
        if matches!(wait, Wait::Turn) {
            self.wake(task);
        }
        loop {
            let next = self.next_task();
            if next.is(task) {
                task.state.set(State::Running);
                break;
            }
            if let Some(context) = next.context.take().or_else(|| self.fiber_for(&next)) {
                task.context.set(Context::current());
                self.make_current(next);
                canary.check();
                // SAFETY: the next task is suspended there, or the fiber is new or spare.
                unsafe { context.resume() };
                canary = Canary::set();
                break;
            }
        }
        task.each_follower(|attachment| attachment.resumed());
        canary.check();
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
                // SAFETY: a task has a context only while it is suspended there.
                unsafe { context.resume() };
            });
            self.make_current(current.clone());
        }
    }

    /// A call has returned after an interruption. If that came from `fail_connects`, this is as far as the task gets.
    pub fn stop_if_dead(task: &Task) {
        if let Some(undertaker) = task.call.undertaker.take() {
            drop(Exception::take());
            task.context.set(Context::current());
            // SAFETY: `fail_connects` is suspended there.
            unsafe { undertaker.resume() };
        }
    }

    pub fn free_spare_fibers(&self) {
        for fiber in self.fibers.take_spare() {
            // SAFETY: a spare fiber is between two tasks, and its only context is gone.
            unsafe { fiber.free_idle() };
        }
    }

    /// A task for which no stack can be mapped fails with the reason.
    #[inline(never)]
    fn fiber_for(&self, task: &Shared<Task>) -> Option<Context> {
        let context = exception::set_aside(|| exception::catch(self.fibers.take::<Worker>()));
        context.map_err(|exception| self.fail_to_start(task, exception)).ok()
    }

    /// Dropping the job could run destructors, which must not happen inside the scheduler. The request's end frees it.
    #[cold]
    pub(super) fn fail_to_start(&self, task: &Shared<Task>, exception: Exception) {
        let was_admitted = task.state.get() == State::Admitted;
        std::mem::forget(task.clone());
        self.finish(task, None, Some(exception));
        if was_admitted {
            self.admit_successors();
        }
    }

    #[inline]
    pub(super) fn make_current(&self, task: Shared<Task>) {
        task.state.set(State::Running);
        self.current.set(task);
    }

    #[inline(always)]
    fn next_task(&self) -> Shared<Task> {
        loop {
            if self.round.get() == 0 {
                self.begin_round();
            }
            self.round.update(|round| round - 1);
            let Some(task) = self.ready.borrow_mut().pop_front() else { continue };
            if task.state.get() == State::Ready || self.admit(&task) {
                return task;
            }
        }
    }

    /// Serves timers and sockets, and sleeps until some task is ready.
    #[inline(never)]
    fn begin_round(&self) {
        let limit = ini::stall_warning();
        if limit != 0 {
            self.report_stall(limit);
        }
        if !self.ready.borrow().is_empty() && (!self.timers.is_empty() || self.reactor.is_watching()) {
            let now = now();
            if self.reactor.is_watching() && now - self.last_poll.get() >= POLL_INTERVAL {
                self.last_poll.set(now);
                self.reactor.poll(self, 0);
            }
            self.fire_timers(now);
        }
        while self.ready.borrow().is_empty() {
            if engine::interrupt_is_pending() {
                // It has no parent to tell whether all tasks have state.
                self.spawn(Kind::Cleanup, Job::Native(Box::new(handle_signals))).has_state.set(true);
            } else if let Some(loop_waiter) =
                self.loop_waiter.get().filter(|loop_waiter| loop_waiter.id != self.current_id())
            {
                self.loop_waiter.take();
                self.wake(&loop_waiter);
            } else if !self.timers.has_foreground()
                && self.reactor.waiting.get() <= self.reactor.idle.get()
                && self.break_stall()
            {
                continue;
            } else {
                let deadline = self.timers.next_deadline();
                self.reactor.poll(self, if deadline == NEVER { NEVER } else { deadline.saturating_sub(now()) });
                let now = now();
                self.last_poll.set(now);
                self.fire_timers(now);
            }
        }
        self.round.set(self.ready.borrow().len());
        if limit != 0 {
            // In rounds of one task, each is timed by itself.
            self.stall.begin_run(self.round.replace(1) > 1);
        }
    }

    /// The task that ran last has waited or ended.
    #[cold]
    fn report_stall(&self, limit: Nanos) {
        let now = now();
        let has_socket_news = || {
            let before = self.ready.borrow().len();
            if self.reactor.is_watching() {
                self.reactor.poll(self, 0);
            }
            self.ready.borrow().len() > before
        };
        let Some(stalled) = self.stall.end_run(now, limit, self.timers.first_overslept(now), has_socket_news) else {
            return;
        };
        let task = self.current();
        let end =
            task.with_frames(|mut frames| frames.find(|frame| frame.site().is_some()).map(|frame| frame.to_string()));
        let entry = format!(
            "{} ran for {:.3} s without waiting while other tasks were ready, until {} (async_pool.stall_warning)",
            task.name(),
            seconds(stalled),
            end.as_deref().unwrap_or("its end")
        );
        self.clean_up_later(move || {
            mistakes::write(&entry);
            Ok(())
        });
    }
}

/// Signal handlers get a task of their own, because every other task is in the middle of a wait. What a handler throws
/// goes to the main script.
fn handle_signals() -> Result<()> {
    let runtime = Runtime::get();
    match exception::catch(engine::handle_interrupt()) {
        Err(exception) if exception.is_exit() || runtime.ending.is_draining() => return Err(exception.throw()),
        Err(exception) => runtime.raise(&runtime.main, Raise::Exception(exception)),
        Ok(()) => {}
    }
    Ok(())
}

#[cold]
fn cannot_wait(wait: Wait) -> Thrown {
    ERROR.throw(format!(
        "Cannot wait for {wait} here: {}. Do this in a task of its own, with spawn()",
        super::sleep::WHY_NO_SWITCH
    ))
}
