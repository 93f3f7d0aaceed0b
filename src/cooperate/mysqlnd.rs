//! What mysqli and pdo_mysql share: a mysqlnd connection's socket, and `KILL` over a connection made for that.

use std::{
    cell::Cell,
    ffi::{CStr, CString, c_char, c_uint, c_void},
    ptr,
};

use super::{
    call::call,
    caller::Caller,
    lanes::{CANCEL_TIMEOUT, LANES, note_silence, was_silent_since},
};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::{Gate, OnInterrupt, Runtime, now};
use crate::turn::Precedence;
use crate::zend::{
    Result, Slot, engine, exception, request_local,
    symbol::{copy, library, pointer},
    sys,
};

pub type RawMysqlnd = *mut sys::MYSQLND_CONN_DATA;

/// Calls an entry of one of mysqlnd's method tables, all of which are filled.
macro_rules! method {
    ($table:expr, $name:ident($($argument:expr),*)) => {
        ($table.$name.expect("mysqlnd fills its method tables"))($($argument),*)
    };
}
pub(crate) use method;

/// The socket of a mysqlnd connection, while it has one.
///
/// # Safety
/// The connection must be alive.
pub unsafe fn socket(connection: RawMysqlnd) -> Option<i32> {
    // SAFETY: mysqlnd's stream is null or a socket stream, whose private data starts with this struct.
    let socket = unsafe {
        (*(*(*(*connection).vio).data).stream.as_ref()?.abstract_.cast::<sys::php_netstream_data_t>()).socket
    };
    (socket >= 0).then_some(socket)
}

/// # Safety
/// The connection must be alive.
pub unsafe fn is_mariadb(connection: RawMysqlnd) -> bool {
    // SAFETY: its version is null or a C string.
    let version = unsafe { (*connection).server_version.as_ref().map(|version| CStr::from_ptr(version)) };
    version.is_some_and(|version| version.to_bytes().windows(7).any(|part| part == b"MariaDB"))
}

library!(Mysqlnd {
    fn mysqlnd_connection_init(usize, bool, *mut c_void) -> *mut sys::MYSQLND;
    fn mysqlnd_connection_connect(*mut sys::MYSQLND, *const c_char, *const c_char, *const c_char, c_uint, *const c_char, c_uint, c_uint, *const c_char, c_uint, c_uint) -> *mut sys::MYSQLND;
});

/// The table that all connections share.
pub fn connection_methods() -> Option<*mut sys::st_mysqlnd_conn_data_methods> {
    // SAFETY: the connection is made and freed here, and its table is static.
    unsafe {
        let client = (Mysqlnd::get()?.mysqlnd_connection_init)(0, false, ptr::null_mut()).as_mut()?;
        let methods = (*client.data).m;
        method!(*client.m, dtor(client));
        Some(methods)
    }
}

/// What it takes to reach the same server again and stop a session's query.
pub struct Kill {
    session: u64,
    route: Route,
}

#[derive(Clone, PartialEq)]
struct Route {
    /// Host, user, password and socket.
    address: [Option<CString>; 4],
    port: c_uint,
    /// Key, certificate, CA, CA path and cipher.
    tls: [Option<CString>; 5],
    flags: c_uint,
}

#[derive(Default)]
struct Lane {
    gate: Gate,
    /// The present kill has got as far as being sent.
    has_sent: Cell<bool>,
    /// The connection that the last task has left for the next in line, and the process that opened it.
    open: Slot<(Route, u32, *mut sys::MYSQLND)>,
}

#[derive(Default)]
struct KillLanes {
    all: [Lane; LANES],
    next: Cell<usize>,
    /// When the next kill may be sent.
    paced_until: Cell<Nanos>,
    /// The time of the quickest recent answer. It forgets slowly, so that a busy moment does not make a server seem distant.
    distance: Cell<Nanos>,
}
request_local!(KillLanes);

/// MariaDB stalls every `SLEEP()` for two seconds if one is killed while another is waking. So a kill goes only once the session
/// of the last has ended. It does not wait for that on a distant server, whose queries would pile up.
impl KillLanes {
    const PAUSE: Nanos = 3 * MILLISECOND;
    const NEAR: Nanos = 10 * MILLISECOND;
    const PATIENCE: Nanos = 50 * MILLISECOND;

    fn is_near(&self) -> bool {
        self.distance.get() < Self::NEAR
    }

    /// Says whether it could wait.
    fn rest() -> bool {
        Caller::find().and_then(|caller| caller.wait(|| caller.runtime.sleep(MILLISECOND))).is_some()
    }

    /// Returns the time at which the kill may be sent.
    fn wait_for_turn(&self) -> Nanos {
        while now() < self.paced_until.get() && Self::rest() {}
        self.paced_until.set(now() + if self.is_near() { Self::PATIENCE } else { Self::PAUSE });
        now()
    }

    fn note_answer(&self, sent: Nanos, mut is_alive: impl FnMut() -> bool) {
        self.distance.update(|distance| (now() - sent).min(2 * distance + MILLISECOND));
        let has_time = || now() - sent < Self::PATIENCE;
        if self.is_near() && has_time() {
            while is_alive() && has_time() && Self::rest() {}
            // After that time the pace is another kill's.
            if has_time() {
                self.paced_until.set(now() + MILLISECOND);
            }
        }
    }
}

impl Kill {
    /// The password comes from the caller, because mysqlnd's own copy is wrong in some versions.
    ///
    /// # Safety
    /// The connection must be alive.
    pub unsafe fn of(connection: RawMysqlnd, password: Option<CString>) -> Self {
        // SAFETY: mysqlnd keeps these after the socket has gone, each null or a C string.
        unsafe {
            let (data, options) = (&*connection, &(*(*(*connection).vio).data).options);
            let verification = match options.ssl_verify_peer {
                sys::MYSQLND_SSL_PEER_DONT_VERIFY => sys::CLIENT_SSL_DONT_VERIFY_SERVER_CERT,
                _ => sys::CLIENT_SSL_VERIFY_SERVER_CERT,
            };
            let route = Route {
                address: [copy(data.hostname.s), copy(data.username.s), password, copy(data.unix_socket.s)],
                port: data.port,
                tls: [options.ssl_key, options.ssl_cert, options.ssl_ca, options.ssl_capath, options.ssl_cipher]
                    .map(|text| copy(text)),
                flags: if (*(*data.vio).data).ssl { verification } else { 0 },
            };
            Self { session: data.thread_id, route }
        }
    }

    /// Nobody is left to tell of a failure: the server ends the query when it next writes to the closed socket.
    pub fn carry_out(self) -> Result<()> {
        let (runtime, task, lanes) = (Runtime::get(), Runtime::task(), KillLanes::get());
        let (lane, queued_at) = (&lanes.all[lanes.next.replace((lanes.next.get() + 1) % LANES)], now());
        let server = format!("{:?}", (&self.route.address[0], &self.route.address[3], self.route.port));
        let keep_trying = || {
            // A server that is full may have room in a moment.
            while call(&task, OnInterrupt::Sever, || engine::quietly(|| self.attempt(lane))).0 == Attempt::Repeat {
                exception::check().and_then(|()| runtime.sleep(50 * MILLISECOND))?;
            }
            exception::check()
        };
        exception::ignore(lane.gate.pass(&task, Precedence::InLine, "a connection for KILL", || {
            lane.has_sent.set(false);
            let outcome = if was_silent_since(&server, queued_at) {
                Ok(())
            } else {
                runtime.timeout(CANCEL_TIMEOUT, keep_trying)
            };
            // A kill that is slow to return does not show a silent server, because MariaDB may stall it for two seconds.
            if outcome.is_err() && !lane.has_sent.get() {
                note_silence(&server);
            }
            if !lane.gate.has_waiters() {
                lane.close();
            }
            outcome
        }));
        exception::check()
    }

    fn attempt(&self, lane: &Lane) -> Attempt {
        if lane.open.peek(|(route, process, _)| *route == self.route && *process == std::process::id()) != Some(true) {
            lane.close();
        }
        let kept = lane.open.take().map(|(_, _, client)| client);
        let client = match kept.map_or_else(|| self.route.connect(), Ok) {
            Ok(client) => client,
            Err(number) => return if matches!(number, 1040 | 1203 | 1226) { Attempt::Repeat } else { Attempt::Over },
        };
        let lanes = KillLanes::get();
        let turn = lanes.wait_for_turn();
        // `KILL QUERY` would miss a query that is still on its way, and the session is of no more use.
        let sql = format!("KILL CONNECTION {}", self.session);
        // `INTO` makes the answer a count of rows. Nobody else has this connection's variables.
        let search = format!("SELECT id INTO @id FROM information_schema.processlist WHERE id = {}", self.session);
        // SAFETY: the connection is ours, and stays allocated until the lane closes it.
        let run = |sql: &str| unsafe {
            let connection = (*client).data;
            let has_run = method!(*(*connection).m, query(connection, sql.as_ptr().cast(), sql.len())) == sys::PASS;
            let rows = if has_run { (*(*connection).upsert_status).affected_rows } else { 0 };
            (!(2000..3000).contains(&(*(*connection).error_info).error_no)).then_some(rows)
        };
        // SAFETY: the same.
        let stalls = unsafe { is_mariadb((*client).data) };
        lane.has_sent.set(true);
        let is_usable = run(&sql).is_some();
        lanes.note_answer(turn, || stalls && is_usable && run(&search) == Some(1));
        lane.open.set((self.route.clone(), std::process::id(), client));
        if !is_usable {
            lane.close();
        }
        if !is_usable && kept.is_some() { Attempt::Repeat } else { Attempt::Over }
    }
}

#[derive(PartialEq)]
enum Attempt {
    Over,
    Repeat,
}

impl Lane {
    fn close(&self) {
        if let Some((_, _, client)) = self.open.take().filter(|(_, process, _)| *process == std::process::id()) {
            // SAFETY: the connection is ours, and no task is inside it.
            engine::quietly(|| unsafe { method!(*(*client).m, close(client, sys::MYSQLND_CLOSE_EXPLICIT)) });
        }
    }
}

impl Route {
    /// The error is MySQL's number for it.
    fn connect(&self) -> std::result::Result<*mut sys::MYSQLND, c_uint> {
        let pointer = |text: &Option<CString>| pointer(text.as_ref());
        let ([host, user, password, socket], [key, certificate, ca, path, cipher]) =
            (self.address.each_ref().map(pointer), self.tls.each_ref().map(pointer));
        let library = Mysqlnd::get().ok_or(0_u32)?;
        // SAFETY: this is mysqlnd's sequence of init, connect and close, on strings that outlive it.
        unsafe {
            let client = (library.mysqlnd_connection_init)(0, false, ptr::null_mut()).as_mut().ok_or(0_u32)?;
            if self.flags != 0 {
                method!(*(*client.data).m, ssl_set(client.data, key, certificate, ca, path, cipher));
            }
            let length = self.address[2].as_ref().map_or(0, |password| password.count_bytes()) as c_uint;
            if !(library.mysqlnd_connection_connect)(
                client,
                host,
                user,
                password,
                length,
                ptr::null(),
                0,
                self.port,
                socket,
                self.flags,
                0,
            )
            .is_null()
            {
                return Ok(client);
            }
            let number = (*(*client.data).error_info).error_no;
            method!(*client.m, close(client, sys::MYSQLND_CLOSE_EXPLICIT));
            Err(number)
        }
    }
}
