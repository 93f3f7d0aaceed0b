//! Stopping a MySQL query with `KILL`, over a connection made for that.

#![allow(unsafe_code)]

use std::{
    cell::Cell,
    ffi::{CString, c_uint},
    os::fd::RawFd,
    ptr,
};

use super::{
    call::call,
    caller::ParkableCall,
    cancel_slots::{CANCEL_SLOTS, CANCEL_TIMEOUT, note_silence, was_silent_since},
};
use crate::libraries::mysqlnd::{Libmysqlnd, Mysqlnd, method};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::{Gate, OnInterrupt, Runtime, now, system};
use crate::turn::Precedence;
use crate::zend::{
    Result, Slot, engine, exception, request_local,
    symbol::{copy, pointer},
    sys,
};

/// Names one run of one server, by the random part of its UUIDs, its network card, its id and the second of its start. It reads
/// no variable, because ProxySQL would stop sharing a connection that does.
const SERVER: &str = "HEX(CONCAT(SUBSTRING(UUID(), 20), UUID_SHORT() >> 24))";
/// How often a balancer may lead to another server before a kill is given up.
const MOST_DETOURS: usize = 8;

/// Which server a session is on. Its number alone may mean another session, behind a balancer or after a restart.
#[derive(Clone)]
pub struct Identity {
    session: u64,
    /// `None` behind a proxy that greets with a number of its own, and may lend the server's session to others.
    server: Option<String>,
}

impl Identity {
    /// Asks the server, unless `known` is about this session or the connection cannot take a query now.
    pub fn learn(known: &Slot<Self>, connection: &Mysqlnd) {
        let raw = connection.raw();
        // SAFETY: the connection is alive.
        let session = unsafe { (*raw).thread_id };
        if known.peek(|known| known.session) == Some(session) || connection.state() != sys::CONN_READY {
            return;
        }
        let ask = || connection.run(format!("SELECT CONCAT(CONNECTION_ID(), ':', {SERVER}) LIMIT 1"));
        // SAFETY: a connection always has the status of its last reply, which is plain data. The script may still read it.
        let answer = unsafe {
            let status = (*raw).upsert_status.read();
            let answer = engine::quietly(ask).ok().flatten().unwrap_or_default();
            (*raw).upsert_status.write(status);
            answer
        };
        let server = answer.strip_prefix(&format!("{session}:"));
        let server = server.filter(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit())).map(str::to_owned);
        known.set(Self { session, server });
    }

    /// Whether no proxy that reads the protocol lies in between.
    pub fn is_direct(&self) -> bool {
        self.server.is_some()
    }
}

/// What it takes to reach the same server again and stop a session's query.
pub struct Kill {
    session: u64,
    server: String,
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
struct KillSlot {
    gate: Gate,
    /// The present kill has got as far as being sent.
    has_sent: Cell<bool>,
    /// The connection that the last task has left for the next in line, and the process that opened it.
    open: Slot<(Route, u32, *mut sys::MYSQLND)>,
}

#[derive(Default)]
struct KillSlots {
    all: [KillSlot; CANCEL_SLOTS],
    next: Cell<usize>,
    /// When the next kill may be sent.
    paced_until: Cell<Nanos>,
    /// The time of the quickest recent answer. It forgets slowly, so that a busy moment does not make a server seem distant.
    distance: Cell<Nanos>,
}
request_local!(KillSlots);

/// MariaDB stalls every `SLEEP()` for two seconds if one is killed while another is waking. So a kill goes only once the session
/// of the last has ended. It does not wait for that on a distant server, whose queries would pile up.
impl KillSlots {
    const PAUSE: Nanos = 3 * MILLISECOND;
    const NEAR: Nanos = 10 * MILLISECOND;
    const PATIENCE: Nanos = 50 * MILLISECOND;

    fn is_near(&self) -> bool {
        self.distance.get() < Self::NEAR
    }

    /// Says whether it could wait.
    fn rest() -> bool {
        ParkableCall::find().and_then(|caller| caller.wait(|| caller.runtime.sleep(MILLISECOND))).is_some()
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
    /// `None` unless the session's server is known. The password comes from the caller, because mysqlnd's own copy is wrong
    /// in some versions.
    pub fn of(connection: &Mysqlnd, identity: Option<Identity>, password: Option<CString>) -> Option<Self> {
        let (Identity { session, server }, connection) = (identity?, connection.raw());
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
            (session == data.thread_id).then_some(Self { session, server: server?, route })
        }
    }

    /// Nobody is left to tell of a failure: the server ends the query when it next writes to the closed socket.
    pub fn end_session(self) -> Result<()> {
        self.carry_out(None).map(drop)
    }

    /// Leaves the session open, as `Write::stop` does.
    pub fn stop_query(&self, socket: RawFd) -> Result<bool> {
        self.carry_out(Some(socket))
    }

    /// With the session's socket, only its query is stopped. False if a kill has been sent and not answered.
    fn carry_out(&self, socket: Option<RawFd>) -> Result<bool> {
        let (runtime, task, slots) = (Runtime::get(), Runtime::task(), KillSlots::get());
        let (slot, queued_at) = (&slots.all[slots.next.replace((slots.next.get() + 1) % CANCEL_SLOTS)], now());
        let server = format!("{:?}", (&self.route.address[0], &self.route.address[3], self.route.port));
        let keep_trying = || {
            let mut detours = 0;
            loop {
                let attempt = call(&task, OnInterrupt::Sever, || engine::quietly(|| self.attempt(slot, socket))).0;
                exception::check()?;
                match attempt {
                    // A server that is full may have room in a moment.
                    KillAttempt::Repeat => runtime.sleep(50 * MILLISECOND)?,
                    KillAttempt::Astray if detours < MOST_DETOURS => detours += 1,
                    KillAttempt::Astray | KillAttempt::Over => return Ok(()),
                }
            }
        };
        let mut is_settled = true;
        exception::ignore(slot.gate.pass(&task, Precedence::InOrder, "a connection for KILL", || {
            slot.has_sent.set(false);
            let outcome = if was_silent_since(&server, queued_at) {
                Ok(())
            } else {
                runtime.timeout(CANCEL_TIMEOUT, keep_trying)
            };
            // A kill that is slow to return does not show a silent server, because MariaDB may stall it for two seconds.
            if outcome.is_err() && !slot.has_sent.get() {
                note_silence(&server);
            }
            is_settled = outcome.is_ok() || !slot.has_sent.get();
            if !slot.gate.has_waiters() {
                slot.close();
            }
            outcome
        }));
        exception::check().map(|()| is_settled)
    }

    fn attempt(&self, slot: &KillSlot, socket: Option<RawFd>) -> KillAttempt {
        let has_answer = || socket.is_some_and(|socket| system::is_readable(socket, 0));
        if has_answer() {
            return KillAttempt::Over;
        }
        if slot.open.peek(|(route, process, _)| *route == self.route && *process == std::process::id()) != Some(true) {
            slot.close();
        }
        let kept = slot.open.take().map(|(_, _, client)| client);
        let client = match kept.map_or_else(|| self.route.connect(), Ok) {
            Ok(client) => client,
            Err(number) => {
                return if matches!(number, 1040 | 1203 | 1226) { KillAttempt::Repeat } else { KillAttempt::Over };
            }
        };
        let slots = KillSlots::get();
        let turn = slots.wait_for_turn();
        // `KILL QUERY` would miss a query that is still on its way, so it serves only where the answer is wanted.
        let (Self { session, server, .. }, what) = (self, if socket.is_some() { "QUERY" } else { "CONNECTION" });
        let sql = format!("KILL {what} IF({SERVER} = '{server}', {session}, 0)");
        let search = format!("SELECT id FROM information_schema.processlist WHERE id = {session}");
        // SAFETY: the connection is ours, and stays allocated until the slot closes it.
        let connection = unsafe { Mysqlnd::of((*client).data) };
        slot.has_sent.set(true);
        let is_astray =
            connection.run(&sql).is_err_and(|message| connection.error_number() == 1094 && message.ends_with(" 0"));
        let is_usable = !(2000..3000).contains(&connection.error_number());
        let is_alive = || socket.map_or_else(|| matches!(connection.run(&search), Ok(Some(_))), |_| !has_answer());
        slots.note_answer(turn, || connection.is_mariadb() && is_usable && !is_astray && is_alive());
        slot.open.set((self.route.clone(), std::process::id(), client));
        if !is_usable || is_astray {
            slot.close();
        }
        match (is_astray, is_usable) {
            (true, _) => KillAttempt::Astray,
            (_, false) if kept.is_some() => KillAttempt::Repeat,
            _ => KillAttempt::Over,
        }
    }
}

#[derive(PartialEq)]
enum KillAttempt {
    Over,
    Repeat,
    /// It has reached another server.
    Astray,
}

impl KillSlot {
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
        let library = Libmysqlnd::get().ok_or(0_u32)?;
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
