//! The pooled PDO as PDO's driver: each method runs on the calling task's connection.

use std::ffi::c_int;

use super::{commons::destroyed, task_use::TaskUse, whole::PooledPdo};
use crate::pdo::{
    connection::{Connection, Subject, Waited},
    ffi::{Code, Failure, STRINGIFY_FETCHES, StandIn, Stmt, Wire},
    rules::{Loss, ServerId, Tenure, options},
    statement::{Borrower, prepare_roaming},
};
use crate::sql::{Control, Effects};
use crate::zend::{Tracer, Value};

impl TaskUse {
    /// Leaves an error for PDO to report.
    pub(super) fn fail(&self, failure: Failure) {
        self.commons.dbh().set_code(failure.code());
        self.view.failure.set(failure);
    }

    /// Passes on the error that the connection's handle has, if it has one.
    pub(super) fn fail_as(&self, connection: &Connection) {
        if connection.link().dbh().code().is_error() {
            let failure = connection.link().failure();
            connection.visits().note_failure(&failure);
            self.fail(failure);
        }
    }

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
        let result = connection.run_on(subject, &self.visitor, effects, |wire| method(connection, wire))?;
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

    /// Succeeds on a lost connection too, because the server has then rolled back.
    fn roll_back(&self) -> Waited<bool> {
        if let Some(connection) = self.usable() {
            if self.control_sandbox(Control::RollBack)? {
                return Ok(true);
            }
            let roll_back = || connection.run(&self.visitor, Effects::RUNS, |wire| wire.stock_roll_back());
            let has_succeeded = connection.shielded(roll_back)? != Some(false);
            if connection.is_usable() {
                if !has_succeeded {
                    self.fail_as(&connection);
                }
                return Ok(has_succeeded);
            }
        }
        self.update(Tenure::forget_transaction);
        Ok(true)
    }

    /// Whether the SQL does nothing but roll back a transaction that went with its connection. That ends it for the task too.
    #[inline]
    fn ends_lost_transaction(&self, sql: &[u8]) -> bool {
        if self.loss() != Some(Loss::Transaction) {
            return false;
        }
        let effects = self.commons.front.rules().classify(sql, false);
        if effects.contains(Effects::BEGINS) {
            self.update(Tenure::begin_again);
        }
        let is_ended = effects.contains(Effects::ROLLS_BACK);
        if is_ended {
            self.update(Tenure::forget_transaction);
        }
        is_ended
    }

    /// `None` if only the server can answer.
    fn known_id(&self, has_name: bool) -> Waited<Option<Value>> {
        let (id, text) = (self.visitor.client_id(), |id: i128| Ok(Some(id.to_string().as_str().into())));
        match self.commons.front.rules().server_id {
            _ if self.loss() == Some(Loss::Transaction) => Ok(None),
            ServerId::None => text(id.into()),
            ServerId::Settable => text(id.cast_unsigned().into()),
            ServerId::ReadOnly if has_name => Ok(None),
            ServerId::ReadOnly => {
                // The connection that has the id may go to another task while this one waits for a connection.
                if self.visitor.has_id_on_server() {
                    self.connection(&|_| Effects::READS_ID)?.connection.begin_visit(&self.visitor)?;
                }
                self.visitor.saved_id()
            }
        }
    }
}

impl StandIn for PooledPdo {
    fn prepare(&self, stmt: Stmt, options: Value) -> Waited<()> {
        let (task_use, lender) = (self.task_use(), self.this.get().ok_or_else(destroyed)?);
        task_use.ends_lost_transaction(stmt.sql());
        prepare_roaming(stmt, lender.unsize(|inner| inner), &*task_use, options)?
            .unwrap_or_else(|failure| task_use.fail(failure));
        Ok(())
    }

    fn exec(&self, sql: &Value) -> Waited<Option<i64>> {
        let (task_use, text) = (self.task_use(), sql.as_bytes().unwrap_or_default());
        if task_use.ends_lost_transaction(text) || task_use.control_sandbox_by(text)? {
            return Ok(Some(0));
        }
        task_use.forward(Subject::Sql(text), &|connection| connection.classify(text), |connection, wire| {
            wire.exec(sql).map(|count| connection.visits().own_changes(&task_use.visitor, count))
        })
    }

    fn quote(&self, text: &Value, kind: i64) -> Waited<Option<Value>> {
        let held = self.task_use().connection(&|_| Effects::AFTER_RUNS)?;
        Ok(held.connection.link().wire().and_then(|wire| wire.quote(text, kind)))
    }

    fn begin(&self) -> Waited<bool> {
        self.task_use().transact(Control::Begin, |wire| wire.stock_begin())
    }

    fn commit(&self) -> Waited<bool> {
        self.task_use().transact(Control::Commit, |wire| wire.stock_commit())
    }

    fn roll_back(&self) -> Waited<bool> {
        self.task_use().roll_back()
    }

    fn in_transaction(&self) -> bool {
        self.this.is_some() && self.task_use().in_transaction()
    }

    /// Tries the value out on the task's connection. The wrapper of `setAttribute()` then keeps it for the others.
    fn set_attribute(&self, attribute: i64, value: &Value) -> Waited<bool> {
        let set = |connection: &Connection, wire: &Wire| {
            connection
                .attributes()
                .changing(connection.link(), attribute, || wire.set_attribute(attribute, value))
                .then_some(())
        };
        Ok(attribute == STRINGIFY_FETCHES
            || self
                .task_use()
                .forward(Subject::Nothing, &|connection| connection.effects_of_setting(attribute), set)?
                .is_some())
    }

    fn attribute(&self, attribute: i64) -> Waited<Option<(c_int, Value)>> {
        if options::name_of(attribute).is_some() {
            return Ok(Some((1, self.commons.option(attribute))));
        }
        self.task_use().forward(Subject::Nothing, &|_| Effects::empty(), |_, wire| {
            Some(wire.attribute(attribute)).filter(|(status, _)| *status != -1)
        })
    }

    fn last_insert_id(&self, name: Option<&Value>) -> Waited<Option<Value>> {
        let task_use = self.task_use();
        let subject = name.and_then(Value::as_bytes).map_or(Subject::Nothing, Subject::Sequence);
        match task_use.known_id(name.is_some())? {
            None => task_use.forward(subject, &|_| Effects::READS_ID, |_, wire| wire.last_insert_id(name)),
            known => Ok(known),
        }
    }

    fn failure(&self) -> Option<Failure> {
        self.task_use().view.failure.get()
    }

    fn trace(&self, tracer: &Tracer) {
        self.commons.pool_object.peek(|pool| tracer.add(pool));
    }
}
