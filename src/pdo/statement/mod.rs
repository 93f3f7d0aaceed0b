//! A `PDOStatement`: SQL, bindings and a result, with a prepared statement that its connection lends it.
//!
//! The stock driver's methods run only when they cannot disturb whoever is using the connection.

mod access;
mod adoption;
mod caching;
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
    connection::{Connection, PreparedRef},
    ffi::{Code, DriverStmt, Failure, WrappedStmt, throw_closed},
    pool::PooledPdo,
    rules::{CallOutcome, PinReasons, Rows, StatementOwners},
};
use crate::pool::Nanos;
use crate::runtime::{Gate, Task};
use crate::sql::Effects;
use crate::zend::{Result, Shared, Slot};
use access::Access;
use preparing::Preparation;

pub struct Statement {
    /// Where its driver statement was made, and when.
    connection: RefCell<Shared<Connection>>,
    epoch: Cell<u64>,
    prepared_ref: Slot<PreparedRef>,
    /// `None` if the stock driver has prepared it by itself.
    preparation: Option<Preparation>,
    /// It was made before anyone watched, and no wrapper has met it since.
    is_unseen: Cell<bool>,
    effects: Cell<Option<Effects>>,
    failure: Slot<Failure>,
    /// For the observer: how long the rows that were still to come have taken so far.
    reading_time: Cell<Nanos>,
    /// Its results have been closed, or read past the last.
    is_done: Cell<bool>,
    gate: Gate,
    /// The last call that has passed its checks, and the id of its task.
    last_access: Cell<Option<(u64, Access)>>,
    /// The tasks that wait outside for a connection, besides the one that keeps the turn.
    waiting_outside: RefCell<Vec<Shared<Task>>>,
    owners: RefCell<StatementOwners<Shared<Task>>>,
}

/// What has come of preparing or sending a statement.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Succeeded,
    /// It has an error for PDO to report.
    Failed,
    /// It cannot go on among the reads of other tasks.
    NeedsOwnConnection,
}

impl From<bool> for Outcome {
    fn from(has_succeeded: bool) -> Self {
        if has_succeeded { Self::Succeeded } else { Self::Failed }
    }
}

/// Throws if a result has lost rows that were still to come.
pub fn check_rows(driver_stmt: &DriverStmt) -> Result<()> {
    match driver_stmt.rows.get() {
        Rows::Cut => Err(DriverStmt::session_is_gone()),
        Rows::Broken => Err(throw_closed(
            driver_stmt.rules(),
            "The connection was lost while rows of this statement were still to come",
        )),
        _ => Ok(()),
    }
}

impl Statement {
    pub fn new(connection: Shared<Connection>, epoch: u64, preparation: Option<Preparation>) -> Self {
        Self {
            connection: connection.into(),
            epoch: epoch.into(),
            prepared_ref: Slot::default(),
            preparation,
            is_unseen: Cell::default(),
            effects: Cell::default(),
            failure: Slot::default(),
            reading_time: Cell::default(),
            is_done: Cell::default(),
            gate: Gate::default(),
            last_access: Cell::default(),
            waiting_outside: RefCell::default(),
            owners: RefCell::default(),
        }
    }

    /// The PDO that has made it, if that is a pooled one.
    #[inline]
    fn pooled(&self) -> Option<&Shared<PooledPdo>> {
        self.preparation.as_ref()?.pooled.as_ref()
    }

    pub fn connection(&self) -> Shared<Connection> {
        self.connection.borrow().clone()
    }

    pub fn effects(&self, wrapped: WrappedStmt, connection: &Connection) -> Effects {
        let effects = self.effects.get().unwrap_or_else(|| connection.classify(wrapped.stmt.sql()));
        self.effects.set(Some(effects));
        effects
    }

    /// Whether the session that it was made in is still there.
    pub fn has_session(&self, wrapped: WrappedStmt) -> bool {
        self.epoch.get() == self.connection.borrow().epoch() && wrapped.driver_stmt().rows.get() != Rows::Cut
    }

    pub fn check_session(&self, wrapped: WrappedStmt) -> Result<()> {
        if self.has_session(wrapped) { Ok(()) } else { Err(DriverStmt::session_is_gone()) }
    }

    /// A method of the stock driver has run with that outcome. `was_occupied` says that the connection had rows to come before.
    fn note_outcome(&self, wrapped: WrappedStmt, connection: &Connection, outcome: &Result<bool>, was_occupied: bool) {
        let (has_succeeded, was_interrupted) = (matches!(outcome, Ok(true)), outcome.is_err());
        let has_failed = !has_succeeded && wrapped.stmt.code().is_error();
        if was_interrupted {
            // The exception says it all, so PDO must not add a warning.
            wrapped.stmt.set_code(Code::NO_ERROR);
        } else if has_failed {
            let failure = wrapped.fetch_failure();
            connection.note_failure(&failure);
            self.failure.set(failure);
        }
        // A failed `PDOStatement` with a local prepared statement holds its locks, and would fail again, until it is reset.
        if (was_interrupted || has_failed) && self.pooled().is_some() && connection.rules().prepares_locally() {
            wrapped.driver_stmt().abandon_rows();
        }
        self.note_rows(wrapped, connection, has_succeeded, was_interrupted, was_occupied);
    }

    pub fn note_rows(
        &self,
        wrapped: WrappedStmt,
        connection: &Connection,
        has_succeeded: bool,
        was_interrupted: bool,
        was_occupied: bool,
    ) {
        let driver_stmt = wrapped.driver_stmt();
        let (has_more, is_lost) = (driver_stmt.has_rows_to_come(), !connection.is_usable());
        let pin_reasons = match has_more {
            false => PinReasons::empty(),
            true if self.is_awaited() => PinReasons::SUPERSEDED_ROWS,
            true if self.effects(wrapped, connection).contains(Effects::CHANGES_ROWS) => {
                PinReasons::ROWS | PinReasons::WRITE
            }
            true => PinReasons::ROWS,
        };
        let outcome = CallOutcome { was_interrupted, has_succeeded, is_lost, has_more, was_occupied };
        let rows = driver_stmt.rows.get().after(outcome, connection.rules(), pin_reasons);
        connection.unread.set_rows(&driver_stmt, rows);
        if rows.are_gone() && connection.rules().prepares_locally() {
            driver_stmt.abandon_rows();
        }
    }
}
