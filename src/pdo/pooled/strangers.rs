//! Fibers that one of Revolt's own drivers runs. They are all one task, so one's statement would join another's transaction.

use std::cell::Cell;

use crate::pdo::ffi::throw;
use crate::zend::{Result, fiber::ScriptFiber, frames::Frames};

const DRIVER: &[u8] = b"Revolt\\EventLoop\\Internal\\AbstractDriver";

/// Whose a task's transaction is.
#[derive(Default)]
pub struct Beginner(Cell<Option<Origin>>);

#[derive(Clone, Copy)]
struct Origin {
    transaction: u64,
    fiber: ScriptFiber,
    is_in_loop: bool,
}

fn is_in_loop() -> bool {
    ScriptFiber::current().is_some()
        && Frames::running(|mut frames| frames.any(|frame| frame.class().is_some_and(|(class, _)| class == DRIVER)))
}

impl Beginner {
    /// A call has left the task with that transaction, which is known by the tick at which it began.
    #[inline]
    pub fn note(&self, transaction: Option<u64>) {
        if transaction != self.0.get().map(|origin| origin.transaction) {
            self.0.set(transaction.map(|transaction| Origin {
                transaction,
                fiber: ScriptFiber::current(),
                is_in_loop: is_in_loop(),
            }));
        }
    }

    /// A fiber that the transaction's own has started, and is waiting for, is part of it.
    #[inline]
    pub fn check(&self, transaction: Option<u64>) -> Result<()> {
        let Some(origin) = self.0.get().filter(|origin| Some(origin.transaction) == transaction) else { return Ok(()) };
        let is_stranger = if origin.fiber.is_some() {
            origin.fiber.is_suspended() && (origin.is_in_loop || is_in_loop())
        } else {
            is_in_loop()
        };
        if !is_stranger {
            return Ok(());
        }
        Err(throw(
            "25001",
            "Another fiber of the event loop has a transaction open on this pooled PDO, and this call would become part of it. \
             Use the driver Async\\Bridge\\Revolt\\Driver, which gives each fiber a transaction of its own",
        ))
    }
}
