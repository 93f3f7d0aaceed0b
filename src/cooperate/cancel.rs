//! Stopping a PostgreSQL query with a cancel request, from another thread.

#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_void},
    net::TcpStream,
    os::{
        fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd},
        unix::net::UnixStream,
    },
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use super::{
    cancel_slots::{CANCEL_TIMEOUT, in_cancel_slot},
    notices::watch_notices,
    waits::with_socket_timeout,
};
use crate::libraries::libpq::{Encrypting, Libpq};
use crate::runtime::{Runtime, now, system, threads};
use crate::zend::{Result, exception};

/// A request that comes before its query has started does nothing, so it is repeated while the session lasts.
const ATTEMPTS: usize = 3;
const LEAST_PATIENCE: Duration = Duration::from_millis(100);

/// libpq's copy of what a cancel request needs, and how often to send one at most.
pub struct CancelKey(*mut c_void, Way, usize);

#[derive(Clone, Copy)]
enum Way {
    Plain(&'static Libpq),
    Encrypted(&'static Encrypting),
}

// SAFETY: libpq documents both kinds as safe to use from another thread.
unsafe impl Send for CancelKey {}

impl CancelKey {
    /// # Safety
    /// The pointer must be a `PGconn`.
    pub unsafe fn of(connection: *mut c_void) -> Option<Self> {
        let libpq = Libpq::get()?;
        // SAFETY: by the contract.
        let (key, way) = unsafe {
            match Encrypting::get().filter(|_| (libpq.PQsslInUse)(connection) != 0) {
                Some(library) => ((library.PQcancelCreate)(connection), Way::Encrypted(library)),
                None => ((libpq.PQgetCancel)(connection), Way::Plain(libpq)),
            }
        };
        (!key.is_null()).then(|| Self(key, way, ATTEMPTS))
    }

    /// A request stops one query, and the server then starts the next that it has been sent.
    pub fn with_queued(mut self, queries: usize) -> Self {
        self.2 += queries;
        self
    }

    /// Starts at once, and returns the wait for the session's end, which throws only an exit. The query's socket stays open
    /// until then, because PgBouncer forgets a key when its client goes.
    pub fn send(mut self, socket: Option<OwnedFd>) -> Box<dyn FnOnce() -> Result<()>> {
        let tokio = exception::set_aside(|| exception::catch(threads::tokio_with_spare_thread()));
        let Ok(tokio) = tokio else {
            self.send_blocking();
            return Box::new(|| Ok(()));
        };
        let request = tokio.spawn(self.stop(socket));
        Box::new(|| {
            exception::ignore(Runtime::get().wait_for("a cancel request", request));
            exception::check()
        })
    }

    /// Sends one request while the connection stays open, as `Write::stop` does.
    ///
    /// # Safety
    /// The pointer must be the `PGconn` of that socket.
    pub unsafe fn stop_query(connection: *mut c_void, socket: RawFd) -> Result<bool> {
        // SAFETY: by the contract. The copy of the descriptor is made while that is open.
        let (key, socket) = unsafe {
            watch_notices(connection);
            (Self::of(connection), BorrowedFd::borrow_raw(socket).try_clone_to_owned())
        };
        let (Some(mut key), Ok(socket)) = (key, socket.map(TcpStream::from)) else { return Ok(true) };
        let Some(tokio) = exception::ignore(threads::tokio_with_spare_thread()) else {
            return exception::check().map(|()| key.send_blocking());
        };
        let request = tokio.spawn(async move {
            let server = socket.peer_addr().map(|address| address.to_string()).unwrap_or_default();
            let send = async move {
                let has_answer = system::is_readable(socket.as_raw_fd(), 0);
                has_answer || tokio::task::spawn_blocking(move || key.send_blocking()).await.is_ok()
            };
            in_cancel_slot(&server, send).await == Some(true)
        });
        Runtime::get().wait_for("a cancel request", request).map(|is_over| is_over.unwrap_or_default())
    }

    async fn stop(self, socket: Option<OwnedFd>) {
        let socket = socket.map(TcpStream::from);
        let server = socket.as_ref().and_then(|socket| socket.peer_addr().ok()).map(|address| address.to_string());
        // Only reading and shutting down are needed, which are the same for every kind of stream.
        let socket = socket.filter(|socket| socket.set_nonblocking(true).is_ok());
        let socket =
            socket.and_then(|socket| tokio::net::UnixStream::from_std(UnixStream::from(OwnedFd::from(socket))).ok());
        let (attempts, key) = (self.2, Arc::new(Mutex::new(self)));
        for _ in 0..attempts {
            let (key, mut took) = (key.clone(), Duration::ZERO);
            let attempt = async {
                let start = Instant::now();
                let sent = tokio::task::spawn_blocking(move || {
                    key.lock().unwrap_or_else(PoisonError::into_inner).send_blocking()
                });
                let is_sent = sent.await.unwrap_or_default();
                took = start.elapsed();
                is_sent
            };
            let is_sent = in_cancel_slot(server.as_deref().unwrap_or_default(), attempt).await == Some(true);
            let Some(socket) = socket.as_ref().filter(|_| is_sent) else { break };
            if tokio::time::timeout(LEAST_PATIENCE + 2 * took, see_out(socket)).await.is_ok() {
                break;
            }
        }
    }

    fn send_blocking(&mut self) -> bool {
        let mut error = [0; 256];
        match self.1 {
            // SAFETY: the key is alive, and the size is the buffer's.
            Way::Plain(libpq) => with_socket_timeout(Duration::from_nanos(CANCEL_TIMEOUT), || unsafe {
                (libpq.PQcancel)(self.0, error.as_mut_ptr(), 256) != 0
            }),
            Way::Encrypted(library) => self.send_encrypted(library),
        }
    }

    fn send_encrypted(&mut self, library: &Encrypting) -> bool {
        const READING: c_int = 1;
        const WRITING: c_int = 2;
        const DONE: c_int = 3;
        let deadline = now() + CANCEL_TIMEOUT;
        // SAFETY: the key is alive, and this is libpq's sequence of start, poll and reset.
        unsafe {
            let mut state = if (library.PQcancelStart)(self.0) != 0 { WRITING } else { 0 };
            while matches!(state, READING | WRITING) && now() < deadline {
                let events = if state == READING { libc::POLLIN } else { libc::POLLOUT };
                let socket = libc::pollfd { fd: (library.PQcancelSocket)(self.0), events, revents: 0 };
                if system::poll(&mut [socket], deadline.saturating_sub(now())) > 0 {
                    state = (library.PQcancelPoll)(self.0);
                }
            }
            (library.PQcancelReset)(self.0);
            state == DONE
        }
    }
}

/// Tells the server that nothing more will come, and drops what it sends until it has closed the connection.
async fn see_out(socket: &tokio::net::UnixStream) {
    // SAFETY: it takes no pointer.
    unsafe { libc::shutdown(socket.as_raw_fd(), libc::SHUT_WR) };
    let mut scrap = [0; 4096];
    while socket.readable().await.is_ok() {
        match socket.try_read(&mut scrap) {
            Ok(1..) => tokio::task::yield_now().await,
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
            _ => return,
        }
    }
}

impl Drop for CancelKey {
    fn drop(&mut self) {
        // SAFETY: the key is ours.
        unsafe {
            match self.1 {
                Way::Plain(libpq) => (libpq.PQfreeCancel)(self.0),
                Way::Encrypted(library) => (library.PQcancelFinish)(self.0),
            }
        }
    }
}
