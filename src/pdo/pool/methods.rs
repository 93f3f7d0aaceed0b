//! What comes before and after PDO's own code, when the script calls a method of a pooled PDO.

use super::{PooledPdo, session::TaskSession};
use crate::pdo::{
    connection::{AttributeValue, CallText, Waited},
    ffi::{Code, Dbh, Failure, STATEMENT_CLASS, Stmt, WrappedStmt, refuse_setting, throw},
    rules::{LeaseState, Method, options},
};
use crate::sql::Effects;
use crate::zend::{Shared, exception, wrap::WrappedCall};

impl Shared<PooledPdo> {
    /// One of PDO's own methods.
    pub fn call(&self, method: Method, call: &WrappedCall) -> Waited<()> {
        let (session, dbh) = (self.session(), self.dbh());
        if method == Method::SetAttribute && call.args.count() == 2 && call.args.int(0)? == options::SANDBOX {
            if session.lease().is_in_call() {
                return Err(throw("HY000", "Cannot set PDO::ATTR_POOL_SANDBOX from inside a call on the same PDO"));
            }
            let outcome = if call.args.bool(1)? { session.open_sandbox() } else { session.close_sandbox() };
            return outcome.map(|()| call.set_result(true));
        }
        // These two would fail or succeed without asking for the connection.
        if matches!(method, Method::Begin | Method::RollBack) {
            session.check_fiber()?;
        }
        if method == Method::Begin {
            session.update(LeaseState::begin_again);
            session.step_out();
        }
        // PDO borrows these across the wait, during which the owner may set others.
        let _arguments = dbh.statement_arguments();
        session.during_call(|| {
            if method == Method::SetAttribute {
                return self.call_set_attribute(&session, call);
            }
            let is_nested = session.is_inside_pdo.replace(true);
            call.proceed();
            session.is_inside_pdo.set(is_nested);
            if !is_nested {
                session.return_default(dbh);
            }
            // PDO keeps a failed query for `errorInfo()`. A task keeps only its error.
            if let Some(failed) = dbh.swap_failed_query(None).as_ref().and_then(Stmt::of) {
                dbh.set_code(failed.code());
                session.state.failure.replace(WrappedStmt::find(failed).and_then(WrappedStmt::known_failure));
            }
            if let Some(failure) = exception::check().err().and_then(|_| Failure::of_closed_connection()) {
                session.fail(failure);
            }
            Ok(())
        })
    }

    fn call_set_attribute(&self, session: &TaskSession, call: &WrappedCall) -> Waited<()> {
        let (attribute, dbh) = (call.args.check_count_and(|args| args.int(0))?, self.dbh());
        if let Some(name) = options::name_of(attribute) {
            return Err(refuse_setting(name));
        }
        let own = (session.task != self.owner).then_some(&session.attributes);
        if own.is_some() {
            session.keep_default(dbh, attribute);
        } else if attribute == STATEMENT_CLASS {
            // PDO makes the object before a wait, and looks for its constructor after it.
            for other in
                self.sessions.borrow().values().filter(|other| other.task != session.task && other.is_inside_pdo.get())
            {
                other.borrow_default(dbh, attribute);
            }
        }
        call.proceed();
        if call.result().is_true() {
            let given = || AttributeValue::Driver(call.args.value(1).clone());
            self.connector.init.set_attribute(
                own,
                attribute,
                dbh.core(attribute).map_or_else(given, AttributeValue::Core),
            );
        }
        Ok(())
    }

    /// A driver's own method runs on the PDO object of the task's connection. Without effects, it runs on all connections.
    pub fn call_driver_method(&self, call: &WrappedCall, effects: Option<Effects>) -> Waited<()> {
        let (session, dbh) = (self.session(), self.dbh());
        session.during_call(|| {
            let leased = session.connection(&|_| effects.unwrap_or_default())?;
            let (connection, inner) = (&leased.connection, leased.connection.handle().dbh());
            inner.start_call_for(dbh);
            let callback = connection
                .run(&session.state, effects.unwrap_or_default(), CallText::Nothing, |guard| {
                    guard.proceed(call);
                    let has_succeeded =
                        !inner.code().is_error() && !call.result().is_false() && exception::check().is_ok();
                    has_succeeded.then(|| effects.is_none().then(|| guard.record(call)).flatten())
                })?
                .flatten();
            dbh.set_code(Code::NO_ERROR);
            session.fail_as(connection);
            if let Some(callback) = callback {
                self.connector.init.add_callback(callback, connection);
            }
            Ok(())
        })
    }

    /// Connects if that is the only way to learn whether the driver has such a method. Says whether it has connected.
    pub fn learn_method(&self, name: &[u8]) -> Waited<bool> {
        let may_exist = name.to_ascii_lowercase().starts_with(self.proxy.rules().name.to_bytes());
        if self.has_connected.get() || !may_exist {
            return Ok(false);
        }
        let session = self.session();
        session.during_call(|| session.connection(&|_| Effects::empty()).map(|_| true))
    }
}

impl TaskSession {
    /// It is shown, and its task is about to change that attribute for itself alone.
    fn keep_default(&self, dbh: Dbh, attribute: i64) {
        let mut attributes = self.core_attributes.borrow_mut();
        if attributes.iter().all(|(known, _)| *known != attribute) {
            attributes.extend(dbh.core(attribute).map(|default| (attribute, default)));
        }
    }

    /// It is not shown, and the default is about to change in the middle of its task's call.
    fn borrow_default(&self, dbh: Dbh, attribute: i64) {
        if self.core_attributes.borrow().iter().all(|(known, _)| *known != attribute) {
            self.keep_default(dbh, attribute);
            self.borrowed_attribute.set(Some(attribute));
        }
    }

    /// It is shown, and that call is over.
    fn return_default(&self, dbh: Dbh) {
        let Some(attribute) = self.borrowed_attribute.take() else { return };
        let default = self.core_attributes.borrow_mut().extract_if(.., |(known, _)| *known == attribute).next();
        if let Some((_, default)) = default {
            dbh.set_core(&default);
        }
    }
}
