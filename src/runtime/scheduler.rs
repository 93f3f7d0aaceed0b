//! Parking, waking, and switching from one task to the next.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::{
    CANCELLED, Kind, Runtime, Task, Wait, now,
    task::{Job, Raise, State},
};
use crate::pool::{NEVER, Nanos};
use crate::zend::{
    Exception, Result, Shared, Slot, Thrown, engine,
    exception::{self, ERROR},
    fiber::{self, Body, Context, Fiber},
};

/// Fibers kept for later tasks.
const SPARE_FIBERS: usize = 256;
/// While tasks keep each other busy, sockets are looked at this often.
const POLL_INTERVAL: Nanos = 250_000;

#[derive(Default)]
pub(super) struct Fibers {
    all: RefCell<HashMap<usize, Fiber<Worker>>>,
    spare: RefCell<Vec<Context>>,
    /// A fiber cannot free itself, so the next one to end does it.
    last_ended: Slot<Fiber<Worker>>,
    last_poll: Cell<Nanos>,
}

impl Fibers {
    fn take(&self) -> Result<Context> {
        if let Some(context) = self.spare.borrow_mut().pop() {
            return Ok(context);
        }
        let (fiber, context) = Fiber::new()?;
        self.all.borrow_mut().insert(fiber.address(), fiber);
        Ok(context)
    }

    pub(super) fn free_spare(&self) {
        for context in self.spare.take() {
            self.all.borrow_mut().remove(&context.address()).into_iter().for_each(Fiber::free_idle);
        }
    }
}

/// Runs one task after another for as long as there are new ones.
struct Worker;

impl Body for Worker {
    fn run() -> Context {
        let runtime = Runtime::get();
        loop {
            let task = runtime.current();
            runtime.run(&task);
            runtime.admit_successors();
            drop(task);
            let next = runtime.next_task();
            let context = next.context.take();
            runtime.make_current(next);
            let Some(context) = context else { continue };
            let fibers = &runtime.fibers;
            if fibers.spare.borrow().len() >= SPARE_FIBERS {
                let own = fibers.all.borrow_mut().remove(&Context::current().address());
                fibers.last_ended.replace(own).into_iter().for_each(Fiber::free_idle);
                return context;
            }
            fibers.spare.borrow_mut().push(Context::current());
            context.resume();
        }
    }

    fn died() -> Context {
        let runtime = Runtime::get();
        runtime.fail_connects();
        runtime.make_current(runtime.main.clone());
        runtime.main.context.take().expect("the main script is suspended while a task runs")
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
            None if cancellable && task.is_cancelled() => {
                Err(CANCELLED.throw(format!("{} was cancelled", task.name())))
            }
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
        if self.can_switch() { self.park(&self.current(), Wait::Turn) } else { self.check(&self.current()) }
    }

    #[inline]
    pub fn wake(&self, task: &Shared<Task>) {
        if task.state.get() == State::Parked {
            task.state.set(State::Ready);
            self.ready.borrow_mut().push_back(task.clone());
        }
    }

    pub(super) fn switch_away(&self, task: &Shared<Task>, wait: Wait) -> Result<()> {
        if !self.can_switch() {
            return Err(cannot_wait(wait));
        }
        task.wait.set(wait);
        task.state.set(State::Parked);
        task.each_attachment(|attachment| attachment.parked());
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
                context.resume();
                break;
            }
        }
        task.each_attachment(|attachment| attachment.resumed());
        Ok(())
    }

    /// A task for which no stack can be mapped fails with the reason.
    #[inline(never)]
    fn fiber_for(&self, task: &Shared<Task>) -> Option<Context> {
        let context = exception::set_aside(|| exception::catch(self.fibers.take()));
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
        if !self.ready.borrow().is_empty() && (!self.timers.is_empty() || self.reactor.is_watching()) {
            let now = now();
            if self.reactor.is_watching() && now - self.fibers.last_poll.get() >= POLL_INTERVAL {
                self.fibers.last_poll.set(now);
                self.reactor.poll(self, 0);
            }
            self.fire_timers(now);
        }
        while self.ready.borrow().is_empty() {
            if engine::interrupt_is_pending() {
                self.spawn(Kind::Cleanup, Job::Native(Box::new(handle_signals)));
            } else if !self.timers.has_foreground() && !self.reactor.is_watching() && self.break_stall() {
                continue;
            } else {
                let deadline = self.timers.next_deadline();
                self.reactor.poll(self, if deadline == NEVER { NEVER } else { deadline.saturating_sub(now()) });
                let now = now();
                self.fibers.last_poll.set(now);
                self.fire_timers(now);
            }
        }
        self.round.set(self.ready.borrow().len());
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
        super::timer::WHY_NO_SWITCH
    ))
}
