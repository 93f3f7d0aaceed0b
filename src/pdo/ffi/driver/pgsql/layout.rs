//! libpq's functions, and the structs of `ext/pdo_pgsql/php_pdo_pgsql_int.h`.

use std::ffi::{c_char, c_int, c_uint, c_void};

use crate::pdo::ffi::driver::contract::{ErrorInfo, assert_layout};
use crate::zend::{symbol::library, sys};

pub type Pointer = *mut c_void;

library!(pub Libpq {
    fn PQtransactionStatus(Pointer) -> c_int;
    fn PQparameterStatus(Pointer, *const c_char) -> *const c_char;
    fn PQserverVersion(Pointer) -> c_int;
    fn PQbackendPID(Pointer) -> c_int;
    fn PQconninfo(Pointer) -> *mut ConnectOption;
    fn PQconninfoFree(*mut ConnectOption);
    fn PQreset(Pointer);
    fn PQsocket(Pointer) -> c_int;
    fn PQsendQuery(Pointer, *const c_char) -> c_int;
    fn PQgetResult(Pointer) -> Pointer;
    fn PQexec(Pointer, *const c_char) -> Pointer;
    fn PQerrorMessage(Pointer) -> *const c_char;
    fn PQresultStatus(Pointer) -> c_int;
    fn PQresultErrorField(Pointer, c_int) -> *const c_char;
    fn PQntuples(Pointer) -> c_int;
    fn PQgetvalue(Pointer, c_int, c_int) -> *const c_char;
    fn PQclear(Pointer);
    fn PQnotifies(Pointer) -> Pointer;
    fn PQfreemem(Pointer);
});

library!(pub Pipelines {
    fn PQenterPipelineMode(Pointer) -> c_int;
    fn PQexitPipelineMode(Pointer) -> c_int;
    fn PQpipelineSync(Pointer) -> c_int;
    fn PQsendPrepare(Pointer, *const c_char, *const c_char, c_int, *const c_uint) -> c_int;
    fn PQsendDescribePrepared(Pointer, *const c_char) -> c_int;
    fn PQsendQueryParams(Pointer, *const c_char, c_int, *const c_uint, *const *mut c_char, *const c_int, *const c_int, c_int) -> c_int;
    fn PQsendQueryPrepared(Pointer, *const c_char, c_int, *const *mut c_char, *const c_int, *const c_int, c_int) -> c_int;
    fn PQsetnonblocking(Pointer, c_int) -> c_int;
    fn PQflush(Pointer) -> c_int;
    fn PQconsumeInput(Pointer) -> c_int;
    fn PQisBusy(Pointer) -> c_int;
    fn PQgssEncInUse(Pointer) -> c_int;
    fn PQsslInUse(Pointer) -> c_int;
    fn PQsslStruct(Pointer, *const c_char) -> Pointer;
    fn PQresultErrorMessage(Pointer) -> *const c_char;
    fn PQnparams(Pointer) -> c_int;
    fn PQparamtype(Pointer, c_int) -> c_uint;
    fn PQnfields(Pointer) -> c_int;
    fn PQcmdTuples(Pointer) -> *const c_char;
    fn PQoidValue(Pointer) -> c_uint;
});

#[inline]
pub fn pipelines() -> &'static Pipelines {
    Pipelines::get().expect("a pipe is offered only if libpq has these")
}

pub fn is_loaded() -> bool {
    Libpq::get().is_some()
}

#[inline]
pub fn libpq() -> &'static Libpq {
    Libpq::get().expect("the driver is offered only if libpq is loaded")
}

/// libpq's public `PQconninfoOption`.
#[repr(C)]
pub struct ConnectOption {
    pub keyword: *const c_char,
    variable: *const c_char,
    default: *const c_char,
    pub value: *const c_char,
    label: *const c_char,
    display: *const c_char,
    display_size: c_int,
}

assert_layout!(ConnectOption: 56, value at 24);

/// `pdo_pgsql_db_handle`.
#[repr(C)]
pub struct RawHandle {
    pub server: Pointer,
    /// Its lowest bit says that the connection was made.
    pub attached: c_uint,
    pub(in crate::pdo::ffi::driver) error: ErrorInfo,
    pub last_oid: c_uint,
    statement_counter: c_uint,
    pub emulates_prepares: bool,
    /// Two more switches in PHP 8.2, and one in 8.5.
    other_switches: [u8; 2],
    pub large_object_streams: *mut sys::HashTable,
    #[cfg(php84)]
    pub notice_callback: Pointer,
    #[cfg(php85)]
    is_lazy_by_default: bool,
    #[cfg(php85)]
    pub running_statement: Pointer,
}

assert_layout!(
    RawHandle: if cfg!(php85) { 88 } else if cfg!(php84) { 72 } else { 64 },
    attached at 8, error at 16, statement_counter at 44, emulates_prepares at 48, large_object_streams at 56
);
#[cfg(php85)]
assert_layout!(RawHandle: 88, running_statement at 80);

/// `pdo_pgsql_stmt`.
#[repr(C)]
pub struct RawStatement {
    pub handle: *mut RawHandle,
    pub result: Pointer,
    pub column_types: *const c_uint,
    pub cursor_name: *mut c_char,
    pub name: *mut c_char,
    pub query: *mut sys::zend_string,
    pub parameter_values: *mut *mut c_char,
    pub parameter_lengths: *mut c_int,
    pub parameter_formats: *mut c_int,
    pub parameter_types: *mut c_uint,
    pub current_row: c_int,
    pub is_prepared: bool,
    #[cfg(php85)]
    pub is_unbuffered: bool,
    #[cfg(php85)]
    pub is_running_unbuffered: bool,
}

assert_layout!(RawStatement: 88, result at 8, column_types at 16, cursor_name at 24, name at 32, query at 40, is_prepared at 84);
#[cfg(php85)]
assert_layout!(RawStatement: 88, is_running_unbuffered at 86);
