//! What the replacements for libc's functions share.

#![allow(unsafe_code)]

use std::ffi::c_int;

pub fn errno() -> c_int {
    std::io::Error::last_os_error().raw_os_error().unwrap_or_default()
}

pub fn set_errno(error: c_int) {
    // SAFETY: every thread has its own errno.
    unsafe { *libc::__errno_location() = error };
}

pub fn fail<T: From<i8>>(error: c_int) -> T {
    set_errno(error);
    T::from(-1)
}

pub fn is_blocking(fd: c_int) -> bool {
    // SAFETY: it takes no pointer.
    unsafe { libc::fcntl(fd, libc::F_GETFL) & libc::O_NONBLOCK == 0 }
}
