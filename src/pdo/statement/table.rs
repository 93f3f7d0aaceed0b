//! The method table that PDO calls in place of the driver's.

use std::ffi::c_int;

use super::Statement;
use crate::pdo::{plain, raw::Stmt, sql::Dialect};
use crate::zend::{Result, Shared, Value, sys};

type Raw = *mut sys::pdo_stmt_t;

pub(super) fn in_place_of(stock: &sys::pdo_stmt_methods) -> sys::pdo_stmt_methods {
    sys::pdo_stmt_methods {
        dtor: Some(destroy),
        executer: Some(execute),
        fetcher: Some(fetch),
        describer: Some(describe),
        get_col: Some(read_column),
        param_hook: Some(on_parameter),
        set_attribute: None,
        get_attribute: stock.get_attribute.and(Some(get_attribute)),
        get_column_meta: Some(column_meta),
        next_rowset: stock.next_rowset.and(Some(next_rowset)),
        cursor_closer: Some(close_cursor),
    }
}

#[inline]
pub(super) fn is_ours(methods: &sys::pdo_stmt_methods) -> bool {
    methods.dtor.is_some_and(|dtor| std::ptr::fn_addr_eq(dtor, destroy as unsafe extern "C" fn(Raw) -> c_int))
}

#[inline]
fn statement<'a>(raw: Raw) -> &'a Statement {
    // SAFETY: PDO calls this table only for a statement whose `methods` point at it, and it is the start of a `Statement`.
    unsafe { &*Stmt(raw).fields().methods.cast() }
}

/// Calls a method of the stock driver. All three drivers have every method that is called this way.
macro_rules! stock {
    ($statement:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: these are the arguments that PDO has passed for this very method.
        $statement.stock.$name.map_or(0, |method| unsafe { method($($argument),*) })
    };
}

fn status(outcome: Result<bool>) -> c_int {
    outcome.unwrap_or(false).into()
}

impl Statement {
    pub(super) fn execute_in_driver(&self) -> bool {
        self.is_executing.set(true);
        let status = self.in_driver(|| stock!(self, executer(self.stmt.0)));
        self.is_executing.set(false);
        status != 0
    }

    /// Hands the bound values to the driver, as PDO does before an execution. The variables may have changed since, so
    /// `held` stands in for them.
    pub(super) fn bind_again(&self, held: &mut [Value]) -> bool {
        let bind = |parameter| stock!(self, param_hook(self.stmt.0, parameter, sys::PDO_PARAM_EVT_EXEC_PRE)) != 0;
        self.in_driver(|| self.stmt.with_referenced_values(held, || self.stmt.parameters().into_iter().all(bind)))
    }

    pub(super) fn close_cursor(&self) {
        // SAFETY: the statement has our table.
        unsafe { close_cursor(self.stmt.0) };
    }

    /// For a method that reads from the connection only while rows are still to come.
    fn advance(&self, method: impl Fn() -> c_int) -> c_int {
        if self.is_streaming.get() {
            return status(self.on_connection(|| method() != 0));
        }
        let (connection, mut result) = (self.connection(), 0);
        self.in_driver(|| connection.driver.detached(connection.dbh, &mut || result = method()));
        result
    }
}

unsafe extern "C" fn destroy(raw: Raw) -> c_int {
    let statement = statement(raw);
    // A fatal error may have left it in the middle of a call.
    statement.hidden_owner.take().map(|owner| statement.stmt.swap_owner(owner));
    statement.vacate();
    Stmt(raw).fields().methods = statement.stock;
    // SAFETY: this gives up the reference that `install` made for the `PDOStatement`.
    drop(unsafe { Shared::take_over(statement) });
    1
}

unsafe extern "C" fn execute(raw: Raw) -> c_int {
    let statement = statement(raw);
    let mut held = statement.stmt.referenced_values();
    status(match &statement.pooled {
        Some(pooled) => statement.execute_pooled(pooled, &mut held),
        None => statement
            .check_epoch()
            .and_then(|connection| plain::take_turn(&connection, |visitor| statement.execute_as(&connection, visitor))),
    })
}

unsafe extern "C" fn fetch(raw: Raw, orientation: sys::pdo_fetch_orientation, offset: sys::zend_long) -> c_int {
    let statement = statement(raw);
    let fetch = || stock!(statement, fetcher(raw, orientation, offset));
    if statement.is_streaming.get() || statement.was_cut.get() {
        return status(statement.on_connection(|| fetch() != 0));
    }
    // SQLite buffers nothing, so another fetch would run the statement again. A PostgreSQL cursor buffers nothing either.
    let connection = statement.connection();
    if connection.driver.dialect() == Dialect::Sqlite || connection.driver.has_cursor(statement.stmt) {
        0
    } else {
        statement.in_driver(fetch)
    }
}

unsafe extern "C" fn describe(raw: Raw, column: c_int) -> c_int {
    let statement = statement(raw);
    statement.in_driver(|| stock!(statement, describer(raw, column)))
}

unsafe extern "C" fn read_column(
    raw: Raw,
    column: c_int,
    result: *mut sys::zval,
    kind: *mut sys::pdo_param_type,
) -> c_int {
    let statement = statement(raw);
    let read = || stock!(statement, get_col(raw, column, result, kind));
    // SAFETY: the wanted type is null or valid.
    let wants_stream = unsafe { kind.as_ref() } == Some(&sys::PDO_PARAM_LOB);
    if wants_stream && statement.connection().driver.is_large_object(statement.stmt, column as usize) {
        return status(statement.on_own_connection(|| read() != 0));
    }
    // Only SQLite reports errors here, and needs its handle for that.
    if statement.is_streaming.get() || statement.connection().driver.dialect() == Dialect::Sqlite {
        statement.in_driver(read)
    } else {
        read()
    }
}

unsafe extern "C" fn on_parameter(
    raw: Raw,
    parameter: *mut sys::pdo_bound_param_data,
    event: sys::pdo_param_event,
) -> c_int {
    let statement = statement(raw);
    let result = statement.in_driver(|| stock!(statement, param_hook(raw, parameter, event)));
    if result == 0 {
        statement.note_failure(statement.connection().dbh);
    }
    result
}

unsafe extern "C" fn get_attribute(raw: Raw, attribute: sys::zend_long, value: *mut sys::zval) -> c_int {
    let statement = statement(raw);
    statement.in_driver(|| stock!(statement, get_attribute(raw, attribute, value)))
}

/// PostgreSQL's driver asks the server for the names of tables and types.
unsafe extern "C" fn column_meta(raw: Raw, column: sys::zend_long, result: *mut sys::zval) -> c_int {
    const FAILURE: c_int = -1;
    let statement = statement(raw);
    // PDO would read the column from a list that is not there.
    if statement.stmt.fields().columns.is_null() {
        return FAILURE;
    }
    let describe = || stock!(statement, get_column_meta(raw, column, result));
    if statement.connection().driver.dialect() != Dialect::Pgsql {
        return statement.in_driver(describe);
    }
    if statement.on_own_connection(|| describe() != FAILURE).unwrap_or(false) { 0 } else { FAILURE }
}

unsafe extern "C" fn next_rowset(raw: Raw) -> c_int {
    let statement = statement(raw);
    if statement.was_cut.get() {
        return status(statement.check_epoch().map(|_| false));
    }
    statement.advance(|| stock!(statement, next_rowset(raw)))
}

unsafe extern "C" fn close_cursor(raw: Raw) -> c_int {
    let statement = statement(raw);
    let connection = statement.connection();
    if statement.was_cut.get() || !statement.is_streaming.get() && connection.driver.dialect() == Dialect::Sqlite {
        return 1;
    }
    if statement.is_streaming.get() && connection.driver.has_cursor(statement.stmt) {
        statement.set_streaming(&connection, false);
        statement.tell_tenant(&connection);
    }
    statement.advance(|| {
        super::report_lost_write(connection.driver.complete(connection.dbh, statement.stmt));
        let result = stock!(statement, cursor_closer(raw));
        if statement.is_streaming.get() && connection.driver.dialect() == Dialect::Pgsql {
            drop(super::disposal::drain(&connection, statement.stock, statement.stmt));
        }
        result
    })
}
