//! Waiting for sockets.
//!
//! The descriptors belong to other libraries, which close and reuse them unannounced. So each wait arms a one-shot epoll
//! entry, and a serial number tells its event from that of an earlier wait. Unlike a wait inside tokio, this one ends when
//! a signal arrives.

use std::{
    cell::{Cell, RefCell},
    io,
    os::fd::{AsRawFd, OwnedFd, RawFd},
    ptr,
};

use super::{OnInterrupt, Runtime, Task, Wait, now, system};
use crate::pool::{MILLISECOND, Nanos};
use crate::zend::{Result, Shared, Slot, engine, exception::ERROR};

/// A signal that arrives just before a sleep is noticed after this long at most. Longer sleeps close that gap, at the cost
/// of two more system calls.
const UNGUARDED_SLEEP: Nanos = 50 * MILLISECOND;
const ALWAYS_REPORTED: i16 = libc::POLLERR | libc::POLLHUP | libc::POLLNVAL;
/// Marks the event by which other threads wake this one.
const FROM_THREAD: u64 = u64::MAX;

#[derive(Default)]
struct Descriptor {
    watchers: Vec<(Shared<Task>, i16)>,
    serial: u32,
}

#[derive(Default)]
pub(super) struct Reactor {
    epoll: Slot<OwnedFd>,
    descriptors: RefCell<Vec<Descriptor>>,
    events: RefCell<Vec<libc::epoll_event>>,
    /// Tasks that wait for a socket or for another thread.
    pub(super) waiting: Cell<usize>,
    hears_threads: Cell<bool>,
    was_quiet: Cell<bool>,
}

impl Reactor {
    #[inline]
    pub(super) fn is_watching(&self) -> bool {
        self.waiting.get() > 0
    }

    fn epoll(&self) -> io::Result<RawFd> {
        if !self.epoll.is_some() {
            self.epoll.set(system::new_epoll()?);
        }
        Ok(self.epoll.peek(AsRawFd::as_raw_fd).unwrap_or(-1))
    }

    fn control(&self, operation: i32, fd: RawFd, events: u32, data: u64) -> io::Result<()> {
        let mut event = libc::epoll_event { events, u64: data };
        // SAFETY: the kernel only reads the event.
        if unsafe { libc::epoll_ctl(self.epoll()?, operation, fd, &raw mut event) } < 0 {
            Err(io::Error::last_os_error())
        } else {
            Ok(())
        }
    }

    fn arm(&self, fd: RawFd, descriptor: &mut Descriptor) -> io::Result<()> {
        let events = descriptor
            .watchers
            .iter()
            .fold(libc::EPOLLONESHOT as u32, |all, (_, events)| all | u32::from(*events as u16));
        descriptor.serial = descriptor.serial.wrapping_add(1);
        let data = u64::from(descriptor.serial) << 32 | fd as u64;
        self.control(libc::EPOLL_CTL_MOD, fd, events, data)
            .or_else(|_| self.control(libc::EPOLL_CTL_ADD, fd, events, data))
    }

    fn watch(&self, fd: RawFd, events: i16, task: &Shared<Task>) -> io::Result<()> {
        let mut descriptors = self.descriptors.borrow_mut();
        if descriptors.len() <= fd as usize {
            descriptors.resize_with(fd as usize + 1, Descriptor::default);
        }
        let descriptor = &mut descriptors[fd as usize];
        descriptor.watchers.push((task.clone(), events));
        self.arm(fd, descriptor)
    }

    fn unwatch(&self, fd: RawFd, task: &Task) {
        if let Some(descriptor) = self.descriptors.borrow_mut().get_mut(fd as usize) {
            descriptor.watchers.retain(|(watcher, _)| !watcher.is(task));
        }
    }

    pub(super) fn hear_threads(&self, event: RawFd) -> io::Result<()> {
        if !self.hears_threads.get() {
            self.control(libc::EPOLL_CTL_ADD, event, libc::EPOLLIN as u32, FROM_THREAD)?;
            self.hears_threads.set(true);
        }
        Ok(())
    }

    /// Wakes the tasks whose sockets are ready, sleeping no longer than the timeout.
    pub(super) fn poll(&self, runtime: &Runtime, timeout: Nanos) {
        let mut events = self.events.take();
        events.resize(256, libc::epoll_event { events: 0, u64: 0 });
        let guarded = timeout > UNGUARDED_SLEEP && self.was_quiet.get();
        let mask = guarded.then(system::block_signals);
        let timeout = match mask {
            Some(_) if engine::interrupt_is_pending() => 0,
            Some(_) => system::milliseconds(timeout),
            None => system::milliseconds(timeout.min(UNGUARDED_SLEEP)),
        };
        let mask_pointer = mask.as_ref().map_or(ptr::null(), ptr::from_ref);
        let count = match self.epoll() {
            // SAFETY: the pointer and the length are a slice's, and the mask is null or valid.
            Ok(epoll) => unsafe {
                libc::epoll_pwait(epoll, events.as_mut_ptr(), events.len() as i32, timeout, mask_pointer)
            },
            // With no descriptor to spare nothing is watched either, and only timers are left.
            Err(_) => system::poll(&mut [], (timeout as Nanos).saturating_mul(MILLISECOND).min(UNGUARDED_SLEEP)),
        };
        mask.inspect(system::restore_signals);
        self.was_quiet.set(count == 0 && timeout as Nanos >= UNGUARDED_SLEEP / MILLISECOND);
        for event in &events[..count.max(0) as usize] {
            match event.u64 {
                FROM_THREAD => runtime.wake_from_threads(),
                data => self.deliver(runtime, data as RawFd, Some((data >> 32) as u32), event.events as i16),
            }
        }
        self.events.replace(events);
    }

    fn deliver(&self, runtime: &Runtime, fd: RawFd, serial: Option<u32>, happened: i16) {
        let mut descriptors = self.descriptors.borrow_mut();
        let Some(descriptor) = descriptors.get_mut(fd as usize) else { return };
        if serial.is_some_and(|serial| serial != descriptor.serial) {
            return;
        }
        descriptor.watchers.retain(|(task, wanted)| {
            let events = happened & (wanted | ALWAYS_REPORTED);
            if events != 0 {
                task.call.events.set(events);
                runtime.wake(task);
            }
            events == 0
        });
        if !descriptor.watchers.is_empty() && self.arm(fd, descriptor).is_err() {
            drop(descriptors);
            self.deliver(runtime, fd, None, libc::POLLERR);
        }
    }

    /// Forgets every watcher, and passes on the sockets whose exchange is left half done.
    pub(super) fn abandon(&self, half_done: impl Fn(RawFd)) {
        for (fd, descriptor) in self.descriptors.take().iter().enumerate() {
            if descriptor.watchers.iter().any(|(task, _)| task.call.on_interrupt.get() != OnInterrupt::TimeOut) {
                half_done(fd as RawFd);
            }
        }
        self.epoll.take();
        self.waiting.set(0);
        self.hears_threads.set(false);
    }
}

impl Runtime {
    /// `poll()` for a task: fills in the events and counts the descriptors that have some. Zero means that time is up.
    pub fn poll(&self, task: &Shared<Task>, descriptors: &mut [libc::pollfd], deadline: Nanos) -> Result<i32> {
        let wait = Wait::Socket(descriptors.first().map_or(-1, |descriptor| descriptor.fd));
        descriptors.iter_mut().for_each(|descriptor| descriptor.revents = 0);
        if !self.can_switch() {
            let attempt = |limit| Some(system::poll(descriptors, limit)).filter(|ready| *ready > 0);
            return self.block(wait, deadline, &task.call.blocked_since, attempt).map(Option::unwrap_or_default);
        }
        loop {
            task.call.events.set(0);
            let mut wanted = descriptors.iter().filter(|descriptor| descriptor.fd >= 0);
            let watching =
                wanted.clone().try_for_each(|descriptor| self.reactor.watch(descriptor.fd, descriptor.events, task));
            self.reactor.waiting.update(|waiting| waiting + 1);
            let outcome = if watching.is_ok() { self.park_until(task, wait, deadline) } else { Ok(()) };
            self.reactor.waiting.update(|waiting| waiting.saturating_sub(1));
            wanted.by_ref().for_each(|descriptor| self.reactor.unwatch(descriptor.fd, task));
            outcome?;
            let events = task.call.events.get();
            if let ([only], true) = (&mut *descriptors, events != 0) {
                only.revents = events;
                return Ok(1);
            }
            if events & libc::POLLNVAL != 0 {
                return Err(ERROR.throw("A socket was closed while this task was waiting for it"));
            }
            // Regular files and closed descriptors cannot be watched, and `poll` answers for them at once.
            match (system::poll(descriptors, 0), watching) {
                (ready @ 1.., _) => return Ok(ready),
                (_, Err(error)) => return Err(ERROR.throw(format!("Cannot wait for a socket: {error}"))),
                _ if now() >= deadline => return Ok(0),
                _ => {}
            }
        }
    }

    /// A descriptor is about to be closed, which epoll would not report.
    pub fn closing(&self, fd: RawFd) {
        if self.reactor.is_watching() {
            self.reactor.deliver(self, fd, None, libc::POLLNVAL);
        }
    }

    /// Whether a task is parked on that descriptor for any of those events.
    pub fn is_watched(&self, fd: RawFd, events: i16) -> bool {
        let descriptors = self.reactor.descriptors.borrow();
        let in_exchange =
            |task: &Task| matches!(task.call.on_interrupt.get(), OnInterrupt::Sever | OnInterrupt::Detach);
        descriptors
            .get(fd as usize)
            .is_some_and(|found| found.watchers.iter().any(|(task, wanted)| wanted & events != 0 && in_exchange(task)))
    }
}
