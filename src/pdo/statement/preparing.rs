//! Preparing a statement of a pooled PDO, or of one that may be kept: for the first time, and again whenever it moves.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{Outcome, Statement, caching::has_too_many};
use crate::pdo::{
    connection::{CallText, Connection, Connections, PreparedRef, StatementCache, TaskState, Waited},
    driver::PreparedName,
    ffi::{DriverStmt, EMULATE_PREPARES, Failure, PendingStmt, Stmt, WrappedStmt, throw},
    pool::{PooledPdo, TaskSession},
    rules::{ParamTypes, Preparing, SettingLog, Shape},
};
use crate::sql::{Dialect, Effects, changes_plans};
use crate::zend::{Shared, Thrown, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum PreparedOrigin {
    /// The prepared statement goes into the cache, or came from it.
    Cache,
    Own,
    /// It has none, and runs in one round trip, perhaps with a plan of the cache. If it runs again, it is worth one.
    Once,
    /// It never has one. A pooler would share that among its clients, keep it after a migration, and not let us close it.
    Unnamed,
}

/// What a statement carries from one prepared statement to the next.
pub struct Preparation {
    pub(super) pooled: Option<Shared<PooledPdo>>,
    pub(super) cache: Rc<StatementCache>,
    options: Value,
    pub(super) origin: Cell<PreparedOrigin>,
    pub(super) has_run: Cell<bool>,
    /// Its prepared statement was made for another `PDOStatement`.
    pub(super) has_borrowed: Cell<bool>,
    /// A cached prepared statement has not suited its values, so it makes its own from now on.
    pub(super) avoids_cache: Cell<bool>,
    /// The next execution is to replace the borrowed prepared statement with one of its own.
    pub(super) must_reprepare: Cell<bool>,
    /// How many it has, once the server has counted them.
    parameters: Cell<Option<u32>>,
    /// It is prepared at once from now on, because it could not be in the round trip of its execution.
    pub(super) avoids_deferring: Cell<bool>,
    /// The shape of the values that a prepared statement is being made for, in place of one that has lapsed or was deferred.
    pub(super) renewal: RefCell<Option<ParamTypes>>,
    /// The shape of values for which the cache must have a prepared statement apart.
    pub(super) variant: RefCell<Option<Shape>>,
    /// Where a prepared statement keeps the settings that it was made under, those of the task that prepared it.
    settings: Option<SettingLog>,
    /// Their values, if they were all known then.
    pub(super) settings_key: Option<Vec<u8>>,
    /// Without the cache, its prepared statements on the other connections that it has run on.
    elsewhere: RefCell<Vec<PreparedRef>>,
}

struct Prepared {
    pending: PendingStmt,
    prepared_ref: Option<PreparedRef>,
    origin: PreparedOrigin,
}

/// Why a statement has not been prepared.
enum Setback {
    /// It is the driver's, which PDO is to report.
    Failure(Failure),
    /// That takes a round trip, and the connection is serving the reads of several tasks.
    IsShared,
}

type DriverAttempt<T> = Waited<Result<T, Setback>>;

impl Preparation {
    fn new(pooled: Option<Shared<PooledPdo>>, connection: &Connection, task: &TaskState, options: Value) -> Self {
        let own = || task.settings.borrow().keeping(|one| changes_plans(Dialect::Mysql, &one.name)).handed_down();
        let settings = (connection.rules().prepared_keep_settings && !emulates(connection)).then(own);
        Self {
            pooled,
            cache: connection.cache.get().unwrap_or_default(),
            options,
            settings_key: settings.as_ref().and_then(|settings| settings.key(|_| true)),
            settings,
            origin: PreparedOrigin::Own.into(),
            has_run: Cell::default(),
            has_borrowed: Cell::default(),
            avoids_cache: Cell::default(),
            must_reprepare: Cell::default(),
            parameters: Cell::default(),
            avoids_deferring: Cell::default(),
            renewal: RefCell::default(),
            variant: RefCell::default(),
            elsewhere: RefCell::default(),
        }
    }

    fn take_prepared_on(&self, connection: &Connection) -> Option<PreparedRef> {
        let mut refs = self.elsewhere.take();
        refs.retain(PreparedRef::is_valid);
        let found =
            refs.iter().position(|prepared_ref| prepared_ref.is_from(connection)).map(|place| refs.swap_remove(place));
        self.elsewhere.replace(refs);
        found
    }

    /// Whether the server would make the same of its text whenever it is asked.
    fn is_repeatable(&self, connection: &Connection, effects: Effects) -> bool {
        (self.settings_key.is_some() || self.settings.is_none())
            && connection.rules().may_cache(effects, connection.state().history())
    }

    /// The number of its parameters, if it can be prepared in the round trip of its execution.
    fn parameters_if_deferrable(&self, stmt: Stmt, connection: &Connection, effects: Effects) -> Option<u32> {
        let can_defer = !self.avoids_deferring.get()
            && connection.handle().guard()?.driver().can_defer_preparing()
            && self.is_repeatable(connection, effects)
            && effects.needs().is_empty()
            && connection.deferred.has_room()
            && !effects.intersects(Effects::READS_WARNINGS | Effects::SEVERAL);
        can_defer.then_some(())?;
        // `query()` reports a fault in the text either way.
        let has_none = || stmt.is_of_query() && !stmt.sql().iter().any(|byte| b"?:".contains(byte));
        let accepted = || connection.catalogue().accepted.parameters_of(&self.text_key(stmt.sql()));
        self.parameters.get().or_else(accepted).or_else(|| has_none().then_some(0))
    }

    fn prepare(
        &self,
        stmt: Stmt,
        task: &Shared<TaskState>,
        connection: &Shared<Connection>,
        effects: Effects,
    ) -> DriverAttempt<Prepared> {
        loop {
            match self.try_to_prepare(stmt, task, connection, effects)? {
                Err(Setback::Failure(failure))
                    if has_too_many(connection, &failure) && connection.make_room_for_prepared()? => {}
                outcome => return Ok(outcome),
            }
        }
    }

    fn try_to_prepare(
        &self,
        stmt: Stmt,
        task: &Shared<TaskState>,
        connection: &Shared<Connection>,
        effects: Effects,
    ) -> DriverAttempt<Prepared> {
        let (handle, rules, cache) = (connection.handle(), connection.rules(), &self.cache);
        let can_share = handle.can_share_prepared(&self.options);
        let uses_cache = can_share && cache.size() > 0 && !self.avoids_cache.get();
        let (prepared_ref, origin) = if uses_cache && self.is_repeatable(connection, effects) {
            (cache.look_up(connection, &self.cache_key(stmt.sql())), PreparedOrigin::Cache)
        } else {
            (can_share.then(|| self.take_prepared_on(connection)).flatten(), PreparedOrigin::Own)
        };
        let prepared_name = prepared_ref.as_ref().and_then(PreparedRef::prepared_name);
        let (prepared_ref, mut pending) = (prepared_ref.filter(|_| prepared_name.is_some()), None);
        let deferred = || PreparedName::deferred(self.parameters_if_deferrable(stmt, connection, effects)?);
        let prepared_name = prepared_name.or_else(|| can_share.then(deferred)?);
        self.parameters.update(|known| known.or_else(|| prepared_name.as_ref()?.parameters()));
        self.pooled.iter().for_each(|pooled| handle.dbh().start_call_for(pooled.dbh()));
        let mut prepare = || pending = PendingStmt::prepare(handle, stmt, &self.options, prepared_name.as_ref());
        let unnamed = match handle.is_behind_pooler() {
            true => Some(PreparedOrigin::Unnamed),
            false => (!self.has_run.get()).then_some(PreparedOrigin::Once),
        };
        let unnamed =
            unnamed.filter(|_| can_share && rules.preparing == Preparing::Deferred && prepared_name.is_none());
        let outcome = if let Some(guard) = unnamed.and_then(|_| handle.guard()) {
            guard.driver().without_naming(&mut prepare);
            Ok(())
        } else if prepared_name.is_some()
            || rules.preparing == Preparing::Deferred
            || !can_share && emulates(connection)
        {
            prepare();
            Ok(())
        } else if connection.is_shared.get() {
            return Ok(Err(Setback::IsShared));
        } else {
            connection
                .run(
                    task,
                    if can_share || rules.prepares_locally() {
                        rules.effects_of_preparing(|| effects)
                    } else {
                        Effects::empty()
                    },
                    CallText::Sql(stmt.sql()),
                    |_| {
                        prepare();
                        true
                    },
                )
                .map(drop)
        };
        let Some(pending) = pending else { return outcome.and_then(|()| Err(DriverStmt::session_is_gone())) };
        let failure = match outcome.and_then(|()| pending.prepared()) {
            Ok(Some(driver_stmt)) => {
                self.has_borrowed.set(prepared_name.is_some());
                if driver_stmt.is_deferred() && !stmt.is_of_query() {
                    connection.deferred.add(driver_stmt, self.settings_key.clone());
                }
                // Its own options may have asked for a name all the same.
                let origin = unnamed.inspect(|_| _ = driver_stmt.run_unnamed()).unwrap_or(origin);
                return Ok(Ok(Prepared { pending, prepared_ref, origin }));
            }
            Ok(None) => Ok(handle.failure()),
            Err(thrown) => Err(thrown),
        };
        discard(pending, prepared_ref, connection);
        failure.inspect(|failure| connection.note_failure(failure)).map(|failure| Err(Setback::Failure(failure)))
    }
}

/// Whether the driver prepares in the client, and sends nothing for that.
fn emulates(connection: &Connection) -> bool {
    connection.handle().guard().is_some_and(|guard| guard.attribute(EMULATE_PREPARES).1.is_truthy())
}

fn discard(pending: PendingStmt, prepared_ref: Option<PreparedRef>, connection: &Shared<Connection>) {
    if let Some(driver_stmt) = pending.driver_stmt() {
        connection.dispose(driver_stmt.clone(), prepared_ref, connection.epoch(), None);
    }
}

#[cold]
pub fn refuse_nested_move() -> Thrown {
    throw("HY000", "Cannot execute a statement of a pooled PDO from inside one of its own calls")
}

impl Preparation {
    /// Completes a new statement.
    fn make(
        self,
        stmt: Stmt,
        connection: &Shared<Connection>,
        effects: Effects,
        Prepared { pending, prepared_ref, origin }: Prepared,
    ) -> Waited<()> {
        self.origin.set(origin);
        let statement = Statement::new(connection.clone(), connection.epoch(), Some(self));
        statement.effects.set(Some(effects));
        statement.is_unseen.set(Connections::are_unwatched());
        statement.prepared_ref.replace(prepared_ref);
        let wrapped = WrappedStmt::create(stmt, pending, statement).ok_or_else(DriverStmt::session_is_gone)?;
        wrapped.hooks::<Statement>().inspect(|statement| statement.keep_prepared(wrapped, connection));
        Ok(())
    }

    /// Set-up SQL that will be postponed needs no prepared statement. Oracle's MySQL cannot prepare `SHOW WARNINGS`, and the attempt
    /// would replace the warnings.
    fn prepare_first(
        &self,
        stmt: Stmt,
        task: &Shared<TaskState>,
        connection: &Shared<Connection>,
        effects: Effects,
    ) -> DriverAttempt<Prepared> {
        let is_emulated = connection.rules().prepared_keep_settings && self.settings.is_none();
        if is_emulated && self.cache.size() > 0 && stmt.sql().is_ascii() {
            let known = (effects, connection.handle().escapes_with_backslash());
            connection.update_prepared(|all| all.note_effects(stmt.sql(), known, self.cache.size()));
        }
        let reads_warnings = self.pooled.is_some() && effects.contains(Effects::READS_WARNINGS);
        let is_set_up = || {
            connection.rules().preparing == Preparing::OnServer
                && !effects.contains(Effects::SEVERAL)
                && connection.known_set_up(task, effects, stmt.sql()).is_some()
        };
        let must_emulate = reads_warnings && !stmt.sql().iter().any(|byte| b"?:".contains(byte)) || is_set_up();
        let prepare = || self.prepare(stmt, task, connection, effects);
        if must_emulate { emulating(true, connection, prepare) } else { prepare() }
    }
}

impl Shared<TaskSession> {
    /// What `prepare()` and `query()` do on a pooled PDO.
    pub fn prepare(&self, stmt: Stmt, options: Value) -> Waited<()> {
        let mut leased = self.connection_for_preparing(stmt.sql())?;
        loop {
            match self.prepare_on(&leased.connection, stmt, options.clone())? {
                Ok(()) => return Ok(()),
                Err(Setback::Failure(failure)) => {
                    self.fail(failure);
                    return Ok(());
                }
                Err(Setback::IsShared) => leased = self.connection(&|connection| connection.classify(stmt.sql()))?,
            }
        }
    }

    fn prepare_on(&self, connection: &Shared<Connection>, stmt: Stmt, options: Value) -> DriverAttempt<()> {
        let mut preparation = Preparation::new(Some(self.pdo.clone()), connection, &self.state, options);
        let uses_cache =
            || preparation.cache.size() > 0 && connection.handle().can_share_prepared(&preparation.options);
        if preparation.settings.is_some() && preparation.settings_key.is_none() && uses_cache() {
            connection.read_settings()?;
            preparation.settings_key = preparation.settings.as_ref().and_then(|settings| settings.key(|_| true));
        }
        let effects = connection.classify(stmt.sql());
        self.note_attempt(connection, effects);
        match preparation.prepare_first(stmt, &self.state, connection, effects)? {
            Ok(prepared) => preparation.make(stmt, connection, effects, prepared).map(Ok),
            Err(setback) => Ok(Err(setback)),
        }
    }
}

impl Shared<Connection> {
    /// What they do on the connection's own PDO. A failure leaves its error in the handle, and the statement incomplete.
    pub fn prepare_own(&self, task: &Shared<TaskState>, stmt: Stmt, options: Value) -> Waited<()> {
        let (preparation, effects) = (Preparation::new(None, self, task, options), self.classify(stmt.sql()));
        let attempt = || preparation.prepare_first(stmt, task, self, effects).map(Result::ok);
        let prepared = self.reviving(Effects::empty(), b"", attempt)?;
        prepared.map_or(Ok(()), |prepared| preparation.make(stmt, self, effects, prepared))
    }
}

impl Statement {
    /// Takes charge of a prepared statement that the driver has just made.
    pub fn keep_prepared(&self, wrapped: WrappedStmt, connection: &Shared<Connection>) {
        let Some(preparation) = &self.preparation else { return };
        let Some(prepared_name) = wrapped.driver_stmt().take_new_prepared() else { return };
        let is_repeatable = |_: &u32| preparation.is_repeatable(connection, self.effects(wrapped, connection));
        if let Some(parameters) = prepared_name.parameters().filter(is_repeatable) {
            preparation.parameters.set(Some(parameters));
            connection.catalogue().accepted.add(&preparation.text_key(wrapped.stmt.sql()), parameters);
        }
        let prepared_ref = PreparedRef::of_new(connection, prepared_name, self.epoch.get());
        if let (Some(prepared_ref), PreparedOrigin::Cache) = (&prepared_ref, preparation.origin.get()) {
            preparation.cache.insert(&preparation.cache_key(wrapped.stmt.sql()), prepared_ref);
            let known = preparation.renewal.take().unwrap_or_else(|| ParamTypes(preparation.variant.borrow().clone()));
            prepared_ref.with_param_types(|param_types| *param_types = known);
        }
        self.prepared_ref.replace(prepared_ref);
    }

    pub fn is_ready_on(&self, wrapped: WrappedStmt, connection: &Connection) -> bool {
        let is_worth_one = |own: &Preparation| own.origin.get() == PreparedOrigin::Once && own.has_run.get();
        self.connection.borrow().is(connection)
            && self.has_session(wrapped)
            && self.prepared_ref.peek(PreparedRef::is_valid).unwrap_or(true)
            && !self.preparation.as_ref().is_some_and(is_worth_one)
    }

    pub fn prepare_again(
        &self,
        wrapped: WrappedStmt,
        task: &Shared<TaskState>,
        connection: &Shared<Connection>,
    ) -> Waited<Outcome> {
        let Some(preparation) = &self.preparation else { return Ok(Outcome::Succeeded) };
        let effects = self.effects(wrapped, connection);
        let earlier =
            preparation.settings.as_ref().filter(|_| !wrapped.stmt.is_emulated() && !preparation.has_settings_of(task));
        // The task's own must be put back afterwards.
        if earlier.is_some() {
            if connection.is_shared.get() {
                return Ok(Outcome::NeedsOwnConnection);
            }
            preparation.avoids_deferring.set(true);
            connection.read_settings()?;
        }
        let prepare = || {
            let former = earlier.map(|earlier| {
                let others = task.settings.borrow().keeping(|one| !changes_plans(Dialect::Mysql, &one.name));
                task.settings.replace(earlier.with(others.entries().cloned()))
            });
            let outcome = preparation.prepare(wrapped.stmt, task, connection, effects);
            former.map(|former| task.settings.replace(former));
            outcome
        };
        let Prepared { pending, prepared_ref, origin } =
            match emulating(wrapped.stmt.is_emulated(), connection, prepare)? {
                Ok(prepared) => prepared,
                Err(Setback::IsShared) => return Ok(Outcome::NeedsOwnConnection),
                Err(Setback::Failure(failure)) => {
                    wrapped.stmt.set_code(failure.code());
                    self.failure.set(failure);
                    return Ok(Outcome::Failed);
                }
            };
        let (former_stmt, _former_object) = match wrapped.replace_driver_stmt(pending) {
            Ok(former) => former,
            Err(pending) => {
                discard(pending, prepared_ref, connection);
                return Err(refuse_nested_move());
            }
        };
        let (former, former_epoch) =
            (self.connection.replace(connection.clone()), self.epoch.replace(connection.epoch()));
        let is_reusable = preparation.origin.replace(origin) == PreparedOrigin::Own
            && !former.rules().prepares_locally()
            && !former_stmt.has_cursor();
        let mut former_ref = self.prepared_ref.replace(prepared_ref);
        if let Some(prepared_ref) = former_ref.take_if(|prepared_ref| is_reusable && prepared_ref.is_valid()) {
            preparation.elsewhere.borrow_mut().push(prepared_ref);
        }
        self.keep_prepared(wrapped, connection);
        former.dispose(former_stmt, former_ref, former_epoch, Some(effects));
        Ok(Outcome::Succeeded)
    }
}

/// A statement's parameters are numbered for the way in which it was first prepared, whatever this task has chosen since.
fn emulating<T>(emulates: bool, connection: &Connection, prepare: impl FnOnce() -> T) -> T {
    let Some(guard) = connection.handle().guard() else { return prepare() };
    let (_, setting) = guard.attribute(EMULATE_PREPARES);
    let has_switched = !setting.is_null()
        && setting.is_truthy() != emulates
        && guard.set_attribute(EMULATE_PREPARES, &emulates.into());
    let result = prepare();
    if has_switched {
        guard.set_attribute(EMULATE_PREPARES, &setting);
    }
    result
}
