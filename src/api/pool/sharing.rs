//! What a holder needs in order to share its object with other tasks, none of which may overtake a waiter.

use super::Pool;
use crate::runtime::now;
use crate::zend::Value;

/// What a newcomer would get.
#[derive(Clone, Copy, PartialEq)]
pub enum Supply {
    Idle,
    /// Leave to add an object to that many.
    Room(usize),
    /// The first place in the queue.
    Nothing,
    Queue,
}

impl Pool {
    pub fn supply(&self) -> Supply {
        let ledger = self.ledger();
        let state = ledger.borrow();
        match state.idle() {
            _ if !state.waiters().is_empty() => Supply::Queue,
            1.. => Supply::Idle,
            _ if state.has_room() => Supply::Room(state.size()),
            _ => Supply::Nothing,
        }
    }

    /// One more task is to use an object that is lent. False if the pool wants it back.
    pub fn renew(&self, object: &Value) -> bool {
        self.ledger().borrow_mut().renew(object.address(), now())
    }

    /// Wakes the first waiter if a share in that object would do for it, and returns the id of its task.
    pub fn invite(&self, object: &Value) -> Option<u64> {
        let ledger = self.ledger();
        let mut state = ledger.borrow_mut();
        self.pass_over_hopeless(&mut state);
        let is_welcome = state.waiters().front()?.1.shares && state.renew(object.address(), now());
        let waiter = is_welcome.then(|| state.invite())??;
        self.runtime.wake(&waiter.task);
        Some(waiter.task.id)
    }
}
