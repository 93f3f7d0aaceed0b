//! The pooled PDO. To PDO it is a handle of a driver of ours, which passes each call on to the calling task's connection.
//!
//! PDO keeps its error state and its own attributes in that one handle. So the handle shows one task's at a time, and
//! changes over whenever another task calls or resumes.

mod construct;
mod session;
mod table;

use std::cell::{Cell, RefCell, UnsafeCell};

pub use construct::construct;
use foldhash::HashMap;
pub use session::Session;
pub use table::is_pooled;

use super::{
    attributes,
    connection::Connection,
    connector::Connector,
    methods::{Method, fixed_at_construction},
    raw::{Dbh, NO_ERROR, throw},
    sql::{Dialect, Effects},
    statement::Statement,
    visit::Visitor,
};
use crate::api::pool::Pool;
use crate::pool::{NEVER, SECOND, seconds};
use crate::runtime::{Runtime, Task};
use crate::zend::{Result, Shared, Slot, Value, request_local, sys, wrap::Wrapped};

pub struct Pooled {
    pub dbh: Dbh,
    dialect: Dialect,
    pub connector: Shared<Connector>,
    pool: Shared<Pool>,
    /// Empty once PHP has freed the PDO.
    pool_object: Slot<Value>,
    table: UnsafeCell<sys::pdo_dbh_methods>,
    driver: sys::pdo_driver_t,
    has_connected: Cell<bool>,
    /// The task that constructed it, whose attributes are everyone's defaults.
    owner: u64,
    sessions: RefCell<HashMap<u64, Shared<Session>>>,
    shown: Slot<Shared<Session>>,
}

#[derive(Default)]
struct Everyone(RefCell<HashMap<Dbh, Shared<Pooled>>>);
request_local!(Everyone);

impl Pooled {
    #[inline]
    pub fn of(object: &Value) -> Option<Shared<Self>> {
        Dbh::of(object).filter(|dbh| is_pooled(*dbh)).map(table::pooled)
    }

    pub fn pool_object(&self) -> Option<Value> {
        self.pool_object.get()
    }

    /// The calling task's session, which the handle shows from now on.
    #[inline]
    pub fn session(&self) -> Shared<Session> {
        self.show(&Runtime::get().current())
    }

    #[inline]
    pub fn show(&self, task: &Shared<Task>) -> Shared<Session> {
        if let Some(session) = self.shown.get().filter(|shown| shown.task.is(task)) {
            return session;
        }
        let known = self.sessions.borrow().get(&task.id).cloned();
        // SAFETY: a `Pooled` exists only inside a `Shared`.
        let session = known.unwrap_or_else(|| Session::start(unsafe { Shared::from_value(self) }, task));
        self.change_over(Some(session.clone()));
        session
    }

    /// Runs no PHP code, so it is safe while tasks switch.
    fn change_over(&self, session: Option<Shared<Session>>) {
        if self.pool_object.is_some() {
            self.shown.take().inspect(|former| former.trade_with_handle());
            session.as_ref().inspect(|session| session.trade_with_handle());
            self.shown.replace(session);
        }
    }

    /// Completes the handle with what only the real driver knows.
    fn learn_from(&self, connection: &Connection) {
        if !self.has_connected.replace(true) {
            let (inner, outer) = (connection.dbh, self.dbh.fields());
            // SAFETY: PDO reads the table only during its own calls on this thread.
            let table = unsafe { &mut *self.table.get() };
            table.get_driver_methods = inner.methods().get_driver_methods;
            #[cfg(php84)]
            {
                table.scanner = inner.methods().scanner;
            }
            #[cfg(php85)]
            {
                outer.skip_param_evt = inner.fields().skip_param_evt;
            }
            #[cfg(not(php85))]
            outer.set_skip_param_evt(inner.fields().skip_param_evt());
        }
    }

    /// Connects if that is the only way to learn whether the driver has such a method. False if nothing has changed.
    pub fn learn_methods_for(&self, name: &[u8]) -> bool {
        let prefix = self.dbh.driver_name().unwrap_or_default();
        let session = self.session();
        !self.has_connected.get()
            && name.to_ascii_lowercase().starts_with(prefix)
            && session.during_call(|| session.connection(|_| Effects::empty())).is_ok()
    }

    fn pool_attribute(&self, attribute: i64) -> Value {
        match attribute {
            attributes::POOL_ENABLED => true.into(),
            attributes::POOL_MIN => self.pool.limits().min.into(),
            attributes::POOL_MAX => self.pool.limits().max.into(),
            attributes::POOL_STMT_CACHE_SIZE => self.connector.cache_size.into(),
            attributes::POOL_HEALTHCHECK_INTERVAL => match self.pool.settings().health_interval {
                NEVER => 0_i64.into(),
                interval if interval % SECOND == 0 => (interval / SECOND).into(),
                interval => seconds(interval).into(),
            },
            _ => self.connector.options.get().and_then(|options| options.at(attribute)).into(),
        }
    }

    /// PHP is about to free the PDO. What its tasks have left open is rolled back.
    pub fn close(&self) {
        self.change_over(None);
        let pool = self.pool_object.take();
        self.sessions.take().values().for_each(|session| session.dissolve());
        let entry = Everyone::get().0.borrow_mut().remove(&self.dbh);
        drop((entry, pool));
    }
}

/// Every lease is void: after a fatal error, or in the child of a fork.
pub fn abandon_sessions() {
    let all: Vec<_> =
        Everyone::existing().into_iter().flat_map(|all| all.0.borrow().values().cloned().collect::<Vec<_>>()).collect();
    for pdo in all {
        let sessions: Vec<_> = pdo.sessions.borrow().values().cloned().collect();
        sessions.iter().for_each(|session| session.abandon());
    }
}

/// One of PDO's own methods.
pub fn call(pdo: &Pooled, method: Method, call: &Wrapped) -> Result<()> {
    let session = pdo.session();
    // PDO borrows these across the wait, during which the owner may set others.
    let _arguments = pdo.dbh.statement_arguments();
    session.during_call(|| {
        match method {
            Method::SetAttribute => return set_attribute(pdo, &session, call),
            _ => call.proceed(),
        }
        // PDO keeps a failed query for `errorInfo()`. A session keeps only its error.
        if let (code, Some(failed)) = pdo.dbh.error() {
            pdo.dbh.fields().error_code = code;
            session.visitor.failure.replace(Statement::find(failed).and_then(|statement| statement.failure()));
            pdo.dbh.drop_failed_query();
        }
        Ok(())
    })
}

fn set_attribute(pdo: &Pooled, session: &Session, call: &Wrapped) -> Result<()> {
    let attribute = call.args.check_count_and(|args| args.int(0))?;
    if let Some(name) = attributes::pool_attribute_name(attribute) {
        return Err(fixed_at_construction(name));
    }
    let is_owner = session.task.id == pdo.owner;
    if let Some(default) = pdo.dbh.core(attribute).filter(|_| !is_owner && session.traded.get(attribute).is_none()) {
        session.traded.set(attribute, default);
    }
    call.proceed();
    if call.result().is_true() {
        let value = pdo.dbh.core(attribute).unwrap_or_else(|| call.args.value(1).clone());
        if is_owner { &pdo.connector.defaults } else { &session.settings }.set(attribute, value);
        pdo.connector.version.update(|version| version + 1);
    }
    Ok(())
}

/// A driver's own method runs on the PDO object of the task's connection. Without effects, it runs on all connections.
pub fn call_driver_method(pdo: &Pooled, call: &Wrapped, effects: Option<Effects>) -> Result<()> {
    let session = pdo.session();
    session.during_call(|| {
        let (connection, object) = session.connection(|_| effects.unwrap_or_default())?;
        let inner = connection.dbh;
        (inner.fields().error_mode, inner.fields().error_code) = (pdo.dbh.fields().error_mode, NO_ERROR);
        // SAFETY: the object is a PDO of the driver whose method this is.
        Visitor::run(&session.visitor, &connection, effects.unwrap_or_default(), || unsafe {
            call.proceed_on(&object)
        })?;
        pdo.dbh.fields().error_code = NO_ERROR;
        if inner.fields().error_code != NO_ERROR {
            session.fail_on(&connection);
        } else if effects.is_none() && !call.result().is_false() && crate::zend::exception::check().is_ok() {
            let recording = Shared::new(call.record());
            pdo.connector.callbacks.borrow_mut().push(recording);
            connection.attributes.callbacks.update(|count| count + 1);
        }
        Ok(())
    })
}

#[cold]
pub fn freed() -> crate::zend::Thrown {
    throw("08003", "The pooled PDO has been destroyed")
}
