//! The commands that we send through mysqlnd.

use std::ffi::CString;

use super::connection::MysqlState;
use crate::cooperate::sending_lazily;
use crate::libraries::mysqlnd::{Mysqlnd, method};
use crate::pdo::driver::contract::Outcome;
use crate::zend::{symbol::copy, sys};

impl Mysqlnd {
    /// A proxy that reads the protocol may take a second request for a fault.
    pub fn takes_several_requests(&self, state: &MysqlState) -> bool {
        state.is_direct() && !self.is_compressed()
    }

    /// The next packet begins an answer. Each counts its packets anew, after the one of its request.
    pub fn expect_answer(&self) {
        // SAFETY: the connection is alive.
        unsafe { (*(*(*self.raw()).protocol_frame_codec).data).packet_no = 1 };
    }

    /// Their rows are stored and freed unread, so it does not matter in which protocol they come.
    pub fn drop_later_results(&self) {
        let raw = self.raw();
        // SAFETY: this is pdo_mysql's own sequence of next, store and free.
        unsafe {
            while method!(*(*raw).m, next_result(raw)) == sys::PASS {
                if let Some(result) = method!(*(*raw).m, store_result(raw)).as_mut() {
                    method!(result.m, free_result(result, true));
                }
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

    pub fn quit(&self) {
        if self.state() == sys::CONN_READY {
            // SAFETY: the connection is alive, and no task is inside one that is ready.
            unsafe { method!(*(*self.raw()).m, send_close(self.raw())) };
        }
    }
}
