//! What comes before and after PDO's own code, when the script calls a method of a pooled PDO.

use super::{task_use::TaskUse, whole::PooledPdo};
use crate::pdo::{
    connection::{AttributeValue, Waited},
    ffi::{Code, Failure, Hooked, STATEMENT_CLASS, Stmt, refuse_setting, throw},
    rules::{Method, Tenure, options},
    statement::Borrower,
};
use crate::sql::Effects;
use crate::zend::{exception, wrap::Wrapped};

impl PooledPdo {
    /// One of PDO's own methods.
    pub fn call(&self, method: Method, call: &Wrapped) -> Waited<()> {
        let (task_use, dbh) = (self.task_use(), self.commons.dbh());
        if method == Method::SetAttribute && call.args.count() == 2 && call.args.int(0)? == options::SANDBOX {
            if task_use.tenure().is_in_call() {
                return Err(throw("HY000", "Cannot set PDO::ATTR_POOL_SANDBOX from inside a call on the same PDO"));
            }
            let outcome = if call.args.bool(1)? { task_use.open_sandbox() } else { task_use.close_sandbox() };
            return outcome.map(|()| call.set_result(true));
        }
        // These two would fail or succeed without asking for the connection.
        if matches!(method, Method::Begin | Method::RollBack) {
            task_use.check_fiber()?;
        }
        if method == Method::Begin {
            task_use.update(Tenure::begin_again);
        }
        // PDO borrows these across the wait, during which the owner may set others.
        let _arguments = dbh.statement_arguments();
        task_use.during_call(|| {
            if method == Method::SetAttribute {
                return self.call_set_attribute(&task_use, call);
            }
            let is_nested = task_use.is_inside_pdo.replace(true);
            call.proceed();
            task_use.is_inside_pdo.set(is_nested);
            if !is_nested {
                task_use.view.return_default(dbh);
            }
            // PDO keeps a failed query for `errorInfo()`. A task keeps only its error.
            if let Some(failed) = dbh.swap_failed_query(None).as_ref().and_then(Stmt::of) {
                dbh.set_code(failed.code());
                task_use.view.failure.replace(Hooked::find(failed).and_then(Hooked::known_failure));
            }
            if let Some(failure) = exception::check().err().and_then(|_| Failure::of_closed_connection()) {
                task_use.fail(failure);
            }
            Ok(())
        })
    }

    fn call_set_attribute(&self, task_use: &TaskUse, call: &Wrapped) -> Waited<()> {
        let (attribute, dbh) = (call.args.check_count_and(|args| args.int(0))?, self.commons.dbh());
        if let Some(name) = options::name_of(attribute) {
            return Err(refuse_setting(name));
        }
        let own = (task_use.task != self.commons.owner).then_some(&task_use.attributes);
        if own.is_some() {
            task_use.view.keep_default(dbh, attribute);
        } else if attribute == STATEMENT_CLASS {
            // PDO makes the object before a wait, and looks for its constructor after it.
            for other in
                task_use.all.borrow().values().filter(|other| other.task != task_use.task && other.is_inside_pdo.get())
            {
                other.view.borrow_default(dbh, attribute);
            }
        }
        call.proceed();
        if call.result().is_true() {
            let given = || AttributeValue::Driver(call.args.value(1).clone());
            self.commons.connector.outfit().set_attribute(
                own,
                attribute,
                dbh.core(attribute).map_or_else(given, AttributeValue::Core),
            );
        }
        Ok(())
    }

    /// A driver's own method runs on the PDO object of the task's connection. Without effects, it runs on all connections.
    pub fn call_driver_method(&self, call: &Wrapped, effects: Option<Effects>) -> Waited<()> {
        let (task_use, dbh) = (self.task_use(), self.commons.dbh());
        task_use.during_call(|| {
            let held = task_use.connection(&|_| effects.unwrap_or_default())?;
            let (connection, inner) = (&held.connection, held.connection.link().dbh());
            inner.start_call_for(dbh);
            let callback = connection
                .run(&task_use.visitor, effects.unwrap_or_default(), |wire| {
                    wire.proceed(call);
                    let has_succeeded =
                        !inner.code().is_error() && !call.result().is_false() && exception::check().is_ok();
                    has_succeeded.then(|| effects.is_none().then(|| wire.record(call)).flatten())
                })?
                .flatten();
            dbh.set_code(Code::NO_ERROR);
            task_use.fail_as(connection);
            if let Some(callback) = callback {
                self.commons.connector.outfit().add_callback(callback, connection);
            }
            Ok(())
        })
    }

    /// Connects if that is the only way to learn whether the driver has such a method. Says whether it has connected.
    pub fn learn_method(&self, name: &[u8]) -> Waited<bool> {
        let may_exist = name.to_ascii_lowercase().starts_with(self.commons.front.rules().name.to_bytes());
        if self.commons.has_connected() || !may_exist {
            return Ok(false);
        }
        let task_use = self.task_use();
        task_use.during_call(|| task_use.connection(&|_| Effects::empty()).map(|_| true))
    }
}
