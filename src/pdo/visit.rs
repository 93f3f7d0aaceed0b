//! What a statement leaves behind on a connection (insert id, row counts, warnings), and whose it is.
//!
//! Nothing happens when a task stops using a connection. The next task to use it first saves the other's insert id, if
//! that task is still alive, and clears it before running anything that could see it. Reads cost no round trip.

use std::cell::Cell;

use super::{
    connection::Connection,
    raw::{Code, Failure, throw},
    sql::{Dialect, Effects},
};
use crate::runtime::Runtime;
use crate::zend::{Result, Shared, Slot, Thrown, Value};

/// The id that a server kept for a task, as of when the task lost that connection.
#[derive(Clone)]
enum SavedId {
    Known(String),
    /// The connection went before the id could be read.
    Lost,
}

/// One task's state on one PDO object.
#[derive(Default)]
pub struct Visitor {
    pub code: Cell<Code>,
    pub failure: Slot<Failure>,
    pub client_id: Cell<i64>,
    server_id: Slot<SavedId>,
    changes: Cell<i64>,
    /// The connection on which it was the last to run something.
    pub last_on: Slot<Shared<Connection>>,
    has_moved: Cell<bool>,
    /// Its task has ended, so nothing needs saving.
    pub is_gone: Cell<bool>,
}

/// The latest visitor's stay on a connection.
#[derive(Default)]
pub struct Visit {
    pub visitor: Slot<Shared<Visitor>>,
    /// What it has run.
    ran: Cell<Effects>,
    has_warnings: Cell<bool>,
    /// What earlier visitors have left on the server.
    foreign_id: Cell<bool>,
    foreign_warnings: Cell<bool>,
    pub is_shared: Cell<bool>,
}

#[cold]
fn gone(what: &str) -> Thrown {
    throw(
        "HY000",
        &format!(
            "{what} is not available: the connection has served another task since this one's last statement, or was replaced. \
         Ask right after that statement, or inside a transaction"
        ),
    )
}

impl Visit {
    /// The connection was used before anyone watched, by that visitor.
    pub fn assume(&self, connection: &Shared<Connection>, visitor: &Shared<Visitor>) {
        visitor.client_id.set(connection.driver.client_id(connection.dbh).unwrap_or_default());
        self.begin(connection, visitor);
        self.ran.set(Effects::all());
    }

    fn begin(&self, connection: &Shared<Connection>, visitor: &Shared<Visitor>) {
        self.visitor.set(visitor.clone());
        visitor.last_on.set(connection.clone());
    }

    fn end(&self) {
        let ran = self.ran.take();
        self.foreign_id.update(|foreign| foreign || ran.contains(Effects::MAKES_ID));
        self.foreign_warnings.update(|foreign| foreign | self.has_warnings.take());
        if let Some(visitor) = self.visitor.take() {
            self.is_shared.set(true);
            visitor.has_moved.set(true);
            visitor.last_on.take();
        }
    }

    /// The session is as new.
    pub fn clear(&self, connection: &Connection) {
        self.end();
        [&self.foreign_id, &self.foreign_warnings, &self.is_shared].into_iter().for_each(|flag| flag.set(false));
        connection.driver.set_client_id(connection.dbh, 0);
    }

    /// The connection is going.
    pub fn lose(&self, connection: &Connection) {
        if let Some(visitor) = self.visitor.get().filter(|_| self.holds_id(connection)) {
            visitor.server_id.set(SavedId::Lost);
        }
        self.end();
    }

    /// Something of ours has run, so what the visitor's last statement left is no longer there.
    pub fn forget_last_statement(&self) {
        self.ran.update(|ran| ran - Effects::RUNS);
    }

    fn holds_id(&self, connection: &Connection) -> bool {
        self.ran.get().contains(Effects::MAKES_ID) && connection.driver.dialect() != Dialect::Sqlite
    }

    /// Ends the visit, saving the visitor's id if it may still be asked for.
    pub fn settle(&self, connection: &Connection) -> Result<()> {
        let needs_saving = || self.visitor.get().filter(|visitor| !visitor.is_gone.get() && self.holds_id(connection));
        let Some(visitor) = needs_saving() else { return Ok(self.end()) };
        if !connection.is_usable() {
            return Ok(self.lose(connection));
        }
        connection.exclusively(|| {
            // Whoever had the connection meanwhile has done it.
            if !self.visitor.get().is_some_and(|current| current.is(&visitor)) {
                return Ok(());
            }
            let saved = connection
                .tidy()
                .and_then(|()| connection.call_unseen(|| connection.driver.server_id(connection.dbh, true)));
            let Ok(Ok(id)) = saved else {
                self.lose(connection);
                return saved.map(drop);
            };
            if let Some(id) = id {
                visitor.server_id.set(SavedId::Known(id));
            }
            self.end();
            Ok(self.foreign_id.set(false))
        })
    }

    #[inline]
    pub fn take_over(&self, connection: &Shared<Connection>, visitor: &Shared<Visitor>) -> Result<()> {
        if self.visitor.peek(|current| current.is(visitor)) == Some(true) {
            return Ok(());
        }
        visitor.last_on.get().map_or(Ok(()), |last| last.visit.settle(&last))?;
        self.settle(connection)?;
        Ok(self.begin(connection, visitor))
    }

    /// Makes sure that a statement with these effects sees only what is the visitor's own.
    #[inline(never)]
    fn shield_from_others(&self, connection: &Connection, visitor: &Visitor, effects: Effects) -> Result<()> {
        let (driver, dbh, ran) = (connection.driver, connection.dbh, self.ran.get());
        let is_private = !self.is_shared.get() && !visitor.has_moved.get();
        if !is_private && !ran.contains(effects.needs()) {
            return Err(gone("What an earlier statement left behind"));
        }
        // A failure here is one that the statement itself will meet, such as an aborted transaction.
        if effects.intersects(Effects::MAKES_ID | Effects::READS_ID) && self.foreign_id.get() {
            let is_cleared = connection.call_unseen(|| driver.clear_server_id(dbh))?.is_ok();
            self.foreign_id.set(!is_cleared);
        }
        if effects.contains(Effects::READS_ID) {
            self.restore_id(connection, visitor, effects)?;
        }
        if effects.contains(Effects::READS_WARNINGS) && !self.has_warnings.get() && self.foreign_warnings.take() {
            connection.command("clear another task's warnings", || driver.clear_warnings(dbh))?;
        }
        Ok(())
    }

    /// PostgreSQL cannot be told an id, but then it answers with an error of its own.
    fn restore_id(&self, connection: &Connection, visitor: &Visitor, effects: Effects) -> Result<()> {
        let (driver, dbh) = (connection.driver, connection.dbh);
        let is_lent = match visitor.server_id.get() {
            _ if self.foreign_id.get() => false,
            None => true,
            Some(_) if driver.dialect() == Dialect::Pgsql => self.holds_id(connection),
            // The statement would read what ours has left behind.
            Some(_) if !effects.needs().is_empty() => false,
            Some(SavedId::Known(id)) => {
                connection.command("restore the insert id", || driver.lend_server_id(dbh, &id))?
            }
            Some(SavedId::Lost) => connection.command("read the insert id", || driver.server_id(dbh, false))?.is_some(),
        };
        if !is_lent {
            return Err(gone("The id of this task's last insert"));
        }
        if driver.dialect() == Dialect::Mysql && visitor.server_id.take().is_some() {
            self.ran.update(|ran| ran | Effects::MAKES_ID);
        }
        Ok(())
    }

    /// SQLite reports the rows changed by the connection's last write, even for a statement that is none.
    pub fn own_changes(&self, visitor: &Visitor, reported: i64) -> i64 {
        if self.ran.get().contains(Effects::CHANGES_ROWS) {
            visitor.changes.set(reported);
        }
        visitor.changes.get()
    }
}

impl Visitor {
    /// Runs a call of the script's on a connection whose turn this task has.
    #[inline]
    pub fn run<T>(
        this: &Shared<Self>,
        connection: &Shared<Connection>,
        effects: Effects,
        body: impl FnOnce() -> T,
    ) -> Result<T> {
        let (runtime, visit, driver, dbh) = (Runtime::get(), &connection.visit, connection.driver, connection.dbh);
        if !effects.is_empty() {
            runtime.check(&runtime.current())?;
        }
        connection.tidy()?;
        visit.take_over(connection, this)?;
        let meets_leftovers = !effects.needs().is_empty()
            || effects.intersects(Effects::MAKES_ID | Effects::READS_ID | Effects::READS_WARNINGS);
        if meets_leftovers && connection.is_usable() {
            visit.shield_from_others(connection, this, effects)?;
        }
        visit.ran.update(|ran| ran | effects);
        connection.history.update(|history| history | effects);
        if effects.contains(Effects::DROPS_PLANS) {
            connection.plans.empty_cache(driver.dialect());
        }
        connection.call(|| {
            driver.set_client_id(dbh, this.client_id.get());
            let result = body();
            driver.client_id(dbh).inspect(|id| this.client_id.set(*id));
            visit.has_warnings.update(|has| has || effects.contains(Effects::RUNS) && driver.has_warnings(dbh));
            result
        })
    }

    pub fn note_failure(&self, connection: &Connection, failure: &Failure) {
        connection.visit.has_warnings.set(true);
        connection.note_failure(failure);
    }

    /// PostgreSQL's `lastInsertId()` for a task that has changed connections since it drew from a sequence. `None` if the
    /// server can answer.
    pub fn saved_id(&self) -> Result<Option<Value>> {
        let Some(saved) = self.server_id.get() else { return Ok(None) };
        if let Some(last) = self.last_on.get().filter(|last| last.visit.holds_id(last)) {
            let peek = || {
                let is_still_ours =
                    self.last_on.get().is_some_and(|current| current.is(&last)) && !last.visit.foreign_id.get();
                if is_still_ours {
                    last.command("read the insert id", || last.driver.server_id(last.dbh, false))
                } else {
                    Ok(None)
                }
            };
            return match last.exclusively(peek)? {
                Some(id) => Ok(Some(id.as_str().into())),
                None => self.server_id.get().unwrap_or(saved).value().map(Some),
            };
        }
        saved.value().map(Some)
    }

    pub fn forget_ids(&self) {
        self.last_on.get().inspect(|last| last.visit.end());
        self.server_id.take();
        self.client_id.set(0);
        self.changes.set(0);
    }

    /// Whether its id is on a connection that it may not get back.
    pub fn has_id_on_server(&self) -> bool {
        self.last_on.peek(|last| last.visit.holds_id(last)) == Some(true)
    }
}

impl SavedId {
    fn value(self) -> Result<Value> {
        match self {
            Self::Known(id) => Ok(id.as_str().into()),
            Self::Lost => Err(gone("The id of this task's last insert")),
        }
    }
}
