//! Lets the stock driver prepare a statement that the server has already: mysqlnd's `prepare` is replaced, for that one
//! statement, by one that fills in the id. mysqlnd reads the columns anew with every result.

use std::{
    cell::{OnceCell, UnsafeCell},
    ffi::c_char,
    mem::MaybeUninit,
    ptr,
};

use crate::libraries::mysqlnd::RawMysqlnd;
use crate::zend::sys;

type Methods = sys::st_mysqlnd_stmt_methods;

type Text = OnceCell<Box<[u8]>>;

struct Reuse {
    id: u64,
    parameters: u32,
    text: *const Text,
    /// The copies that stand in for the two tables, and the tables themselves.
    methods: Methods,
    own_methods: *mut Methods,
    connection_methods: sys::st_mysqlnd_conn_data_methods,
    own_connection_methods: *mut sys::st_mysqlnd_conn_data_methods,
}

thread_local! {
    /// Not on the stack, because a fatal error can leave a connection or a statement pointing at the copies.
    static REUSE: UnsafeCell<MaybeUninit<Reuse>> = const { UnsafeCell::new(MaybeUninit::zeroed()) };
}

fn reuse() -> *mut Reuse {
    REUSE.with(|reuse| reuse.get().cast())
}

/// Keeps the text that the driver would have sent.
///
/// # Safety
/// The connection must be alive, and `prepare` must neither wait nor run PHP code.
pub unsafe fn during(
    connection: RawMysqlnd,
    id: u64,
    parameters: u32,
    text: &Text,
    prepare: impl FnOnce() -> bool,
) -> bool {
    let reuse = reuse();
    // SAFETY: zeroes are a valid `Reuse`, and nothing else uses it before `prepare` returns.
    unsafe {
        let own = (*connection).m;
        ((*reuse).id, (*reuse).parameters, (*reuse).own_connection_methods) = (id, parameters, own);
        (*reuse).connection_methods = sys::st_mysqlnd_conn_data_methods { stmt_init: Some(init), ..ptr::read(own) };
        (*reuse).text = text;
        (*connection).m = &raw mut (*reuse).connection_methods;
        let is_prepared = prepare();
        (*connection).m = own;
        is_prepared
    }
}

unsafe extern "C" fn init(connection: RawMysqlnd) -> *mut sys::MYSQLND_STMT {
    // SAFETY: this runs only within `during`, and `prepare` follows at once.
    unsafe {
        let reuse = reuse();
        (*connection).m = (*reuse).own_connection_methods;
        let Some(stmt) = (*(*connection).m).stmt_init.and_then(|init| init(connection).as_mut()) else {
            return ptr::null_mut();
        };
        (*reuse).methods = Methods { prepare: Some(prepare), ..ptr::read(stmt.m) };
        (*reuse).own_methods = std::mem::replace(&mut stmt.m, &raw mut (*reuse).methods);
        stmt
    }
}

unsafe extern "C" fn prepare(stmt: *mut sys::MYSQLND_STMT, sql: *const c_char, length: usize) -> sys::enum_func_status {
    // SAFETY: as in `init`.
    unsafe {
        let (reuse, data) = (&*reuse(), &mut *(*stmt).data);
        (*stmt).m = reuse.own_methods;
        (*reuse.text).get_or_init(|| std::slice::from_raw_parts(sql.cast(), length).into());
        (data.stmt_id, data.param_count, data.state) = (reuse.id, reuse.parameters, sys::MYSQLND_STMT_PREPARED);
    }
    sys::PASS
}
