//! The system calls that the runtime needs, behind safe functions.

#![allow(unsafe_code)]

use std::{
    io,
    mem::MaybeUninit,
    os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd},
    ptr,
};

use crate::pool::{MILLISECOND, NEVER, Nanos, SECOND};

/// The monotonic clock.
#[inline]
pub fn now() -> Nanos {
    let mut time = MaybeUninit::<libc::timespec>::uninit();
    // SAFETY: this clock always exists, so the call fills `time`.
    let time = unsafe {
        libc::clock_gettime(libc::CLOCK_MONOTONIC, time.as_mut_ptr());
        time.assume_init()
    };
    time.tv_sec as Nanos * SECOND + time.tv_nsec as Nanos
}

/// A timeout as `poll` takes it, rounded up so that no timer fires early.
fn milliseconds(timeout: Nanos) -> i32 {
    if timeout == NEVER { -1 } else { timeout.div_ceil(MILLISECOND).min(i32::MAX as u64) as i32 }
}

/// Takes over the descriptor that a system call has just returned.
fn own(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: every caller passes a new descriptor that nothing else owns.
    if descriptor < 0 { Err(io::Error::last_os_error()) } else { Ok(unsafe { OwnedFd::from_raw_fd(descriptor) }) }
}

pub(super) fn new_epoll() -> io::Result<OwnedFd> {
    // SAFETY: it takes no pointer.
    own(unsafe { libc::epoll_create1(libc::EPOLL_CLOEXEC) })
}

pub(super) fn new_event() -> io::Result<std::fs::File> {
    // SAFETY: it takes no pointer.
    own(unsafe { libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK) }).map(Into::into)
}

pub fn poll(descriptors: &mut [libc::pollfd], timeout: Nanos) -> i32 {
    // SAFETY: the pointer and the length are a slice's.
    unsafe { libc::poll(descriptors.as_mut_ptr(), descriptors.len() as _, milliseconds(timeout)) }
}

/// As `poll`, with that signal mask while it sleeps.
pub(super) fn poll_with_mask(
    descriptors: &mut [libc::pollfd],
    timeout: Nanos,
    mask: Option<&libc::sigset_t>,
) -> io::Result<usize> {
    let time = libc::timespec { tv_sec: (timeout / SECOND) as _, tv_nsec: (timeout % SECOND) as _ };
    let mask = mask.map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the pointer and the length are a slice's, and the mask is null or valid.
    let count = unsafe { libc::ppoll(descriptors.as_mut_ptr(), descriptors.len() as _, &raw const time, mask) };
    count.try_into().map_err(|_| io::Error::last_os_error())
}

pub fn is_readable(fd: RawFd, timeout: Nanos) -> bool {
    poll(&mut [libc::pollfd { fd, events: libc::POLLIN, revents: 0 }], timeout) > 0
}

/// Whether the peer has closed the socket, even if what it sent before is still to be read.
pub fn has_hung_up(socket: RawFd) -> bool {
    poll(&mut [libc::pollfd { fd: socket, events: libc::POLLRDHUP, revents: 0 }], 0) > 0
}

/// Ends a connection for both sides, and leaves the descriptor to its owner.
pub fn sever(socket: RawFd) {
    // SAFETY: it takes no pointer.
    unsafe { libc::shutdown(socket, libc::SHUT_RDWR) };
}

/// As `sever`, and throws away what has arrived, which is part of a reply that nobody may read.
pub fn sever_and_drain(socket: RawFd) {
    sever(socket);
    let mut scrap = [0_u8; 1024];
    // SAFETY: the pointer and the length are an array's.
    while unsafe { libc::recv(socket, scrap.as_mut_ptr().cast(), scrap.len(), libc::MSG_DONTWAIT) } > 0 {}
}

/// Takes a connection away from the owner of an open descriptor, who finds it closed.
pub fn detach(socket: RawFd) -> Option<OwnedFd> {
    // SAFETY: it takes no pointer, and a new descriptor is ours.
    let copy = unsafe {
        Some(libc::fcntl(socket, libc::F_DUPFD_CLOEXEC, 3))
            .filter(|copy| *copy >= 0)
            .map(|copy| OwnedFd::from_raw_fd(copy))
    };
    disconnect_copy(socket);
    copy
}

/// Points a descriptor at a dead socket, and leaves the connection to its other descriptors, such as a parent process's.
pub fn disconnect_copy(socket: RawFd) {
    if let Ok((dead, _)) = std::os::unix::net::UnixStream::pair() {
        // SAFETY: the target stays open, so its owner can still close it.
        unsafe { libc::dup3(dead.as_raw_fd(), socket, libc::O_CLOEXEC) };
    }
}

/// Blocks every signal in this thread, and returns the former mask.
pub(super) fn block_signals() -> libc::sigset_t {
    let (mut all, mut former) = (MaybeUninit::uninit(), MaybeUninit::zeroed());
    // SAFETY: both sets are filled before they are read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), former.as_mut_ptr());
        former.assume_init()
    }
}

pub(super) fn restore_signals(mask: &libc::sigset_t) {
    // SAFETY: the set is valid.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, ptr::null_mut()) };
}

/// While it is on, TCP collects several requests into one packet. Other sockets refuse the option, and need none.
pub fn cork(socket: RawFd, is_on: bool) {
    let value = libc::c_int::from(is_on);
    // SAFETY: the size is the value's.
    unsafe {
        libc::setsockopt(socket, libc::IPPROTO_TCP, libc::TCP_CORK, (&raw const value).cast(), size_of_val(&value) as _)
    };
}

/// The entries of the environment whose names begin so, each with the zero that ends it.
pub fn environment_beginning(start: &[u8]) -> Vec<u8> {
    unsafe extern "C" {
        static environ: *const *const libc::c_char;
    }
    let mut found = Vec::new();
    // SAFETY: the environment is null, or a list of C strings that ends with null. It is read as `getenv` reads it.
    unsafe {
        let mut entries = environ;
        while let Some(&entry) = entries.as_ref().filter(|entry| !entry.is_null()) {
            if start.iter().enumerate().all(|(place, byte)| *entry.add(place).cast::<u8>() == *byte) {
                found.extend(std::ffi::CStr::from_ptr(entry).to_bytes_with_nul());
            }
            entries = entries.add(1);
        }
    }
    found
}
