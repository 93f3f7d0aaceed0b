//! Waiting for whichever of some tasks ends next.

use std::cell::{Cell, RefCell};

use super::{
    Runtime, Task, Wait,
    task::{Finish, Join},
};
use crate::zend::{Result, Shared, Slot};

pub struct Race<'a> {
    runtime: &'a Runtime,
    join: Shared<Join>,
    finish: Shared<Finish>,
    /// How many members `next` has yet to return.
    left: Cell<usize>,
}

impl Runtime {
    /// With `fails_fast`, a member that throws cancels the scope that the caller is in.
    pub fn race<T>(&self, fails_fast: bool, body: impl FnOnce(&Race) -> T) -> T {
        let finish =
            Shared::new(Finish { arrivals: RefCell::default(), stake: fails_fast.then(|| self.current().scope()) });
        let join = Shared::new(Join {
            waiter: Slot::default(),
            members: Vec::new(),
            next: Cell::new(0),
            first_thrown: None,
            finish: Some(finish.clone()).into(),
        });
        let race = Race { runtime: self, join, finish, left: Cell::new(0) };
        let result = body(&race);
        race.join.finish.take();
        result
    }
}

impl Race<'_> {
    pub fn enter(&self, task: &Shared<Task>) {
        self.left.update(|left| left + 1);
        if task.is_done() {
            self.finish.arrivals.borrow_mut().push_back(task.clone());
        } else {
            task.enlist(&self.join);
            self.runtime.note_awaited(task);
        }
    }

    pub fn left(&self) -> usize {
        self.left.get()
    }

    /// A member that has ended, in the order in which they did. Does not wait.
    pub fn arrival(&self) -> Option<Shared<Task>> {
        self.finish.arrivals.borrow_mut().pop_front().inspect(|_| self.left.update(|left| left - 1))
    }

    /// As `arrival`, but waits for one. There must be one left.
    pub fn next(&self) -> Result<Shared<Task>> {
        loop {
            if let Some(task) = self.arrival() {
                return Ok(task);
            }
            let current = self.runtime.current();
            self.join.waiter.set(current.clone());
            let outcome = self.runtime.park(&current, Wait::Tasks(self.left()));
            self.join.waiter.take();
            outcome?;
        }
    }
}
