//! What we keep for each statement, and what it learns from a call on its connection.

use std::cell::{Cell, RefCell};

use super::roaming::Roaming;
use crate::pdo::{
    connection::{Connection, Loan, Waited},
    ffi::{Code, Failure, Hooked, Part, throw_closed},
    rules::{Ending, Rows, Sharing, Ties},
};
use crate::pool::Nanos;
use crate::runtime::{Gate, Task};
use crate::sql::Effects;
use crate::zend::{Result, Shared, Slot};

pub struct Statement {
    /// Where its part was made, and when.
    pub(super) connection: RefCell<Shared<Connection>>,
    pub(super) epoch: Cell<u64>,
    pub(super) loan: Slot<Loan>,
    pub(super) roaming: Option<Roaming>,
    pub(super) effects: Cell<Option<Effects>>,
    pub(super) failure: Slot<Failure>,
    /// For the observer: how long the rows that were still to come have taken so far.
    pub(super) reading_time: Cell<Nanos>,
    /// Its results have been closed, or read past the last.
    pub(super) is_done: Cell<bool>,
    pub(super) gate: Gate,
    pub(super) sharing: RefCell<Sharing<Shared<Task>>>,
}

/// Throws if a result has lost rows that were still to come.
#[inline]
pub fn check_rows(part: &Part) -> Result<()> {
    match part.rows.get() {
        Rows::Cut => Err(Part::session_is_gone()),
        Rows::Broken => {
            Err(throw_closed(part.rules(), "The connection was lost while rows of this statement were still to come"))
        }
        _ => Ok(()),
    }
}

impl Statement {
    pub fn new(connection: Shared<Connection>, epoch: u64, roaming: Option<Roaming>) -> Self {
        let (loan, effects, failure, reading_time, gate, sharing) = Default::default();
        Self {
            connection: connection.into(),
            epoch: epoch.into(),
            loan,
            roaming,
            effects,
            failure,
            reading_time,
            is_done: Cell::default(),
            gate,
            sharing,
        }
    }

    #[inline]
    pub fn connection(&self) -> Shared<Connection> {
        self.connection.borrow().clone()
    }

    #[inline]
    pub fn effects(&self, hooked: Hooked, connection: &Connection) -> Effects {
        let effects = self.effects.get().unwrap_or_else(|| connection.classify(hooked.stmt.sql()));
        self.effects.set(Some(effects));
        effects
    }

    /// Whether the session that it was made in is still there.
    #[inline]
    pub fn has_session(&self, hooked: Hooked) -> bool {
        self.epoch.get() == self.connection.borrow().epoch() && hooked.part().rows.get() != Rows::Cut
    }

    #[inline]
    pub fn check_session(&self, hooked: Hooked) -> Result<()> {
        if self.has_session(hooked) { Ok(()) } else { Err(Part::session_is_gone()) }
    }

    /// Runs `call`, which sets the flag if a method of the stock driver has run, and takes note of how that has ended.
    #[inline]
    pub fn concluding(
        &self,
        hooked: Hooked,
        connection: &Connection,
        call: impl FnOnce(&mut bool) -> Waited<Result<bool>>,
    ) -> Waited<bool> {
        let (was_occupied, mut has_run) = (connection.has_rows_to_come(), false);
        let outcome = call(&mut has_run).and_then(|inner| inner);
        if !has_run {
            return outcome;
        }
        let (has_succeeded, was_interrupted) = (matches!(outcome, Ok(true)), outcome.is_err());
        let has_failed = !has_succeeded && hooked.stmt.code().is_error();
        if was_interrupted {
            // The exception says it all, so PDO must not add a warning.
            hooked.stmt.set_code(Code::NO_ERROR);
        } else if has_failed {
            let failure = hooked.fetch_failure();
            connection.visits().note_failure(&failure);
            self.failure.set(failure);
        }
        // A failed statement with a local plan holds its locks, and would fail again, until it is reset.
        if (was_interrupted || has_failed) && self.roaming.is_some() && connection.rules().has_local_plans() {
            hooked.part().abandon_rows();
        }
        self.review_rows(hooked, connection, has_succeeded, was_interrupted, was_occupied);
        outcome
    }

    #[inline]
    pub fn review_rows(
        &self,
        hooked: Hooked,
        connection: &Connection,
        has_succeeded: bool,
        was_interrupted: bool,
        was_occupied: bool,
    ) {
        let part = hooked.part();
        let (has_more, is_lost) = (part.has_rows_to_come(), !connection.is_usable());
        let ties = match has_more {
            false => Ties::empty(),
            true if self.gate.is_kept() => Ties::SUPERSEDED_ROWS,
            true if self.effects(hooked, connection).contains(Effects::CHANGES_ROWS) => Ties::ROWS | Ties::WRITE,
            true => Ties::ROWS,
        };
        let ending = Ending { was_interrupted, has_succeeded, is_lost, has_more, was_occupied };
        let rows = part.rows.get().after(ending, connection.rules(), ties);
        connection.set_rows(&part, rows);
        if rows.are_gone() && connection.rules().has_local_plans() {
            part.abandon_rows();
        }
    }
}
