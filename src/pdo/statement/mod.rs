//! A `PDOStatement`: SQL, bindings and a result, with a plan that its connection lends it.
//!
//! The stock driver's methods run only when they cannot disturb whoever is using the connection.

mod access;
mod adoption;
mod execution;
mod hooks;
mod preparing;
mod reading;
mod reporting;
mod turns;

pub use access::wrap_all;
pub use adoption::{adopt_made, adopt_unseen};
pub use reporting::report_call;

use std::cell::{Cell, RefCell};

use crate::pdo::{
    connection::{Connection, Loan},
    ffi::{Code, Failure, Hooked, Part, throw_closed},
    rules::{Ending, Rows, Sharing, Ties},
};
use crate::pool::Nanos;
use crate::runtime::{Gate, Task};
use crate::sql::Effects;
use crate::zend::{Result, Shared, Slot};
use preparing::Roaming;

pub struct Statement {
    /// Where its part was made, and when.
    connection: RefCell<Shared<Connection>>,
    epoch: Cell<u64>,
    loan: Slot<Loan>,
    roaming: Option<Roaming>,
    effects: Cell<Option<Effects>>,
    failure: Slot<Failure>,
    /// For the observer: how long the rows that were still to come have taken so far.
    reading_time: Cell<Nanos>,
    /// Its results have been closed, or read past the last.
    is_done: Cell<bool>,
    gate: Gate,
    sharing: RefCell<Sharing<Shared<Task>>>,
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
        Self {
            connection: connection.into(),
            epoch: epoch.into(),
            loan: Slot::default(),
            roaming,
            effects: Cell::default(),
            failure: Slot::default(),
            reading_time: Cell::default(),
            is_done: Cell::default(),
            gate: Gate::default(),
            sharing: RefCell::default(),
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

    /// A method of the stock driver has run with that outcome. `was_occupied` says that the connection had rows to come before.
    #[inline]
    fn note_outcome(&self, hooked: Hooked, connection: &Connection, outcome: &Result<bool>, was_occupied: bool) {
        let (has_succeeded, was_interrupted) = (matches!(outcome, Ok(true)), outcome.is_err());
        let has_failed = !has_succeeded && hooked.stmt.code().is_error();
        if was_interrupted {
            // The exception says it all, so PDO must not add a warning.
            hooked.stmt.set_code(Code::NO_ERROR);
        } else if has_failed {
            let failure = hooked.fetch_failure();
            connection.note_failure(&failure);
            self.failure.set(failure);
        }
        // A failed statement with a local plan holds its locks, and would fail again, until it is reset.
        if (was_interrupted || has_failed) && self.roaming.is_some() && connection.rules().has_local_plans() {
            hooked.part().abandon_rows();
        }
        self.review_rows(hooked, connection, has_succeeded, was_interrupted, was_occupied);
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
        connection.unread.set_rows(&part, rows);
        if rows.are_gone() && connection.rules().has_local_plans() {
            part.abandon_rows();
        }
    }
}
