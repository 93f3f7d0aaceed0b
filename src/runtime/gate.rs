//! A gate lets one task at a time use a handle. The others queue in order.

use std::cell::{Cell, RefCell};

use super::{Runtime, Task, Wait};
use crate::pool::Queue;
use crate::zend::{Result, Shared, Slot};

/// The task inside may enter again, as a callback does.
#[derive(Default)]
pub struct Gate {
    /// The task that is inside, or that was last.
    owner: Slot<Shared<Task>>,
    depth: Cell<usize>,
    queue: RefCell<Queue<Shared<Task>>>,
}

impl Gate {
    /// The task that is inside. One that was abandoned there does not count.
    #[inline]
    pub fn holder(&self) -> Option<Shared<Task>> {
        self.owner.get().filter(|owner| self.depth.get() > 0 && !owner.is_done())
    }

    pub fn is_unused(&self) -> bool {
        self.holder().is_none() && self.queue.borrow().is_empty()
    }

    pub fn is_held_by_other(&self, task: &Task) -> bool {
        self.holder().is_some_and(|holder| !holder.is(task))
    }

    /// `what` names the handle in messages.
    #[inline]
    pub fn enter(&self, runtime: &Runtime, task: &Shared<Task>, what: &'static str) -> Result<()> {
        match self.holder() {
            Some(holder) if holder.is(task) => self.depth.update(|depth| depth + 1),
            None if self.queue.borrow().is_empty() => self.take(task),
            _ => self.queue_up(runtime, task, what)?,
        }
        Ok(())
    }

    /// As `enter`, but the task that has just left goes ahead of the queue, to read the outcome of its own call.
    #[inline]
    pub fn enter_again(&self, runtime: &Runtime, task: &Shared<Task>, what: &'static str) -> Result<()> {
        if self.owner.peek(|owner| owner.is(task)) == Some(true) {
            self.depth.update(|depth| depth + 1);
            return Ok(());
        }
        self.enter(runtime, task, what)
    }

    #[inline]
    fn take(&self, task: &Shared<Task>) {
        self.owner.set(task.clone());
        self.depth.set(1);
    }

    #[cold]
    fn queue_up(&self, runtime: &Runtime, task: &Shared<Task>, what: &'static str) -> Result<()> {
        // Those in the queue cannot run before a task that cannot wait, so it may as well go first.
        if self.holder().is_none() && !runtime.can_switch() {
            self.take(task);
            return Ok(());
        }
        let ticket = self.queue.borrow_mut().push(task.clone());
        let outcome = loop {
            if self.holder().is_none() && self.first().is_some_and(|first| first.is(task)) {
                self.take(task);
                break Ok(());
            }
            if let Err(thrown) =
                runtime.park(task, Wait::Gate(what, self.owner.peek(|owner| owner.id).unwrap_or_default()))
            {
                break Err(thrown);
            }
        };
        self.queue.borrow_mut().remove(ticket);
        self.call_next(runtime);
        outcome
    }

    fn first(&self) -> Option<Shared<Task>> {
        let mut queue = self.queue.borrow_mut();
        while queue.front()?.1.is_done() {
            queue.pop();
        }
        queue.front().map(|(_, task)| task.clone())
    }

    fn call_next(&self, runtime: &Runtime) {
        if self.holder().is_none() {
            self.first().inspect(|first| runtime.wake(first));
        }
    }

    #[inline]
    pub fn leave(&self, runtime: &Runtime, task: &Task) {
        if self.owner.peek(|owner| owner.is(task)) == Some(true) {
            self.depth.update(|depth| depth.saturating_sub(1));
        }
        if !self.queue.borrow().is_empty() {
            self.call_next(runtime);
        }
    }
}
