//! The tasks that share a connection through its own PDO object. Each keeps its turn through a transaction or an unread
//! result, and has an error of its own.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::{
    channel::Channel,
    frameworks::{Begun, Framework},
    visits::Visitor,
};
use crate::pdo::ffi::{Code, Failure};
use crate::runtime::{Attachment, Task};
use crate::sql::Effects;
use crate::zend::{Result, Shared, Slot, exception};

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
    /// Its transaction through a framework's object, until it commits or rolls back.
    begun: Slot<Begun>,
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
            begun: Slot::default(),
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

    /// The running task must wait for its turn. If it has raised a framework's count first, the holder's commit will send nothing.
    #[inline(never)]
    pub fn note_waiter(&self, holder: &Task) {
        let Some(holder) = self.find(holder) else { return };
        holder.begun.peek(|begun| {
            if Framework::calling()
                .is_some_and(|found| found.is_nested_unseen && found.object.address() == begun.address)
            {
                begun.must_end.set(true);
            }
        });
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

    /// Comes just before a statement is sent, in its turn.
    #[inline]
    pub fn check_statement(&self, effects: Effects) -> Result<()> {
        if !effects.intersects(Effects::BEGINS | Effects::SAVEPOINT | Effects::CHANGES_ROWS)
            || self.guests.channel.in_transaction()
        {
            Ok(())
        } else if effects.contains(Effects::SAVEPOINT) {
            Framework::check_savepoint(self.begun.peek(|begun| begun.address))
        } else if effects.contains(Effects::BEGINS) {
            self.begun.replace(Framework::calling().map(|framework| framework.begin()));
            Ok(())
        } else {
            Framework::check_count()
        }
    }

    /// It has called `commit()` or `rollBack()`.
    pub fn note_conclusion(&self) {
        if !self.guests.channel.in_transaction() {
            self.begun.take();
        }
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
        let forgotten =
            self.begun.take().filter(|_| gate.is_kept_by(self.task) && self.guests.channel.in_transaction());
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
        // An exception that is pending now becomes the task's outcome.
        _ = forgotten.map(|begun| begun.abandon());
    }

    fn is_spent(&self) -> bool {
        self.visitor.is_gone()
    }
}
