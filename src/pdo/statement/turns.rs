//! Taking turns on a statement that tasks share.
//!
//! A task that waits for a connection must not block the statement for the task that has that connection. So it waits
//! outside, and keeps the statement's turn against everyone else.

use std::cell::Cell;

use super::Statement;
use crate::pdo::{
    connection::{Waited, enter_gate},
    ffi::throw,
    rules::{Conflict, StatementOwners},
};
use crate::runtime::{Runtime, Task};
use crate::turn::Precedence;
use crate::zend::{Result, Shared};

const NAME: &str = "a PDOStatement";
const REMEDY: &str = "Give each task a statement of its own";

/// A task that is inside a method of a statement.
pub struct StatementCall {
    pub(super) task: Shared<Task>,
    /// It has come back in from a callback.
    pub(super) is_nested: bool,
}

impl Statement {
    pub fn in_turn<T>(&self, binds_or_executes: bool, body: impl FnOnce(&StatementCall) -> Waited<T>) -> Waited<T> {
        let task = Runtime::task();
        let is_nested = self.gate.inside().is_some_and(|inside| inside.is(&task));
        let precedence = self.owners.borrow().precedence(binds_or_executes);
        let goes_first = !self.gate.is_unused()
            && (precedence == Precedence::Again && self.gate.was_last(&task) || self.has_connection(&task));
        self.enter(&task, if goes_first { Precedence::Closing } else { precedence })?;
        let caller = StatementCall { task, is_nested };
        let outcome = body(&caller);
        self.gate.leave(&caller.task);
        outcome
    }

    /// A reader may need the connection before it can leave, so whoever has that connection must not wait for it.
    fn enter(&self, task: &Shared<Task>, precedence: Precedence) -> Waited<()> {
        let is_occupied = self.gate.inside().is_some_and(|inside| !inside.is(task) && !inside.is_done());
        if is_occupied && self.pooled().is_none() && self.has_connection(task) {
            return Err(throw("HY000", &format!("Another task has not finished reading this statement. {REMEDY}")));
        }
        enter_gate(&self.gate, task, precedence, NAME)
    }

    /// Whether others may be waiting for a connection that the calling task will not give up by waiting.
    fn has_connection(&self, task: &Task) -> bool {
        match self.pooled() {
            Some(pooled) => {
                pooled.session().leased().is_some_and(|leased| leased.pin_reasons().is_pinned() || leased.is_in_call())
            }
            None => {
                self.connection().is_held_by(task)
                    || self.connection().plain_session(task).is_some_and(|own| own.state.has_turn())
            }
        }
    }

    /// Runs `body` outside the statement, until it calls the function that it is given in order to come back.
    pub fn outside<T>(
        &self,
        caller: &StatementCall,
        body: impl FnOnce(&dyn Fn() -> Waited<()>) -> Waited<T>,
    ) -> Waited<T> {
        if caller.is_nested {
            return body(&|| Ok(()));
        }
        let (is_keeper, is_outside) = (self.gate.keep(&caller.task), Cell::new(true));
        if !is_keeper {
            self.waiting_outside.borrow_mut().push(caller.task.clone());
        }
        let end_wait = || match is_outside.take() {
            true if is_keeper => self.gate.end_turn(),
            true => self.waiting_outside.borrow_mut().retain(|task| !task.is(&caller.task)),
            false => {}
        };
        self.gate.leave(&caller.task);
        let outcome = body(&|| self.enter(&caller.task, Precedence::Closing).inspect(|()| end_wait()));
        end_wait();
        outcome
    }

    /// Whether a task is waiting outside in order to execute it.
    pub fn is_awaited(&self) -> bool {
        self.gate.is_kept() || self.waiting_outside.borrow().iter().any(|task| !task.is_done())
    }

    /// Applies one of the rules of whose the bindings and the result are.
    pub fn update_owners(
        &self,
        rule: impl FnOnce(&mut StatementOwners<Shared<Task>>) -> std::result::Result<(), Conflict>,
    ) -> Result<()> {
        let outcome = rule(&mut self.owners.borrow_mut());
        outcome.map_err(|conflict| {
            let what = match conflict {
                Conflict::Executed => "executed",
                Conflict::Bound => "bound values to",
                Conflict::Targeted => "bound columns or an object to",
            };
            throw("HY000", &format!("Another task has {what} this statement since this task did. {REMEDY}"))
        })
    }
}
