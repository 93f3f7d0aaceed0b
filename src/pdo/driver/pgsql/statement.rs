//! A statement of pdo_pgsql.

use std::{
    cell::UnsafeCell,
    ffi::{CStr, c_char},
    ptr,
};

use super::layout::{RawStatement, libpq};
use crate::pdo::{
    driver::contract::{Name, PreparedName, StmtView},
    ffi::Failure,
    rules::{DriverStatus, Staleness},
};
use crate::zend::{
    symbol::{copy, text},
    sys,
};

const OID_TYPE: u32 = 26;

#[repr(transparent)]
pub struct PgsqlStatement(UnsafeCell<RawStatement>);

impl PgsqlStatement {
    /// `access` must only read and write fields.
    #[inline(always)]
    fn fields<T>(&self, access: impl FnOnce(&mut RawStatement) -> T) -> T {
        // SAFETY: the closures in this file call nothing that could reach the struct.
        access(unsafe { &mut *self.0.get() })
    }

    /// Makes a new `PDOStatement` use a prepared statement that the server has already.
    pub fn borrow_prepared(&self, name: &CStr) {
        if self.run_unnamed() {
            // SAFETY: the driver frees the copy.
            let name = unsafe { sys::ap_strdup(name.as_ptr()) };
            self.fields(|raw| (raw.name, raw.is_prepared) = (name, true));
        }
    }

    /// Frees a name that the driver can do without. False if there is none.
    fn drop_name(&self, field: fn(&mut RawStatement) -> &mut *mut c_char) -> bool {
        let name = self.fields(|raw| std::mem::take(field(raw)));
        if !name.is_null() {
            // SAFETY: the driver allocated the name.
            unsafe { sys::ap_free(name.cast()) };
        }
        !name.is_null()
    }
}

impl StmtView for PgsqlStatement {
    fn prepared_name(&self) -> Option<PreparedName> {
        let (cursor, name) = self.fields(|raw| raw.is_prepared.then_some((raw.cursor_name, raw.name)))?;
        // SAFETY: both names are null or C strings.
        unsafe { copy(cursor).map(Name::Cursor).or_else(|| copy(name).map(|name| Name::Statement(name.into()))) }
            .map(PreparedName)
    }

    fn disarm(&self) {
        self.abandon_rows();
        self.fields(|raw| raw.is_prepared = false);
        self.drop_name(|raw| &mut raw.cursor_name);
    }

    fn run_unnamed(&self) -> bool {
        self.drop_name(|raw| &mut raw.name)
    }

    /// An error with a context comes from a function that the statement had begun to run. Only the parser gives a position.
    fn staleness(&self, failure: &Failure) -> Staleness {
        // SAFETY: libpq accepts a null result, and returns null or a C string.
        let field =
            |code: u8| unsafe { text((libpq().PQresultErrorField)(self.fields(|raw| raw.result), code.into())) };
        let (routine, context, position) = (field(b'R'), field(b'W'), field(b'P'));
        match &failure.state() {
            b"0A000" if routine == "RevalidateCachedQuery" && context.is_empty() => Staleness::Refused,
            b"26000" if routine == "FetchPreparedStatement" && context.is_empty() => Staleness::Refused,
            // A parameter keeps the type that it was given when the prepared statement was made.
            b"42883" | b"42804" | b"42846" | b"42725" if !position.is_empty() && context.is_empty() => {
                Staleness::Refused
            }
            [b'2', b'2', ..] if context.starts_with("unnamed portal parameter") && !context.contains('\n') => {
                Staleness::Refused
            }
            b"0A000" | b"26000" | b"08P01" | [b'2', b'2', ..] | [b'4', b'2', ..] => Staleness::Suspect,
            _ => Staleness::Fresh,
        }
    }

    /// Older drivers mark a declared cursor as prepared. Newer ones, such as 8.4.27, have another flag and ignore this one.
    fn note_execution(&self) {
        self.fields(|raw| raw.is_prepared |= !raw.cursor_name.is_null());
    }

    fn has_rows_to_come(&self, _connection: DriverStatus) -> bool {
        #[cfg(php85)]
        if self.fields(|raw| *raw.is_running_unbuffered()) && _connection.is_busy {
            return true;
        }
        self.abandon_rows();
        self.has_cursor() && self.fields(|raw| raw.is_prepared)
    }

    fn has_cursor(&self) -> bool {
        self.fields(|raw| !raw.cursor_name.is_null())
    }

    #[cfg(php85)]
    fn abandon_rows(&self) {
        self.fields(|raw| *raw.is_running_unbuffered() = false);
    }

    fn forget_result(&self) {
        self.fields(|raw| raw.result = ptr::null_mut());
    }

    unsafe fn is_large_object(&self, column: usize) -> bool {
        let types = self.fields(|raw| raw.column_types);
        // SAFETY: the driver has one type for each column.
        !types.is_null() && unsafe { *types.add(column) } == OID_TYPE
    }
}
