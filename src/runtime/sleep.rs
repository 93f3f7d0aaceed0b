//! Waiting for a time, with or without yielding.

use std::cell::Cell;

use super::{
    Kind, Runtime, Task, Wait, now, signals, system,
    task::Presence,
    timer::{Alarm, Key},
};
use crate::pool::{NEVER, Nanos, SECOND, seconds};
use crate::zend::{Result, Shared, exception::ERROR, ini};

pub(super) const WHY_NO_SWITCH: &str =
    "PHP cannot switch tasks inside a destructor, garbage collection, a signal handler or an output handler";

impl Runtime {
    pub(super) fn fire_timers(&self, now: Nanos) {
        if signals::has_arrived() && matches!(self.main.wait.get(), Wait::Time(_)) {
            self.wake(&self.main);
        }
        while let Some(alarm) = self.timers.take_due(now) {
            match alarm {
                Alarm::Wake(task) | Alarm::WakeDaemon(task) => self.wake(&task),
                Alarm::Inspect { is_follow_up } => self.inspect(is_follow_up),
                Alarm::Expire(scope) => {
                    scope.timed_out.set(true);
                    self.cancel_scope(&scope);
                }
            }
        }
    }

    /// Parks once, no longer than until the deadline.
    #[inline(always)]
    pub fn park_until(&self, task: &Shared<Task>, wait: Wait, deadline: Nanos) -> Result<()> {
        if deadline == NEVER { self.park(task, wait) } else { self.park_with_timer(task, wait, deadline) }
    }

    #[inline(never)]
    fn park_with_timer(&self, task: &Shared<Task>, wait: Wait, deadline: Nanos) -> Result<()> {
        let is_idle = matches!(wait, Wait::Work) && task.kind == Kind::Daemon || task.presence.get() == Presence::Idle;
        let alarm = if is_idle { Alarm::WakeDaemon } else { Alarm::Wake };
        let timer = self.timers.set(deadline, alarm(task.clone()));
        let outcome = self.park(task, wait);
        self.timers.clear(timer);
        outcome
    }

    pub(super) fn wake_at(&self, task: &Shared<Task>, deadline: Nanos) -> Option<Key> {
        self.timers.set(deadline, Alarm::Wake(task.clone()))
    }

    pub fn sleep(&self, duration: Nanos) -> Result<()> {
        self.sleep_since(duration, &Cell::new(0), || false)
    }

    /// Waits for what sends no event, by trying again ever more rarely. `None` means that the deadline has passed.
    pub fn retry<T>(&self, what: &'static str, deadline: Nanos, attempt: impl Fn() -> Option<T>) -> Result<Option<T>> {
        const LONGEST_PAUSE: Nanos = SECOND / 50;
        let (task, wait, mut pause) = (self.current(), Wait::Thread(what), LONGEST_PAUSE / 32);
        loop {
            let result = attempt();
            if result.is_some() || now() >= deadline {
                return Ok(result);
            }
            let next = deadline.min(now() + pause);
            if self.can_switch() {
                self.park_until(&task, wait, next)?;
            } else {
                let sleep = |limit| system::poll_with_mask(&mut [], limit, None).ok().and(None::<()>);
                self.block(wait, next, &task.call.blocked_since, sleep)?;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// As libc sleeps: a signal with a handler ends the main script's sleep. Returns the time that is left.
    pub fn sleep_until_signal(&self, duration: Nanos, blocked_since: &Cell<Nanos>) -> Result<Nanos> {
        if self.current().kind != Kind::Main {
            return self.sleep_since(duration, blocked_since, || false).map(|()| 0);
        }
        let deadline = now().saturating_add(duration);
        signals::while_listening(|| self.sleep_since(duration, blocked_since, signals::has_arrived))?;
        Ok(deadline.saturating_sub(now()))
    }

    /// `blocked_since` is shared by the sleeps of one call, so that together they block no longer than the limit.
    fn sleep_since(&self, duration: Nanos, blocked_since: &Cell<Nanos>, is_over: fn() -> bool) -> Result<()> {
        let (task, deadline) = (self.current(), now().saturating_add(duration));
        if !self.can_switch() {
            let pause = |limit: Nanos| {
                // Unlike std's sleep, this ends at a signal.
                system::poll_with_mask(&mut [], limit.min(SECOND), None).ok();
                is_over().then_some(())
            };
            return self.block(Wait::Time(deadline), deadline, blocked_since, pause).map(drop);
        }
        loop {
            self.park_until(&task, Wait::Time(deadline), deadline)?;
            if now() >= deadline || is_over() {
                return Ok(());
            }
        }
    }

    /// Waits where parking is impossible. `attempt` blocks for at most the time that it is given. `None` means that the
    /// deadline has passed. An enclosing `timeout()` still holds, and other tasks are not held up for ever.
    pub fn block<T>(
        &self,
        wait: Wait,
        deadline: Nanos,
        since: &Cell<Nanos>,
        mut attempt: impl FnMut(Nanos) -> Option<T>,
    ) -> Result<Option<T>> {
        let task = self.current();
        if since.get() == 0 {
            since.set(now());
        }
        let limit = if self.has_other_tasks() { since.get().saturating_add(ini::blocking_timeout()) } else { NEVER };
        loop {
            self.check(&task)?;
            let until = deadline.min(limit).min(task.deadline().unwrap_or(NEVER));
            if let Some(result) = attempt(until.saturating_sub(now())) {
                return Ok(Some(result));
            }
            let now = now();
            self.fire_timers(now);
            if now >= deadline {
                return Ok(None);
            }
            if now >= limit {
                return Err(ERROR.throw(format!(
                    "Gave up waiting for {wait} after {} s (async_pool.blocking_timeout). The wait stopped every other task, \
                     because {WHY_NO_SWITCH}",
                    seconds(ini::blocking_timeout())
                )));
            }
        }
    }
}
