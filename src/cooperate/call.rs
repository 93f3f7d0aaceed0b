//! Running foreign code in which a task may park.

use super::imports;
use crate::runtime::{OnInterrupt, Runtime, Subject, Task};
use crate::zend::{
    Exception, Result, engine,
    wrap::{WrappedCall, Wrapper},
};

/// Runs foreign code in which the task may park. If a wait in it is interrupted, that is the exception pending afterwards,
/// whatever the foreign code made of it, and the second result is `Err`.
#[inline]
pub fn call<T>(task: &Task, on_interrupt: OnInterrupt, body: impl FnOnce() -> T) -> (T, Result<()>) {
    imports::ensure();
    let (call, frame) = (&task.call, engine::current_frame());
    let outer = (
        call.frame.replace(frame),
        call.on_interrupt.replace(on_interrupt),
        call.blocked_since.replace(0),
        call.socket.replace(0),
        call.interrupt.take(),
        call.is_connecting.take(),
        call.subject.take(),
        call.write.take(),
        call.peer.take(),
    );
    let level = engine::error_reporting();
    let result = body();
    if call.frame.get() != frame && has_moved_on(task) {
        return (result, Ok(()));
    }
    call.frame.set(outer.0);
    call.on_interrupt.set(outer.1);
    call.blocked_since.set(outer.2);
    call.socket.set(outer.3);
    call.is_connecting.set(outer.5);
    call.subject.set(outer.6);
    call.write.replace(outer.7);
    call.peer.set(outer.8);
    let Some(interrupt) = call.interrupt.replace(outer.4) else { return (result, Ok(())) };
    engine::set_error_reporting(level);
    Runtime::stop_if_dead(task);
    (result, Err(Exception::take().filter(Exception::is_exit).unwrap_or(interrupt).throw()))
}

/// A call that a `Fiber` was suspended in is ending. Says whether its task is in a later call, which must not be disturbed.
#[cold]
fn has_moved_on(task: &Task) -> bool {
    !Runtime::task().is(task) || engine::is_running_frame(task.call.frame.get())
}

/// As `call`, for one that is about a descriptor.
pub(super) fn call_on(subject: Subject, task: &Task, on_interrupt: OnInterrupt, body: impl FnOnce()) -> Result<()> {
    let run = || {
        task.call.subject.set(subject);
        task.call.has_moved_data.set(false);
        body();
    };
    call(task, on_interrupt, run).1
}

/// A function that waits without a handle that another task could be using.
pub(super) struct Waits(OnInterrupt);

impl Waits {
    pub const SEVERING: Self = Self(OnInterrupt::Sever);
    pub const HARMLESS: Self = Self(OnInterrupt::TimeOut);
}

impl Wrapper for Waits {
    fn is_idle(&self) -> bool {
        !Runtime::is_in_use()
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        self::call(&Runtime::task(), self.0, || call.proceed()).1
    }
}

/// Runs the original function, which blocks as it does in stock PHP.
pub(super) fn pass_on(call: &WrappedCall) -> Result<()> {
    call.proceed();
    Ok(())
}
