//! Prepares a statement again just before it runs, without a round trip for that.
//!
//! The server numbers its prepared statements in order, so the execution can be sent right behind the text, under the number that this
//! will get. If it gets another, the server knows no prepared statement of that number, and refuses the execution.

use std::{ffi::c_char, ptr};

use once_cell::sync::OnceCell;

use super::connection::MysqlState;
use crate::libraries::mysqlnd::{Mysqlnd, RawMysqlnd, method};
use crate::runtime::system;
use crate::zend::{Value, sys};

type NativeStmt = *mut sys::MYSQLND_STMT;

/// Two requests of this size fit into the socket's buffers, however much the server writes meanwhile.
pub(super) const LARGEST_REQUEST: usize = 8 * 1024;

const UNKNOWN_ERROR: u32 = 2000;

/// A copy of one of mysqlnd's static tables, in which one method sends nothing, and puts the original table back.
struct Muted<T> {
    copy: T,
    original: *mut T,
}

// SAFETY: both tables hold only function pointers, and never change.
unsafe impl<T> Sync for Muted<T> {}
// SAFETY: as above.
unsafe impl<T> Send for Muted<T> {}

static COMMANDS: OnceCell<Muted<sys::st_mysqlnd_command_methods>> = OnceCell::new();
static STATEMENTS: OnceCell<Muted<sys::st_mysqlnd_stmt_methods>> = OnceCell::new();

unsafe extern "C" fn skip_prepare(connection: RawMysqlnd, _: sys::MYSQLND_CSTRING) -> sys::enum_func_status {
    // SAFETY: mysqlnd passes a live connection.
    unsafe { (*connection).command = COMMANDS.wait().original };
    sys::PASS
}

unsafe extern "C" fn skip_execute(
    statement: NativeStmt,
    _: sys::enum_mysqlnd_send_execute_type,
    _: *mut sys::zval,
    _: *mut sys::zval,
) -> sys::enum_func_status {
    // SAFETY: mysqlnd passes a live statement.
    unsafe {
        (*statement).m = STATEMENTS.wait().original;
        if (*(*(*statement).data).error_info).error_no == 0 { sys::PASS } else { sys::FAIL }
    }
}

impl Mysqlnd {
    /// With `executes`, the stock driver must execute the statement next. False if that will fail, and the statement has its former id.
    ///
    /// # Safety
    /// The statement must be this connection's and have that text, and no call may be inside it.
    pub unsafe fn reprepare(&self, state: &MysqlState, statement: NativeStmt, text: &[u8], executes: bool) -> bool {
        let (raw, sql) = (self.raw(), text.as_ptr().cast::<c_char>());
        // SAFETY: by the contract. The scratch statement only reads the server's answer, and its id goes to the real one.
        unsafe {
            let (data, scratch) = ((*statement).data, method!(*(*raw).m, stmt_init(raw)));
            let (former, expected) = ((*data).stmt_id, state.newest_statement_id.get() + 1);
            let mut has_sent_execution = false;
            if executes && self.may_send_ahead(state, statement, text) {
                let query = sys::MYSQLND_CSTRING { s: sql, l: text.len() };
                self.sending_together(|| {
                    if method!(*(*raw).command, stmt_prepare(raw, query)) == sys::PASS {
                        (*data).stmt_id = expected;
                        let (kind, none) = (sys::MYSQLND_SEND_EXECUTE_IMPLICIT, ptr::null_mut());
                        has_sent_execution =
                            method!(*(*statement).m, send_execute(statement, kind, none, none)) == sys::PASS;
                        let original = (*raw).command;
                        let copy = || sys::st_mysqlnd_command_methods {
                            stmt_prepare: Some(skip_prepare),
                            ..ptr::read(original)
                        };
                        (*raw).command =
                            (&raw const COMMANDS.get_or_init(|| Muted { copy: copy(), original }).copy).cast_mut();
                    }
                });
            }
            let is_prepared = method!(*(*scratch).m, prepare(scratch, sql, text.len())) == sys::PASS;
            let id = std::mem::take(&mut (*(*scratch).data).stmt_id);
            let is_running = has_sent_execution && is_prepared && id == expected;
            if has_sent_execution {
                self.expect_answer();
                if !is_running && self.state() == sys::CONN_READY {
                    method!(
                        *(*statement).m,
                        parse_execute_response(statement, sys::MYSQLND_PARSE_EXEC_RESPONSE_IMPLICIT)
                    );
                }
            }
            let (error, own) = ((*data).error_info, &*(*(*scratch).data).error_info);
            let cause = if is_prepared || own.error_no != 0 { own } else { &*(*raw).error_info };
            // mysqlnd has no error for some replies that are cut short, nor for a request whose answer is yet to come on a shared connection.
            let (number, sqlstate, message) = match cause.error_no {
                0 if !is_prepared => (UNKNOWN_ERROR, c"HY000".as_ptr(), c"Unknown MySQL error".as_ptr()),
                number => (number, cause.sqlstate.as_ptr(), cause.error.as_ptr()),
            };
            method!(*(*error).m, set_client_error(error, number, sqlstate, message));
            self.free_quietly(scratch);
            if is_prepared {
                state.newest_statement_id.set(id);
            }
            ((*data).stmt_id, (*data).send_types_to_server) = (if is_prepared { id } else { former }, 1);
            if is_running || executes && !is_prepared {
                let original = (*statement).m;
                let copy = || sys::st_mysqlnd_stmt_methods { send_execute: Some(skip_execute), ..ptr::read(original) };
                (*statement).m =
                    (&raw const STATEMENTS.get_or_init(|| Muted { copy: copy(), original }).copy).cast_mut();
            }
            is_prepared
        }
    }

    pub(super) fn cork(&self, is_on: bool) {
        self.socket().into_iter().for_each(|socket| system::cork(socket, is_on));
    }

    unsafe fn may_send_ahead(&self, state: &MysqlState, statement: NativeStmt, text: &[u8]) -> bool {
        // SAFETY: as in `reprepare`. The statement has no bindings, or one for each parameter.
        unsafe {
            let data = (*statement).data;
            let count = if (*data).param_bind.is_null() { 0 } else { (*data).param_count as usize };
            let values = (0..count).map(|index| Value::borrow(&raw const (*(*data).param_bind.add(index)).zv));
            let size: usize = values.map(|value| 16 + value.as_bytes().map_or(0, <[u8]>::len)).sum();
            self.takes_several_requests(state) && !state.wire.is_shared.get() && size.max(text.len()) <= LARGEST_REQUEST
        }
    }

    /// Frees a statement that has no id, and leaves the connection's error and its exchange alone.
    unsafe fn free_quietly(&self, statement: NativeStmt) {
        // SAFETY: the connection is alive, and the statement is the caller's.
        unsafe {
            let (error, status) = ((*self.raw()).error_info, (*self.raw()).upsert_status);
            let (number, flags) = ((*error).error_no, (*status).server_status);
            (*status).server_status &= !sys::SERVER_MORE_RESULTS_EXISTS;
            method!(*(*statement).m, dtor(statement, true));
            ((*error).error_no, (*status).server_status) = (number, flags);
        }
    }
}
