//! The pooled PDO as PDO's driver: each method runs on the calling task's connection.

use std::ffi::c_int;

use super::{PooledPdo, session::TaskUse};
use crate::pdo::{
    connection::{Connection, Subject, Waited},
    ffi::{Code, Failure, STRINGIFY_FETCHES, StandIn, Stmt, Wire},
    rules::{Loss, ServerId, options},
};
use crate::sql::{Control, Effects};
use crate::zend::{Shared, Tracer, Value};

impl TaskUse {
    /// Leaves an error for PDO to report.
    pub fn fail(&self, failure: Failure) {
        self.pdo.dbh().set_code(failure.code());
        self.visitor.failure.set(failure);
    }

    /// Passes on the error that the connection's handle has, if it has one.
    pub fn fail_as(&self, connection: &Connection) {
        if connection.link().dbh().code().is_error() {
            let failure = connection.link().failure();
            connection.note_failure(&failure);
            self.fail(failure);
        }
    }
}

impl Shared<TaskUse> {
    /// Calls a method of the real driver. `None` from it means that the driver has an error to report.
    #[inline]
    fn forward<T>(
        &self,
        subject: Subject,
        classify: &dyn Fn(&Connection) -> Effects,
        method: impl FnOnce(&Connection, &Wire) -> Option<T>,
    ) -> Waited<Option<T>> {
        let held = self.connection(classify)?;
        let (connection, effects) = (&held.connection, classify(&held.connection));
        self.check_statement(connection, effects)?;
        connection.link().dbh().set_code(Code::NO_ERROR);
        let result = connection.run(&self.visitor, effects, subject, |wire| method(connection, wire))?;
        if result.is_none() {
            self.fail_as(connection);
        }
        Ok(result)
    }

    fn transact(&self, control: Control, method: impl FnOnce(&Wire) -> bool) -> Waited<bool> {
        if self.control_sandbox(control)? {
            return Ok(true);
        }
        let effects = if control == Control::Begin { Effects::BEGINS } else { Effects::COMMITS };
        self.forward(Subject::Nothing, &|_| Effects::RUNS | effects, |_, wire| method(wire).then_some(()))
            .map(|done| done.is_some())
    }

    /// `None` if only the server can answer.
    fn known_id(&self, has_name: bool) -> Waited<Option<Value>> {
        let (id, text) = (self.visitor.client_id(), |id: i128| Ok(Some(id.to_string().as_str().into())));
        match self.pdo.front.rules().server_id {
            _ if self.loss() == Some(Loss::Transaction) => Ok(None),
            ServerId::None => text(id.into()),
            ServerId::Settable => text(id.cast_unsigned().into()),
            ServerId::ReadOnly if has_name => Ok(None),
            ServerId::ReadOnly => {
                // The connection that has the id may go to another task while this one waits for a connection.
                if self.visitor.has_id_on_server() {
                    self.connection(&|_| Effects::READS_ID)?.connection.hand_over_to(&self.visitor)?;
                }
                self.visitor.saved_id()
            }
        }
    }
}

impl StandIn for Shared<PooledPdo> {
    fn prepare(&self, stmt: Stmt, options: Value) -> Waited<()> {
        let session = self.session();
        session.ends_lost_transaction(stmt.sql());
        session.prepare(stmt, options)?.unwrap_or_else(|failure| session.fail(failure));
        Ok(())
    }

    fn exec(&self, sql: &Value) -> Waited<Option<i64>> {
        let (session, text) = (self.session(), sql.as_bytes().unwrap_or_default());
        if session.ends_lost_transaction(text) || session.control_sandbox_by(text)? {
            return Ok(Some(0));
        }
        session.forward(Subject::Sql(text), &|connection| connection.classify(text), |connection, wire| {
            wire.exec(sql).map(|count| connection.own_changes(&session.visitor, count))
        })
    }

    fn quote(&self, text: &Value, kind: i64) -> Waited<Option<Value>> {
        let held = self.session().connection(&|_| Effects::AFTER_RUNS)?;
        Ok(held.connection.link().wire().and_then(|wire| wire.quote(text, kind)))
    }

    fn begin(&self) -> Waited<bool> {
        self.session().transact(Control::Begin, |wire| wire.stock_begin())
    }

    fn commit(&self) -> Waited<bool> {
        self.session().transact(Control::Commit, |wire| wire.stock_commit())
    }

    fn roll_back(&self) -> Waited<bool> {
        self.session().roll_back()
    }

    fn in_transaction(&self) -> bool {
        self.pool_object.is_some() && self.session().in_transaction()
    }

    /// Tries the value out on the task's connection. The wrapper of `setAttribute()` then keeps it for the others.
    fn set_attribute(&self, attribute: i64, value: &Value) -> Waited<bool> {
        let set = |connection: &Connection, wire: &Wire| {
            connection
                .attributes
                .changing(connection.link(), attribute, || wire.set_attribute(attribute, value))
                .then_some(())
        };
        Ok(attribute == STRINGIFY_FETCHES
            || self
                .session()
                .forward(Subject::Nothing, &|connection| connection.effects_of_setting(attribute), set)?
                .is_some())
    }

    fn attribute(&self, attribute: i64) -> Waited<Option<(c_int, Value)>> {
        if options::name_of(attribute).is_some() {
            return Ok(Some((1, self.option(attribute))));
        }
        self.session().forward(Subject::Nothing, &|_| Effects::empty(), |_, wire| {
            Some(wire.attribute(attribute)).filter(|(status, _)| *status != -1)
        })
    }

    fn last_insert_id(&self, name: Option<&Value>) -> Waited<Option<Value>> {
        let session = self.session();
        let subject = name.and_then(Value::as_bytes).map_or(Subject::Nothing, Subject::Sequence);
        match session.known_id(name.is_some())? {
            None => session.forward(subject, &|_| Effects::READS_ID, |_, wire| wire.last_insert_id(name)),
            known => Ok(known),
        }
    }

    fn failure(&self) -> Option<Failure> {
        self.session().visitor.failure.get()
    }

    fn trace(&self, tracer: &Tracer) {
        self.pool_object.peek(|pool| tracer.add(pool));
    }
}
