//! A gate lets tasks take turns on a handle, by the rules of `crate::turn`. Those that must wait are parked.

use std::cell::RefCell;

use super::{Runtime, Task, Wait, task::State};
use crate::turn::{GateState, Party, Precedence};
use crate::zend::{Result, Shared, exception::ERROR};

impl Party for Shared<Task> {
    #[inline]
    fn id(&self) -> u64 {
        self.id
    }

    #[inline]
    fn has_ended(&self) -> bool {
        self.is_done()
    }

    #[inline]
    fn is_abandoned(&self) -> bool {
        self.state.get() == State::Abandoned
    }
}

/// The task inside may enter again, as a callback does. In its methods, `what` names the handle in messages.
#[derive(Default)]
pub struct Gate(RefCell<GateState<Shared<Task>>>);

impl Gate {
    /// The task that is in a call.
    #[inline]
    pub fn inside(&self) -> Option<Shared<Task>> {
        self.0.borrow().inside().cloned()
    }

    /// The task that is in a call, or keeps the turn.
    #[inline]
    pub fn holder(&self) -> Option<Shared<Task>> {
        self.0.borrow().holder().cloned()
    }

    #[inline]
    pub fn is_unused(&self) -> bool {
        let state = self.0.borrow();
        state.holder().is_none() && !state.has_waiters()
    }

    #[inline]
    pub fn is_held_by_other(&self, task: &Task) -> bool {
        self.0.borrow().holder().is_some_and(|holder| !holder.is(task))
    }

    #[inline]
    pub fn has_waiters(&self) -> bool {
        self.0.borrow().has_waiters()
    }

    pub fn was_last(&self, task: &Task) -> bool {
        self.0.borrow().was_last(task.id)
    }

    #[inline]
    pub fn is_kept(&self) -> bool {
        self.0.borrow().keeper().is_some()
    }

    pub fn is_kept_by(&self, task: u64) -> bool {
        self.0.borrow().is_kept_by(task)
    }

    /// Whether the task that keeps the turn will never run again.
    pub fn is_orphaned(&self) -> bool {
        self.0.borrow().is_orphaned()
    }

    /// Why waiting would be in vain, if it would: only the script can resume such a `Fiber`, and it may never.
    #[inline]
    pub fn obstacle(&self, what: &str) -> Option<String> {
        let ended = self.0.borrow().inside().filter(|inside| inside.is_done())?.id;
        Some(format!(
            "Cannot use {what}: task #{ended} has ended, and left a Fiber suspended inside a call on it. Resume or destroy that Fiber first"
        ))
    }

    /// Runs `body` in the task's turn.
    #[inline]
    pub fn pass<T>(
        &self,
        task: &Shared<Task>,
        precedence: Precedence,
        what: &'static str,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.enter(task, precedence, what)?;
        let outcome = body();
        self.leave(task);
        outcome
    }

    /// As `pass`, but does nothing and gives false if anybody has the turn or has ever waited for it.
    #[inline(always)]
    pub fn pass_if_unused(&self, task: &Shared<Task>, body: impl FnOnce()) -> bool {
        let has_entered = self.0.borrow_mut().try_enter_unused(task);
        if has_entered {
            body();
            self.leave(task);
        }
        has_entered
    }

    #[inline]
    pub fn enter(&self, task: &Shared<Task>, precedence: Precedence, what: &'static str) -> Result<()> {
        let has_entered = self.0.borrow_mut().try_enter_unused(task);
        if has_entered { Ok(()) } else { self.enter_used(task, precedence, what) }
    }

    #[inline(never)]
    fn enter_used(&self, task: &Shared<Task>, precedence: Precedence, what: &'static str) -> Result<()> {
        let has_entered = self.0.borrow_mut().try_enter(task, precedence);
        if has_entered { Ok(()) } else { self.queue_up(task, precedence, what) }
    }

    #[cold]
    fn queue_up(&self, task: &Shared<Task>, precedence: Precedence, what: &'static str) -> Result<()> {
        let runtime = Runtime::get();
        if !runtime.can_switch() && self.0.borrow_mut().try_enter_at_once(task) {
            return Ok(());
        }
        let place = self.0.borrow_mut().enqueue(task, precedence);
        while !self.0.borrow_mut().claim(place) {
            let holder = self.0.borrow().holder().map(|holder| holder.id).unwrap_or_default();
            let outcome = match self.obstacle(what) {
                Some(obstacle) => Err(ERROR.throw(obstacle)),
                None => runtime.park(task, Wait::Gate(what, holder)),
            };
            if outcome.is_err() {
                self.0.borrow_mut().withdraw(place);
                self.call_next();
                return outcome;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn leave(&self, task: &Task) {
        self.0.borrow_mut().leave(task.id);
        self.call_next();
    }

    /// The task keeps the turn between its calls, until `end_turn`. False if the turn is kept already.
    pub fn keep(&self, task: &Shared<Task>) -> bool {
        self.0.borrow_mut().keep(task)
    }

    /// Takes the turn away from whoever keeps it.
    #[inline]
    pub fn end_turn(&self) {
        let keeper = self.0.borrow_mut().end_turn();
        if keeper.is_some() {
            self.call_next();
        }
    }

    #[inline]
    fn call_next(&self) {
        if self.has_waiters() {
            self.wake_next();
        }
    }

    #[inline(never)]
    fn wake_next(&self) {
        let next = self.0.borrow_mut().next();
        if let Some((_, waiter)) = next {
            Runtime::get().wake(&waiter);
        }
    }
}
