//! How a replaced libc function finds the task that it may park.

use std::os::fd::RawFd;

use crate::runtime::{OnInterrupt, Runtime, Task};
use crate::zend::{Result, Shared, engine, exception, ini};

/// A task in the middle of a [`call`](super::call()).
#[derive(Clone)]
pub(super) struct ParkableCall {
    pub runtime: Shared<Runtime>,
    pub task: Shared<Task>,
}

impl ParkableCall {
    /// `None` where a wait must block as it does in stock PHP, and on other threads.
    #[inline]
    pub fn find() -> Option<Self> {
        let runtime = Runtime::active()?;
        let task = runtime.current();
        let frame = task.call.frame.get();
        (frame != 0 && frame == engine::current_frame() && ini::yields()).then_some(Self { runtime, task })
    }

    pub fn is_interrupted(&self) -> bool {
        self.task.call.interrupt.is_some()
    }

    /// If the task never runs again, nobody may read from that socket.
    pub fn note_exchange(&self, socket: RawFd) {
        if self.task.call.on_interrupt.get() != OnInterrupt::TimeOut {
            self.task.call.peer.set(Some(socket));
        }
    }

    /// `None` if this or an earlier wait of the call was interrupted. The exception stays pending and warnings are muted,
    /// so the foreign code runs no callback and reports nothing on its way out.
    #[inline]
    pub fn wait<T>(&self, wait: impl FnOnce() -> Result<T>) -> Option<T> {
        if self.is_interrupted() {
            return None;
        }
        let was_waiting = self.task.call.is_waiting.replace(true);
        let outcome = exception::set_aside(|| exception::catch(wait()));
        self.task.call.is_waiting.set(was_waiting);
        outcome
            .map_err(|interrupt| {
                self.task.call.interrupt.set(interrupt.clone());
                engine::set_error_reporting(0);
                interrupt.throw()
            })
            .ok()
    }
}
