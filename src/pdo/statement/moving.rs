//! Executing a statement, and moving a pooled PDO's statement to the calling task's connection.

use std::{
    cell::{Cell, RefCell},
    mem::MaybeUninit,
};

use super::{Home, Statement, disposal::destroy};
use crate::pdo::{
    attributes::EMULATE_PREPARES,
    connection::Connection,
    driver::Staleness,
    plain,
    plan::Plan,
    pooled::{self, Session},
    raw::{Failure, NO_ERROR, Stmt, throw},
    sql::{Dialect, Effects},
    visit::Visitor,
};
use crate::zend::{Result, Shared, Value, exception, sys};

pub(super) struct Pooled {
    pub(super) pdo: Shared<pooled::Pooled>,
    options: Value,
    origin: Cell<Origin>,
    has_run: Cell<bool>,
    /// Without the cache, its plans on the other connections that it has run on.
    elsewhere: RefCell<Vec<Shared<Plan>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The plan goes into the cache, or came from it.
    Cache,
    Own,
    /// It runs without a plan, in one round trip. If it runs again, it is worth one.
    Once,
}

/// The driver's part of a statement, made on a stand-in so that a failure leaves the real statement as it was.
struct Prepared {
    shell: MaybeUninit<sys::pdo_stmt_t>,
    plan: Option<Shared<Plan>>,
    origin: Origin,
}

impl Prepared {
    fn stmt(&mut self) -> Stmt {
        Stmt(self.shell.as_mut_ptr())
    }

    fn stock(&mut self) -> &'static sys::pdo_stmt_methods {
        // SAFETY: every driver sets its static table first of all.
        unsafe { &*self.stmt().fields().methods }
    }

    fn discard(mut self, connection: &Shared<Connection>) {
        let (stmt, epoch) = (self.stmt(), connection.epoch.get());
        if !stmt.fields().driver_data.is_null() {
            let _plan = self
                .plan
                .take()
                .or_else(|| connection.driver.handle_of(stmt).map(|handle| Plan::new(connection, epoch, handle)));
            destroy(connection, self.stock(), stmt.fields().driver_data);
        }
        stmt.replace_parameter_map(std::ptr::null_mut());
    }

    /// Moves everything into the real statement.
    fn move_into(&mut self, target: Stmt) {
        let (source, fields) = (self.stmt().fields(), target.fields());
        (fields.driver_data, fields.named_rewrite_template) = (source.driver_data, source.named_rewrite_template);
        fields.set_supports_placeholders(source.supports_placeholders());
        target.replace_parameter_map(source.bound_param_map);
    }
}

struct Request<'a> {
    session: &'a Session,
    connection: &'a Shared<Connection>,
    stmt: Stmt,
    options: &'a Value,
    effects: Effects,
}

impl Request<'_> {
    /// `own` finds a plan that the statement has on this connection from before.
    fn prepare(
        &self,
        has_run: bool,
        own: impl FnOnce() -> Option<Shared<Plan>>,
    ) -> Result<std::result::Result<Prepared, Failure>> {
        let Self { session, connection, effects, .. } = *self;
        let (driver, dbh, connector) = (connection.driver, connection.dbh, &session.pdo.connector);
        // A MySQL plan keeps the database and the SQL mode that it was made in, and a PostgreSQL plan the time zone.
        let is_bound_to_state = effects.intersects(Effects::SESSION | Effects::MOMENTARY)
            || (driver.dialect() == Dialect::Mysql || effects.contains(Effects::DATED))
                && connection.history.get().intersects(Effects::SESSION | Effects::SETS_LOCALLY);
        let can_share = driver.can_share_plan(dbh, self.options);
        let (plan, origin) = match connector.cache_size {
            1.. if can_share && !is_bound_to_state => {
                (connector.cached_plan(connection, self.stmt.sql()), Origin::Cache)
            }
            _ => (can_share.then(own).flatten(), Origin::Own),
        };
        let mut prepared = Prepared { shell: MaybeUninit::zeroed(), plan, origin };
        let (shell, handle) = (prepared.stmt(), prepared.plan.as_ref().and_then(|plan| plan.handle()));
        (shell.fields().dbh, shell.fields().query_string) = (dbh.0, self.stmt.fields().query_string);
        (dbh.fields().error_mode, dbh.fields().error_code) = (session.pdo.dbh.fields().error_mode, NO_ERROR);
        let prepare = || driver.prepare(dbh, shell, self.options, handle.as_ref());
        let outcome = match driver.dialect() {
            Dialect::Pgsql => Ok(prepare()),
            _ if handle.is_some() => Ok(prepare()),
            // SQLite applies a pragma when it compiles it.
            dialect => Visitor::run(
                &session.visitor,
                connection,
                effects
                    & if dialect == Dialect::Sqlite { Effects::SESSION | Effects::LASTING } else { Effects::empty() },
                prepare,
            ),
        };
        if !matches!(outcome, Ok(true)) {
            let failure = outcome.map(|_| dbh.failure(None));
            prepared.discard(connection);
            return failure.inspect(|failure| session.visitor.note_failure(connection, failure)).map(Err);
        }
        if origin == Origin::Own && handle.is_none() && !has_run && driver.run_unnamed(shell) {
            prepared.origin = Origin::Once;
        }
        Ok(Ok(prepared))
    }
}

/// What `prepare()` and `query()` do on a pooled PDO.
pub fn prepare_pooled(session: &Session, stmt: Stmt, options: Value) -> Result<bool> {
    let (connection, object) = session.connection(|connection| connection.classify(stmt.sql()))?;
    let effects = connection.classify(stmt.sql());
    let mut prepared = match (Request { session, connection: &connection, stmt, options: &options, effects })
        .prepare(false, || None)?
    {
        Ok(prepared) => prepared,
        Err(failure) => return Ok(session.fail(connection.dbh.fields().error_code, failure)),
    };
    prepared.move_into(stmt);
    let pooled = Pooled {
        pdo: session.pdo.clone(),
        options,
        origin: Cell::new(prepared.origin),
        has_run: Cell::new(false),
        elsewhere: RefCell::default(),
    };
    let home = Home { connection: connection.clone(), epoch: connection.epoch.get(), object: Some(object) };
    let statement = Statement::install(stmt, prepared.stock(), home, Some(pooled));
    statement.effects.set(Some(effects));
    statement.plan.replace(prepared.plan);
    statement.keep_plan(&connection);
    Ok(true)
}

impl Statement {
    /// Takes charge of a plan that the driver has just made.
    fn keep_plan(&self, connection: &Shared<Connection>) {
        let Some(pooled) = self.pooled.as_ref().filter(|_| !self.plan.is_some()) else { return };
        let Some(handle) = connection.driver.handle_of(self.stmt) else { return };
        let plan = Plan::new(connection, self.home.borrow().epoch, handle);
        if pooled.origin.get() == Origin::Cache {
            pooled.pdo.connector.cache_plan(self.stmt.sql(), plan.clone());
        }
        self.plan.set(plan);
    }

    fn is_ready_on(&self, connection: &Connection, pooled: &Pooled) -> bool {
        let home = self.home.borrow();
        home.connection.is(connection)
            && home.epoch == connection.epoch.get()
            && self.plan.peek(|plan| plan.is_valid()) != Some(false)
            && !(pooled.origin.get() == Origin::Once && pooled.has_run.get())
            && !self.was_cut.get()
    }

    /// Comes before PDO hands the bound values to the driver. False if the statement has failed, as PDO has reported.
    pub(super) fn move_to_caller(&self, pooled: &Pooled, session: &Session, is_nested: bool) -> Result<bool> {
        // Its former rows may pin the very connection that the caller would wait for.
        if self.is_streaming.get() && !is_nested && !session.held().is_some_and(|held| held.is(&self.connection())) {
            self.close_cursor();
            exception::check()?;
        }
        let (connection, object) = session.connection(|connection| self.effects(connection))?;
        if self.is_ready_on(&connection, pooled) {
            return Ok(true);
        }
        if is_nested {
            return Err(throw("HY000", "Cannot execute a statement of a pooled PDO from inside one of its own calls"));
        }
        let has_moved = self.prepare_again(pooled, session, &connection, object)?;
        if !has_moved {
            pooled.pdo.dbh.report(self.stmt);
        }
        Ok(has_moved)
    }

    fn prepare_again(
        &self,
        pooled: &Pooled,
        session: &Session,
        connection: &Shared<Connection>,
        object: Value,
    ) -> Result<bool> {
        let request = Request {
            session,
            connection,
            stmt: self.stmt,
            options: &pooled.options,
            effects: self.effects(connection),
        };
        let own = || {
            let mut elsewhere = pooled.elsewhere.take();
            elsewhere.retain(|plan| plan.is_valid());
            let found = elsewhere
                .iter()
                .position(|plan| plan.connection.is(connection))
                .map(|index| elsewhere.swap_remove(index));
            pooled.elsewhere.replace(elsewhere);
            found
        };
        // Its parameters are numbered for the way in which it was first prepared, whatever this task has chosen since.
        let (emulates, setting) = (self.stmt.is_emulated(), connection.dbh.driver_attribute(EMULATE_PREPARES).1);
        let must_switch = !setting.is_null()
            && setting.is_truthy() != emulates
            && connection.dbh.set_driver_attribute(EMULATE_PREPARES, &emulates.into());
        let prepared = request.prepare(pooled.has_run.get(), own);
        if must_switch && connection.is_open() {
            connection.dbh.set_driver_attribute(EMULATE_PREPARES, &setting);
        }
        let mut prepared = match prepared? {
            Ok(prepared) => prepared,
            Err(failure) => {
                self.stmt.fields().error_code = connection.dbh.fields().error_code;
                self.failure.set(failure);
                return Ok(false);
            }
        };
        let is_reusable = pooled.origin.get() == Origin::Own
            && connection.driver.dialect() != Dialect::Sqlite
            && !connection.driver.has_cursor(self.stmt);
        pooled.elsewhere.borrow_mut().extend(self.plan.get().filter(|plan| is_reusable && plan.is_valid()));
        self.vacate();
        prepared.move_into(self.stmt);
        self.stmt.forget_columns();
        let former = self.home.replace(Home {
            connection: connection.clone(),
            epoch: connection.epoch.get(),
            object: Some(object),
        });
        pooled.origin.set(prepared.origin);
        self.was_cut.set(false);
        self.plan.replace(prepared.plan);
        self.keep_plan(connection);
        drop(former);
        Ok(true)
    }

    pub(super) fn execute_as(&self, connection: &Shared<Connection>, visitor: &Shared<Visitor>) -> Result<bool> {
        self.check_epoch()?;
        let outcome = Visitor::run(visitor, connection, self.effects(connection), || self.execute_in_driver());
        self.keep_plan(connection);
        self.conclude(connection, outcome)
    }

    pub(super) fn execute_pooled(&self, pooled: &Pooled, held: &mut [Value]) -> Result<bool> {
        let (session, connection) = (pooled.pdo.session(), self.connection());
        session.check_statement(&connection, self.effects(&connection))?;
        self.results.claim(&session.task);
        let reused = self.plan.get();
        let mut has_succeeded = self.execute_as(&connection, &session.visitor)?;
        pooled.has_run.set(true);
        if let (false, Some(plan), Some(failure)) = (has_succeeded, reused, self.failure.get()) {
            let staleness = connection.driver.staleness(connection.dbh, self.stmt, &failure);
            if staleness != Staleness::Fresh {
                plan.close();
            }
            // In PostgreSQL the error has aborted the transaction.
            let can_retry = connection.driver.dialect() != Dialect::Pgsql || !connection.in_transaction();
            let object = self.home.borrow().object.clone();
            if let Some(object) = object.filter(|_| staleness == Staleness::Refused && can_retry) {
                self.stmt.fields().error_code = NO_ERROR;
                has_succeeded = self.prepare_again(pooled, &session, &connection, object)?
                    && self.bind_again(held)
                    && self.execute_as(&connection, &session.visitor)?;
            }
        }
        if has_succeeded && !self.is_streaming.get() && connection.driver.dialect() == Dialect::Sqlite {
            self.stmt.fields().row_count = connection.visit.own_changes(&session.visitor, self.stmt.fields().row_count);
        }
        Ok(has_succeeded)
    }

    /// Runs a method of PostgreSQL's driver that asks the server about a buffered result. Any connection can answer.
    pub(super) fn on_own_connection(&self, method: impl FnOnce() -> bool) -> Result<bool> {
        let Some(pooled) = &self.pooled else {
            let connection = self.check_epoch()?;
            return plain::take_turn(&connection, |_| connection.call(method));
        };
        let session = pooled.pdo.session();
        session.during_call(|| {
            let (connection, object) = session.connection(|_| Effects::empty())?;
            let on_loan = Home { connection: connection.clone(), epoch: 0, object: Some(object) };
            connection.call(|| {
                let home = self.home.replace(on_loan);
                // SAFETY: the driver keeps its handle first in its statement, and gets its own back below.
                let own = unsafe {
                    self.stmt.private::<*mut std::ffi::c_void>().replace(connection.dbh.fields().driver_data)
                };
                let is_done = self.in_driver(method);
                // SAFETY: as above.
                unsafe { self.stmt.private::<*mut std::ffi::c_void>().write(own) };
                self.home.replace(home);
                is_done
            })
        })
    }
}
