//! A connection of pdo_pgsql: what libpq knows of it, and running SQL of our own.

use std::{
    cell::UnsafeCell,
    ffi::{CStr, CString, c_int},
    os::fd::RawFd,
    ptr,
};

use super::layout::{Pointer, RawHandle, libpq};
use crate::libraries::libpq::{ACTIVE, IDLE, IN_FAILED_TRANSACTION, IN_TRANSACTION, TUPLES_OK};
use crate::pdo::{
    driver::contract::{Outcome, Probe, asks_for_cursor, stock_attribute},
    ffi::Failure,
    rules::{Facts, Retention},
};
use crate::zend::{Value, symbol::text, sys};

const DISABLE_PREPARES: i64 = 1000;

#[repr(transparent)]
pub struct Pgsql(UnsafeCell<sys::pdo_dbh_t>);

impl Pgsql {
    #[inline]
    pub(super) fn raw(&self) -> *mut RawHandle {
        // SAFETY: the view is of a live handle.
        unsafe { (*self.0.get()).driver_data.cast() }
    }

    /// The `PGconn`.
    #[inline]
    pub(super) fn server(&self) -> Pointer {
        // SAFETY: a connected handle has its driver's struct.
        unsafe { (*self.raw()).server }
    }

    pub(super) fn is_persistent(&self) -> bool {
        // SAFETY: as in `raw`.
        unsafe { u64::from((*self.0.get()).is_persistent()) != 0 }
    }

    pub(super) fn attribute(&self, attribute: i64) -> Value {
        // SAFETY: the handle is connected.
        unsafe { stock_attribute(self.0.get(), attribute) }.1
    }

    #[inline]
    pub(super) fn status(&self) -> c_int {
        // SAFETY: here and below, libpq is given its own connection.
        unsafe { (libpq().PQtransactionStatus)(self.server()) }
    }

    /// Reads a setting that the server reports by itself.
    pub(super) fn with_setting<T>(&self, name: &CStr, read: impl FnOnce(&CStr) -> T) -> Option<T> {
        // SAFETY: libpq returns null or a C string.
        unsafe {
            (libpq().PQparameterStatus)(self.server(), name.as_ptr()).as_ref().map(|value| read(CStr::from_ptr(value)))
        }
    }

    /// Returns the first value of the last result.
    pub(super) fn run(&self, sql: impl AsRef<[u8]>) -> Outcome<Option<String>> {
        let (libpq, sql) = (libpq(), CString::new(sql.as_ref()).unwrap_or_default());
        // SAFETY: libpq's functions accept a null result, which counts as an error.
        unsafe {
            let result = (libpq.PQexec)(self.server(), sql.as_ptr());
            let outcome = match (libpq.PQresultStatus)(result) {
                ..=TUPLES_OK => Ok(((libpq.PQntuples)(result) > 0).then(|| text((libpq.PQgetvalue)(result, 0, 0)))),
                _ => Err(self.error()),
            };
            (libpq.PQclear)(result);
            outcome
        }
    }

    /// Runs commands so that their failure does not abort the script's transaction, and then a question that cannot fail.
    pub(super) fn try_to_run(&self, commands: &str, question: &str) -> Outcome<Option<String>> {
        if self.status() != IN_TRANSACTION {
            return self.run([commands, question].concat());
        }
        self.run(format!("SAVEPOINT async_pool;{commands}RELEASE async_pool;{question}"))
            .inspect_err(|_| drop(self.run("ROLLBACK TO async_pool;RELEASE async_pool")))
    }

    /// Through the driver, which then closes the transaction's large objects.
    pub(super) fn end_transaction(&self) -> Outcome {
        let dbh = self.0.get();
        // SAFETY: the method is from this handle's table.
        unsafe {
            let has_succeeded = (*(*dbh).methods).rollback.is_some_and(|roll_back| roll_back(dbh));
            if has_succeeded { Ok(()) } else { Err(Failure::fetch(dbh, ptr::null_mut()).message()) }
        }
    }

    pub(super) fn has_failed_transaction(&self) -> bool {
        self.status() == IN_FAILED_TRANSACTION
    }

    pub(super) fn version(&self) -> c_int {
        // SAFETY: as in `status`.
        unsafe { (libpq().PQserverVersion)(self.server()) }
    }

    pub(super) fn error(&self) -> String {
        // SAFETY: libpq returns a C string.
        unsafe { text((libpq().PQerrorMessage)(self.server())) }
    }
}

impl Probe for Pgsql {
    fn facts(&self) -> Facts {
        // A connection that is lost has a status of its own.
        match self.status() {
            IDLE => Facts { is_lost: false, in_transaction: false, is_busy: false },
            ACTIVE => Facts { is_lost: false, in_transaction: false, is_busy: true },
            IN_TRANSACTION | IN_FAILED_TRANSACTION => Facts { is_lost: false, in_transaction: true, is_busy: false },
            _ => Facts::LOST,
        }
    }

    fn socket(&self) -> Option<RawFd> {
        // SAFETY: as in `status`.
        Some(unsafe { (libpq().PQsocket)(self.server()) }).filter(|socket| *socket >= 0)
    }

    fn escapes_with_backslash(&self) -> bool {
        self.with_setting(c"standard_conforming_strings", |value| value == c"off") == Some(true)
    }

    fn suggests_demotion(&self, failure: &Failure) -> bool {
        &failure.state() == b"25006"
    }

    fn retention(&self) -> Retention {
        Retention::InferredTypes
    }

    fn unreadable_attribute(&self, attribute: i64) -> Option<Value> {
        (cfg!(php85) && attribute == i64::from(sys::PDO_ATTR_PREFETCH)).then(|| true.into())
    }

    fn can_share_plan(&self, options: &Value) -> bool {
        let is_set = |attribute| options.at(attribute).unwrap_or_else(|| self.attribute(attribute)).is_truthy();
        !asks_for_cursor(options) && !is_set(sys::PDO_ATTR_EMULATE_PREPARES.into()) && !is_set(DISABLE_PREPARES)
    }
}
