//! The way to libpq, and the structs of `ext/pdo_pgsql/php_pdo_pgsql_int.h`.

use std::ffi::{c_char, c_int, c_uint, c_void};

use crate::libraries::{
    layout::assert_layout,
    libpq::{Libpq, Pipelines},
};
use crate::pdo::driver::contract::ErrorInfo;
use crate::zend::sys;

pub type Pointer = *mut c_void;

pub fn pipelines() -> &'static Pipelines {
    Pipelines::get().expect("a pipe is offered only if libpq has these")
}

pub fn libpq() -> &'static Libpq {
    Libpq::get().expect("the driver is offered only if libpq is loaded")
}

/// `pdo_pgsql_db_handle`.
#[repr(C)]
pub struct RawHandle {
    pub server: Pointer,
    /// Its lowest bit says that the connection was made.
    pub attached: c_uint,
    pub(in crate::pdo::driver) error: ErrorInfo,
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
