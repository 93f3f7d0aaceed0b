//! Waiting for child processes. A child whose task is interrupted is stopped, with its descendants, and reaped.

use std::{cell::RefCell, ffi::c_int, mem::MaybeUninit};

use libc::pid_t;

use super::caller::Caller;
use crate::pool::{NEVER, Nanos, SECOND};
use crate::runtime::{now, system};
use crate::zend::{Result, exception, request_local, sys};

/// How long a child has between `SIGTERM` and `SIGKILL`.
const GRACE: Nanos = SECOND;

/// Those that a task is waiting for, each after the process that has started it.
#[derive(Default)]
struct Awaited(RefCell<Vec<(u32, pid_t)>>);
request_local!(Awaited);

/// False too for a process that is no child of ours. It does not reap.
fn is_running(child: pid_t) -> bool {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: the struct is zeroed, and the call fills it in only if the child has ended.
    unsafe {
        let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        child > 0
            && libc::waitid(libc::P_PID, child as _, info.as_mut_ptr(), flags) == 0
            && info.assume_init().si_pid() == 0
    }
}

/// A command runs in a shell, whose own children would outlive it.
fn signal_family(process: pid_t, signal: c_int) {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(process, signal) };
    for child in lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|child| child.parse().ok()) {
        signal_family(child, signal);
    }
}

impl Caller {
    fn await_end(&self, child: pid_t, deadline: Nanos) -> Result<()> {
        self.runtime.retry("a child process", deadline, || (!is_running(child)).then_some(())).map(drop)
    }

    /// Returns once reaping the child will not block.
    fn outlive(&self, child: pid_t) {
        if !is_running(child) {
            return;
        }
        Awaited::with(|all| all.0.borrow_mut().push((std::process::id(), child)));
        if self.wait(|| self.await_end(child, NEVER)).is_none() && is_running(child) {
            signal_family(child, libc::SIGTERM);
            exception::set_aside(|| exception::ignore(self.runtime.shield(|| self.await_end(child, now() + GRACE))));
            if is_running(child) {
                signal_family(child, libc::SIGKILL);
            }
        }
        Awaited::with(|all| all.0.borrow_mut().retain(|(_, other)| *other != child));
    }
}

pub unsafe extern "C" fn pclose(file: *mut libc::FILE) -> c_int {
    // SAFETY: the caller passes what `popen` has returned. PHP writes past its buffer, which is therefore empty.
    unsafe {
        if let Some(caller) = Caller::find() {
            // The child may be waiting for the end of its input.
            system::disconnect_copy(libc::fileno(file));
            caller.outlive(sys::ap_pipe_child(file.cast()));
        }
        libc::pclose(file)
    }
}

pub unsafe extern "C" fn waitpid(child: pid_t, status: *mut c_int, options: c_int) -> pid_t {
    if let Some(caller) = Caller::find().filter(|_| options == 0) {
        caller.outlive(child);
    }
    // SAFETY: the caller's own arguments.
    unsafe { libc::waitpid(child, status, options) }
}

/// A fatal error has struck while a task was waiting for these.
pub(super) fn end_request() {
    for (parent, child) in Awaited::with_existing(|all| all.0.take()).unwrap_or_default() {
        if parent == std::process::id() {
            if is_running(child) {
                signal_family(child, libc::SIGKILL);
            }
            // SAFETY: the status may be null.
            unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
        }
    }
}
