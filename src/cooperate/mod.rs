//! Making other extensions' blocking calls yield.
//!
//! Their waits end in a few libc functions, and `imports` replaces those, in the objects concerned only. A replacement
//! parks the task only directly inside a [`call`], which is made for the functions in `table` and by the PDO layer.
//! Everywhere else it is the libc function.

mod cancel;
mod client;
mod curl;
pub mod imports;
mod lookup;
#[cfg(mysqlnd)]
mod mysqli;
#[cfg(mysqlnd)]
pub mod mysqlnd;
mod pgsql;
mod redis;
mod stream;
mod table;
mod waits;

pub use cancel::CancelKey;
pub use pgsql::{drop_dead_persistent_links, forget_default_link};
pub use table::wrap_all;
#[cfg(mysqlnd)]
pub use waits::sending_lazily;

use crate::runtime::{OnInterrupt, Runtime, Task};
use crate::zend::{Exception, Result, Shared, Value, engine, exception, ini};

/// Runs foreign code in which the task may park. If a wait in it is interrupted, that is the exception pending afterwards,
/// whatever the foreign code made of it, and the second result is `Err`.
#[inline]
pub fn call<T>(task: &Task, on_interrupt: OnInterrupt, body: impl FnOnce() -> T) -> (T, Result<()>) {
    imports::ensure();
    let call = &task.call;
    let outer = (
        call.frame.replace(engine::current_frame()),
        call.on_interrupt.replace(on_interrupt),
        call.blocked_since.replace(0),
        call.socket.replace(0),
        call.interrupt.take(),
        call.is_connecting.take(),
    );
    let level = engine::error_reporting();
    let result = body();
    call.frame.set(outer.0);
    call.on_interrupt.set(outer.1);
    call.blocked_since.set(outer.2);
    call.socket.set(outer.3);
    call.is_connecting.set(outer.5);
    let Some(interrupt) = call.interrupt.replace(outer.4) else { return (result, Ok(())) };
    engine::set_error_reporting(level);
    Runtime::stop_if_dead(task);
    (result, Err(Exception::take().filter(Exception::is_exit).unwrap_or(interrupt).throw()))
}

/// A task in the middle of a [`call`].
struct Caller {
    runtime: &'static Runtime,
    task: Shared<Task>,
}

impl Caller {
    /// `None` where a wait must block as it does in stock PHP, and on other threads.
    #[inline]
    fn find() -> Option<Self> {
        let runtime = Runtime::active()?;
        let task = runtime.current();
        let frame = task.call.frame.get();
        (frame != 0 && frame == engine::current_frame() && ini::yields()).then_some(Self { runtime, task })
    }

    fn is_interrupted(&self) -> bool {
        self.task.call.interrupt.is_some()
    }

    /// `None` if this or an earlier wait of the call was interrupted. The exception stays pending and warnings are muted,
    /// so the foreign code runs no callback and reports nothing on its way out.
    #[inline]
    fn wait<T>(&self, wait: impl FnOnce() -> Result<T>) -> Option<T> {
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

/// This is a forked child, and the object belongs to the parent. Freeing it must not say goodbye to the parent's server.
pub fn disown(object: &Value) {
    let socket = pgsql::socket(object);
    #[cfg(mysqlnd)]
    let socket = socket.or_else(|| mysqli::socket_of(object));
    socket.inspect(|socket| crate::runtime::system::disconnect_copy(*socket));
}

/// The frames of all calls are gone, after a fatal error.
pub fn forget_calls() {
    stream::unprotect_all();
    client::forget_turns();
}
