//! Waiting for child processes. A child whose task is interrupted is stopped, with its descendants, and reaped.

#![allow(unsafe_code)]

use std::{
    cell::RefCell,
    ffi::{c_char, c_int},
    mem::MaybeUninit,
};

use foldhash::HashMap;
use libc::pid_t;

use super::caller::ParkableCall;
use crate::pool::{NEVER, Nanos, SECOND};
use crate::runtime::{Runtime, Task, now, system};
use crate::zend::{Result, Shared, exception, request_local, sys};

/// How long a child has between `SIGTERM` and `SIGKILL`.
const GRACE: Nanos = SECOND;

struct Child {
    /// The process that has started it.
    parent: u32,
    task: Shared<Task>,
    /// The task is in a call that lasts until the child has ended.
    is_awaited: bool,
}

/// Those that tasks have started or are waiting for.
#[derive(Default)]
struct Children(RefCell<HashMap<pid_t, Child>>);

request_local!(Children);

impl Child {
    fn note(id: pid_t, is_awaited: bool) {
        let child = Self { parent: std::process::id(), task: Runtime::task(), is_awaited };
        Children::with(|all| all.0.borrow_mut().insert(id, child));
    }

    fn forget(id: pid_t) -> Option<Self> {
        Children::with_existing(|all| all.0.borrow_mut().remove(&id))?
    }

    /// No call of its task is under way. If the script has ended under that task, it must not wait for the child.
    fn kill_if_orphaned(&self, id: pid_t) -> bool {
        let is_orphaned = self.parent == std::process::id() && (self.is_awaited || self.task.was_dropped());
        if is_orphaned && is_running(id) {
            signal_family(id, libc::SIGKILL);
        }
        is_orphaned
    }
}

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

impl ParkableCall {
    fn await_end(&self, child: pid_t, deadline: Nanos) -> Result<()> {
        self.runtime.retry("a child process", deadline, || (!is_running(child)).then_some(())).map(drop)
    }

    /// Returns once reaping the child will not block.
    fn outlive(&self, child: pid_t) {
        if !is_running(child) {
            return;
        }
        Child::note(child, true);
        if self.wait(|| self.await_end(child, NEVER)).is_none() && is_running(child) {
            signal_family(child, libc::SIGTERM);
            exception::set_aside(|| exception::ignore(self.runtime.shield(|| self.await_end(child, now() + GRACE))));
            if is_running(child) {
                signal_family(child, libc::SIGKILL);
            }
        }
        Child::forget(child);
    }
}

pub unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> *mut libc::FILE {
    // SAFETY: the caller's own arguments.
    let file = unsafe { libc::popen(command, mode) };
    let is_awaited = ParkableCall::find().is_some();
    if !file.is_null() && (is_awaited || Runtime::with_existing(Runtime::current_id) > Some(0)) {
        // SAFETY: `popen` has just returned the file.
        Child::note(unsafe { sys::ap_pipe_child(file.cast()) }, is_awaited);
    }
    file
}

pub unsafe extern "C" fn pclose(file: *mut libc::FILE) -> c_int {
    // SAFETY: the caller passes what `popen` has returned. PHP writes past its buffer, which is therefore empty.
    unsafe {
        let id = sys::ap_pipe_child(file.cast());
        let child = Child::forget(id);
        if let Some(caller) = ParkableCall::find() {
            // The child may be waiting for the end of its input.
            system::disconnect_copy(libc::fileno(file));
            caller.outlive(id);
        } else if let Some(child) = child {
            child.kill_if_orphaned(id);
        }
        libc::pclose(file)
    }
}

pub unsafe extern "C" fn waitpid(child: pid_t, status: *mut c_int, options: c_int) -> pid_t {
    if let Some(caller) = ParkableCall::find().filter(|_| options == 0) {
        caller.outlive(child);
    }
    // SAFETY: the caller's own arguments.
    unsafe { libc::waitpid(child, status, options) }
}

pub(super) fn end_request() {
    for (id, child) in Children::with_existing(|all| all.0.take()).unwrap_or_default() {
        if child.kill_if_orphaned(id) && id > 0 {
            // SAFETY: the status may be null.
            unsafe { libc::waitpid(id, std::ptr::null_mut(), 0) };
        }
    }
}
