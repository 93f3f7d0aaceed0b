//! The tasks that share a connection through its own PDO object. Each keeps its turn through a transaction or an unread
//! result, and has an error of its own.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::{channel::Channel, visits::Visitor};
use crate::pdo::ffi::{Code, Failure};
use crate::runtime::{Attachment, Task};
use crate::zend::{Shared, Slot, exception};

pub struct Guests {
    channel: Shared<Channel>,
    all: RefCell<HashMap<u64, Shared<Guest>>>,
}

pub struct Guest {
    task: u64,
    guests: Shared<Guests>,
    visitor: Shared<Visitor>,
    code: Cell<Code>,
    failure: Slot<Failure>,
}

impl Guests {
    pub fn new(channel: Shared<Channel>) -> Shared<Self> {
        Shared::new(Self { channel, all: RefCell::default() })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.all.borrow().is_empty()
    }

    #[inline]
    pub fn find(&self, task: &Task) -> Option<Shared<Guest>> {
        self.all.borrow().get(&task.id).cloned()
    }

    pub fn admit(this: &Shared<Self>, task: &Task) -> Shared<Guest> {
        let guest = Shared::new(Guest {
            task: task.id,
            guests: this.clone(),
            visitor: Shared::new(Visitor::default()),
            code: Code::NO_ERROR.into(),
            failure: Slot::default(),
        });
        this.all.borrow_mut().insert(task.id, guest.clone());
        task.attach(guest.clone().unsize(|inner| inner));
        guest
    }

    pub fn dismiss(&self) {
        self.channel.gate.let_go();
        for guest in self.all.take().values() {
            guest.visitor.leave();
        }
    }

    /// Keeps the turn or gives it up, as the connection's state demands. The task must be inside the gate.
    #[inline]
    pub fn review(&self, task: &Shared<Task>) {
        if self.channel.ties().is_engaged() {
            self.channel.gate.keep(task);
        } else {
            self.channel.gate.let_go();
        }
    }

    /// Something has ended that may have kept the turn, perhaps in a task that has none.
    #[inline]
    pub fn review_keeper(&self) {
        let channel = &self.channel;
        if channel.gate.is_kept() && !channel.is_in_call() && !channel.ties().is_engaged() {
            channel.gate.let_go();
        }
    }
}

impl Guest {
    #[inline]
    pub fn visitor(&self) -> &Shared<Visitor> {
        &self.visitor
    }

    /// What its last call on the PDO has left for `errorInfo()`.
    pub fn error(&self) -> (Code, Option<Failure>) {
        (self.code.get(), self.failure.get())
    }

    #[inline]
    pub(super) fn set_error(&self, code: Code, failure: Option<Failure>) {
        self.code.set(code);
        self.failure.replace(failure);
    }

    /// A connection that cannot roll back is closed.
    fn roll_back(&self) {
        let channel = &self.guests.channel;
        if channel.in_transaction() && exception::catch(channel.shielded(|| channel.roll_back())).is_err() {
            channel.end_session();
        }
    }
}

impl Attachment for Guest {
    fn follows_switches(&self) -> bool {
        false
    }

    fn timed_out(&self, since: u64) {
        let channel = &self.guests.channel;
        if channel.gate.is_kept_by(self.task) && channel.record().transaction().is_some_and(|began| began > since) {
            self.roll_back();
            self.guests.review_keeper();
        }
    }

    fn is_engaged(&self) -> bool {
        self.guests.channel.gate.is_kept_by(self.task)
    }

    fn ended(&self) {
        let gate = &self.guests.channel.gate;
        self.visitor.leave();
        if gate.is_kept_by(self.task) {
            self.guests.channel.report_forgotten_transaction();
            self.roll_back();
        }
        // A reset during the rollback may have passed the turn on.
        if gate.is_kept_by(self.task) {
            gate.let_go();
        }
        let guest = self.guests.all.borrow_mut().remove(&self.task);
        drop(guest);
    }

    fn is_spent(&self) -> bool {
        self.visitor.is_gone()
    }
}
