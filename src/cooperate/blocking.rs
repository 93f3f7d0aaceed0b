//! libc's calls on a blocking socket, for the sockets extension, which leaves their timeouts and whole transfers to the kernel.

#![allow(unsafe_code)]

use std::{ffi::c_int, mem::MaybeUninit};

use libc::{MSG_DONTWAIT, POLLIN, POLLOUT, pollfd, sockaddr, socklen_t};

use super::{
    caller::ParkableCall,
    errors::{errno, fail, is_blocking, set_errno},
};
use crate::pool::{NEVER, Nanos, SECOND};
use crate::runtime::{Subject, now, system};
use crate::zend::exception::ERROR;

/// Tells a socket from a later one with the same descriptor.
fn identity(fd: c_int) -> Option<libc::ino_t> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: the call fills the struct when it succeeds.
    unsafe { (libc::fstat(fd, status.as_mut_ptr()) == 0).then(|| status.assume_init().st_ino) }
}

fn option<T: Copy>(fd: c_int, name: c_int, mut value: T) -> T {
    let mut size = size_of::<T>() as socklen_t;
    // SAFETY: the pointer and the size are those of `value`, which the callers make of integers.
    unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, name, (&raw mut value).cast(), &raw mut size) };
    value
}

/// One call of the sockets extension on a blocking socket.
pub(super) struct Blocking {
    caller: ParkableCall,
    wanted: pollfd,
    identity: Option<libc::ino_t>,
    deadline: Nanos,
}

impl Blocking {
    fn find(fd: c_int, events: i16, flags: c_int) -> Option<Self> {
        Self::of(&ParkableCall::find()?, fd, events, flags)
    }

    #[inline]
    pub fn of(caller: &ParkableCall, fd: c_int, events: i16, flags: c_int) -> Option<Self> {
        matches!(caller.task.call.subject.get(), Subject::Socket(_))
            .then(|| Self::new(caller.clone(), fd, events, flags))?
    }

    fn new(caller: ParkableCall, fd: c_int, events: i16, flags: c_int) -> Option<Self> {
        if flags & MSG_DONTWAIT != 0 || !is_blocking(fd) {
            return None;
        }
        let name = if events == POLLIN { libc::SO_RCVTIMEO } else { libc::SO_SNDTIMEO };
        let time = option(fd, name, libc::timeval { tv_sec: 0, tv_usec: 0 });
        let limit = (time.tv_sec as Nanos).saturating_mul(SECOND).saturating_add(time.tv_usec as Nanos * 1_000);
        let deadline = if limit == 0 { NEVER } else { now().saturating_add(limit) };
        Some(Self { caller, wanted: pollfd { fd, events, revents: 0 }, identity: identity(fd), deadline })
    }

    /// The error is what the call must fail with.
    fn park(&self) -> Result<(), c_int> {
        let Self { caller, wanted, deadline, .. } = self;
        caller.note_exchange(wanted.fd);
        let ready = caller.wait(|| {
            let ready = caller.runtime.poll(&caller.task, &mut [*wanted], *deadline)?;
            if self.is_open() {
                Ok(ready)
            } else {
                Err(ERROR.throw("The socket was closed while this task was waiting for it"))
            }
        });
        ready.ok_or(libc::ECANCELED).and_then(|ready| if ready > 0 { Ok(()) } else { Err(libc::EAGAIN) })
    }

    fn is_open(&self) -> bool {
        identity(self.wanted.fd) == self.identity
    }

    /// `attempt` gets the count so far, and must not block. It is repeated until `least` bytes have moved.
    pub fn transfer(&self, least: usize, attempt: impl Fn(usize) -> isize) -> isize {
        let mut done = 0;
        loop {
            let outcome = match attempt(done) {
                0 => return done as isize,
                count @ 1.. => {
                    done += count as usize;
                    if done >= least {
                        return done as isize;
                    }
                    Ok(())
                }
                _ if errno() == libc::EAGAIN => self.park(),
                _ => Err(errno()),
            };
            if let Err(error) = outcome {
                // The rest of a message must reach nobody.
                if self.caller.is_interrupted()
                    && (done > 0 || self.caller.task.call.has_moved_data.get())
                    && self.is_open()
                {
                    system::sever(self.wanted.fd);
                }
                return if done > 0 { done as isize } else { fail(error) };
            }
        }
    }

    pub fn receive(&self, length: usize, flags: c_int, attempt: impl Fn(usize) -> isize) -> isize {
        let wants_all = flags & (libc::MSG_WAITALL | libc::MSG_PEEK) == libc::MSG_WAITALL;
        let is_whole = wants_all && option(self.wanted.fd, libc::SO_TYPE, 0) == libc::SOCK_STREAM;
        let count = self.transfer(if is_whole { length } else { 0 }, attempt);
        // A line is read a byte at a time, by a loop that looks at the error even after a success.
        if count >= 0 {
            self.caller.task.call.has_moved_data.set(true);
            set_errno(0);
        }
        count
    }

    /// `attempt` is the plain call.
    pub fn connect(&self, attempt: impl Fn() -> c_int) -> c_int {
        let fd = self.wanted.fd;
        let start = || {
            // SAFETY: neither takes a pointer.
            let set = |is_on: bool| unsafe {
                let others = libc::fcntl(fd, libc::F_GETFL) & !libc::O_NONBLOCK;
                libc::fcntl(fd, libc::F_SETFL, if is_on { others | libc::O_NONBLOCK } else { others })
            };
            if !self.is_open() {
                return Some(libc::EBADF);
            }
            set(true);
            let error = if attempt() == 0 { 0 } else { errno() };
            set(false);
            // The queue of a Unix socket is full.
            (error != libc::EAGAIN).then_some(error)
        };
        let started = self.caller.wait(|| self.caller.runtime.retry("room in a socket's queue", self.deadline, start));
        let error = match started.map_or(libc::ECANCELED, |error| error.unwrap_or(libc::EAGAIN)) {
            libc::EINPROGRESS => match self.park() {
                Ok(()) => option(fd, libc::SO_ERROR, 0),
                Err(libc::EAGAIN) => libc::EINPROGRESS,
                Err(error) => error,
            },
            error => error,
        };
        if error == 0 { 0 } else { fail(error) }
    }
}

/// Has the contract of libc's.
pub unsafe extern "C" fn accept4(fd: c_int, address: *mut sockaddr, length: *mut socklen_t, flags: c_int) -> c_int {
    if let Some(blocking) = Blocking::find(fd, POLLIN, 0) {
        while !system::is_readable(fd, 0) {
            if let Err(error) = blocking.park() {
                return fail(error);
            }
        }
    }
    // SAFETY: the caller's own arguments.
    unsafe { libc::accept4(fd, address, length, flags) }
}

pub unsafe extern "C" fn accept(fd: c_int, address: *mut sockaddr, length: *mut socklen_t) -> c_int {
    // SAFETY: `accept` is `accept4` without flags.
    unsafe { accept4(fd, address, length, 0) }
}

/// Has the contract of libc's.
pub unsafe extern "C" fn recvmsg(fd: c_int, message: *mut libc::msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own arguments.
    let attempt = |flags| unsafe { libc::recvmsg(fd, message, flags) };
    let blocking = Blocking::find(fd, POLLIN, flags).filter(|_| flags & libc::MSG_WAITALL == 0);
    blocking.map_or_else(|| attempt(flags), |blocking| blocking.transfer(0, |_| attempt(flags | MSG_DONTWAIT)))
}

/// Has the contract of libc's.
pub unsafe extern "C" fn sendmsg(fd: c_int, message: *const libc::msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own arguments.
    let attempt = |message, flags| unsafe { libc::sendmsg(fd, message, flags) };
    let Some(blocking) = Blocking::find(fd, POLLOUT, flags) else { return attempt(message, flags) };
    // SAFETY: the caller passes a message with that many parts.
    let (whole, parts) = unsafe {
        let parts = std::ptr::NonNull::new((*message).msg_iov).unwrap_or(std::ptr::NonNull::dangling());
        (*message, std::slice::from_raw_parts(parts.as_ptr(), (*message).msg_iovlen as _))
    };
    blocking.transfer(parts.iter().map(|part| part.iov_len).sum(), |done| {
        let mut skipped = done;
        let cut = |part: &libc::iovec| {
            let gone = skipped.min(part.iov_len);
            skipped -= gone;
            libc::iovec { iov_base: part.iov_base.wrapping_byte_add(gone), iov_len: part.iov_len - gone }
        };
        let (mut rest, mut remainder): (Vec<_>, _) = (parts.iter().map(cut).collect(), whole);
        remainder.msg_iov = rest.as_mut_ptr();
        // Descriptors and credentials have gone with the first byte.
        if done > 0 {
            remainder.msg_controllen = 0;
        }
        attempt(&raw const remainder, flags | MSG_DONTWAIT)
    })
}
