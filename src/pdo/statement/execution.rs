//! The path of `execute()`, from top to bottom. It has two halves, because PDO's own code runs in between and binds the values.
//!
//! `execute_pooled` or `execute_plain` gets the connection, and calls PDO. PDO calls back, and `send_pooled` or `send_plain` sends
//! the statement through `Connection::run`.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{
    Outcome, Statement,
    preparing::{Preparation, refuse_nested_move},
    turns::StatementCall,
};
use crate::pdo::{
    connection::{CallText, Connection, TaskState, Waited},
    ffi::{Code, Variables, WrappedStmt},
    pipeline::{PlanKey, SharedRead, UnsharedBatch, can_share},
    pool::{LeasedConnection, TaskSession},
    rules::{Bound, PinReasons, Rows},
};
use crate::runtime::Runtime;
use crate::sql::{Dialect, Effects, with_bound_settings};
use crate::turn::Precedence;
use crate::zend::{Result, Shared, exception, wrap::WrappedCall};

impl Statement {
    /// `execute()` of a pooled PDO's statement. It runs on the connection of whichever task calls it.
    pub fn execute_pooled(
        &self,
        wrapped: WrappedStmt,
        session: &Shared<TaskSession>,
        call: &WrappedCall,
        caller: &StatementCall,
    ) -> Waited<()> {
        self.claim(call, caller)?;
        // When this returns, the connection goes back to the pool unless something pins it.
        session.during_call(|| {
            // Its former rows may pin the very connection that the caller would wait for.
            let is_elsewhere = || !session.leased().is_some_and(|leased| leased.is(&self.connection()));
            if wrapped.driver_stmt().rows.get().are_to_come() && !caller.is_nested && is_elsewhere() {
                self.close(wrapped)?;
                exception::check()?;
            }
            let leased = self.outside(caller, |come_back| {
                let leased = self.find_connection(wrapped, session)?;
                come_back().map(|()| leased)
            })?;
            self.claim(call, caller)?;
            if !self.is_ready_on(wrapped, &leased.connection) {
                if caller.is_nested {
                    return Err(refuse_nested_move());
                }
                session.note_attempt(&leased.connection, self.effects(wrapped, &leased.connection));
                if self.prepare_again(wrapped, &session.state, &leased.connection)? == Outcome::Failed {
                    wrapped.stmt.report();
                    call.set_result(false);
                    return Ok(());
                }
            }
            self.call_pdo(wrapped, call);
            Ok(())
        })
    }

    /// `execute()` of a plain PDO's statement, in the task's turn on its connection.
    pub fn execute_plain(&self, wrapped: WrappedStmt, call: &WrappedCall, caller: &StatementCall) -> Waited<()> {
        self.claim(call, caller)?;
        self.check_session(wrapped)?;
        let precedence = self.supersede_rows(wrapped, caller);
        self.outside(caller, |come_back| {
            self.connection().take_turn(precedence, |_| {
                come_back()?;
                self.claim(call, caller)?;
                self.check_session(wrapped)?;
                self.call_pdo(wrapped, call);
                Ok(())
            })
        })
    }

    /// Takes the statement's bindings and result. That is done first so that readers learn that their rows go, and again after
    /// the wait for the connection, in which others may have bound.
    fn claim(&self, call: &WrappedCall, caller: &StatementCall) -> Result<()> {
        // Another task may have made calls while this one waited for its connection.
        self.last_access.take();
        self.update_owners(|owners| owners.execute(&caller.task, call.args.given(0).is_some()))
    }

    /// A task that keeps its turn for this statement's former rows can no longer read them, and would keep it until it ends. The
    /// caller then goes ahead of the queue, because any other statement would meet those rows.
    fn supersede_rows(&self, wrapped: WrappedStmt, caller: &StatementCall) -> Precedence {
        let (driver_stmt, connection) = (wrapped.driver_stmt(), self.connection());
        if !driver_stmt.rows.get().are_to_come() || !connection.is_held_by_other(&caller.task) {
            return Precedence::InOrder;
        }
        connection.unread.set_rows(&driver_stmt, Rows::ToCome(PinReasons::SUPERSEDED_ROWS));
        connection.end_turn_if_free();
        if connection.is_held_by_other(&caller.task) { Precedence::InOrder } else { Precedence::Closing }
    }

    fn find_connection(&self, wrapped: WrappedStmt, session: &Shared<TaskSession>) -> Waited<LeasedConnection> {
        let may_share =
            |effects: &Effects| session.pdo.shares_connections() && can_share(wrapped, &self.connection(), *effects);
        if let Some(effects) = self.effects.get().filter(may_share) {
            let leased = session.connection_for_reading(effects)?;
            // The catalogue of stored code may have been looked up only now.
            if !session.pipeline.is_some()
                || !Runtime::has_had_tasks()
                || leased.connection.runs_no_code(wrapped.stmt.sql()) == Some(true)
            {
                return Ok(leased);
            }
        }
        session.connection(&|connection| self.effects(wrapped, connection))
    }

    /// PDO hands the bound values to the driver, and then asks for one of the next two.
    fn call_pdo(&self, wrapped: WrappedStmt, call: &WrappedCall) {
        self.failure.take();
        // Given too few values, the stock SQLite driver would read the former ones.
        if call.args.given(0).is_some() {
            wrapped.driver_stmt().forget_values();
        }
        call.proceed();
    }

    /// False if it has failed, and has an error for PDO to report. `query()` comes here without the first half.
    pub fn send_pooled(
        &self,
        wrapped: WrappedStmt,
        session: &Shared<TaskSession>,
        variables: &mut Variables,
    ) -> Waited<bool> {
        // `query()` has only borrowed a connection so far. And binding may have run PHP code, which has taken another.
        let mut leased =
            session.pdo.shares_connections().then(|| self.find_connection(wrapped, session)).transpose()?;
        loop {
            match self.send_on(wrapped, session, leased.as_ref().map(|leased| &leased.connection), variables)? {
                Outcome::NeedsOwnConnection => {
                    let own = leased.insert(session.connection(&|connection| self.effects(wrapped, connection))?);
                    // mysqlnd believes that the server has been told the types of the values.
                    if self.is_ready_on(wrapped, &own.connection) && !wrapped.bind_again(variables)? {
                        return Ok(false);
                    }
                }
                outcome => return Ok(outcome == Outcome::Succeeded),
            }
        }
    }

    /// Moves to that connection first, if one is given.
    fn send_on(
        &self,
        wrapped: WrappedStmt,
        session: &Shared<TaskSession>,
        connection: Option<&Shared<Connection>>,
        variables: &mut Variables,
    ) -> Waited<Outcome> {
        if let Some(connection) = connection.filter(|connection| !self.is_ready_on(wrapped, connection)) {
            session.note_attempt(connection, self.effects(wrapped, connection));
            match self.prepare_and_bind(wrapped, &session.state, connection, variables)? {
                Outcome::Succeeded => {}
                outcome => return Ok(outcome),
            }
        }
        let connection = &self.connection();
        session.check_statement(connection, self.effects(wrapped, connection))?;
        if self.postpone(wrapped, &session.state, connection)? {
            return Ok(Outcome::Succeeded);
        }
        let text = self.text_for_scanning(wrapped, connection, variables);
        self.send_prepared(wrapped, &session.state, Some(session), &text, variables)
    }

    pub fn send_plain(&self, wrapped: WrappedStmt, variables: &mut Variables) -> Waited<bool> {
        let connection = &self.connection();
        connection.take_turn(Precedence::Again, |session| {
            let (task, effects) = (&session.state, self.effects(wrapped, connection));
            session.check_statement(effects)?;
            self.check_session(wrapped)?;
            if self.postpone(wrapped, task, connection)? {
                return Ok(true);
            }
            let text = self.text_for_scanning(wrapped, connection, variables);
            connection.reviving(effects, &text, || {
                self.failure.take();
                wrapped.stmt.set_code(Code::NO_ERROR);
                if !self.is_ready_on(wrapped, connection)
                    && self.prepare_and_bind(wrapped, task, connection, variables)? != Outcome::Succeeded
                {
                    return Ok(false);
                }
                Ok(self.send_prepared(wrapped, task, None, &text, variables)? == Outcome::Succeeded)
            })
        })
    }

    /// False unless it is set-up SQL, which has no result, and may wait for the next statement.
    #[inline]
    fn postpone(
        &self,
        wrapped: WrappedStmt,
        task: &Shared<TaskState>,
        connection: &Shared<Connection>,
    ) -> Waited<bool> {
        let effects = self.effects(wrapped, connection);
        let is_first = || self.preparation.is_some() && !wrapped.stmt.was_executed() && !wrapped.stmt.has_bindings();
        let is_postponed = effects & (Effects::CONFIGURES | Effects::SEVERAL) == Effects::CONFIGURES
            && is_first()
            && connection.postpone_set_up(task, effects, wrapped.stmt.sql())?;
        if is_postponed {
            wrapped.stmt.set_row_count(0);
        }
        Ok(is_postponed)
    }

    fn prepare_and_bind(
        &self,
        wrapped: WrappedStmt,
        task: &Shared<TaskState>,
        connection: &Shared<Connection>,
        variables: &mut Variables,
    ) -> Waited<Outcome> {
        match self.prepare_again(wrapped, task, connection)? {
            Outcome::Succeeded => wrapped.bind_again(variables).map(Outcome::from),
            outcome => Ok(outcome),
        }
    }

    /// Gives it a prepared statement that suits its values.
    #[inline]
    fn suit_values(
        &self,
        wrapped: WrappedStmt,
        preparation: &Preparation,
        task: &Shared<TaskState>,
        connection: &Shared<Connection>,
        variables: &mut Variables,
    ) -> Waited<Outcome> {
        while !self.admit_values(wrapped, preparation, task, connection, variables) {
            if wrapped.driver_stmt().rows.get().are_to_come() {
                self.close(wrapped)?;
            }
            let outcome = self.prepare_and_bind(wrapped, task, connection, variables)?;
            if outcome != Outcome::Succeeded || !wrapped.driver_stmt().is_deferred() {
                return Ok(outcome);
            }
        }
        Ok(Outcome::Succeeded)
    }

    /// Sends it, and again if its prepared statement has turned out stale. A task of a pooled PDO may have a slot in a pipeline.
    fn send_prepared(
        &self,
        wrapped: WrappedStmt,
        task: &Shared<TaskState>,
        session: Option<&TaskSession>,
        text: &[u8],
        variables: &mut Variables,
    ) -> Waited<Outcome> {
        let connection = &self.connection();
        let Some(preparation) = &self.preparation else {
            return self.send(wrapped, connection, task, text, None).map(Outcome::from);
        };
        self.owners.borrow_mut().claim_results(&Runtime::task());
        let mut outcome = self.suit_values(wrapped, preparation, task, connection, variables)?;
        if outcome != Outcome::Succeeded {
            return Ok(outcome);
        }
        let key = self.note_run(wrapped, preparation, task, connection);
        let pipeline = session.and_then(|session| session.pipeline.get());
        let send = || match session.zip(pipeline.as_deref()) {
            Some((session, pipeline)) => {
                let read = SharedRead { session, pipeline, wrapped, effects: self.effects(wrapped, connection) };
                self.send_shared(&read, connection, key.as_deref())
            }
            None => self.send(wrapped, connection, task, text, key.as_deref()).map(Outcome::from),
        };
        let had_prepared = self.prepared_ref.is_some() || wrapped.driver_stmt().is_deferred();
        outcome = send()?;
        preparation.has_run.update(|has_run| has_run || outcome != Outcome::NeedsOwnConnection);
        if outcome == Outcome::Failed && had_prepared && self.drop_stale_prepared(wrapped, connection) {
            wrapped.stmt.set_code(Code::NO_ERROR);
            outcome = self.prepare_and_bind(wrapped, task, connection, variables)?;
            // The new prepared statement may be one that another `PDOStatement` has put into the cache meanwhile.
            if outcome == Outcome::Succeeded {
                outcome = self.suit_values(wrapped, preparation, task, connection, variables)?;
            }
            if outcome == Outcome::Succeeded {
                outcome = send()?;
            }
        }
        if outcome == Outcome::Succeeded && wrapped.driver_stmt().rows.get() == Rows::Here {
            wrapped.stmt.set_row_count(connection.own_changes(task, wrapped.stmt.row_count()));
        }
        Ok(outcome)
    }

    /// Its SQL, from which the names of the settings that it changes can be read.
    #[inline(always)]
    fn text_for_scanning<'a>(
        &self,
        wrapped: WrappedStmt<'a>,
        connection: &Connection,
        variables: &mut Variables,
    ) -> Cow<'a, [u8]> {
        let may_set =
            self.effects.get().is_none_or(|effects| effects.intersects(Effects::CONFIGURES | Effects::SETS_LOCALLY));
        if may_set && connection.rules().dialect == Dialect::Pgsql {
            with_bound_values(wrapped, connection, variables).into()
        } else {
            wrapped.stmt.sql().into()
        }
    }

    /// Runs it on a connection that the task has to itself.
    fn send(
        &self,
        wrapped: WrappedStmt,
        connection: &Shared<Connection>,
        task: &Shared<TaskState>,
        text: &[u8],
        key: PlanKey,
    ) -> Waited<bool> {
        self.check_session(wrapped)?;
        connection.begin_execution();
        let (was_occupied, effects) = (connection.unread.has_wanted(), self.effects(wrapped, connection));
        let (mut batch, mut has_run) = (UnsharedBatch::new(wrapped, connection, effects, key), false);
        let outcome = connection.run(task, effects, CallText::Carried(text), |guard| {
            if batch.is_none() {
                batch = UnsharedBatch::for_riders(wrapped, connection, effects);
            }
            if let Some(batch) = &mut batch
                && let Some(has_succeeded) = batch.execute(wrapped, guard, key)?
            {
                has_run = true;
                return Ok(has_succeeded);
            }
            connection.with_riders(guard, || {
                self.reprepare_if_due(wrapped, guard);
                wrapped.stock_execute().inspect(|_| has_run = true)
            })
        });
        self.keep_prepared(wrapped, connection);
        drop(batch);
        let outcome = outcome.and_then(|inner| inner);
        if has_run {
            self.note_outcome(wrapped, connection, &outcome, was_occupied);
        }
        connection.end_execution();
        outcome
    }

    /// Runs it among the reads of other tasks.
    fn send_shared(&self, read: &SharedRead, connection: &Shared<Connection>, key: PlanKey) -> Waited<Outcome> {
        let (wrapped, was_occupied) = (read.wrapped, connection.unread.has_wanted());
        let outcome = match connection.rules().has_pipelines {
            true => read.run_in_batch(key, || self.prepared_ref.is_some_and(|prepared_ref| !prepared_ref.is_valid())),
            false => read.run_replaying(|guard| {
                self.reprepare_if_due(wrapped, guard);
                wrapped.stock_execute()
            }),
        };
        self.keep_prepared(wrapped, connection);
        let Some(has_succeeded) = outcome? else { return Ok(Outcome::NeedsOwnConnection) };
        self.note_outcome(wrapped, connection, &Ok(has_succeeded), was_occupied);
        Ok(has_succeeded.into())
    }
}

#[cold]
fn with_bound_values(wrapped: WrappedStmt, connection: &Connection, variables: &mut Variables) -> Vec<u8> {
    let values: HashMap<usize, Vec<u8>> = wrapped.stmt.with_bound_values(variables, |values| {
        values
            .filter_map(
                |(position, value)| if let Bound::Text(text) = value { Some((position, text.to_vec())) } else { None },
            )
            .collect()
    });
    let handle = connection.handle();
    with_bound_settings(&handle.readable(wrapped.stmt.sql()), handle.escapes_with_backslash(), |position| {
        values.get(&position).cloned()
    })
}
