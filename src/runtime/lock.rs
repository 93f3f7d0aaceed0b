//! A queue in which one task at a time is served, and holds the lock until it lets go.

use std::cell::RefCell;

use slab::Slab;

use super::{Answer, Runtime, Task, Wait, wait_queue::WaitQueue};
use crate::zend::{Result, Shared, Slot, Value, exception, request_local};

pub struct Lock {
    /// What it is called in `dump()`.
    what: &'static str,
    holder: Slot<Shared<Task>>,
    queue: WaitQueue,
}

/// An entry for each wait, through which a deadlock is traced to the holder.
#[derive(Default)]
struct Contended(RefCell<Slab<Shared<Lock>>>);
request_local!(Contended);

impl Lock {
    pub fn new(what: &'static str) -> Shared<Self> {
        Shared::new(Self { what, holder: Slot::default(), queue: WaitQueue::default() })
    }

    /// One that `exit()`, a fork or a fatal error has taken away does not count.
    #[inline]
    pub fn holder(&self) -> Option<Shared<Task>> {
        self.holder.get().filter(|holder| !(holder.is_done() && holder.was_dropped()))
    }

    pub fn waiters(&self) -> usize {
        self.queue.len()
    }

    #[inline]
    pub fn try_take(&self, task: &Shared<Task>) -> bool {
        task.is_known.set(true);
        self.holder().is_none().then(|| self.holder.set(task.clone())).is_some()
    }

    pub fn take(this: &Shared<Self>, runtime: &Runtime) -> Result<()> {
        let task = runtime.current();
        if this.try_take(&task) {
            return Ok(());
        }
        if this.is_held_by(&task) {
            return Err(
                exception::LOGIC.throw(format!("This task is inside {} already, which is not reentrant", this.what))
            );
        }
        let key = Contended::with(|all| all.0.borrow_mut().insert(this.clone()));
        runtime.watch_for_deadlock();
        let outcome = this.queue.wait(runtime, Wait::Lock(key), Value::null(), || this.release(runtime));
        Contended::with(|all| all.0.borrow_mut().try_remove(key));
        outcome.map(drop)
    }

    /// If the body lets go itself, the lock may be another task's when it returns.
    pub fn holding<T>(this: &Shared<Self>, runtime: &Runtime, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let task = runtime.current();
        Self::take(this, runtime)?;
        let outcome = body();
        if this.is_held_by(&task) {
            this.release(runtime);
        }
        outcome
    }

    fn is_held_by(&self, task: &Task) -> bool {
        self.holder.read(|holder| holder.id) == Some(task.id)
    }

    #[inline]
    pub fn release(&self, runtime: &Runtime) {
        self.holder.replace(self.queue.answer(runtime, Answer::Granted).map(|(task, _)| task));
    }

    pub(super) fn is_any_contended() -> bool {
        Contended::with_existing(|all| !all.0.borrow().is_empty()) == Some(true)
    }

    /// The name and the holder of the lock that the task waits for.
    pub(super) fn awaited_by(task: &Task) -> Option<(&'static str, Shared<Task>)> {
        let Wait::Lock(key) = task.wait.get() else { return None };
        let lock = Contended::with(|all| all.0.borrow().get(key).cloned())?;
        Some((lock.what, lock.holder()?))
    }

    pub(super) fn forget_waits() {
        Contended::with_existing(|all| all.0.take());
    }
}
