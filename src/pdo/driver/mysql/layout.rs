//! The structs of `ext/pdo_mysql/php_pdo_mysql_int.h`, as they are when it is built on mysqlnd.

use std::{
    cell::UnsafeCell,
    ffi::{c_int, c_uint, c_void},
};

use crate::libraries::{layout::assert_layout, mysqlnd::RawMysqlnd};
use crate::pdo::{
    driver::{
        blank::BlankHandle,
        contract::{Name, PreparedName, StmtView},
        error_info::ErrorInfo,
    },
    ffi::Failure,
    rules::{DriverStatus, Staleness},
};
use crate::zend::{Array, Value, sys};

/// `pdo_mysql_db_handle`.
#[repr(C)]
pub struct RawHandle {
    pub server: *mut sys::MYSQLND,
    pub flags: c_uint,
    pub(in crate::pdo::driver) error: ErrorInfo,
}

assert_layout!("pdo_mysql": RawHandle is pdo_mysql_db_handle { server, flags: _bitfield_1, error: einfo });
assert_layout!("pdo_mysql": ErrorInfo is pdo_mysql_error_info { number: errcode, message: errmsg });

/// Whether the driver reports an error that is put where the mirror has it.
///
/// # Safety
/// The handle must be connected.
pub unsafe fn reports_planted_error(real: *mut sys::pdo_dbh_t) -> bool {
    let mut report = Value::from(Array::new());
    // SAFETY: by the contract. Wherever the driver looks for the message, it finds a C string, which it only reads.
    unsafe {
        let blank = BlankHandle::like(real, c"".as_ptr() as usize);
        let error = &raw mut (*blank.private::<RawHandle>()).error;
        ((*error).number, (*error).message) = (7, c"seven".as_ptr().cast_mut());
        if let Some(describe) = blank.methods().fetch_err {
            describe(blank.dbh(), std::ptr::null_mut(), report.as_mut_ptr());
        }
    }
    report.at(0).and_then(|number| number.long()) == Some(7) && report.at(1).is_some_and(|text| text.text() == "seven")
}

pub const ATTACHED: c_uint = 1 << 1;
pub const EMULATES_PREPARES: c_uint = 1 << 3;

/// The start of `pdo_mysql_stmt`.
#[repr(C)]
struct RawStatement {
    handle: *mut RawHandle,
    result: *mut c_void,
    fields: *const c_void,
    error: ErrorInfo,
    /// It is null if the statement is emulated.
    native: *mut sys::MYSQLND_STMT,
    parameter_count: c_int,
}

assert_layout!("pdo_mysql": RawStatement is pdo_mysql_stmt { native: stmt, parameter_count: num_params });

#[repr(transparent)]
pub struct MysqlStatement(UnsafeCell<RawStatement>);

impl MysqlStatement {
    /// `access` must only read and write fields.
    fn native<T>(&self, access: impl FnOnce(&mut sys::MYSQLND_STMT_DATA) -> T) -> Option<T> {
        // SAFETY: mysqlnd's statement is null or alive, and the closures in this file call nothing that could reach it.
        unsafe { (*self.0.get()).native.as_ref()?.data.as_mut() }.map(access)
    }

    /// mysqlnd's statement, unless it is emulated.
    pub fn native_stmt(&self) -> Option<*mut sys::MYSQLND_STMT> {
        // SAFETY: the view is of a live statement.
        self.native(|_| ()).map(|()| unsafe { (*self.0.get()).native })
    }

    /// Zero if it has no prepared statement.
    pub fn statement_id(&self) -> u64 {
        self.native(|data| data.stmt_id).unwrap_or_default()
    }

    pub fn mismatch(&self, connection: RawMysqlnd, is_emulated: bool) -> Option<&'static str> {
        // SAFETY: the view is of a live statement.
        let count = unsafe { (*self.0.get()).parameter_count };
        let agrees = self.native(|data| data.conn == connection && (count == 0 || data.param_count == count as u32));
        (!agrees.unwrap_or(is_emulated)).then_some("pdo_mysql_stmt.stmt")
    }
}

impl StmtView for MysqlStatement {
    fn prepared_name(&self) -> Option<PreparedName> {
        let (id, parameters) = self.native(|data| (data.stmt_id, data.param_count))?;
        (id != 0).then_some(PreparedName(Name::Number { id, parameters, text: Default::default() }))
    }

    fn disarm(&self) {
        self.native(|data| data.stmt_id = 0);
    }

    /// A routine or a trigger can fail with these numbers too, after it has written. Only the server's own refusal of an
    /// unknown prepared statement names its id.
    fn staleness(&self, failure: &Failure) -> Staleness {
        let id = self.statement_id();
        let names_prepared = |message: String| message.contains(&format!("({id})")) && message.contains("_stmt_");
        match failure.number() {
            1243 if names_prepared(failure.message()) => Staleness::Refused,
            1243 | 1615 => Staleness::Suspect,
            _ => Staleness::Fresh,
        }
    }

    fn drops_later_results(&self, is_done: bool) -> bool {
        !is_done || self.native(|data| !data.result.is_null()).unwrap_or(false)
    }

    fn has_rows_to_come(&self, connection: DriverStatus) -> bool {
        connection.is_busy
    }
}
