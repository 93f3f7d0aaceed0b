//! Timers, and sleeping with or without yielding.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use super::{Kind, Runtime, Task, Wait, now, scope::Scope};
use crate::pool::{NEVER, Nanos, seconds};
use crate::zend::{Result, Shared, exception::ERROR, ini};

pub(super) const WHY_NO_SWITCH: &str =
    "PHP cannot switch tasks inside a destructor, garbage collection, a signal handler or an output handler";

pub(super) enum Alarm {
    Wake(Shared<Task>),
    /// The sleep of a daemon, which alone does not count as a way forward.
    WakeDaemon(Shared<Task>),
    Expire(Shared<Scope>),
}

/// The deadline, then a serial number that keeps ties in the order in which they were set.
type Key = (Nanos, u64);

#[derive(Default)]
pub(super) struct Timers {
    alarms: RefCell<BTreeMap<Key, Alarm>>,
    serial: Cell<u64>,
    background: Cell<usize>,
}

impl Timers {
    pub(super) fn set(&self, deadline: Nanos, alarm: Alarm) -> Option<Key> {
        (deadline != NEVER).then(|| {
            self.serial.update(|serial| serial + 1);
            self.background.update(|count| count + usize::from(matches!(alarm, Alarm::WakeDaemon(_))));
            let key = (deadline, self.serial.get());
            self.alarms.borrow_mut().insert(key, alarm);
            key
        })
    }

    pub(super) fn clear(&self, key: Option<Key>) -> Option<Alarm> {
        let alarm = self.alarms.borrow_mut().remove(&key?)?;
        self.background.update(|count| count - usize::from(matches!(alarm, Alarm::WakeDaemon(_))));
        Some(alarm)
    }

    pub(super) fn clear_all(&self) {
        self.alarms.take();
        self.background.set(0);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.alarms.borrow().is_empty()
    }

    pub(super) fn has_foreground(&self) -> bool {
        self.alarms.borrow().len() > self.background.get()
    }

    fn first(&self) -> Option<Key> {
        self.alarms.borrow().keys().next().copied()
    }

    pub(super) fn next_deadline(&self) -> Nanos {
        self.first().map_or(NEVER, |(deadline, _)| deadline)
    }
}

impl Runtime {
    pub(super) fn fire_timers(&self, now: Nanos) {
        while let Some(alarm) = self.timers.clear(self.timers.first().filter(|(deadline, _)| *deadline <= now)) {
            match alarm {
                Alarm::Wake(task) | Alarm::WakeDaemon(task) => self.wake(&task),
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
        let alarm =
            if matches!(wait, Wait::Work) && task.kind == Kind::Daemon { Alarm::WakeDaemon } else { Alarm::Wake };
        let timer = self.timers.set(deadline, alarm(task.clone()));
        let outcome = self.park(task, wait);
        self.timers.clear(timer);
        outcome
    }

    pub fn sleep(&self, duration: Nanos) -> Result<()> {
        self.sleep_since(duration, &Cell::new(0))
    }

    /// `blocked_since` is shared by the sleeps of one call, so that together they block no longer than the limit.
    pub fn sleep_since(&self, duration: Nanos, blocked_since: &Cell<Nanos>) -> Result<()> {
        let (task, deadline) = (self.current(), now().saturating_add(duration));
        if !self.can_switch() {
            let pause = |limit| {
                std::thread::sleep(Duration::from_nanos(limit));
                None::<()>
            };
            return self.block(Wait::Time(deadline), deadline, blocked_since, pause).map(drop);
        }
        loop {
            self.park_until(&task, Wait::Time(deadline), deadline)?;
            if now() >= deadline {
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
