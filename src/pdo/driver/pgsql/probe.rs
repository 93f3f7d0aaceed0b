//! Has pdo_pgsql prepare, bind, fetch and execute on a blank handle, and looks where each step leaves its mark. libpq fails
//! every call on a null connection, so nothing is sent.
//!
//! A pointer is followed or planted only once the fields in front of it have agreed.

use std::{
    ffi::{CStr, c_char, c_void},
    mem::ManuallyDrop,
    ptr,
};

use super::layout::{RawHandle, RawStatement, libpq};
use crate::libraries::{layout::first_failed, libpq::FATAL_ERROR};
use crate::pdo::driver::{blank::BlankHandle, contract::stock_prepare};
use crate::zend::{Array, Value, sys};

struct Trial(Box<sys::pdo_stmt_t>);

impl Trial {
    fn prepare(blank: &BlankHandle, option: impl Into<i64>, value: i64) -> Option<Self> {
        let (sql, mut options) = (Value::from("select ?"), Array::new());
        options.set(&option.into().into(), value);
        // SAFETY: zeroes are a valid statement, and the driver takes its own reference to the SQL.
        unsafe {
            let mut trial = Self(Box::new(std::mem::zeroed()));
            trial.0.dbh = blank.dbh();
            stock_prepare(&raw mut *trial.0, sql.address() as _, &options.into()).then_some(trial)
        }
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        // SAFETY: the statement is ours, and so is the map that PDO's parser has made for it.
        unsafe {
            if let Some(free) = self.0.methods.as_ref().and_then(|methods| methods.dtor) {
                free(&raw mut *self.0);
            }
            if !self.0.bound_param_map.is_null() {
                sys::zend_array_destroy(self.0.bound_param_map);
            }
        }
    }
}

/// The first field of the statement, or of what it uses in the handle, that is not where the mirrors have it.
///
/// # Safety
/// The handle must be connected, and `server` its `PGconn`.
pub unsafe fn mismatch(real: *mut sys::pdo_dbh_t, server: *mut c_void) -> Option<&'static str> {
    // SAFETY: by the contract.
    let blank = unsafe { BlankHandle::like(real, 0) };
    // SAFETY: the struct is ours. While it prepares, the driver asks libpq only for the version of the protocol.
    let use_server = |server| unsafe { (*blank.private::<RawHandle>()).server = server };
    use_server(server);
    let cursor = Trial::prepare(&blank, sys::PDO_ATTR_CURSOR, sys::PDO_CURSOR_SCROLL.into());
    let plain = Trial::prepare(&blank, sys::PDO_ATTR_PREFETCH, 0);
    use_server(ptr::null_mut());
    let (Some(cursor), Some(mut plain)) = (cursor, plain) else { return Some("pdo_pgsql_stmt") };
    let (handle, stmt) = (blank.private::<RawHandle>(), &raw mut *plain.0);
    let bound = Value::from("seven b");
    // SAFETY: the driver gets the arguments that PDO would pass, and the checks stop at the first that fails.
    unsafe {
        let (raw, methods) = ((*stmt).driver_data.cast::<RawStatement>(), &*(*stmt).methods);
        let is = |name: *mut c_char, text| !name.is_null() && CStr::from_ptr(name) == text;
        // It fails, in one place if the statement is prepared and in another if it is not.
        let execute = || {
            methods.executer.map(|execute| execute(stmt));
            (*handle).error.take()
        };
        let failure_to_prepare = std::cell::Cell::new(None);
        let mismatch = first_failed([
            ("pdo_pgsql_db_handle.stmt_counter", &|| (*handle).statement_counter == 2),
            ("pdo_pgsql_stmt.H", &|| (*raw).handle == handle),
            ("pdo_pgsql_stmt.stmt_name", &|| is((*raw).name, c"pdo_stmt_00000002")),
            ("pdo_pgsql_stmt.cursor_name", &|| {
                is((*cursor.0.driver_data.cast::<RawStatement>()).cursor_name, c"pdo_crsr_00000001")
            }),
            ("pdo_pgsql_stmt.query", &|| {
                !(*raw).query.is_null() && Value::share_string((*raw).query).as_bytes() == Some(b"select $1")
            }),
            ("pdo_pgsql_stmt.param_values", &|| {
                // It only borrows the value.
                let parameter = &mut *ManuallyDrop::new(std::mem::zeroed::<sys::pdo_bound_param_data>());
                (parameter.is_param, parameter.param_type) = (1, sys::PDO_PARAM_LOB);
                parameter.parameter = bound.as_ptr().read();
                methods.param_hook.map(|bind| bind(stmt, parameter, sys::PDO_PARAM_EVT_EXEC_PRE));
                (*raw).parameter_values.as_ref().is_some_and(|value| is(*value, c"seven b"))
            }),
            ("pdo_pgsql_stmt.param_lengths", &|| (*raw).parameter_lengths.as_ref() == Some(&7)),
            ("pdo_pgsql_stmt.param_formats", &|| (*raw).parameter_formats.as_ref() == Some(&1)),
            ("pdo_pgsql_stmt.param_types", &|| (*raw).parameter_types.as_ref() == Some(&0)),
            ("pdo_pgsql_stmt.current_row", &|| {
                (*stmt).row_count = 1;
                methods.fetcher.map(|fetch| fetch(stmt, sys::PDO_FETCH_ORI_NEXT, 0));
                (*raw).current_row == 1
            }),
            // The types of the columns are the only word between this one and the cursor's name.
            ("pdo_pgsql_stmt.result", &|| {
                (*raw).result = (libpq().PQmakeEmptyPGresult)(ptr::null_mut(), FATAL_ERROR);
                failure_to_prepare.set(execute());
                (*raw).result.is_null()
            }),
            ("pdo_pgsql_db_handle.einfo", &|| {
                failure_to_prepare.get().is_some_and(|(_, number)| number == FATAL_ERROR.cast_unsigned())
            }),
            #[cfg(php85)]
            ("pdo_pgsql_stmt.is_unbuffered", &|| RawStatement::find_flags(raw, || _ = execute())),
            #[cfg(php85)]
            ("pdo_pgsql_db_handle.running_stmt", &|| {
                (*handle).running_statement = raw.cast();
                execute();
                ptr::replace(&raw mut (*handle).running_statement, ptr::null_mut()).is_null()
            }),
            ("pdo_pgsql_stmt.is_prepared", &|| {
                (*raw).is_prepared = true;
                let failure = execute();
                (*raw).is_prepared = false;
                failure != failure_to_prepare.get()
            }),
            #[cfg(php84)]
            ("pdo_pgsql_db_handle.notice_callback", &|| passes_notices_on(&blank, server)),
        ]);
        drop((cursor, plain));
        mismatch
    }
}

/// Whether the driver's notice processor calls what the mirror has as the callback.
///
/// # Safety
/// `server` must be a `PGconn` of this driver.
#[cfg(php84)]
unsafe fn passes_notices_on(blank: &BlankHandle, server: *mut c_void) -> bool {
    static LIST: crate::zend::Class = crate::zend::Class::named("ArrayObject");
    let Ok(list) = LIST.instantiate() else { return false };
    let mut callback = Array::new();
    callback.push(list.clone());
    callback.push("append");
    // SAFETY: the list outlives the call. Given no processor, libpq only returns the present one, whose argument is a handle.
    unsafe {
        let mut cache: sys::zend_fcall_info_cache = std::mem::zeroed();
        let (none, callback) = (ptr::null_mut(), Value::from(callback));
        // With `disable_classes`, there is nothing to call.
        if !sys::zend_is_callable_ex(
            callback.as_ptr(),
            ptr::null_mut(),
            0,
            ptr::null_mut(),
            &raw mut cache,
            ptr::null_mut(),
        ) {
            return true;
        }
        (*blank.private::<RawHandle>()).notice_callback = (&raw mut cache).cast();
        if let Some(process) = (libpq().PQsetNoticeProcessor)(server, None, none) {
            process(blank.dbh().cast(), c"".as_ptr());
        }
        (*blank.private::<RawHandle>()).notice_callback = none;
    }
    list.call_method("count", &[]).is_ok_and(|count| count.is_truthy())
}
