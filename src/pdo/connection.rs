//! One physical connection: whose turn it is, whether it is still usable, and its ping and reset.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::{
    attributes::Attributes,
    connector::Connector,
    driver::{self, Canceller, Driver},
    plain::Turn,
    plan::Plans,
    raw::{Dbh, Failure, NO_ERROR, throw},
    sql::{Dialect, Effects},
    statement::{Leftover, Statement, report_lost_write},
    visit::Visit,
};
use crate::api::pool::Damage;
use crate::cooperate;
use crate::pool::Nanos;
use crate::runtime::{Gate, Job, Kind, OnInterrupt, Runtime, Task, now, system};
use crate::zend::{Result, Shared, Slot, Thrown, Value, WeakObject, engine, exception, request_local};

const NAME: &str = "a PDO connection";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Health {
    #[default]
    Open,
    Interrupted,
    /// Its pool has dropped it, though the script still refers to it.
    Dropped,
    /// This is a forked child, and the connection is the parent's.
    Inherited,
    /// PHP has freed the handle.
    Freed,
}

/// The holder of a pooled connection, who wants to know when a statement lets go of it.
pub trait Tenant {
    fn review(&self);
}

pub struct Connection {
    pub dbh: Dbh,
    pub driver: &'static dyn Driver,
    pub object: WeakObject,
    pub is_persistent: bool,
    pub gate: Gate,
    /// How many calls into the driver are under way. More than one means that a callback has come back in.
    calls: Cell<usize>,
    /// A call into the driver never returned, because of a fatal error or a fork.
    pub was_left_in_call: Cell<bool>,
    pub health: Cell<Health>,
    /// A SQLite call was interrupted. The connection still works, but a pool drops it.
    was_interrupted: Cell<bool>,
    /// Counts the resets. A statement or a plan is good only in the epoch that made it.
    pub epoch: Cell<u64>,
    /// What has run since the last reset.
    pub history: Cell<Effects>,
    /// What the pool's init hook has run, which the next reset must undo too.
    pub baseline: Cell<Effects>,
    pub may_be_demoted: Cell<bool>,
    is_demoted: Cell<bool>,
    pub last_used: Cell<Nanos>,
    canceller: Slot<Canceller>,
    /// The task that is stopping the interrupted query on the server.
    pub cancellation: Slot<Shared<Task>>,
    /// The statements that have rows still to come from it, and those that were destroyed in that state.
    pub streams: RefCell<Vec<Shared<Statement>>>,
    pub leftovers: RefCell<Vec<Leftover>>,
    pub plans: Plans,
    pub attributes: Attributes,
    pub visit: Visit,
    pub turn: Turn,
    pub connector: Slot<Shared<Connector>>,
    pub tenant: Slot<Shared<dyn Tenant>>,
}

#[derive(Default)]
pub struct Connections {
    all: RefCell<HashMap<Dbh, Shared<Connection>>>,
    /// Set by the first use of PDO with tasks, pools or resets. Until then every call takes its stock path.
    watching: Cell<bool>,
}
request_local!(Connections);

impl Connections {
    #[inline]
    pub fn are_unwatched() -> bool {
        Self::existing().is_none_or(|connections| !connections.watching.get()) && Runtime::active().is_none()
    }

    pub fn watch() {
        Self::get().watching.set(true);
    }

    pub fn all() -> Vec<Shared<Connection>> {
        Self::existing().map_or_else(Vec::new, |connections| connections.all.borrow().values().cloned().collect())
    }
}

impl Connection {
    #[inline]
    pub fn find(dbh: Dbh) -> Option<Shared<Self>> {
        Connections::existing()?.all.borrow().get(&dbh).cloned()
    }

    /// `None` unless the object is a connected PDO of one of the three drivers.
    #[inline]
    pub fn of(object: &Value) -> Option<Shared<Self>> {
        let dbh = Dbh::of(object)?;
        let connection = Self::find(dbh).or_else(|| Self::register(dbh))?;
        connection.object.set(object);
        Some(connection)
    }

    #[cold]
    fn register(dbh: Dbh) -> Option<Shared<Self>> {
        let driver =
            driver::named(dbh.driver_name().filter(|_| dbh.is_connected() && !super::pooled::is_pooled(dbh))?)?;
        let connection = Shared::new(Self {
            dbh,
            driver,
            object: WeakObject::default(),
            is_persistent: dbh.is_persistent(),
            gate: Gate::default(),
            calls: Cell::new(0),
            was_left_in_call: Cell::new(false),
            health: Cell::default(),
            was_interrupted: Cell::new(false),
            epoch: Cell::new(0),
            history: Cell::new(Effects::UNKNOWN | Effects::LASTING),
            baseline: Cell::default(),
            may_be_demoted: Cell::new(false),
            is_demoted: Cell::new(false),
            last_used: Cell::new(now()),
            canceller: Slot::default(),
            cancellation: Slot::default(),
            streams: RefCell::default(),
            leftovers: RefCell::default(),
            plans: Plans::default(),
            attributes: Attributes::default(),
            visit: Visit::default(),
            turn: Turn::default(),
            connector: Slot::default(),
            tenant: Slot::default(),
        });
        Connections::get().all.borrow_mut().insert(dbh, connection.clone());
        Some(connection)
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.health.get() == Health::Open
    }

    #[inline]
    pub fn is_usable(&self) -> bool {
        self.is_open() && !self.driver.is_lost(self.dbh)
    }

    #[inline]
    pub fn in_transaction(&self) -> bool {
        self.is_usable() && self.driver.in_transaction(self.dbh)
    }

    /// Whether a reply is still to be read that somebody may want.
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.is_usable() && self.driver.is_busy(self.dbh) && self.leftovers.borrow().is_empty()
    }

    /// Whether another task's statement would meet, or become part of, what a task has begun.
    pub fn is_engaged(&self) -> bool {
        self.in_transaction() || self.is_busy() || self.streams.borrow().iter().any(|statement| statement.is_writing())
    }

    #[inline]
    pub fn is_in_call(&self) -> bool {
        self.calls.get() > 0
    }

    pub fn damage(&self) -> Option<Damage> {
        // A task that is still inside it will be interrupted when the pool drops it.
        if self.was_interrupted.get() || self.is_in_call() {
            Some(Damage::Interrupted)
        } else if !self.is_usable() {
            Some(Damage::Lost)
        } else {
            self.is_demoted.get().then_some(Damage::Demoted)
        }
    }

    pub fn classify(&self, sql: &[u8]) -> Effects {
        self.plans.classify(sql, self.driver.dialect(), self.is_open() && self.driver.escapes_with_backslash(self.dbh))
    }

    #[cold]
    fn refuse(&self) -> Thrown {
        throw(
            "08003",
            match self.health.get() {
                Health::Interrupted => "The connection was closed, because a call on it was cancelled or timed out",
                Health::Inherited => "The connection belongs to the parent process",
                _ => "The connection was closed when its pool dropped it",
            },
        )
    }

    /// Holds the gate around `body`.
    #[inline]
    pub fn exclusively<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let runtime = Runtime::get();
        let task = runtime.current();
        // With autocommit off, a task that came between two calls would begin a transaction that it does not know of.
        if self.is_open() && !self.dbh.commits_automatically() {
            self.gate.enter_again(runtime, &task, NAME)?;
        } else {
            self.gate.enter(runtime, &task, NAME)?;
        }
        let outcome = body();
        self.gate.leave(runtime, &task);
        outcome
    }

    /// Calls into the driver, which may wait. If the wait is interrupted, the connection is given up.
    #[inline]
    pub fn call<T>(&self, body: impl FnOnce() -> T) -> Result<T> {
        let _alive = self.object.get();
        self.exclusively(|| {
            if !self.is_open() {
                return Err(self.refuse());
            }
            if !self.canceller.is_some() {
                self.canceller.replace(self.driver.canceller(self.dbh));
            }
            self.calls.update(|calls| calls + 1);
            let policy = if self.driver.dialect() == Dialect::Pgsql { OnInterrupt::Detach } else { OnInterrupt::Sever };
            let (result, outcome) = cooperate::call(&Runtime::get().current(), policy, || {
                self.driver.close_stale_streams(self.dbh);
                body()
            });
            self.calls.update(|calls| calls.saturating_sub(1));
            self.last_used.set(now());
            outcome.inspect_err(|_| self.give_up()).map(|()| result)
        })
    }

    /// A call of our own, which shows the script no warning and leaves its insert id alone.
    pub fn call_unseen<T>(&self, body: impl FnOnce() -> T) -> Result<T> {
        let unseen = || {
            let id = self.driver.client_id(self.dbh);
            let result = engine::quietly(body);
            id.inspect(|id| self.driver.set_client_id(self.dbh, *id));
            result
        };
        exception::set_aside(|| exception::catch(self.call(unseen))).map_err(exception::Exception::throw)
    }

    /// As `call_unseen`, where a failure is an exception.
    pub fn command<T>(&self, purpose: &str, body: impl FnOnce() -> driver::Outcome<T>) -> Result<T> {
        self.call_unseen(body)?.map_err(|message| {
            throw(if self.is_usable() { "HY000" } else { "08006" }, &format!("Cannot {purpose}: {message}"))
        })
    }

    /// A call was interrupted, and its reply must reach nobody.
    #[cold]
    fn give_up(&self) {
        self.was_interrupted.set(true);
        if self.is_open() && self.driver.dialect() != Dialect::Sqlite {
            self.health.set(Health::Interrupted);
            self.cut_off();
        }
        Runtime::get().current().call.detached.take();
    }

    fn cut_off(&self) {
        let socket = Runtime::get().current().call.detached.take();
        self.driver.socket(self.dbh).inspect(|socket| system::sever(*socket));
        let rest = self
            .canceller
            .take()
            .and_then(|begin| exception::set_aside(|| exception::catch(begin(self.dbh, socket))).ok());
        self.cancellation.replace(rest.map(|rest| Runtime::get().spawn(Kind::Cleanup, Job::Native(rest))));
    }

    pub fn note_failure(&self, failure: &Failure) {
        if self.driver.suggests_demotion(failure) {
            self.may_be_demoted.set(true);
        }
        // An error carries no status, so a transaction may have begun unseen.
        if !self.dbh.commits_automatically() && self.driver.dialect() == Dialect::Mysql {
            self.history.update(|history| history | Effects::SESSION);
        }
    }

    /// Does what destroyed statements have left to be done.
    #[inline]
    pub fn tidy(&self) -> Result<()> {
        if self.is_in_call() || self.leftovers.borrow().is_empty() && !self.plans.has_garbage() {
            return Ok(());
        }
        let outcomes = self.call_unseen(|| {
            let next = || self.leftovers.borrow_mut().pop();
            let outcomes: Vec<_> = std::iter::from_fn(next).map(|leftover| leftover.finish(self)).collect();
            self.plans.close_garbage(self);
            outcomes
        })?;
        outcomes.into_iter().for_each(report_lost_write);
        exception::check()
    }

    pub fn ping(&self) -> Result<bool> {
        if !self.is_usable() {
            return Ok(false);
        }
        self.visit.forget_last_statement();
        // A ping that is interrupted leaves nothing to stop on the server.
        let canceller = self.canceller.replace(Some(Box::new(|_, _| Ok(Box::new(|| Ok(()))))));
        let is_alive = self.call_unseen(|| self.driver.ping(self.dbh));
        self.canceller.replace(canceller);
        Ok(is_alive? && self.is_usable())
    }

    fn cut_streams(&self) {
        self.streams.take().iter().for_each(|statement| statement.cut(self));
    }

    pub fn roll_back(&self) -> Result<()> {
        self.tidy()?;
        self.command("roll the transaction back", || {
            if self.driver.is_busy(self.dbh) {
                self.cut_streams();
            }
            self.driver.roll_back(self.dbh)
        })
    }

    pub fn reset(&self) -> Result<()> {
        if self.is_in_call() {
            return Err(throw("HY000", "Cannot reset the session from inside one of its own statements"));
        }
        self.epoch.update(|epoch| epoch + 1);
        self.plans.forget(self);
        self.dbh.drop_failed_query();
        self.tidy()?;
        self.command("reset the session", || {
            self.cut_streams();
            self.driver.reset(self.dbh, self.history.get() | self.baseline.get())?;
            self.attributes.restore(self, |_| true);
            self.is_demoted.set(self.may_be_demoted.take() && self.driver.confirms_demotion(self.dbh));
            Ok(())
        })?;
        self.dbh.fields().set_in_txn(false);
        self.dbh.fields().error_code = NO_ERROR;
        self.was_interrupted.set(false);
        Ok(self.start_clean())
    }

    /// From here on, the session counts as untouched.
    pub fn start_clean(&self) {
        self.history.take();
        self.visit.clear(self);
        self.turn.clear(self);
    }

    /// Its pool has no more use for it. The session ends now, even if a statement or the script keeps the object.
    pub fn retire(&self, is_last_reference: bool) {
        self.visit.lose(self);
        self.connector.take();
        if !self.is_open() || is_last_reference && !self.in_transaction() && !self.driver.is_busy(self.dbh) {
            return;
        }
        self.health.set(Health::Dropped);
        if self.is_in_call() {
            return self.cut_off();
        }
        if self.driver.is_busy(self.dbh) {
            self.cut_off();
        }
        exception::set_aside(|| {
            engine::quietly(|| {
                self.cut_streams();
                self.driver.hang_up(self.dbh);
            })
        });
    }

    pub fn disown(&self) {
        self.was_left_in_call.set(self.was_left_in_call.get() || self.is_in_call());
        if !matches!(self.health.replace(Health::Inherited), Health::Freed) {
            self.driver.socket(self.dbh).inspect(|socket| system::disconnect_copy(*socket));
        }
        self.calls.set(0);
    }

    /// Its user has died with a fatal error.
    pub fn abandon(&self) {
        if self.is_in_call() {
            self.was_left_in_call.set(true);
            self.give_up();
        }
        self.retire(false);
        self.calls.set(0);
    }

    /// PHP is about to free the handle, or to connect it anew.
    pub fn unregister(&self) {
        self.object.clear();
        self.visit.lose(self);
        self.turn.clear(self);
        self.streams.take();
        self.leftovers.take().into_iter().for_each(|leftover| leftover.discard(self));
        self.plans.forget(self);
        if self.health.get() != Health::Inherited {
            self.health.set(Health::Freed);
        }
        self.plans.close_garbage(self);
        self.connector.take();
        self.tenant.take();
        self.attributes.forget();
        let entry = Connections::get().all.borrow_mut().remove(&self.dbh);
        drop(entry);
    }
}
