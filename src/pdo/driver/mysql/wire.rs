//! Several reads at once on one connection of mysqlnd, which cannot send a request without waiting for its answer.
//!
//! So mysqlnd gets no network. A call runs once to make its request, which we send, and again to read the answer, once we have all
//! of that. No task ever waits inside mysqlnd, and between two calls the connection is at rest.

use std::{
    cell::{Cell, RefCell},
    ffi::c_void,
    ptr,
};

use super::connection::Mysql;
use crate::libraries::mysqlnd::{Mysqlnd, method};
use crate::pdo::driver::{
    contract::{DriverInfo, Name, PreparedName},
    packets::{Packets, write_request},
    wire::{Replay, Reply, Wire},
};
use crate::pool::{Nanos, SECOND};
use crate::runtime::{now, system};
use crate::zend::{engine, exception, sys};

/// The server drops a connection that sends more than `max_allowed_packet`, which is seldom set below a megabyte.
const LARGEST_SHARED_REQUEST: usize = 512 * 1024;
const READ_AT_ONCE: usize = 32 * 1024;
const USE_BUFFERED_QUERY: u32 = 1000;

#[derive(Default)]
pub struct WireState {
    pub is_shared: Cell<bool>,
    unsent: RefCell<Vec<u8>>,
    received: RefCell<Vec<u8>>,
    /// How much of that has gone into replies.
    taken: Cell<usize>,
    /// How many replies have not ended, and since when the server has said nothing of them.
    awaited: Cell<usize>,
    silent_since: Cell<Nanos>,
    newest_statement_id: Cell<Option<u32>>,
}

/// What stands in for the network during one call.
#[derive(Default)]
struct Playback {
    /// The answer to the call's first request, until it makes that.
    answer: Option<Packets>,
    /// What mysqlnd is reading, and how far it has come.
    input: Vec<u8>,
    position: usize,
    /// The requests beyond the first, and the last one's command.
    output: Vec<u8>,
    command: Option<sys::php_mysqlnd_server_command>,
    is_refused: bool,
}

thread_local! {
    /// Not on the stack, because a fatal error can leave a connection with our methods.
    static PLAYBACK: RefCell<Playback> = RefCell::default();
}

unsafe extern "C" fn send_command(
    codec: *mut sys::MYSQLND_PROTOCOL_PAYLOAD_DECODER_FACTORY,
    command: sys::php_mysqlnd_server_command,
    body: *const u8,
    length: usize,
    _is_silent: bool,
    _state: *mut sys::MYSQLND_CONNECTION_STATE,
    error: *mut sys::MYSQLND_ERROR_INFO,
    status: *mut sys::MYSQLND_UPSERT_STATUS,
    _stats: *mut sys::MYSQLND_STATS,
    _close: sys::func_mysqlnd_conn_data__send_close,
    _context: *mut c_void,
) -> sys::enum_func_status {
    // SAFETY: these are mysqlnd's arguments for the stock method, on a live connection. The first two steps are those of that method.
    let (client, body) = unsafe {
        method!(*(*error).m, reset(error));
        (*status).affected_rows = u64::MAX;
        (Mysqlnd::of((*codec).conn), if length == 0 { &[] } else { std::slice::from_raw_parts(body, length) })
    };
    let is_read = matches!(command, sys::COM_QUERY | sys::COM_STMT_PREPARE | sys::COM_STMT_EXECUTE);
    let is_answered = PLAYBACK.with_borrow_mut(|playback| {
        let Some(answer) = playback.answer.take() else {
            playback.is_refused |= !is_read || body.len() > LARGEST_SHARED_REQUEST || playback.command.is_some();
            if !playback.is_refused {
                write_request(&mut playback.output, command as u8, body);
                playback.command = Some(command);
            }
            return None;
        };
        (playback.input, playback.position) = (answer.bytes, 0);
        Some(!answer.is_lost)
    });
    match is_answered {
        Some(true) => client.expect_answer(),
        // SAFETY: as above.
        Some(false) => unsafe {
            method!(
                *(*error).m,
                set_client_error(error, 2006, c"HY000".as_ptr(), c"MySQL server has gone away".as_ptr())
            );
        },
        None => {}
    }
    if is_answered == Some(true) { sys::PASS } else { sys::FAIL }
}

unsafe extern "C" fn network_read(
    _: *mut sys::MYSQLND_VIO,
    buffer: *mut u8,
    count: usize,
    _: *mut sys::MYSQLND_STATS,
    _: *mut sys::MYSQLND_ERROR_INFO,
) -> sys::enum_func_status {
    PLAYBACK.with_borrow_mut(|playback| {
        let Some(bytes) = playback.input[playback.position..].get(..count) else { return sys::FAIL };
        // SAFETY: mysqlnd passes room for that many bytes.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), buffer, count) };
        playback.position += count;
        sys::PASS
    })
}

/// The task that moves the bytes for all may be on its way out with an exception.
fn unseen<T>(work: impl FnOnce() -> T) -> T {
    exception::set_aside(|| engine::quietly(work))
}

impl Mysql {
    /// Null once mysqlnd has closed it.
    fn stream(&self) -> *mut sys::php_stream {
        // SAFETY: the connection is alive, and always has these.
        unsafe { (*(*(*self.client().raw()).vio).data).stream }
    }

    fn set_blocking(&self, is_blocking: bool) {
        const BLOCKING: i32 = 1;
        // SAFETY: the stream is null or open, and this option has no further argument.
        unsafe {
            if let Some(stream) = self.stream().as_mut() {
                sys::_php_stream_set_option(stream, BLOCKING, is_blocking.into(), ptr::null_mut());
            }
        }
    }

    /// The replies that have been received whole stay good.
    fn break_off(&self) {
        self.socket().into_iter().for_each(system::sever);
        // SAFETY: the stream is null or open.
        unsafe { self.stream().as_mut() }.into_iter().for_each(|stream| stream.set_eof(1));
    }

    /// Runs `call` with our methods in place of the two by which mysqlnd reaches the server.
    fn without_network(&self, call: &mut dyn FnMut()) {
        let raw = self.client().raw();
        // SAFETY: the connection is alive and has these tables to itself, and our methods have the signatures of the stock ones.
        // No PHP code runs meanwhile, so nothing else uses the connection or `PLAYBACK`.
        unsafe {
            let (send, read) = (
                &raw mut (*(*raw).payload_decoder_factory).m.send_command,
                &raw mut (*(*(*raw).vio).data).m.network_read,
            );
            let stock = (send.replace(Some(send_command)), read.replace(Some(network_read)));
            unseen(call);
            (*send, *read) = stock;
        }
    }
}

impl Wire for Mysql {
    fn can_be_shared(&self) -> bool {
        self.client().takes_several_requests(&self.state)
            && self.client().has_read_all()
            && !self.has_autocommit_off()
            && self.attribute(USE_BUFFERED_QUERY).is_truthy()
    }

    fn enter(&self) {
        self.state.wire.is_shared.set(true);
        self.set_blocking(false);
    }

    fn leave(&self) {
        let state = &self.state.wire;
        // Whatever has come unasked says that the server is closing the session.
        if state.received.take().len() > state.taken.take() || self.client().is_busy() {
            self.break_off();
        }
        state.unsent.take();
        state.newest_statement_id.take().inspect(|id| self.state.newest_statement_id.set((*id).into()));
        state.is_shared.set(false);
        self.set_blocking(true);
    }

    fn flush(&self) -> bool {
        let mut unsent = self.state.wire.unsent.borrow_mut();
        if !unsent.is_empty() && !self.is_lost() {
            // SAFETY: a connection that is not lost has its stream, which does not block.
            let write = || unsafe { sys::_php_stream_write(self.stream(), unsent.as_ptr().cast(), unsent.len()) };
            // After a failure, reading brings what the server has still answered, and then the end.
            match usize::try_from(unseen(write)) {
                Ok(count) => drop(unsent.drain(..count)),
                Err(_) => unsent.clear(),
            }
        }
        !unsent.is_empty() && !self.is_lost()
    }

    fn receive(&self) {
        let state = &self.state.wire;
        let mut received = state.received.borrow_mut();
        received.drain(..state.taken.take());
        // SAFETY: the connection is alive, and always has these.
        let (has_tls, limit) = unsafe {
            let data = &*(*(*self.client().raw()).vio).data;
            (data.ssl, data.options.timeout_read)
        };
        while !self.is_lost() {
            received.reserve(READ_AT_ONCE);
            let room = received.spare_capacity_mut().as_mut_ptr().cast();
            // SAFETY: as in `flush`, and the buffer has that much room.
            let count = unseen(|| unsafe { sys::_php_stream_read(self.stream(), room, READ_AT_ONCE) });
            let Ok(count @ 1..) = usize::try_from(count) else { break };
            let length = received.len() + count;
            // SAFETY: the stream has written that many bytes.
            unsafe { received.set_len(length) };
            state.silent_since.set(now());
            // The socket does not show what TLS has decrypted already.
            if !has_tls && count < READ_AT_ONCE {
                return;
            }
        }
        if limit > 0 && now() - state.silent_since.get() > Nanos::from(limit) * SECOND {
            self.break_off();
        }
    }

    fn advance(&self, reply: &mut Reply) -> bool {
        let (Reply::Packets(packets), state) = (reply, &self.state.wire) else { return true };
        state.taken.update(|taken| taken + packets.take_from(&state.received.borrow()[taken..]));
        packets.is_lost = !packets.has_ended() && self.is_lost();
        if packets.has_ended() {
            state.awaited.update(|count| count - 1);
            state.newest_statement_id.update(|newest| packets.prepared_id().or(newest));
        }
        packets.has_ended()
    }

    fn replay(&self, answer: Option<Reply>, closing: &mut Vec<PreparedName>, call: &mut dyn FnMut()) -> Replay {
        let answer = answer.and_then(|answer| if let Reply::Packets(packets) = answer { Some(packets) } else { None });
        let state = &self.state.wire;
        PLAYBACK.set(Playback { answer, ..Playback::default() });
        self.without_network(call);
        let Playback { input, position, output, command, is_refused, .. } = PLAYBACK.take();
        // The next task's call would clear the error that says so.
        if self.is_lost() || self.client().is_busy() || position < input.len() {
            self.break_off();
        }
        let Some(command) = command.filter(|_| !is_refused) else {
            return if is_refused { Replay::Refused } else { Replay::Done };
        };
        let mut unsent = state.unsent.borrow_mut();
        unsent.extend_from_slice(&output);
        for prepared_name in closing.drain(..) {
            if let Name::Number { id, .. } = prepared_name.0 {
                write_request(&mut unsent, sys::COM_STMT_CLOSE as u8, &(id as u32).to_le_bytes());
            }
        }
        if state.awaited.replace(state.awaited.get() + 1) == 0 {
            state.silent_since.set(now());
        }
        Replay::Awaits(Reply::Packets(Packets::new(command == sys::COM_STMT_PREPARE)))
    }
}
