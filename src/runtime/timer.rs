//! The alarms that are set, in the order of their deadlines.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::task::{Scope, Task};
use crate::pool::{NEVER, Nanos};
use crate::zend::Shared;

pub(super) enum Alarm {
    Wake(Shared<Task>),
    /// The sleep of a daemon, which alone does not count as a way forward.
    WakeDaemon(Shared<Task>),
    Expire(Shared<Scope>),
    /// A look for deadlocks, which is no way forward either.
    Inspect {
        is_follow_up: bool,
    },
}

/// The deadline, then a serial number that keeps ties in the order in which they were set.
pub(super) type Key = (Nanos, u64);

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
            self.background
                .update(|count| count + usize::from(matches!(alarm, Alarm::WakeDaemon(_) | Alarm::Inspect { .. })));
            let key = (deadline, self.serial.get());
            self.alarms.borrow_mut().insert(key, alarm);
            key
        })
    }

    pub(super) fn clear(&self, key: Option<Key>) -> Option<Alarm> {
        let alarm = self.alarms.borrow_mut().remove(&key?)?;
        self.background
            .update(|count| count - usize::from(matches!(alarm, Alarm::WakeDaemon(_) | Alarm::Inspect { .. })));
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

    pub(super) fn take_due(&self, now: Nanos) -> Option<Alarm> {
        self.clear(self.first().filter(|(deadline, _)| *deadline <= now))
    }

    /// The first deadline that has passed of a task that sleeps.
    pub(super) fn first_overslept(&self, now: Nanos) -> Nanos {
        let alarms = self.alarms.borrow();
        let mut due = alarms.range(..=(now, u64::MAX));
        due.find(|(_, alarm)| matches!(alarm, Alarm::Wake(_))).map_or(NEVER, |((deadline, _), _)| *deadline)
    }

    pub(super) fn next_deadline(&self) -> Nanos {
        self.first().map_or(NEVER, |(deadline, _)| deadline)
    }
}
