//! What mysqli and pdo_mysql share: a mysqlnd connection's socket, and `KILL QUERY` over a connection made for that.

use std::{
    ffi::{CString, c_char, c_uint, c_void},
    ptr,
};

use super::{
    Caller,
    cancel::{CANCEL_CONNECTIONS, CANCEL_TIMEOUT},
};
use crate::pool::MILLISECOND;
use crate::runtime::{Gate, OnInterrupt, Runtime};
use crate::zend::{
    Result, engine, exception, request_local,
    symbol::{copy, library, pointer},
    sys,
};

pub type Connection = *mut sys::MYSQLND_CONN_DATA;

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
pub unsafe fn socket(connection: Connection) -> Option<i32> {
    // SAFETY: mysqlnd's stream is null or a socket stream, whose private data starts with this struct.
    let socket = unsafe {
        (*(*(*(*connection).vio).data).stream.as_ref()?.abstract_.cast::<sys::php_netstream_data_t>()).socket
    };
    (socket >= 0).then_some(socket)
}

library!(Mysqlnd {
    fn mysqlnd_connection_init(usize, bool, *mut c_void) -> *mut sys::MYSQLND;
    fn mysqlnd_connection_connect(*mut sys::MYSQLND, *const c_char, *const c_char, *const c_char, c_uint, *const c_char, c_uint, c_uint, *const c_char, c_uint, c_uint) -> *mut sys::MYSQLND;
});

/// What it takes to reach the same server again and stop a session's query.
pub struct Kill {
    session: u64,
    /// Host, user, password and socket.
    address: [Option<CString>; 4],
    port: c_uint,
    /// Key, certificate, CA, CA path and cipher.
    tls: [Option<CString>; 5],
    flags: c_uint,
}

#[derive(Default)]
struct KillLanes([Gate; CANCEL_CONNECTIONS], Gate);
request_local!(KillLanes);

impl Kill {
    /// The password comes from the caller, because mysqlnd's own copy is wrong in some versions.
    ///
    /// # Safety
    /// The connection must be alive.
    pub unsafe fn of(connection: Connection, password: Option<CString>) -> Self {
        // SAFETY: mysqlnd keeps these after the socket has gone, each null or a C string.
        unsafe {
            let (data, options) = (&*connection, &(*(*(*connection).vio).data).options);
            let verification = match options.ssl_verify_peer {
                sys::MYSQLND_SSL_PEER_DONT_VERIFY => sys::CLIENT_SSL_DONT_VERIFY_SERVER_CERT,
                _ => sys::CLIENT_SSL_VERIFY_SERVER_CERT,
            };
            Self {
                session: data.thread_id,
                address: [copy(data.hostname.s), copy(data.username.s), password, copy(data.unix_socket.s)],
                port: data.port,
                tls: [options.ssl_key, options.ssl_cert, options.ssl_ca, options.ssl_capath, options.ssl_cipher]
                    .map(|text| copy(text)),
                flags: if (*(*data.vio).data).ssl { verification } else { 0 },
            }
        }
    }

    /// Nobody is left to tell of a failure: the server ends the query when it next writes to the closed socket.
    pub fn carry_out(self) -> Result<()> {
        let (runtime, lane) = (Runtime::get(), &KillLanes::get().0[self.session as usize % CANCEL_CONNECTIONS]);
        let task = runtime.current();
        drop(exception::catch(runtime.timeout(CANCEL_TIMEOUT, || {
            lane.enter(runtime, &task, "a connection for KILL QUERY")?;
            let ((), outcome) = super::call(&task, OnInterrupt::Sever, || engine::quietly(|| self.connect_and_kill()));
            lane.leave(runtime, &task);
            outcome
        })));
        Ok(())
    }

    /// MariaDB stalls every `SLEEP()` for two seconds if one is killed while another is waking. So kills go one at a time,
    /// a moment apart.
    fn kill(&self, over: Connection) -> Result<()> {
        let (runtime, gate) = (Runtime::get(), &KillLanes::get().1);
        let task = runtime.current();
        gate.enter(runtime, &task, "KILL QUERY")?;
        let sql = format!("KILL QUERY {}", self.session);
        // SAFETY: the connection is open and ours.
        unsafe { method!(*(*over).m, query(over, sql.as_ptr().cast(), sql.len())) };
        let outcome = runtime.sleep(2 * MILLISECOND);
        gate.leave(runtime, &task);
        outcome
    }

    fn connect_and_kill(&self) {
        let pointer = |text: &Option<CString>| pointer(text.as_ref());
        let ([host, user, password, socket], [key, certificate, ca, path, cipher]) =
            (self.address.each_ref().map(pointer), self.tls.each_ref().map(pointer));
        let Some(library) = Mysqlnd::get() else { return };
        // SAFETY: this is mysqlnd's sequence of init, connect, query and close, on strings that outlive it.
        unsafe {
            let Some(client) = (library.mysqlnd_connection_init)(0, false, ptr::null_mut()).as_mut() else { return };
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
                Caller::find().and_then(|caller| caller.wait(|| self.kill(client.data)));
            }
            method!(*client.m, close(client, sys::MYSQLND_CLOSE_EXPLICIT));
        }
    }
}
