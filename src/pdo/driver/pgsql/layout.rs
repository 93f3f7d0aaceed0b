//! The way to libpq, and the structs of `ext/pdo_pgsql/php_pdo_pgsql_int.h`.

use std::ffi::{c_char, c_int, c_uint, c_void};

use crate::libraries::{
    layout::assert_layout,
    libpq::{Libpq, Pipelines},
};
use crate::pdo::driver::error_info::ErrorInfo;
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
    last_oid: c_uint,
    pub statement_counter: c_uint,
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
    "pdo_pgsql": RawHandle is pdo_pgsql_db_handle { server, attached: _bitfield_1, error: einfo, statement_counter: stmt_counter,
    emulates_prepares: emulate_prepares, large_object_streams: lob_streams }
);
#[cfg(php84)]
assert_layout!("pdo_pgsql": RawHandle is pdo_pgsql_db_handle { notice_callback });
#[cfg(php85)]
assert_layout!("pdo_pgsql": RawHandle is pdo_pgsql_db_handle { running_statement: running_stmt });
assert_layout!("pdo_pgsql": ErrorInfo is pdo_pgsql_error_info { line, number: errcode, message: errmsg });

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
    /// Patch releases add flags here, so the probe finds the two that we use.
    #[cfg(php85)]
    flags: [bool; 3],
}

assert_layout!(
    "pdo_pgsql": RawStatement is pdo_pgsql_stmt { handle: H, result, column_types: cols, cursor_name, name: stmt_name, query,
    parameter_values: param_values, parameter_lengths: param_lengths, parameter_formats: param_formats,
    parameter_types: param_types, current_row, is_prepared }
);

/// Where `is_unbuffered` and `is_running_unbuffered` are among the flags.
#[cfg(php85)]
static FLAGS: once_cell::sync::OnceCell<[usize; 2]> = once_cell::sync::OnceCell::new();

#[cfg(php85)]
impl RawStatement {
    /// The statement must be new and unbuffered, which is then its only flag. An execution clears the one that says it is running.
    ///
    /// # Safety
    /// The statement must stay alive, on a blank handle.
    pub unsafe fn find_flags(this: *mut Self, execute: impl FnOnce()) -> bool {
        let only = |flags: [bool; 3], value| {
            flags.iter().position(|flag| *flag == value).filter(|at| !flags[at + 1..].contains(&value))
        };
        // SAFETY: by the contract.
        let (at_first, after_execution) = unsafe {
            let at_first = std::ptr::replace(&raw mut (*this).flags, [true; 3]);
            execute();
            (at_first, std::ptr::replace(&raw mut (*this).flags, at_first))
        };
        only(at_first, true).zip(only(after_execution, false)).map(|found| FLAGS.set(found.into())).is_some()
    }

    pub fn is_unbuffered(&self) -> bool {
        self.flags[FLAGS.wait()[0]]
    }

    pub fn is_running_unbuffered(&mut self) -> &mut bool {
        &mut self.flags[FLAGS.wait()[1]]
    }
}
