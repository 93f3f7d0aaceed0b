//! Waiting for sockets.
//!
//! A few descriptors are simply polled, which costs no system call for each wait. When there are more, they move to epoll.
//! They belong to other libraries, which close and reuse them unannounced. So an epoll entry is one-shot, and a serial
//! number tells its event from that of an earlier wait. Unlike a wait inside tokio, this one ends when a signal arrives.

use std::{
    cell::{Cell, RefCell},
    io,
    os::fd::{AsRawFd, OwnedFd, RawFd},
};

use super::{OnInterrupt, Runtime, Task, Wait, now, system};
use crate::pool::{MILLISECOND, Nanos};
use crate::zend::{Result, Shared, Slot, engine, exception::ERROR};

/// A signal that arrives just before a sleep is noticed after this long at most. Longer sleeps close that gap, at the cost
/// of two more system calls.
const UNGUARDED_SLEEP: Nanos = 50 * MILLISECOND;
const ALWAYS_REPORTED: i16 = libc::POLLERR | libc::POLLHUP | libc::POLLNVAL;
const MOST_POLLED: usize = 16;
/// Marks the event by which other threads wake this one.
const FROM_THREAD: u64 = u64::MAX;

#[derive(Default)]
struct Descriptor {
    watchers: Vec<(Shared<Task>, i16)>,
    serial: u32,
    is_polled: bool,
}

impl Descriptor {
    fn events(&self) -> i16 {
        self.watchers.iter().fold(0, |all, (_, events)| all | events)
    }
}

#[derive(Default)]
pub(super) struct Reactor {
    epoll: Slot<OwnedFd>,
    descriptors: RefCell<Vec<Descriptor>>,
    /// The descriptors that epoll does not watch.
    polled: RefCell<Vec<libc::pollfd>>,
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

    /// Its watchers have changed, so whatever epoll has for it no longer counts.
    fn list(&self, fd: RawFd, descriptor: &mut Descriptor) {
        descriptor.serial = descriptor.serial.wrapping_add(1);
        if !std::mem::replace(&mut descriptor.is_polled, true) {
            self.polled.borrow_mut().push(libc::pollfd { fd, events: 0, revents: 0 });
        }
    }

    /// False if epoll cannot take it, as with a regular file or when no descriptor is left for epoll itself.
    fn arm(&self, fd: RawFd, descriptor: &Descriptor) -> bool {
        let events = libc::EPOLLONESHOT as u32 | u32::from(descriptor.events() as u16);
        let data = u64::from(descriptor.serial) << 32 | fd as u64;
        [libc::EPOLL_CTL_MOD, libc::EPOLL_CTL_ADD]
            .iter()
            .any(|operation| self.control(*operation, fd, events, data).is_ok())
    }

    fn watch(&self, fd: RawFd, events: i16, task: &Shared<Task>) {
        let mut descriptors = self.descriptors.borrow_mut();
        if descriptors.len() <= fd as usize {
            descriptors.resize_with(fd as usize + 1, Descriptor::default);
        }
        let descriptor = &mut descriptors[fd as usize];
        descriptor.watchers.push((task.clone(), events));
        self.list(fd, descriptor);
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

    /// Drops the descriptors that nobody watches from the list, and hands a list that is too long to epoll.
    fn review_polled(&self) {
        let (mut descriptors, mut polled) = (self.descriptors.borrow_mut(), self.polled.borrow_mut());
        let is_too_long = polled.len() > MOST_POLLED;
        polled.retain_mut(|entry| {
            let descriptor = &mut descriptors[entry.fd as usize];
            (entry.events, entry.revents) = (descriptor.events(), 0);
            descriptor.is_polled = !(descriptor.watchers.is_empty() || is_too_long && self.arm(entry.fd, descriptor));
            descriptor.is_polled
        });
    }

    /// Wakes the tasks whose sockets are ready, sleeping no longer than the timeout.
    pub(super) fn poll(&self, runtime: &Runtime, timeout: Nanos) {
        self.review_polled();
        let mut polled = self.polled.take();
        let epoll = self.epoll.peek(AsRawFd::as_raw_fd);
        polled.extend(epoll.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 }));
        let mask = (timeout > UNGUARDED_SLEEP && self.was_quiet.get()).then(system::block_signals);
        let timeout = match mask {
            Some(_) if engine::interrupt_is_pending() => 0,
            Some(_) => timeout,
            None => timeout.min(UNGUARDED_SLEEP),
        };
        let count = system::poll_with_mask(&mut polled, timeout, mask.as_ref());
        mask.inspect(system::restore_signals);
        self.was_quiet.set(matches!(count, Ok(0)) && timeout >= UNGUARDED_SLEEP);
        let epoll = epoll.and_then(|_| polled.pop()).filter(|entry| entry.revents != 0);
        // After a failure, or for a descriptor that is not open, each watcher finds the cause out for itself.
        let has_failed = count.is_err_and(|error| error.kind() != io::ErrorKind::Interrupted);
        for entry in polled.iter().filter(|entry| has_failed || entry.revents != 0) {
            let is_invalid = has_failed || entry.revents & libc::POLLNVAL != 0;
            self.deliver(runtime, entry.fd, None, if is_invalid { libc::POLLERR } else { entry.revents });
        }
        self.polled.replace(polled);
        epoll.inspect(|epoll| self.read_epoll(runtime, epoll.fd));
    }

    #[inline(never)]
    fn read_epoll(&self, runtime: &Runtime, epoll: RawFd) {
        let mut events = Vec::<libc::epoll_event>::with_capacity(256);
        // SAFETY: the kernel fills as many events as it reports, and no more than there is room for.
        unsafe {
            let count = libc::epoll_wait(epoll, events.as_mut_ptr(), events.capacity() as i32, 0);
            events.set_len(count.max(0) as usize);
        }
        for event in events {
            match event.u64 {
                FROM_THREAD => runtime.wake_from_threads(),
                data => self.deliver(runtime, data as RawFd, Some((data >> 32) as u32), event.events as i16),
            }
        }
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
        if !descriptor.watchers.is_empty() {
            self.list(fd, descriptor);
        }
    }

    /// Forgets every watcher, and passes on the sockets whose exchange is left half done.
    pub(super) fn abandon(&self, half_done: impl Fn(RawFd)) {
        for (fd, descriptor) in self.descriptors.take().iter().enumerate() {
            if descriptor.watchers.iter().any(|(task, _)| task.call.on_interrupt.get() != OnInterrupt::TimeOut) {
                half_done(fd as RawFd);
            }
        }
        self.polled.take();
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
            wanted.clone().for_each(|descriptor| self.reactor.watch(descriptor.fd, descriptor.events, task));
            self.reactor.waiting.update(|waiting| waiting + 1);
            let outcome = self.park_until(task, wait, deadline);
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
