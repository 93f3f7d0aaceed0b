//! Watching sockets.
//!
//! A few descriptors are simply polled, which costs no system call for each wait. When there are more, they move to epoll.
//! They belong to other libraries, which close and reuse them unannounced. So an epoll entry is one-shot, and a serial
//! number tells its event from that of an earlier wait. Unlike a wait inside tokio, this one ends when a signal arrives.

#![allow(unsafe_code)]

use std::{
    cell::{Cell, RefCell},
    io,
    os::fd::{AsRawFd, OwnedFd, RawFd},
};

use super::{OnInterrupt, Task, signals, system};
use crate::pool::{MILLISECOND, Nanos};
use crate::zend::{Shared, Slot, engine};

/// A signal that arrives just before a sleep is noticed after this long at most. Longer sleeps close that gap, at the cost
/// of two more system calls.
const UNGUARDED_SLEEP: Nanos = 50 * MILLISECOND;
const ALWAYS_REPORTED: i16 = libc::POLLERR | libc::POLLHUP | libc::POLLNVAL;
pub(super) const MOST_POLLED: usize = 16;
/// Marks the event by which other threads wake this one.
const FROM_THREAD: u64 = u64::MAX;

/// Whom the reactor tells what has happened.
pub(super) trait Listener {
    fn socket_is_ready(&self, watcher: &Shared<Task>);
    fn thread_has_news(&self);
}

#[derive(Default)]
struct Descriptor {
    watchers: Vec<(Shared<Task>, i16)>,
    serial: u32,
    is_polled: bool,
    /// It is one of many in a single wait, which would cost a system call for each to hand to epoll.
    stays_polled: bool,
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
    /// Those of them whose wait does not hide a deadlock.
    pub(super) idle: Cell<usize>,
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

    pub(super) fn watch(&self, fd: RawFd, events: i16, task: &Shared<Task>, stays_polled: bool) {
        let mut descriptors = self.descriptors.borrow_mut();
        if descriptors.len() <= fd as usize {
            descriptors.resize_with(fd as usize + 1, Descriptor::default);
        }
        let descriptor = &mut descriptors[fd as usize];
        descriptor.watchers.push((task.clone(), events));
        descriptor.stays_polled = stays_polled;
        self.list(fd, descriptor);
    }

    pub(super) fn unwatch(&self, fd: RawFd, task: &Task) {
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
            descriptor.is_polled = !(descriptor.watchers.is_empty()
                || is_too_long && !descriptor.stays_polled && self.arm(entry.fd, descriptor));
            descriptor.is_polled
        });
    }

    /// Wakes the tasks whose sockets are ready, sleeping no longer than the timeout.
    pub(super) fn poll(&self, listener: &impl Listener, timeout: Nanos) {
        self.review_polled();
        let mut polled = self.polled.take();
        let epoll = self.epoll.peek(AsRawFd::as_raw_fd);
        polled.extend(epoll.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 }));
        let mask = (timeout > UNGUARDED_SLEEP && self.was_quiet.get()).then(system::block_signals);
        let timeout = match mask {
            Some(_) if engine::interrupt_is_pending() || signals::has_arrived() => 0,
            Some(_) => timeout,
            None => timeout.min(UNGUARDED_SLEEP),
        };
        let count = system::poll_with_mask(&mut polled, timeout, mask.as_ref());
        if let Some(mask) = &mask {
            system::restore_signals(mask);
        }
        self.was_quiet.set(matches!(count, Ok(0)) && timeout >= UNGUARDED_SLEEP);
        let epoll = epoll.and_then(|_| polled.pop()).filter(|entry| entry.revents != 0);
        // After a failure, or for a descriptor that is not open, each watcher finds the cause out for itself.
        let has_failed = count.is_err_and(|error| error.kind() != io::ErrorKind::Interrupted);
        for entry in polled.iter().filter(|entry| has_failed || entry.revents != 0) {
            let is_invalid = has_failed || entry.revents & libc::POLLNVAL != 0;
            self.deliver(listener, entry.fd, None, if is_invalid { libc::POLLERR } else { entry.revents });
        }
        self.polled.replace(polled);
        if let Some(epoll) = epoll {
            self.read_epoll(listener, epoll.fd);
        }
    }

    #[inline(never)]
    fn read_epoll(&self, listener: &impl Listener, epoll: RawFd) {
        let mut events = Vec::<libc::epoll_event>::with_capacity(256);
        // SAFETY: the kernel fills as many events as it reports, and no more than there is room for.
        unsafe {
            let count = libc::epoll_wait(epoll, events.as_mut_ptr(), events.capacity() as i32, 0);
            events.set_len(count.max(0) as usize);
        }
        for event in events {
            match event.u64 {
                FROM_THREAD => listener.thread_has_news(),
                data => self.deliver(listener, data as RawFd, Some((data >> 32) as u32), event.events as i16),
            }
        }
    }

    pub(super) fn deliver(&self, listener: &impl Listener, fd: RawFd, serial: Option<u32>, happened: i16) {
        let mut descriptors = self.descriptors.borrow_mut();
        let Some(descriptor) = descriptors.get_mut(fd as usize) else { return };
        if serial.is_some_and(|serial| serial != descriptor.serial) {
            return;
        }
        descriptor.watchers.retain(|(task, wanted)| {
            let events = happened & (wanted | ALWAYS_REPORTED);
            if events != 0 {
                task.call.events.set(events);
                listener.socket_is_ready(task);
            }
            events == 0
        });
        if !descriptor.watchers.is_empty() {
            self.list(fd, descriptor);
        }
    }

    /// Whether a task waits there in the middle of an exchange with its peer.
    pub(super) fn is_in_exchange(&self, fd: RawFd, events: i16) -> bool {
        let descriptors = self.descriptors.borrow();
        let in_exchange =
            |task: &Task| matches!(task.call.on_interrupt.get(), OnInterrupt::Sever | OnInterrupt::Detach);
        descriptors
            .get(fd as usize)
            .is_some_and(|found| found.watchers.iter().any(|(task, wanted)| wanted & events != 0 && in_exchange(task)))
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
        self.idle.set(0);
        self.hears_threads.set(false);
    }
}
