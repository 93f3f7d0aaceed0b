//! Lets the stock driver prepare a statement that the server has already: mysqlnd's `prepare` is replaced, for that one
//! statement, by one that fills in the id. mysqlnd reads the columns anew with every result.

use std::{cell::Cell, ffi::c_char, ptr};

use super::Connection;
use crate::zend::sys;

type Methods = sys::st_mysqlnd_stmt_methods;

struct Loan {
    id: u64,
    parameters: u32,
    init: sys::func_mysqlnd_conn_data__stmt_init,
    methods: std::mem::MaybeUninit<Methods>,
    own_methods: *mut Methods,
    connection_methods: *mut sys::st_mysqlnd_conn_data_methods,
}

thread_local! {
    static LOAN: Cell<*mut Loan> = const { Cell::new(ptr::null_mut()) };
}

/// `prepare` neither waits nor runs PHP code.
pub(super) fn during(connection: Connection, id: u64, parameters: u32, prepare: impl FnOnce() -> bool) -> bool {
    // SAFETY: the connection has its own table back before the copy and the loan go.
    unsafe {
        let mut methods = ptr::read((*connection).m);
        let init = methods.stmt_init.replace(init);
        let own = std::mem::replace(&mut (*connection).m, &raw mut methods);
        let mut loan = Loan {
            id,
            parameters,
            init,
            methods: std::mem::MaybeUninit::uninit(),
            own_methods: ptr::null_mut(),
            connection_methods: own,
        };
        LOAN.set(&raw mut loan);
        let is_prepared = prepare();
        (*connection).m = own;
        is_prepared
    }
}

unsafe extern "C" fn init(connection: Connection) -> *mut sys::MYSQLND_STMT {
    // SAFETY: this runs only within `during`, and `prepare` follows at once.
    unsafe {
        let loan = &mut *LOAN.get();
        (*connection).m = loan.connection_methods;
        let Some(stmt) = loan.init.and_then(|init| init(connection).as_mut()) else { return ptr::null_mut() };
        loan.methods.write(ptr::read(stmt.m)).prepare = Some(prepare);
        loan.own_methods = std::mem::replace(&mut stmt.m, loan.methods.as_mut_ptr());
        stmt
    }
}

unsafe extern "C" fn prepare(stmt: *mut sys::MYSQLND_STMT, _: *const c_char, _: usize) -> sys::enum_func_status {
    // SAFETY: as in `init`.
    unsafe {
        let (loan, data) = (&*LOAN.get(), &mut *(*stmt).data);
        (*stmt).m = loan.own_methods;
        (data.stmt_id, data.param_count, data.state) = (loan.id, loan.parameters, sys::MYSQLND_STMT_PREPARED);
    }
    sys::PASS
}
