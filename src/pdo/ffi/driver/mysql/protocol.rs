//! The commands that we send through mysqlnd.

use std::{cell::UnsafeCell, ffi::CString, ptr};

use crate::cooperate::{
    mysqlnd::{RawMysqlnd, is_mariadb, method},
    sending_lazily,
};
use crate::pdo::ffi::driver::{
    contract::{Outcome, text},
    notes::Notes,
};
use crate::zend::{Value, symbol::copy, sys};

/// A view of a live connection of mysqlnd.
#[repr(transparent)]
pub struct Mysqlnd(UnsafeCell<sys::MYSQLND_CONN_DATA>);

impl Mysqlnd {
    #[inline]
    pub fn raw(&self) -> RawMysqlnd {
        self.0.get()
    }

    #[inline]
    pub fn state(&self) -> sys::mysqlnd_connection_state {
        // SAFETY: the connection is alive.
        unsafe { (*self.raw()).state.state }
    }

    pub(super) fn outcome(&self, status: sys::enum_func_status) -> Outcome {
        // SAFETY: the connection is alive, and its message is a C string.
        if status == sys::PASS { Ok(()) } else { Err(unsafe { text((*(*self.raw()).error_info).error.as_ptr()) }) }
    }

    pub fn version(&self) -> String {
        // SAFETY: the connection is alive, and its version is null or a C string.
        unsafe { text((*self.raw()).server_version) }
    }

    pub fn is_mariadb(&self) -> bool {
        // SAFETY: the connection is alive.
        unsafe { is_mariadb(self.raw()) }
    }

    /// Returns the first value of the results, if there is one.
    pub fn run(&self, sql: impl AsRef<[u8]>) -> Outcome<Option<String>> {
        let first = self.rows(sql)?.into_iter().flatten().next();
        Ok(first.map(|value| value.long().map_or_else(|| value.text(), |number| number.to_string())))
    }

    /// Returns the rows of all results.
    pub fn rows(&self, sql: impl AsRef<[u8]>) -> Outcome<Vec<Vec<Value>>> {
        self.send(sys::COM_QUERY, sql.as_ref())?;
        self.read_rows()
    }

    /// Does not wait for the answer, and leaves the connection ready to send more.
    pub fn send(&self, command: sys::php_mysqlnd_server_command, body: &[u8]) -> Outcome {
        let raw = self.raw();
        // SAFETY: these are the arguments that mysqlnd passes for any command.
        self.outcome(unsafe {
            let (codec, error, status) = ((*raw).payload_decoder_factory, (*raw).error_info, (*raw).upsert_status);
            let (state, stats, close) = (&raw mut (*raw).state, (*raw).stats, (*(*raw).m).send_close);
            let (bytes, length) = (body.as_ptr(), body.len());
            method!(
                (*codec).m,
                send_command(codec, command, bytes, length, true, state, error, status, stats, close, raw.cast())
            )
        })
    }

    /// A proxy that reads the protocol may take a second request for a fault.
    pub fn takes_several_requests(&self, notes: &Notes) -> bool {
        // SAFETY: the connection is alive.
        notes.is_direct.get() && !unsafe { (*(*(*self.raw()).protocol_frame_codec).data).compressed }
    }

    /// The next packet begins an answer. Each counts its packets anew, after the one of its request.
    pub fn expect_answer(&self) {
        // SAFETY: the connection is alive.
        unsafe { (*(*(*self.raw()).protocol_frame_codec).data).packet_no = 1 };
    }

    /// Reads the answer to a query.
    pub fn read_rows(&self) -> Outcome<Vec<Vec<Value>>> {
        let (raw, mut rows) = (self.raw(), Vec::new());
        // SAFETY: this is mysqlnd's sequence of read, store, fetch, free and next. The values of a row are the caller's.
        unsafe {
            (*raw).state.state = sys::CONN_QUERY_SENT;
            self.outcome(method!(*(*raw).m, query_read_result_set_header(raw, ptr::null_mut())))?;
            loop {
                if self.state() == sys::CONN_FETCHING_DATA {
                    let result = method!(*(*raw).m, store_result(raw));
                    self.outcome(if result.is_null() { sys::FAIL } else { sys::PASS })?;
                    let (mut row, mut found) = (ptr::null_mut(), false);
                    while method!((*result).m, fetch_row(result, &raw mut row, 0, &raw mut found)) == sys::PASS && found
                    {
                        let columns = 0..(*result).field_count as usize;
                        rows.push(columns.map(|index| row.add(index).cast::<Value>().read()).collect());
                    }
                    method!((*result).m, free_result(result, true));
                }
                if self.state() != sys::CONN_NEXT_RESULT_PENDING {
                    return Ok(rows);
                }
                self.outcome(method!(*(*raw).m, next_result(raw)))?;
            }
        }
    }

    pub fn ping(&self) -> bool {
        // SAFETY: the connection is alive.
        unsafe { method!(*(*self.raw()).m, ping(self.raw())) == sys::PASS }
    }

    /// `COM_RESET_CONNECTION`, for which mysqlnd has no method.
    pub fn reset(&self) -> Outcome {
        self.send(sys::COM_RESET_CONNECTION, b"")?;
        self.read_reset()
    }

    pub fn read_reset(&self) -> Outcome {
        let (raw, command) = (self.raw(), sys::COM_RESET_CONNECTION);
        // SAFETY: this is how mysqlnd reads the answer to any command that is answered with OK.
        self.outcome(unsafe {
            let (codec, error, status) = ((*raw).payload_decoder_factory, (*raw).error_info, (*raw).upsert_status);
            let message = &raw mut (*raw).last_message;
            method!(
                (*codec).m,
                send_command_handle_response(codec, sys::PROT_OK_PACKET, true, command, false, error, status, message)
            )
        })
    }

    /// Unlike a reset, this also restores the database.
    pub fn log_in_again(&self, password: Option<CString>) -> Outcome {
        let raw = self.raw();
        // SAFETY: the arguments are copies, because mysqlnd replaces its own during the call.
        unsafe {
            let copies =
                [copy((*raw).username.s), password, copy((*raw).connect_or_select_db.s)].map(Option::unwrap_or_default);
            let [user, password, database] = copies.each_ref().map(|text| text.as_ptr());
            self.outcome(method!(*(*raw).m, change_user(raw, user, password, database, true, copies[1].count_bytes())))
        }
    }

    /// The server does not answer. False if a reply is still to be read, so that nothing can be sent.
    pub fn close_statement(&self, id: u64) -> bool {
        let is_ready = self.state() == sys::CONN_READY;
        if is_ready {
            // SAFETY: the connection is alive and ready.
            sending_lazily(|| unsafe { method!(*(*self.raw()).command, stmt_close(self.raw(), id)) });
        }
        is_ready
    }

    pub fn say_goodbye(&self) {
        if self.state() == sys::CONN_READY {
            // SAFETY: the connection is alive, and no task is inside one that is ready.
            unsafe { method!(*(*self.raw()).m, send_close(self.raw())) };
        }
    }
}
