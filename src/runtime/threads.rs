//! Work on other threads, and futures that a task waits for.
//!
//! A future is polled on the PHP thread, by the task that wants its result. Its waker writes to the `mailbox`.
//! PHP values never leave the PHP thread.

use std::{
    cell::{Cell, RefCell},
    io,
    sync::{Mutex, PoisonError},
    task::{Context, Poll},
    time::Duration,
};

use super::{Runtime, Wait, system};
use crate::pool::NEVER;
use crate::zend::{Result, Shared, Thrown, exception::ERROR};

fn failure(error: io::Error) -> Thrown {
    ERROR.throw(format!("Cannot hand work to another thread: {error}"))
}

/// tokio panics if it cannot start its worker, and leaves work queued for ever if it cannot start a thread for that.
fn try_threads(count: usize) -> io::Result<()> {
    // A new thread inherits the mask.
    let mask = system::block_signals();
    let inner = move || if count > 1 { try_threads(count - 1) } else { Ok(()) };
    let thread = std::thread::Builder::new().spawn(inner);
    system::restore_signals(&mask);
    thread?.join().unwrap_or(Ok(()))
}

/// As `tokio`, for work that blocks.
pub fn tokio_with_spare_thread() -> Result<&'static tokio::runtime::Runtime> {
    let tokio = tokio()?;
    try_threads(1).map_err(failure)?;
    Ok(tokio)
}

/// The process's tokio runtime, started on first need. Threads do not survive a fork, so a child starts its own.
pub fn tokio() -> Result<&'static tokio::runtime::Runtime> {
    static STARTED: Mutex<Option<(u32, &'static tokio::runtime::Runtime)>> = Mutex::new(None);
    let start = || {
        let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, runtime)) = started.filter(|(process, _)| *process == std::process::id()) {
            return Ok(runtime);
        }
        // The worker, and one for blocking work. The kernel counts a thread for a moment after it has ended.
        try_threads(2)?;
        std::thread::sleep(Duration::from_micros(200));
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        // Signals are for the PHP thread.
        builder
            .worker_threads(1)
            .thread_name("async_pool")
            .enable_all()
            .on_thread_start(|| _ = system::block_signals());
        Ok(started.insert((std::process::id(), Box::leak(Box::new(builder.build()?)))).1)
    };
    start().map_err(failure)
}

impl Runtime {
    /// Parks the task until the future is done. If the wait is interrupted, the future is dropped.
    pub fn wait_for<T>(&self, what: &'static str, future: impl Future<Output = T> + 'static) -> Result<T>
    where
        T: 'static,
    {
        let (task, tokio, wait) = (self.current(), tokio()?, Wait::Thread(what));
        let mailbox = self.threads.mailbox().map_err(failure)?;
        let event = mailbox.event();
        self.reactor.hear_threads(event).map_err(failure)?;
        // In a `Shared`, so that its sockets are closed even if this frame is never left.
        let pending = Shared::new((mailbox.waker(&task), RefCell::new(Box::pin(future))));
        let attempt = || {
            let _context = tokio.enter();
            match pending.1.borrow_mut().as_mut().poll(&mut Context::from_waker(&pending.0)) {
                Poll::Ready(result) => Some(result),
                Poll::Pending => None,
            }
        };
        let blocked_since = Cell::new(0);
        loop {
            if let Some(result) = attempt() {
                return Ok(result);
            }
            if self.can_switch() {
                self.threads.parked.borrow_mut().insert(task.id, task.clone());
                self.reactor.waiting.update(|waiting| waiting + 1);
                let outcome = self.park(&task, wait);
                self.reactor.waiting.update(|waiting| waiting.saturating_sub(1));
                self.threads.parked.borrow_mut().remove(&task.id);
                outcome?;
            } else {
                self.block(wait, NEVER, &blocked_since, |limit| {
                    system::is_readable(event, limit).then(|| self.wake_from_threads())
                })?;
            }
        }
    }

    /// Runs blocking work on one of tokio's threads. If the wait is interrupted, the work still runs to its end.
    pub fn offload<T: Send + 'static>(
        &self,
        what: &'static str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.check(&self.current())?;
        self.wait_for(what, tokio_with_spare_thread()?.spawn_blocking(work))?.map_err(|error| failure(error.into()))
    }

    pub(super) fn wake_from_threads(&self) {
        let Ok(mailbox) = self.threads.mailbox() else { return };
        for id in mailbox.collect() {
            if let Some(task) = self.threads.parked.borrow().get(&id) {
                self.wake(task);
            }
        }
    }
}
