//! A `PDOStatement`: SQL, bindings and a result, with a plan that its connection lends it.
//!
//! The statement's method table is replaced by one of ours, which lets the stock driver's methods run only when they cannot
//! disturb whoever is using the connection.

mod access;
mod disposal;
mod lazy;
mod moving;
mod table;

use std::cell::{Cell, RefCell};

pub use access::{free_statement, wrap_all};
pub use disposal::{Leftover, report_lost_write};
pub use lazy::guard_rows;
pub use moving::prepare_pooled;

use super::{
    connection::Connection,
    plain,
    plan::Plan,
    raw::{Dbh, Failure, Owner, Stmt, throw},
    sql::{Dialect, Effects},
    visit::Visitor,
};
use crate::runtime::{Gate, Runtime};
use crate::zend::{Result, Shared, Slot, Value, sys};

/// The connection that the driver's part of a statement was made on.
#[derive(Clone)]
struct Home {
    connection: Shared<Connection>,
    epoch: u64,
    /// For a statement of a pooled PDO, the connection's own PDO object, without which its rows cannot be read.
    object: Option<Value>,
}

#[repr(C)]
pub struct Statement {
    /// First, so that the statement's pointer to it leads here.
    table: sys::pdo_stmt_methods,
    stock: &'static sys::pdo_stmt_methods,
    stmt: Stmt,
    home: RefCell<Home>,
    plan: Slot<Shared<Plan>>,
    pooled: Option<moving::Pooled>,
    effects: Cell<Option<Effects>>,
    /// The real owner of a pooled statement, while the driver is shown the connection instead.
    hidden_owner: Cell<Option<Owner>>,
    is_executing: Cell<bool>,
    is_streaming: Cell<bool>,
    /// A reset or the pool has taken away rows that were still to come.
    was_cut: Cell<bool>,
    failure: Slot<Failure>,
    gate: Gate,
    /// Whether the last call on it was one that binds.
    is_binding: Cell<bool>,
    results: access::LastUser,
    bindings: access::LastUser,
    /// Who has bound values and not yet executed them.
    unfinished: access::LastUser,
}

impl Statement {
    fn install(
        stmt: Stmt,
        stock: &'static sys::pdo_stmt_methods,
        home: Home,
        pooled: Option<moving::Pooled>,
    ) -> Shared<Self> {
        let statement = Shared::new(Self {
            table: table::in_place_of(stock),
            stock,
            stmt,
            home: RefCell::new(home),
            plan: Slot::default(),
            pooled,
            effects: Cell::new(None),
            hidden_owner: Cell::new(None),
            is_executing: Cell::new(false),
            is_streaming: Cell::new(false),
            was_cut: Cell::new(false),
            failure: Slot::default(),
            gate: Gate::default(),
            is_binding: Cell::new(false),
            results: access::LastUser::default(),
            bindings: access::LastUser::default(),
            unfinished: access::LastUser::default(),
        });
        // This reference belongs to the `PDOStatement`, and its destructor gives it up.
        stmt.fields().methods = &raw const std::mem::ManuallyDrop::new(statement.clone()).table;
        statement
    }

    #[inline]
    pub fn find(stmt: Stmt) -> Option<Shared<Self>> {
        let methods = stmt.fields().methods;
        // SAFETY: only the table inside a live `Statement` has our destructor.
        unsafe { table::is_ours(methods.as_ref()?).then(|| Shared::from_value(methods.cast())) }
    }

    /// Takes charge of a statement that a plain PDO has made.
    pub fn adopt(stmt: Stmt, connection: &Shared<Connection>, epoch: u64) -> Shared<Self> {
        Self::find(stmt).unwrap_or_else(|| {
            // SAFETY: a driver's table is static.
            let statement = Self::install(
                stmt,
                unsafe { &*stmt.fields().methods },
                Home { connection: connection.clone(), epoch, object: None },
                None,
            );
            if stmt.fields().executed() != 0 && connection.is_open() && epoch == connection.epoch.get() {
                statement.review_stream(connection, true);
            }
            statement
        })
    }

    pub fn note_made(&self, effects: Effects) {
        if effects.contains(Effects::RUNS) {
            self.effects.set(Some(effects));
            self.results.claim(&Runtime::get().current());
        }
    }

    pub fn failure(&self) -> Option<Failure> {
        self.failure.get()
    }

    /// SQLite commits a write that returns rows only once they are read or dropped.
    pub fn is_writing(&self) -> bool {
        self.is_streaming.get() && self.effects.get().is_some_and(|effects| effects.contains(Effects::CHANGES_ROWS))
    }

    #[inline]
    fn connection(&self) -> Shared<Connection> {
        self.home.borrow().connection.clone()
    }

    fn effects(&self, connection: &Connection) -> Effects {
        let effects = self.effects.get().unwrap_or_else(|| connection.classify(self.stmt.sql()));
        self.effects.set(Some(effects));
        effects
    }

    /// Runs a method of the stock driver, which must find its own handle in the statement.
    #[inline]
    fn in_driver<T>(&self, body: impl FnOnce() -> T) -> T {
        let owner = {
            let home = self.home.borrow();
            home.object
                .as_ref()
                .filter(|_| self.hidden_owner.get().is_none())
                .map(|object| Owner::new(home.connection.dbh, object))
        };
        let Some(owner) = owner else { return body() };
        self.hidden_owner.set(Some(self.stmt.swap_owner(owner)));
        let result = body();
        self.hidden_owner.take().map(|owner| self.stmt.swap_owner(owner));
        result
    }

    /// Whether the session that it was made in is still there.
    fn check_epoch(&self) -> Result<Shared<Connection>> {
        let Home { connection, epoch, .. } = self.home.borrow().clone();
        if epoch != connection.epoch.get() || self.was_cut.get() {
            return Err(throw(
                "HY000",
                "The statement's session is gone: its connection was reset or given back. Prepare it again",
            ));
        }
        Ok(connection)
    }

    /// Runs a method that reads from the connection what an execution has left there.
    fn on_connection(&self, method: impl FnOnce() -> bool) -> Result<bool> {
        let connection = self.check_epoch()?;
        let read = |visitor: Option<Shared<Visitor>>| {
            self.check_epoch()?;
            let outcome = connection.call(|| {
                let is_done = self.in_driver(method);
                // A later result of several statements may carry an id.
                visitor
                    .zip(connection.driver.client_id(connection.dbh))
                    .inspect(|(visitor, id)| visitor.client_id.set(*id));
                is_done
            });
            self.conclude(&connection, outcome)
        };
        let outcome = match self.pooled {
            Some(_) => read(connection.visit.visitor.get()),
            None => plain::take_turn(&connection, |_| read(connection.visit.visitor.get())),
        };
        self.tell_tenant(&connection);
        outcome
    }

    /// Takes note of how a call on the connection has ended.
    fn conclude(&self, connection: &Connection, outcome: Result<bool>) -> Result<bool> {
        let has_failed = self.stmt.fields().error_code != super::raw::NO_ERROR && !matches!(outcome, Ok(true));
        if outcome.is_err() {
            // The exception says it all, so PDO must not add a warning.
            self.stmt.fields().error_code = super::raw::NO_ERROR;
            self.was_cut.set(self.is_streaming.get());
        } else if has_failed {
            let failure = self.note_failure(connection.dbh);
            connection.visit.visitor.get().inspect(|visitor| visitor.note_failure(connection, &failure));
        }
        // A failed SQLite statement holds its locks, and would fail again, until it is reset.
        if (outcome.is_err() || has_failed) && self.pooled.is_some() && connection.driver.dialect() == Dialect::Sqlite {
            connection.driver.abandon_rows(self.stmt);
        }
        self.review_stream(connection, matches!(outcome, Ok(true)));
        outcome
    }

    fn note_failure(&self, dbh: Dbh) -> Failure {
        let failure = self.in_driver(|| dbh.failure(Some(self.stmt)));
        self.failure.set(failure.clone());
        failure
    }

    /// `may_begin` is false after a call that failed, perhaps because the pending rows are another statement's.
    fn review_stream(&self, connection: &Connection, may_begin: bool) {
        let is_shared_state = connection.driver.dialect() == Dialect::Mysql;
        let may_stream =
            self.is_streaming.get() || may_begin && (!is_shared_state || connection.streams.borrow().is_empty());
        self.set_streaming(
            connection,
            connection.is_usable()
                && self.in_driver(|| connection.driver.has_rows_to_come(connection.dbh, self.stmt))
                && may_stream,
        );
    }

    #[inline]
    fn set_streaming(&self, connection: &Connection, is_streaming: bool) {
        match (self.is_streaming.replace(is_streaming), is_streaming) {
            // SAFETY: a `Statement` exists only inside a `Shared`.
            (false, true) => connection.streams.borrow_mut().push(unsafe { Shared::from_value(self) }),
            (true, false) => connection.streams.borrow_mut().retain(|statement| !statement.is(self)),
            _ => {}
        }
    }

    fn tell_tenant(&self, connection: &Connection) {
        if !self.is_streaming.get() {
            connection.turn.review_keeper(connection);
            connection.tenant.get().inspect(|tenant| tenant.review());
        }
    }
}
