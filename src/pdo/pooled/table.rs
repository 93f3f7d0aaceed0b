//! The driver that PDO sees behind a pooled handle.

use std::{ffi::c_int, ptr};

use super::{Pooled, Session};
use crate::pdo::{
    attributes::{self, STRINGIFY_FETCHES},
    connection::Connection,
    raw::{Dbh, NO_ERROR, Stmt, code_text},
    sql::{Dialect, Effects},
    statement::{self, Statement},
    visit::Visitor,
};
use crate::zend::{Result, Shared, Tracer, Value, sys};

type Raw = *mut sys::pdo_dbh_t;

pub(super) fn methods() -> sys::pdo_dbh_methods {
    sys::pdo_dbh_methods {
        closer: Some(close),
        preparer: Some(prepare),
        doer: Some(exec),
        quoter: Some(quote),
        begin: Some(begin),
        commit: Some(commit),
        rollback: Some(roll_back),
        set_attribute: Some(set_attribute),
        last_id: Some(last_insert_id),
        fetch_err: Some(describe_error),
        get_attribute: Some(get_attribute),
        check_liveness: None,
        get_driver_methods: None,
        persistent_shutdown: None,
        in_transaction: Some(in_transaction),
        get_gc: Some(trace),
        #[cfg(php84)]
        scanner: None,
    }
}

#[inline]
pub fn is_pooled(dbh: Dbh) -> bool {
    !dbh.fields().methods.is_null()
        && dbh.methods().closer.is_some_and(|closer| ptr::fn_addr_eq(closer, close as unsafe extern "C" fn(Raw)))
}

#[inline]
pub(super) fn pooled(dbh: Dbh) -> Shared<Pooled> {
    // SAFETY: a handle with our table owns a reference to the `Pooled` in its driver data.
    unsafe { Shared::from_value(dbh.fields().driver_data.cast()) }
}

#[inline]
fn session(raw: Raw) -> Shared<Session> {
    pooled(Dbh(raw)).session()
}

impl Session {
    /// Calls a method of the real driver. `None` from it means that the driver has an error to report.
    fn forward<T>(
        &self,
        classify: impl Fn(&Connection) -> Effects,
        method: impl FnOnce(Dbh) -> Option<T>,
    ) -> Option<T> {
        let run = || -> Result<_> {
            let (connection, _object) = self.connection(&classify)?;
            let effects = classify(&connection);
            self.check_statement(&connection, effects)?;
            connection.dbh.fields().error_code = NO_ERROR;
            let result = Visitor::run(&self.visitor, &connection, effects, || method(connection.dbh))?;
            if result.is_none() && connection.dbh.fields().error_code != NO_ERROR {
                self.fail_on(&connection);
            }
            Ok(result)
        };
        run().ok()?
    }
}

unsafe extern "C" fn close(raw: Raw) {
    // SAFETY: this gives up the handle's reference.
    drop(unsafe { Shared::<Pooled>::take_over(std::mem::take(&mut Dbh(raw).fields().driver_data).cast()) });
}

unsafe extern "C" fn prepare(
    raw: Raw,
    _: *mut sys::zend_string,
    stmt: *mut sys::pdo_stmt_t,
    options: *mut sys::zval,
) -> bool {
    // SAFETY: the options are null or an array.
    let options = if options.is_null() { Value::null() } else { unsafe { Value::borrow(options) }.clone() };
    let (session, stmt) = (session(raw), Stmt(stmt));
    if session.has_lost_transaction() && session.is_rollback(stmt.sql()) {
        drop(session.roll_back());
    }
    statement::prepare_pooled(&session, stmt, options).unwrap_or(false)
}

impl Session {
    fn is_rollback(&self, sql: &[u8]) -> bool {
        crate::pdo::sql::classify(sql, self.pdo.dialect, false).contains(Effects::ROLLS_BACK)
    }
}

unsafe extern "C" fn exec(raw: Raw, sql: *const sys::zend_string) -> sys::zend_long {
    // SAFETY: PDO passes a live string.
    let (session, text) = (session(raw), unsafe { Value::string_bytes(sql) });
    if session.has_lost_transaction() && session.is_rollback(text) {
        return session.roll_back().map_or(-1, |_| 0);
    }
    // SAFETY: these are the arguments that PDO has passed.
    let count = session.forward(
        |connection| connection.classify(text),
        |dbh| Some(unsafe { dbh.methods().doer?(dbh.0, sql) }).filter(|count| *count != -1),
    );
    match session.held().filter(|_| session.pdo.dialect == Dialect::Sqlite).zip(count) {
        Some((connection, count)) => connection.visit.own_changes(&session.visitor, count),
        None => count.unwrap_or(-1),
    }
}

unsafe extern "C" fn quote(
    raw: Raw,
    text: *const sys::zend_string,
    kind: sys::pdo_param_type,
) -> *mut sys::zend_string {
    let session = session(raw);
    let Ok((connection, _object)) = session.connection(|_| Effects::AFTER_RUNS) else { return ptr::null_mut() };
    // SAFETY: these are the arguments that PDO has passed.
    connection.dbh.methods().quoter.map_or(ptr::null_mut(), |quote| unsafe { quote(connection.dbh.0, text, kind) })
}

unsafe extern "C" fn begin(raw: Raw) -> bool {
    session(raw).forward(|_| Effects::RUNS, |dbh| dbh.transact(dbh.methods().begin).then_some(())).is_some()
}

unsafe extern "C" fn commit(raw: Raw) -> bool {
    session(raw).forward(|_| Effects::RUNS, |dbh| dbh.transact(dbh.methods().commit).then_some(())).is_some()
}

unsafe extern "C" fn roll_back(raw: Raw) -> bool {
    session(raw).roll_back().unwrap_or(false)
}

/// PDO also asks this while it frees the handle.
unsafe extern "C" fn in_transaction(raw: Raw) -> bool {
    let pdo = pooled(Dbh(raw));
    pdo.pool_object.is_some() && pdo.session().in_transaction()
}

/// Tries the value out on the task's connection. The wrapper of `setAttribute()` then keeps it for the others.
unsafe extern "C" fn set_attribute(raw: Raw, attribute: sys::zend_long, value: *mut sys::zval) -> bool {
    if attribute == STRINGIFY_FETCHES {
        return true;
    }
    // SAFETY: PDO passes a live value.
    let (session, value) = (session(raw), unsafe { Value::borrow(value) });
    let set = |_| session.held().filter(|connection| connection.attributes.set(connection, attribute, value)).map(drop);
    session.forward(|_| Effects::empty(), set).is_some()
}

unsafe extern "C" fn get_attribute(raw: Raw, attribute: sys::zend_long, result: *mut sys::zval) -> c_int {
    let session = session(raw);
    let answer = match attributes::pool_attribute_name(attribute) {
        Some(_) => Some((1, session.pdo.pool_attribute(attribute))),
        None => session.forward(
            |_| Effects::empty(),
            |dbh| Some(dbh.driver_attribute(attribute)).filter(|(status, _)| *status != -1),
        ),
    };
    let Some((status, value)) = answer else { return -1 };
    // SAFETY: PDO passes a writable null.
    unsafe { value.write_to(result) };
    status
}

unsafe extern "C" fn last_insert_id(raw: Raw, name: *const sys::zend_string) -> *mut sys::zend_string {
    let session = session(raw);
    let known = || match session.pdo.dialect {
        _ if session.has_lost_transaction() => Ok(None),
        Dialect::Mysql => Ok(Some((session.visitor.client_id.get() as u64).to_string().as_str().into())),
        Dialect::Sqlite => Ok(Some(session.visitor.client_id.get().to_string().as_str().into())),
        // The connection that has the id may go to another task while this one waits for a connection.
        Dialect::Pgsql if name.is_null() && session.visitor.has_id_on_server() => {
            let (connection, _) = session.connection(|_| Effects::READS_ID)?;
            connection.visit.take_over(&connection, &session.visitor).and_then(|()| session.visitor.saved_id())
        }
        Dialect::Pgsql if name.is_null() => session.visitor.saved_id(),
        Dialect::Pgsql => Ok(None),
    };
    // SAFETY: these are the arguments that PDO has passed, and the driver returns a string of ours.
    let ask = |dbh: Dbh| unsafe { Some(Value::own_string(dbh.methods().last_id?(dbh.0, name).as_mut()?)) };
    let id = known().ok().and_then(|known| known.or_else(|| session.forward(|_| Effects::READS_ID, ask)));
    id.map_or(ptr::null_mut(), |id| std::mem::ManuallyDrop::new(id).address() as *mut _)
}

/// Appends the driver's number and message to the array of `errorInfo()`.
unsafe extern "C" fn describe_error(raw: Raw, stmt: *mut sys::pdo_stmt_t, info: *mut sys::zval) {
    let (code, failure) = match (!stmt.is_null()).then_some(Stmt(stmt)) {
        Some(stmt) => (stmt.fields().error_code, Statement::find(stmt).and_then(|statement| statement.failure())),
        None => (Dbh(raw).fields().error_code, session(raw).visitor.failure.get()),
    };
    let failure = failure.filter(|failure| failure.state().as_bytes() == code_text(&code).as_bytes());
    for (_, detail) in failure.iter().flat_map(|failure| failure.0.entries().skip(1)) {
        // SAFETY: PDO passes a new array, which takes over the value.
        unsafe { sys::zend_hash_next_index_insert((*info).value.arr, std::mem::ManuallyDrop::new(detail).as_ptr()) };
    }
}

unsafe extern "C" fn trace(raw: Raw, buffer: *mut sys::zend_get_gc_buffer) {
    // SAFETY: PDO passes the buffer that it is filling.
    pooled(Dbh(raw)).pool_object.peek(|pool| unsafe { Tracer::new(buffer) }.add(pool));
}
