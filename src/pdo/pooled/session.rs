//! One task's use of a pooled PDO: which connection it has, and for how long.

#![deny(unsafe_code)]

use std::cell::Cell;

use super::{Pooled, freed};
use crate::pdo::{
    attributes::Settings,
    connection::{Connection, Tenant},
    raw::{Code, Dbh, Failure, NO_ERROR, Stmt, throw},
    sql::{Dialect, Effects},
    visit::Visitor,
};
use crate::pool::{MILLISECOND, Nanos, Reason};
use crate::runtime::{Attachment, Runtime, Task, now};
use crate::zend::{Exception, Result, Shared, Slot, Value, exception};

/// How long a task that is not pinned may keep others waiting.
const LONGEST_STAY: Nanos = 100 * MILLISECOND;

/// A connection, and the PDO object that it belongs to.
pub type Lease = (Shared<Connection>, Value);

pub struct Session {
    pub pdo: Shared<Pooled>,
    pub task: Shared<Task>,
    pub visitor: Shared<Visitor>,
    this: Slot<Shared<Self>>,
    lease: Slot<Lease>,
    leased_at: Cell<Nanos>,
    /// How many of PDO's methods it is inside. Its connection stays while it is in any.
    depth: Cell<usize>,
    /// Whether the call that it is in has used the connection yet.
    has_used: Cell<bool>,
    /// The tick at which its transaction began. It stays set when the connection is lost, until `rollBack()`.
    transaction: Cell<Option<u64>>,
    /// A call has left session state. This stays set when the connection is lost, until `resetSession()`.
    has_state: Cell<bool>,
    /// The attributes that this task has set for itself.
    pub(super) settings: Settings,
    /// While the handle shows this session, the defaults that its own attributes have replaced. Otherwise, those attributes.
    pub(super) traded: Settings,
    failed_query: Cell<Option<Stmt>>,
}

impl Session {
    pub(super) fn start(pdo: Shared<Pooled>, task: &Shared<Task>) -> Shared<Self> {
        let session = Shared::new(Self {
            pdo,
            task: task.clone(),
            visitor: Shared::new(Visitor::default()),
            this: Slot::default(),
            lease: Slot::default(),
            leased_at: Cell::new(0),
            depth: Cell::new(0),
            has_used: Cell::new(false),
            transaction: Cell::new(None),
            has_state: Cell::new(false),
            settings: Settings::default(),
            traded: Settings::default(),
            failed_query: Cell::new(None),
        });
        session.this.set(session.clone());
        session.pdo.sessions.borrow_mut().insert(task.id, session.clone());
        task.attach(session.clone().unsize(|inner| inner));
        session
    }

    /// Swaps this session's state with what the handle holds.
    pub(super) fn trade_with_handle(&self) {
        let dbh = self.pdo.dbh;
        dbh.fields().error_code = self.visitor.code.replace(dbh.fields().error_code);
        self.failed_query.set(dbh.swap_failed_query(self.failed_query.get()));
        if !self.traded.is_empty() {
            for (attribute, value) in self.traded.all() {
                self.traded.set(attribute, dbh.core(attribute).unwrap_or_default());
                dbh.set_core(attribute, &value);
            }
        }
    }

    /// Records an error for PDO to report. Returns false, as the driver's method must.
    pub fn fail(&self, code: Code, failure: Failure) -> bool {
        self.pdo.dbh.fields().error_code = code;
        self.visitor.failure.set(failure);
        false
    }

    pub(super) fn fail_on(&self, connection: &Connection) -> bool {
        let failure = connection.dbh.failure(None);
        self.visitor.note_failure(connection, &failure);
        self.fail(connection.dbh.fields().error_code, failure)
    }

    #[inline]
    pub fn during_call<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.depth.replace(self.depth.get() + 1) == 0 {
            self.has_used.set(false);
        }
        let outcome = body();
        self.depth.update(|depth| depth.saturating_sub(1));
        self.let_go(false);
        if outcome.is_ok() && self.has_used.get() && self.lease.is_some() {
            self.pdo.pool.report_progress();
        }
        outcome
    }

    pub fn held(&self) -> Option<Shared<Connection>> {
        self.lease.peek(|(connection, _)| connection.clone())
    }

    pub(super) fn in_transaction(&self) -> bool {
        self.held()
            .filter(|connection| connection.is_usable())
            .map_or(self.transaction.get().is_some(), |connection| connection.in_transaction())
    }

    pub(super) fn has_lost_transaction(&self) -> bool {
        self.transaction.get().is_some() && self.held().is_none_or(|connection| !connection.is_usable())
    }

    fn is_pinned(connection: &Connection) -> bool {
        connection.history.get().contains(Effects::SESSION)
            || !connection.streams.borrow().is_empty()
            || connection.in_transaction()
            || connection.is_busy()
    }

    /// The connection for a statement with the effects that `classify` gives.
    #[inline]
    pub fn connection(&self, classify: impl FnOnce(&Connection) -> Effects) -> Result<Lease> {
        if self.has_lost_transaction() {
            return Err(throw(
                "08003",
                "The connection was lost in the middle of a transaction. Call rollBack(), and begin again",
            ));
        }
        if self.has_state.get() && self.held().is_none_or(|connection| !connection.is_usable()) {
            return Err(throw(
                "08003",
                "The connection was lost with this task's session state, such as settings, locks or temporary tables. Call resetSession(), and set it up again",
            ));
        }
        let is_first_use = !self.has_used.replace(true);
        if let Some((connection, object)) = self.lease.get() {
            let has_overstayed = || {
                self.pdo
                    .pool
                    .wanted_since()
                    .is_some_and(|since| now() - since.max(self.leased_at.get()) >= LONGEST_STAY)
            };
            let needs_this_one = |effects: Effects| !effects.needs().is_empty() || effects.contains(Effects::READS_ID);
            let must_leave = is_first_use
                && (!connection.is_usable()
                    || has_overstayed() && !Self::is_pinned(&connection) && !needs_this_one(classify(&connection)));
            if !must_leave {
                return self
                    .pdo
                    .connector
                    .bring_up_to_date(&connection, Some((self.task.id, &self.settings)))
                    .map(|()| (connection, object));
            }
            drop(object);
            self.give_back(None);
        }
        self.acquire()
    }

    fn acquire(&self) -> Result<Lease> {
        let (runtime, _pool) = (Runtime::get(), self.pdo.pool_object.get().ok_or_else(freed)?);
        let preferred = self.visitor.last_on.peek(|last| last.object.address());
        let object = self.pdo.pool.acquire_preferring(preferred)?;
        // An init hook may have used this PDO, and got a connection first.
        let connection = Dbh::of(&object).and_then(Connection::find).filter(|_| !self.lease.is_some());
        let Some(connection) = connection else {
            self.pdo.pool.give_back(&object, None);
            return self.lease.get().ok_or_else(freed);
        };
        self.lease.set((connection.clone(), object.clone()));
        self.leased_at.set(now());
        connection.tenant.replace(self.this.get().map(|this| this.unsize::<dyn Tenant>(|inner| inner)));
        self.pdo.learn_from(&connection);
        self.pdo.show(&runtime.current());
        self.pdo.connector.bring_up_to_date(&connection, Some((self.task.id, &self.settings)))?;
        Ok((connection, object))
    }

    /// Comes just before a statement is sent.
    #[inline]
    pub fn check_statement(&self, connection: &Connection, effects: Effects) -> Result<()> {
        if effects.contains(Effects::CHANGES_SCHEMA) {
            self.pdo.connector.schema.update(|schema| schema + 1);
        }
        let is_implicit = connection.driver.dialect() == Dialect::Mysql && !connection.dbh.commits_automatically();
        if effects.contains(Effects::SAVEPOINT) && !connection.in_transaction() && !is_implicit {
            return Err(throw("25P01", SAVEPOINT_WITHOUT_TRANSACTION));
        }
        Ok(())
    }

    /// Gives the connection back unless something pins it. With `at_once` unset it stays while others wait, so that a task's
    /// calls in a row use one connection.
    #[inline]
    fn let_go(&self, at_once: bool) {
        let Some(connection) = self.held().filter(|_| self.depth.get() == 0) else { return };
        if connection.is_in_call() {
            return;
        }
        if connection.damage().is_some() {
            return self.give_back(None);
        }
        self.has_state.set(connection.history.get().contains(Effects::INTENDED));
        match (connection.in_transaction(), self.transaction.get()) {
            (true, None) => self.transaction.set(Some(Runtime::get().tick())),
            (false, Some(_)) => {
                self.transaction.set(None);
                connection.history.update(|history| history - Effects::SETS_LOCALLY);
            }
            _ => {}
        }
        let is_free = if self.visitor.is_gone.get() {
            connection.streams.borrow().is_empty()
        } else {
            !Self::is_pinned(&connection)
        };
        if is_free && (at_once || connection.may_be_demoted.get() || self.pdo.pool.wanted_since().is_none()) {
            self.give_back(None);
        }
    }

    fn give_back(&self, reason: Option<Reason>) {
        if let Some((connection, object)) = self.lease.take() {
            let _this = connection.tenant.take();
            self.pdo.pool.give_back(&object, reason);
        }
    }

    /// Succeeds on a lost connection too, because the server has then rolled back.
    pub(super) fn roll_back(&self) -> Result<bool> {
        let Some(connection) = self.held().filter(|connection| connection.is_usable()) else {
            self.transaction.take();
            return Ok(true);
        };
        let dbh = connection.dbh;
        let has_succeeded = Runtime::get().shield(|| {
            Visitor::run(&self.visitor, &connection, Effects::RUNS, || dbh.transact(dbh.methods().rollback))
        })?;
        if !connection.is_usable() {
            self.transaction.take();
        }
        Ok(has_succeeded || !connection.is_usable() || self.fail_on(&connection))
    }

    /// Rolls back on the task's behalf. A connection that cannot is dropped.
    fn force_roll_back(&self) {
        self.transaction.take();
        if let Some(connection) = self.held().filter(|connection| connection.in_transaction()) {
            self.depth.update(|depth| depth + 1);
            let outcome = exception::catch(self.pdo.pool.checked(|| connection.roll_back()));
            self.depth.update(|depth| depth - 1);
            if let Err(failure) = outcome {
                self.give_back(Some(Reason::Reset));
                Some(failure).filter(Exception::is_exit).map(Exception::throw);
            }
        }
    }

    pub fn ping(&self) -> Result<bool> {
        let ping = || self.during_call(|| self.connection(|_| Effects::empty())?.0.ping());
        match exception::catch(ping()) {
            Err(failure) if failure.value().is_a(&crate::pdo::raw::PDO_EXCEPTION) => Ok(false),
            outcome => outcome.map_err(Exception::throw),
        }
    }

    /// The task goes on as if it had never used this PDO.
    pub fn reset(&self) -> Result<()> {
        if self.depth.get() > 0 {
            return Err(throw("HY000", "Cannot reset the session from inside one of its own statements"));
        }
        self.transaction.take();
        self.has_state.take();
        self.visitor.forget_ids();
        // The pool resets or replaces a connection that is not clean.
        self.give_back(None);
        self.pdo.change_over(None);
        self.traded.clear();
        self.settings.clear();
        self.visitor.code.set(NO_ERROR);
        exception::check()
    }

    /// The PDO is going.
    pub(super) fn dissolve(&self) {
        self.visitor.is_gone.set(true);
        self.give_back(Some(Reason::Closed));
        self.this.take();
    }

    pub(super) fn abandon(&self) {
        std::mem::forget(Shared::new(self.lease.take()));
        self.depth.set(0);
    }
}

const SAVEPOINT_WITHOUT_TRANSACTION: &str = "SAVEPOINT in a task that has no transaction. This happens when tasks share a \
    framework's connection object, which counts transactions for all of them and would lose writes. Give each task its own \
    such object over this pooled PDO";

impl Tenant for Session {
    fn review(&self) {
        self.let_go(!Runtime::get().current().is(&self.task));
    }
}

impl Attachment for Session {
    fn parked(&self) {
        self.let_go(true);
    }

    fn resumed(&self) {
        if !self.is_spent() {
            self.pdo.show(&self.task);
        }
    }

    fn timed_out(&self, since: u64) {
        if self.transaction.get().is_some_and(|began| began > since) {
            self.force_roll_back();
            self.let_go(false);
        }
    }

    /// A connection with rows still to come stays with the statement, which may have been returned to another task.
    fn ended(&self) {
        let _pool = self.pdo.pool_object.get();
        self.force_roll_back();
        self.visitor.is_gone.set(true);
        self.depth.set(0);
        self.let_go(true);
        if self.pdo.shown.get().is_some_and(|shown| shown.is(self)) {
            self.pdo.change_over(None);
        }
        let entry = self.pdo.sessions.borrow_mut().remove(&self.task.id);
        drop((entry, self.this.take()));
    }

    fn is_spent(&self) -> bool {
        !self.this.is_some()
    }
}
