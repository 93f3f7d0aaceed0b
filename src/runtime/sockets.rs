//! Waiting for sockets, with or without yielding.

use std::{io, os::fd::RawFd};

use super::{
    Runtime, Task, Wait, now,
    reactor::{Listener, MOST_POLLED},
    system,
    task::Presence,
};
use crate::pool::Nanos;
use crate::zend::{Result, Shared, exception::ERROR};

impl Listener for Runtime {
    #[inline]
    fn socket_is_ready(&self, watcher: &Shared<Task>) {
        self.wake(watcher);
    }

    fn thread_has_news(&self) {
        self.wake_from_threads();
    }
}

fn wait_on(descriptors: &[libc::pollfd]) -> Wait {
    descriptors.first().map_or(Wait::Thread("an event"), |descriptor| Wait::Socket(descriptor.fd))
}

impl Runtime {
    #[inline(always)]
    fn park_on(&self, task: &Shared<Task>, descriptors: &[libc::pollfd], deadline: Nanos) -> Result<()> {
        task.call.events.set(0);
        let mut wanted = descriptors.iter().filter(|descriptor| descriptor.fd >= 0);
        let (is_idle, is_wide) = (usize::from(task.presence.get() == Presence::Idle), descriptors.len() > MOST_POLLED);
        wanted.clone().for_each(|descriptor| self.reactor.watch(descriptor.fd, descriptor.events, task, is_wide));
        self.reactor.waiting.update(|waiting| waiting + 1);
        self.reactor.idle.update(|idle| idle + is_idle);
        let outcome = self.park_until(task, wait_on(descriptors), deadline);
        self.reactor.waiting.update(|waiting| waiting.saturating_sub(1));
        self.reactor.idle.update(|idle| idle.saturating_sub(is_idle));
        wanted.by_ref().for_each(|descriptor| self.reactor.unwatch(descriptor.fd, task));
        outcome
    }

    /// Waits once, until an event, the deadline or any other wake-up. The caller looks at what has happened.
    pub fn watch(&self, task: &Shared<Task>, descriptors: &mut [libc::pollfd], deadline: Nanos) -> Result<()> {
        if self.can_switch() {
            self.park_on(task, descriptors, deadline)
        } else {
            self.poll(task, descriptors, deadline).map(drop)
        }
    }

    /// As `watch`, for an event loop that other tasks may give work to. It also ends when they have run, and all wait again.
    pub fn watch_as_loop(&self, task: &Shared<Task>, descriptors: &mut [libc::pollfd], deadline: Nanos) -> Result<()> {
        self.loop_waiter.set(task.clone());
        let outcome = self.watch(task, descriptors, deadline);
        self.loop_waiter.take();
        outcome
    }

    /// `poll()` for a task: fills in the events and counts the descriptors that have some. Zero means that time is up.
    pub fn poll(&self, task: &Shared<Task>, descriptors: &mut [libc::pollfd], deadline: Nanos) -> Result<i32> {
        descriptors.iter_mut().for_each(|descriptor| descriptor.revents = 0);
        if !self.can_switch() {
            let wait = wait_on(descriptors);
            let attempt = |limit| Some(system::poll(descriptors, limit)).filter(|ready| *ready > 0);
            return self.block(wait, deadline, &task.call.blocked_since, attempt).map(Option::unwrap_or_default);
        }
        loop {
            self.park_on(task, descriptors, deadline)?;
            let events = task.call.events.get();
            if let ([only], true) = (&mut *descriptors, events != 0) {
                only.revents = events;
                return Ok(1);
            }
            if events & libc::POLLNVAL != 0 {
                return Err(ERROR.throw("A socket was closed while this task was waiting for it"));
            }
            match system::poll(descriptors, 0) {
                ready @ 1.. => return Ok(ready),
                -1 if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted => {
                    return Err(ERROR.throw(format!("Cannot wait for a socket: {}", io::Error::last_os_error())));
                }
                _ if now() >= deadline => return Ok(0),
                _ => {}
            }
        }
    }

    /// A descriptor is about to be closed, which epoll would not report.
    pub fn closing(&self, fd: RawFd) {
        self.current.peek(|task| task.call.peer.update(|peer| peer.filter(|peer| *peer != fd)));
        if self.reactor.is_watching() {
            self.reactor.deliver(self, fd, None, libc::POLLNVAL);
        }
    }

    /// Whether a task is parked on that descriptor for any of those events.
    pub fn is_watched(&self, fd: RawFd, events: i16) -> bool {
        self.reactor.is_in_exchange(fd, events)
    }
}
