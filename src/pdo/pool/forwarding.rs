//! The pooled PDO as PDO's driver: each method runs on the calling task's connection.

use std::{cell::Cell, ffi::c_int};

use super::{PooledPdo, session::TaskSession};
use crate::pdo::{
    connection::{CallText, Connection, Waited},
    ffi::{Code, Failure, HandleGuard, ProxyHooks, STRINGIFY_FETCHES, Stmt},
    pipeline::exec_with_riders,
    rules::{Loss, ServerId, options},
};
use crate::sql::{Control, Effects};
use crate::zend::{Shared, Tracer, Value};

impl TaskSession {
    /// Leaves an error for PDO to report.
    pub fn fail(&self, failure: Failure) {
        self.pdo.dbh().set_code(failure.code());
        self.state.failure.set(failure);
    }

    /// Passes on the error that the connection's handle has, if it has one.
    pub fn fail_as(&self, connection: &Connection) {
        if connection.handle().dbh().code().is_error() {
            let failure = connection.handle().failure();
            connection.note_failure(&failure);
            self.fail(failure);
        }
    }
}

impl Shared<TaskSession> {
    /// Calls a method of the real driver. `None` from it means that the driver has an error to report.
    fn forward<T>(
        &self,
        text: CallText,
        classify: &dyn Fn(&Connection) -> Effects,
        method: impl FnOnce(&Connection, &HandleGuard) -> Option<T>,
    ) -> Waited<Option<T>> {
        self.forward_unless(text, classify, |_, _| Ok(None), method)
    }

    /// As `forward`, unless `unsent` has the result without a round trip.
    fn forward_unless<T>(
        &self,
        text: CallText,
        classify: &dyn Fn(&Connection) -> Effects,
        unsent: impl FnOnce(&Shared<Connection>, Effects) -> Waited<Option<T>>,
        method: impl FnOnce(&Connection, &HandleGuard) -> Option<T>,
    ) -> Waited<Option<T>> {
        let leased = self.connection(classify)?;
        let (connection, effects) = (&leased.connection, classify(&leased.connection));
        self.check_statement(connection, effects)?;
        connection.handle().dbh().set_code(Code::NO_ERROR);
        if let Some(result) = unsent(connection, effects)? {
            return Ok(Some(result));
        }
        let result = connection.run(&self.state, effects, text, |guard| method(connection, guard))?;
        if result.is_none() {
            self.fail_as(connection);
        }
        Ok(result)
    }

    fn transact(&self, control: Control, method: impl FnOnce(&HandleGuard) -> bool) -> Waited<bool> {
        if self.control_sandbox(control)? {
            return Ok(true);
        }
        let effects =
            if control == Control::Begin { Effects::BEGINS | Effects::OPENS } else { Effects::COMMITS | Effects::ENDS };
        let sql: &[u8] = if control == Control::Begin { b"BEGIN" } else { b"COMMIT" };
        let send = |connection: &Connection, guard: &HandleGuard| {
            exec_with_riders(connection, guard, sql, effects | Effects::RUNS, || method(guard).then_some(0))
        };
        let unsent = |connection: &Shared<Connection>, effects| {
            Ok(connection.control_unsent(&self.state, effects)?.then_some(0))
        };
        self.forward_unless(CallText::Carried(sql), &|_| Effects::RUNS | effects, unsent, send)
            .map(|done| done.is_some())
    }

    /// `None` if only the server can answer.
    fn known_id(&self, has_name: bool) -> Waited<Option<Value>> {
        let (id, text) = (self.state.client_id(), |id: i128| Ok(Some(id.to_string().as_str().into())));
        match self.pdo.proxy.rules().server_id {
            _ if self.loss() == Some(Loss::Transaction) => Ok(None),
            ServerId::None => text(id.into()),
            ServerId::Settable => text(id.cast_unsigned().into()),
            ServerId::ReadOnly if has_name => Ok(None),
            ServerId::ReadOnly => {
                // The connection that has the id may go to another task while this one waits for a connection.
                if self.state.has_id_on_server() {
                    self.connection(&|_| Effects::READS_ID)?.connection.hand_over_to(&self.state)?;
                }
                self.state.saved_id()
            }
        }
    }
}

impl ProxyHooks for Shared<PooledPdo> {
    fn prepare(&self, stmt: Stmt, options: Value) -> Waited<()> {
        let session = self.session();
        session.ends_lost_transaction(stmt.sql());
        session.prepare(stmt, options)
    }

    fn exec(&self, sql: &Value) -> Waited<Option<i64>> {
        let (session, text) = (self.session(), sql.as_bytes().unwrap_or_default());
        if session.ends_lost_transaction(text) || session.control_sandbox_by(text)? {
            return Ok(Some(0));
        }
        let unsent = |connection: &Shared<Connection>, effects| {
            Ok(connection.postpone_set_up(&session.state, effects, text)?.then_some(0))
        };
        // How it is read may depend on the connection, so the last verdict is the one of that on which it runs.
        let effects = Cell::new(Effects::empty());
        session.forward_unless(
            CallText::Carried(text),
            &|connection| {
                effects.set(connection.classify(text));
                effects.get()
            },
            unsent,
            |connection, guard| {
                exec_with_riders(connection, guard, text, effects.get(), || guard.exec(sql))
                    .map(|count| connection.own_changes(&session.state, count))
            },
        )
    }

    fn quote(&self, text: &Value, kind: i64) -> Waited<Option<Value>> {
        let session = self.session();
        // PDO is putting the values into an emulated statement, which is to run there.
        let shared = session.pipeline.peek(|pipeline| pipeline.leased.clone());
        let leased = shared.map_or_else(|| session.connection(&|_| Effects::AFTER_RUNS), Ok)?;
        Ok(leased.connection.handle().guard().and_then(|guard| guard.quote(text, kind)))
    }

    fn begin(&self) -> Waited<bool> {
        self.session().transact(Control::Begin, |guard| guard.stock_begin())
    }

    fn commit(&self) -> Waited<bool> {
        self.session().transact(Control::Commit, |guard| guard.stock_commit())
    }

    fn roll_back(&self) -> Waited<bool> {
        self.session().roll_back()
    }

    fn in_transaction(&self) -> bool {
        self.pool_object.is_some() && self.session().in_transaction()
    }

    /// Tries the value out on the task's connection. The wrapper of `setAttribute()` then keeps it for the others.
    fn set_attribute(&self, attribute: i64, value: &Value) -> Waited<bool> {
        let set = |connection: &Connection, guard: &HandleGuard| {
            connection
                .attributes
                .changing(connection.handle(), attribute, || guard.set_attribute(attribute, value))
                .then_some(())
        };
        Ok(attribute == STRINGIFY_FETCHES
            || self
                .session()
                .forward(CallText::Nothing, &|connection| connection.effects_of_setting(attribute), set)?
                .is_some())
    }

    fn attribute(&self, attribute: i64) -> Waited<Option<(c_int, Value)>> {
        if options::name_of(attribute).is_some() {
            return Ok(Some((1, self.option(attribute))));
        }
        self.session().forward(CallText::Nothing, &|_| Effects::empty(), |_, guard| {
            Some(guard.attribute(attribute)).filter(|(status, _)| *status != -1)
        })
    }

    fn last_insert_id(&self, name: Option<&Value>) -> Waited<Option<Value>> {
        let session = self.session();
        let text = name.and_then(Value::as_bytes).map_or(CallText::Nothing, CallText::Sequence);
        let drawn = |name| session.connection(&|_| Effects::READS_ID)?.connection.drawn_id(&session.state, name);
        match if let Some(name) = name.filter(|_| self.proxy.rules().has_pipelines) {
            drawn(name)?
        } else {
            session.known_id(name.is_some())?
        } {
            None => session.forward(text, &|_| Effects::READS_ID, |_, guard| guard.last_insert_id(name)),
            known => Ok(known),
        }
    }

    fn failure(&self) -> Option<Failure> {
        self.session().state.failure.get()
    }

    fn trace(&self, tracer: &Tracer) {
        self.pool_object.peek(|pool| tracer.add(pool));
    }
}
