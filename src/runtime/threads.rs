//! Work on other threads, and futures that a task waits for.
//!
//! A future is polled on the PHP thread, by the task that wants its result. Its waker sends that task's id back over a
//! channel and raises an event that the reactor hears. PHP values never leave the PHP thread.

use std::{
    cell::{Cell, RefCell},
    fs::File,
    io::{self, Read, Write},
    os::fd::AsRawFd,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll, Wake, Waker},
};

use crossbeam_channel::{Receiver, Sender};
use foldhash::HashMap;

use super::{Runtime, Task, Wait, system};
use crate::pool::NEVER;
use crate::zend::{Result, Shared, Thrown, exception::ERROR};

struct Mailbox {
    sender: Sender<u64>,
    receiver: Receiver<u64>,
    event: File,
}

struct Remote {
    task: u64,
    mailbox: Arc<Mailbox>,
}

impl Wake for Remote {
    fn wake(self: Arc<Self>) {
        // The mailbox holds the receiver, and an event that cannot count higher is raised already.
        let _ = self.mailbox.sender.send(self.task);
        let _ = (&self.mailbox.event).write(&1_u64.to_ne_bytes());
    }
}

#[derive(Default)]
pub(super) struct Waiters {
    mailbox: RefCell<Option<Arc<Mailbox>>>,
    parked: RefCell<HashMap<u64, Shared<Task>>>,
}

impl Waiters {
    fn mailbox(&self) -> io::Result<Arc<Mailbox>> {
        let mut mailbox = self.mailbox.borrow_mut();
        if let Some(mailbox) = &*mailbox {
            return Ok(mailbox.clone());
        }
        let (sender, receiver) = crossbeam_channel::unbounded();
        Ok(mailbox.insert(Arc::new(Mailbox { sender, receiver, event: system::new_event()? })).clone())
    }

    pub(super) fn abandon(&self) {
        self.mailbox.take();
        self.parked.take();
    }
}

fn failure(error: io::Error) -> Thrown {
    ERROR.throw(format!("Cannot hand work to another thread: {error}"))
}

/// The process's tokio runtime, started on first need. Threads do not survive a fork, so a child starts its own.
pub fn tokio() -> Result<&'static tokio::runtime::Runtime> {
    static STARTED: Mutex<Option<(u32, &'static tokio::runtime::Runtime)>> = Mutex::new(None);
    let start = || {
        let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, runtime)) = started.filter(|(process, _)| *process == std::process::id()) {
            return Ok(runtime);
        }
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
        let event = mailbox.event.as_raw_fd();
        self.reactor.hear_threads(event).map_err(failure)?;
        // In a `Shared`, so that its sockets are closed even if this frame is never left.
        let pending =
            Shared::new((Waker::from(Arc::new(Remote { task: task.id, mailbox })), RefCell::new(Box::pin(future))));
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
        self.wait_for(what, tokio()?.spawn_blocking(work))?.map_err(|error| failure(error.into()))
    }

    pub(super) fn wake_from_threads(&self) {
        let Ok(mailbox) = self.threads.mailbox() else { return };
        // Nothing to read means that the event is lowered already.
        let _ = (&mailbox.event).read(&mut [0; 8]);
        for id in mailbox.receiver.try_iter() {
            self.threads.parked.borrow().get(&id).inspect(|task| self.wake(task));
        }
    }
}
