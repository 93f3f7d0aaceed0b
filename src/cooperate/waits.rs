//! The replacements for libc's waits. Each has the contract of the function that it is named after.

#![allow(unsafe_code)]

use super::frameworks::is_called_by_react;
use std::{
    cell::Cell,
    ffi::{c_int, c_uint, c_void},
    ptr, slice,
    time::Duration,
};

use libc::{MSG_DONTWAIT, POLLERR, POLLHUP, POLLIN, POLLOUT, POLLPRI, fd_set, pollfd, sockaddr, socklen_t};

use super::{
    blocking::Blocking,
    caller::ParkableCall,
    errors::{errno, fail, is_blocking},
    preview,
};
use crate::pool::{MILLISECOND, NEVER, Nanos, SECOND};
use crate::runtime::{OnInterrupt, Runtime, Write, now, system};
use crate::zend::{exception::ERROR, sys};

thread_local! {
    static SOCKET_TIMEOUT: Cell<Option<Duration>> = const { Cell::new(None) };
    static HOLDS_SENDS: Cell<bool> = const { Cell::new(false) };
    static EXTRA_SEND_FLAGS: Cell<c_int> = const { Cell::new(0) };
}

/// What `work` sends over plain TCP leaves with the next message, or after about 0.2 s. That saves the peer a wake-up.
#[cfg(mysqlnd)]
pub fn sending_lazily<T>(work: impl FnOnce() -> T) -> T {
    EXTRA_SEND_FLAGS.set(libc::MSG_MORE);
    let result = work();
    EXTRA_SEND_FLAGS.set(0);
    result
}

/// `work` finds its socket full and silent, so a client library that does not block keeps what it would send. It must not wait.
pub fn holding_sends<T>(work: impl FnOnce() -> T) -> T {
    HOLDS_SENDS.set(true);
    let result = work();
    HOLDS_SENDS.set(false);
    result
}

/// Bounds each wait on the sockets that `work` connects. For library calls that take no timeout, on worker threads.
pub fn with_socket_timeout<T>(timeout: Duration, work: impl FnOnce() -> T) -> T {
    SOCKET_TIMEOUT.set(Some(timeout));
    let result = work();
    SOCKET_TIMEOUT.set(None);
    result
}

/// A TLS stream counts as non-blocking for as long as one of its calls waits, and the first call to end makes the socket
/// blocking again. So each task puts back the mode that the script set before it parks, and its own after.
fn while_parked<T>(socket: usize, park: impl FnOnce() -> T) -> T {
    let socket = socket as *mut sys::php_netstream_data_t;
    // SAFETY: the address is zero, or that of the socket of a protected stream.
    if unsafe { socket.as_ref() }.is_none_or(|socket| socket.is_blocked as u8 != 0) {
        return park();
    }
    // SAFETY: as above.
    unsafe { (*socket).is_blocked = true as _ };
    let result = park();
    // SAFETY: as above.
    unsafe {
        (*socket).is_blocked = false as _;
        sys::php_set_sock_blocking((*socket).socket, false as _);
    }
    result
}

impl ParkableCall {
    fn poll(&self, descriptors: &mut [pollfd], timeout: Nanos) -> c_int {
        let deadline = if timeout == NEVER { NEVER } else { now().saturating_add(timeout) };
        if let [only] = descriptors {
            self.note_exchange(only.fd);
        }
        let wait = || {
            self.holding_out(
                &mut &mut *descriptors,
                |descriptors| self.runtime.poll(&self.task, descriptors, deadline),
                |descriptors, write, limit| self.await_answer(descriptors, deadline, write, limit),
            )
        };
        let ready = self.wait(|| while_parked(self.task.call.socket.get(), wait));
        ready.unwrap_or_else(|| match self.task.call.on_interrupt.get() {
            policy @ (OnInterrupt::Sever | OnInterrupt::Detach) => {
                for descriptor in descriptors.iter_mut() {
                    if policy == OnInterrupt::Detach && !self.task.call.detached.is_some() {
                        self.task.call.detached.replace(system::detach(descriptor.fd));
                    }
                    system::sever_and_drain(descriptor.fd);
                    descriptor.revents = descriptor.events | POLLHUP;
                }
                descriptors.len() as c_int
            }
            OnInterrupt::TimeOut => 0,
            OnInterrupt::Fail => fail(libc::EIO),
        })
    }

    /// Lets other tasks run even if the loop has no time to wait, and returns early if they may have changed its plans.
    fn poll_as_loop(&self, descriptors: &mut [pollfd], timeout: Nanos) {
        let deadline = now().saturating_add(timeout);
        self.wait(|| {
            if timeout == 0 {
                self.runtime.suspend()
            } else {
                self.runtime.watch_as_loop(&self.task, descriptors, deadline)
            }
        });
        system::poll(descriptors, 0);
    }

    /// Repeats a transfer on a blocking socket without blocking, and parks in between.
    fn transfer(&self, fd: c_int, events: i16, flags: c_int, attempt: impl Fn(c_int) -> isize) -> isize {
        self.note_exchange(fd);
        loop {
            if self.is_interrupted() && self.task.call.on_interrupt.get() == OnInterrupt::Sever {
                system::sever_and_drain(fd);
                return attempt(flags | MSG_DONTWAIT | libc::MSG_NOSIGNAL);
            }
            let count = attempt(flags | MSG_DONTWAIT);
            if count >= 0 || errno() != libc::EAGAIN || flags & MSG_DONTWAIT != 0 {
                return count;
            }
            if !is_blocking(fd) || self.poll(&mut [pollfd { fd, events, revents: 0 }], NEVER) <= 0 {
                return fail(libc::EAGAIN);
            }
        }
    }

    /// Returns the time that a signal has cut off.
    fn sleep(&self, duration: Nanos) -> Nanos {
        let sleep = |_: &mut ()| self.runtime.sleep_until_signal(duration, &self.task.call.blocked_since);
        let go_on = |state: &mut (), _: &Write, limit| (now() < limit).then(|| sleep(state)).transpose();
        self.wait(|| self.holding_out(&mut (), sleep, go_on)).unwrap_or_default()
    }
}

pub unsafe extern "C" fn poll(descriptors: *mut pollfd, count: libc::nfds_t, timeout: c_int) -> c_int {
    // SAFETY: the caller passes that many descriptors.
    let all = if count == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(descriptors, count as usize) } };
    let limit = Nanos::try_from(timeout).map_or(NEVER, |timeout| timeout * MILLISECOND);
    if preview::is_under_way() {
        preview::note(all, limit);
        return system::poll(all, 0);
    }
    if timeout != 0 {
        if let Some(caller) = ParkableCall::find() {
            return caller.poll(all, limit);
        }
        if let [only] = all
            && Runtime::active().is_some_and(|runtime| runtime.is_watched(only.fd, only.events & (POLLIN | POLLOUT)))
        {
            ERROR.throw(
                "Another task is in the middle of an exchange on this socket, and this call cannot wait for its turn",
            );
            return 0;
        }
    }
    // SAFETY: the caller's own arguments.
    unsafe { libc::poll(descriptors, count, timeout) }
}

pub unsafe extern "C" fn select(
    count: c_int,
    read: *mut fd_set,
    write: *mut fd_set,
    urgent: *mut fd_set,
    timeout: *mut libc::timeval,
) -> c_int {
    // SAFETY: the timeout is null or valid.
    let limit =
        unsafe { timeout.as_ref() }.map_or(NEVER, |time| duration(time.tv_sec, time.tv_usec.saturating_mul(1_000)));
    let caller = ParkableCall::find();
    let is_loop = caller.is_some() && is_called_by_react();
    let Some(caller) = caller.filter(|_| limit > 0 || is_loop) else {
        // SAFETY: the caller's own arguments.
        return unsafe { libc::select(count, read, write, urgent, timeout) };
    };
    let sets = [(read, POLLIN, POLLHUP | POLLERR), (write, POLLOUT, POLLERR), (urgent, POLLPRI, 0)];
    // PHP may be built with sets larger than libc's, so the bits are addressed directly.
    let bit = |set: *mut fd_set, fd: c_int| {
        (set.cast::<usize>().wrapping_add(fd as usize / usize::BITS as usize), 1 << (fd as u32 % usize::BITS))
    };
    // SAFETY: a set that is not null has a bit for each descriptor below `count`.
    let contains = |set: *mut fd_set, fd| !set.is_null() && unsafe { *bit(set, fd).0 } & bit(set, fd).1 != 0;
    let wanted =
        |fd| sets.iter().filter(|(set, ..)| contains(*set, fd)).fold(0, |events, (_, event, _)| events | event);
    let mut descriptors: Vec<_> =
        (0..count).map(|fd| pollfd { fd, events: wanted(fd), revents: 0 }).filter(|one| one.events != 0).collect();
    if is_loop {
        caller.poll_as_loop(&mut descriptors, limit);
    } else {
        caller.poll(&mut descriptors, limit);
    }
    if caller.is_interrupted() {
        return fail(libc::EINTR);
    }
    if descriptors.iter().any(|descriptor| descriptor.revents & libc::POLLNVAL != 0) {
        caller.wait(|| Err::<(), _>(ERROR.throw("A stream was closed while this task was waiting for it")));
        return fail(libc::EBADF);
    }
    let mut ready = 0;
    for descriptor in &descriptors {
        for (set, event, also) in sets.iter().filter(|(_, event, _)| descriptor.events & event != 0) {
            if descriptor.revents & (event | also) != 0 {
                ready += 1;
            } else {
                // SAFETY: as in `contains`.
                unsafe { *bit(*set, descriptor.fd).0 &= !bit(*set, descriptor.fd).1 };
            }
        }
    }
    ready
}

pub unsafe extern "C" fn sendto(
    fd: c_int,
    bytes: *const c_void,
    length: usize,
    flags: c_int,
    to: *const sockaddr,
    to_length: socklen_t,
) -> isize {
    if HOLDS_SENDS.get() {
        return fail(libc::EAGAIN);
    }
    // Only the first send is lazy, because another task may run before the next.
    let flags = flags | EXTRA_SEND_FLAGS.take();
    // SAFETY: the caller's own arguments, less what has been moved.
    let attempt = |flags, done| unsafe { libc::sendto(fd, bytes.byte_add(done), length - done, flags, to, to_length) };
    let Some(caller) = ParkableCall::find() else { return attempt(flags, 0) };
    match Blocking::of(&caller, fd, POLLOUT, flags) {
        Some(blocking) => blocking.transfer(length, |done| attempt(flags | MSG_DONTWAIT, done)),
        None => caller.transfer(fd, POLLOUT, flags, |flags| attempt(flags, 0)),
    }
}

pub unsafe extern "C" fn send(fd: c_int, bytes: *const c_void, length: usize, flags: c_int) -> isize {
    // SAFETY: `send` is `sendto` without an address.
    unsafe { sendto(fd, bytes, length, flags, ptr::null(), 0) }
}

pub unsafe extern "C" fn recvfrom(
    fd: c_int,
    bytes: *mut c_void,
    length: usize,
    flags: c_int,
    from: *mut sockaddr,
    from_length: *mut socklen_t,
) -> isize {
    if HOLDS_SENDS.get() {
        return fail(libc::EAGAIN);
    }
    // SAFETY: the caller's own arguments, less what has been moved.
    let attempt =
        |flags, done| unsafe { libc::recvfrom(fd, bytes.byte_add(done), length - done, flags, from, from_length) };
    let Some(caller) = ParkableCall::find() else { return attempt(flags, 0) };
    match Blocking::of(&caller, fd, POLLIN, flags) {
        Some(blocking) => blocking.receive(length, flags, |done| attempt(flags | MSG_DONTWAIT, done)),
        None => caller.transfer(fd, POLLIN, flags, |flags| attempt(flags, 0)),
    }
}

pub unsafe extern "C" fn recv(fd: c_int, bytes: *mut c_void, length: usize, flags: c_int) -> isize {
    // SAFETY: `recv` is `recvfrom` without an address.
    unsafe { recvfrom(fd, bytes, length, flags, ptr::null_mut(), ptr::null_mut()) }
}

pub unsafe extern "C" fn connect(fd: c_int, address: *const sockaddr, length: socklen_t) -> c_int {
    if let Some(timeout) = SOCKET_TIMEOUT.get() {
        let time = libc::timeval { tv_sec: timeout.as_secs() as _, tv_usec: timeout.subsec_micros().into() };
        for option in [libc::SO_RCVTIMEO, libc::SO_SNDTIMEO] {
            // SAFETY: the pointer and the size are those of `time`.
            unsafe {
                libc::setsockopt(fd, libc::SOL_SOCKET, option, (&raw const time).cast(), size_of_val(&time) as _)
            };
        }
    }
    // SAFETY: the caller's own arguments.
    let attempt = || unsafe { libc::connect(fd, address, length) };
    if let Some(caller) = ParkableCall::find() {
        // A client that reconnects by itself must not send an interrupted command again.
        if caller.is_interrupted() {
            return fail(libc::ECANCELED);
        }
        caller.task.call.is_connecting.set(true);
        if let Some(blocking) = Blocking::of(&caller, fd, POLLOUT, 0) {
            return blocking.connect(attempt);
        }
    }
    attempt()
}

pub unsafe extern "C" fn close(fd: c_int) -> c_int {
    Runtime::with_existing(|runtime| runtime.closing(fd));
    // SAFETY: the caller's own argument.
    unsafe { libc::close(fd) }
}

fn duration(seconds: i64, nanoseconds: i64) -> Nanos {
    (seconds.max(0) as Nanos).saturating_mul(SECOND).saturating_add(nanoseconds.max(0) as Nanos)
}

pub unsafe extern "C" fn sleep(seconds: c_uint) -> c_uint {
    // SAFETY: it takes no pointer.
    ParkableCall::find()
        .map(|caller| caller.sleep(Nanos::from(seconds) * SECOND))
        .map_or_else(|| unsafe { libc::sleep(seconds) }, |left| (left / SECOND) as c_uint)
}

pub unsafe extern "C" fn usleep(microseconds: c_uint) -> c_int {
    // SAFETY: it takes no pointer.
    ParkableCall::find()
        .map(|caller| caller.sleep(Nanos::from(microseconds) * 1_000))
        .map_or_else(|| unsafe { libc::usleep(microseconds) }, |left| if left > 0 { fail(libc::EINTR) } else { 0 })
}

pub unsafe extern "C" fn nanosleep(wanted: *const libc::timespec, left: *mut libc::timespec) -> c_int {
    // SAFETY: the pointer is null or valid.
    let time = unsafe { wanted.as_ref() }.filter(|time| time.tv_sec >= 0 && (0..SECOND as i64).contains(&time.tv_nsec));
    let slept = time.and_then(|time| Some(ParkableCall::find()?.sleep(duration(time.tv_sec, time.tv_nsec))));
    match slept {
        // SAFETY: the caller's own arguments.
        None => unsafe { libc::nanosleep(wanted, left) },
        Some(0) => 0,
        Some(rest) => {
            // SAFETY: the pointer is null or valid.
            if let Some(left) = unsafe { left.as_mut() } {
                *left = libc::timespec { tv_sec: (rest / SECOND) as _, tv_nsec: (rest % SECOND) as _ };
            }
            fail(libc::EINTR)
        }
    }
}
