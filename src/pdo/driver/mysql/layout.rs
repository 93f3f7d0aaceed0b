//! The structs of `ext/pdo_mysql/php_pdo_mysql_int.h`, as they are when it is built on mysqlnd.

use std::{
    cell::UnsafeCell,
    ffi::{c_int, c_uint, c_void},
};

use crate::libraries::{layout::assert_layout, mysqlnd::RawMysqlnd};
use crate::pdo::{
    driver::contract::{DriverStatement, ErrorInfo, Handle, Name},
    ffi::Failure,
    rules::{Facts, Staleness},
};
use crate::zend::sys;

/// `pdo_mysql_db_handle`.
#[repr(C)]
pub struct RawHandle {
    pub server: *mut sys::MYSQLND,
    pub flags: c_uint,
    pub(in crate::pdo::driver) error: ErrorInfo,
}

assert_layout!(RawHandle: 40, server at 0, flags at 8, error at 16);

pub const EMULATES_PREPARES: c_uint = 1 << 3;

/// `pdo_mysql_stmt`.
#[repr(C)]
struct RawStatement {
    handle: *mut RawHandle,
    result: *mut c_void,
    fields: *const c_void,
    error: ErrorInfo,
    /// It is null if the statement is emulated.
    prepared: *mut sys::MYSQLND_STMT,
    parameter_count: c_int,
    parameters: *mut c_void,
    current_row: *mut sys::zval,
    flags: c_uint,
}

assert_layout!(RawStatement: 88, error at 24, prepared at 48, parameter_count at 56);

#[repr(transparent)]
pub struct MysqlStatement(UnsafeCell<RawStatement>);

impl MysqlStatement {
    /// `access` must only read and write fields.
    #[inline]
    fn prepared<T>(&self, access: impl FnOnce(&mut sys::MYSQLND_STMT_DATA) -> T) -> Option<T> {
        // SAFETY: mysqlnd's statement is null or alive, and the closures in this file call nothing that could reach it.
        unsafe { (*self.0.get()).prepared.as_ref()?.data.as_mut() }.map(access)
    }

    /// mysqlnd's statement, unless it is emulated.
    pub fn native(&self) -> Option<*mut sys::MYSQLND_STMT> {
        // SAFETY: the view is of a live statement.
        self.prepared(|_| ()).map(|()| unsafe { (*self.0.get()).prepared })
    }

    /// Zero if it has no plan.
    pub fn plan_number(&self) -> u64 {
        self.prepared(|data| data.stmt_id).unwrap_or_default()
    }

    pub fn mismatch(&self, connection: RawMysqlnd) -> Option<&'static str> {
        // SAFETY: the view is of a live statement.
        let count = unsafe { (*self.0.get()).parameter_count };
        let agrees = self.prepared(|data| data.conn == connection && (count == 0 || data.param_count == count as u32));
        (agrees == Some(false)).then_some("pdo_mysql_stmt.stmt")
    }
}

impl DriverStatement for MysqlStatement {
    fn handle(&self) -> Option<Handle> {
        let (id, parameters) = self.prepared(|data| (data.stmt_id, data.param_count))?;
        (id != 0).then_some(Handle(Name::Number { id, parameters, text: Default::default() }))
    }

    fn disarm(&self) {
        self.prepared(|data| data.stmt_id = 0);
    }

    /// A routine or a trigger can fail with these numbers too, after it has written. Only the server's own refusal of an
    /// unknown plan names that plan.
    fn staleness(&self, failure: &Failure) -> Staleness {
        let id = self.plan_number();
        let names_plan = |message: String| message.contains(&format!("({id})")) && message.contains("_stmt_");
        match failure.number() {
            1243 if names_plan(failure.message()) => Staleness::Refused,
            1243 | 1615 => Staleness::Suspect,
            _ => Staleness::Fresh,
        }
    }

    fn drops_later_results(&self, is_done: bool) -> bool {
        !is_done || self.prepared(|data| !data.result.is_null()) == Some(true)
    }

    fn has_rows_to_come(&self, connection: Facts) -> bool {
        connection.is_busy
    }
}
