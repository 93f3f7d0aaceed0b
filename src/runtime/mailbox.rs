//! How other threads wake a task: they send its id over a channel, and raise an event that the reactor hears.

use std::{
    cell::RefCell,
    fs::File,
    io::{self, Read, Write},
    os::fd::{AsRawFd, RawFd},
    sync::Arc,
    task::{Wake, Waker},
};

use crossbeam_channel::{Receiver, Sender};
use foldhash::HashMap;

use super::{Task, system};
use crate::zend::Shared;

pub(super) struct Mailbox {
    sender: Sender<u64>,
    receiver: Receiver<u64>,
    event: File,
}

struct Remote {
    task: u64,
    mailbox: Arc<Mailbox>,
}

impl Mailbox {
    /// Readable while there is mail.
    pub(super) fn event(&self) -> RawFd {
        self.event.as_raw_fd()
    }

    pub(super) fn waker(self: Arc<Self>, task: &Task) -> Waker {
        Waker::from(Arc::new(Remote { task: task.id, mailbox: self }))
    }

    /// The ids of the tasks that have been woken since the last call.
    pub(super) fn collect(&self) -> impl Iterator<Item = u64> {
        // Nothing to read means that the event is lowered already.
        let _ = (&self.event).read(&mut [0; 8]);
        self.receiver.try_iter()
    }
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
    pub(super) parked: RefCell<HashMap<u64, Shared<Task>>>,
}

impl Waiters {
    pub(super) fn mailbox(&self) -> io::Result<Arc<Mailbox>> {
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
