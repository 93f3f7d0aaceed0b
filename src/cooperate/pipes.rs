//! The replacements for libc's `read`, `write` and `flock`. Each has the contract of the function that it is named after.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use libc::{POLLIN, POLLOUT, pollfd};

use super::{
    caller::ParkableCall,
    errors::{errno, fail, is_blocking},
    waits::send,
};
use crate::pool::NEVER;
use crate::runtime::{Subject, system};

impl ParkableCall {
    /// False if the wait was interrupted. A regular file is always ready.
    fn await_pipe(&self, fd: c_int, events: i16) -> bool {
        let mut wanted = [pollfd { fd, events, revents: 0 }];
        // Another stream on the same pipe may have been faster.
        while !self.is_interrupted() && system::poll(&mut wanted, 0) <= 0 && is_blocking(fd) {
            self.wait(|| self.runtime.poll(&self.task, &mut wanted, NEVER));
        }
        !self.is_interrupted()
    }
}

pub unsafe extern "C" fn read(fd: c_int, bytes: *mut c_void, length: usize) -> isize {
    if ParkableCall::find().is_some_and(|caller| !caller.await_pipe(fd, POLLIN)) {
        // After any other lasting error, PHP takes the stream to have ended.
        return fail(libc::EBADF);
    }
    // SAFETY: the caller's own arguments.
    unsafe { libc::read(fd, bytes, length) }
}

/// It yields only on the call's own descriptor, because PHP's output and its log must not be interrupted.
pub unsafe extern "C" fn write(fd: c_int, bytes: *const c_void, mut length: usize) -> isize {
    if let Some(caller) = ParkableCall::find() {
        match caller.task.call.subject.get() {
            // SAFETY: on a socket, `write` is `send` without flags.
            Subject::Socket(socket) if socket == fd => return unsafe { send(fd, bytes, length, 0) },
            Subject::Pipe(pipe) if pipe == fd && is_blocking(fd) => {
                if !caller.await_pipe(fd, POLLOUT) {
                    return fail(libc::ECANCELED);
                }
                // A pipe that is ready takes this much at once, and PHP writes the rest in a loop.
                length = length.min(libc::PIPE_BUF);
            }
            _ => {}
        }
    }
    // SAFETY: the caller's own arguments, with a length that is no greater.
    unsafe { libc::write(fd, bytes, length) }
}

/// Nothing tells when a lock is free, so it is tried again and again.
pub unsafe extern "C" fn flock(fd: c_int, operation: c_int) -> c_int {
    // SAFETY: it takes no pointer.
    let lock = |operation| unsafe { libc::flock(fd, operation) };
    let Some(caller) = ParkableCall::find() else { return lock(operation) };
    // A command that another task starts meanwhile would inherit the descriptor, and keep the lock after it is closed here.
    // SAFETY: it takes no pointer.
    unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
    if operation & libc::LOCK_NB != 0 {
        return lock(operation);
    }
    let attempt = || match lock(operation | libc::LOCK_NB) {
        0 => Some(0),
        _ => Some(errno()).filter(|error| *error != libc::EWOULDBLOCK),
    };
    match caller.wait(|| caller.runtime.retry("a file lock", NEVER, attempt)).flatten() {
        Some(0) => 0,
        error => fail(error.unwrap_or(libc::ECANCELED)),
    }
}
