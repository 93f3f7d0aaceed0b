//! PostgreSQL's cancel request, sent from another thread.

use std::{
    ffi::{c_char, c_int, c_void},
    os::fd::{AsRawFd, OwnedFd},
    time::Duration,
};

use tokio::sync::Semaphore;

use super::waits::with_socket_timeout;
use crate::pool::{Nanos, SECOND};
use crate::runtime::{Runtime, system, threads};
use crate::zend::{Result, symbol::library};

/// How long stopping a query on the server may take, queueing included.
pub(super) const CANCEL_TIMEOUT: Nanos = 2 * SECOND;
/// How many connections are open at a time for the sake of stopping queries.
pub(super) const CANCEL_CONNECTIONS: usize = 4;

library!(Libpq {
    fn PQgetCancel(*mut c_void) -> *mut c_void;
    fn PQcancel(*mut c_void, *mut c_char, c_int) -> c_int;
    fn PQfreeCancel(*mut c_void);
});

/// libpq's copy of what a cancel request needs.
pub struct CancelKey(*mut c_void, &'static Libpq);

// SAFETY: libpq documents it as safe to use from another thread.
unsafe impl Send for CancelKey {}

impl CancelKey {
    /// # Safety
    /// The pointer must be a `PGconn`.
    pub unsafe fn of(connection: *mut c_void) -> Option<Self> {
        let libpq = Libpq::get()?;
        // SAFETY: by the contract.
        Some(unsafe { (libpq.PQgetCancel)(connection) }).filter(|key| !key.is_null()).map(|key| Self(key, libpq))
    }

    /// Starts the request at once, and returns the wait for it. The query's socket stays open until then, because PgBouncer
    /// forgets a key when its client goes.
    pub fn send(self, socket: Option<OwnedFd>) -> Result<Box<dyn FnOnce() -> Result<()>>> {
        static PERMITS: Semaphore = Semaphore::const_new(CANCEL_CONNECTIONS);
        let request = threads::tokio()?.spawn(async {
            let send = async {
                let _permit = PERMITS.acquire().await;
                tokio::task::spawn_blocking(|| self.send_blocking()).await
            };
            drop(tokio::time::timeout(Duration::from_nanos(CANCEL_TIMEOUT), send).await);
            socket.inspect(|socket| system::sever(socket.as_raw_fd()));
        });
        Ok(Box::new(|| Runtime::get().wait_for("a cancel request", request).map(drop)))
    }

    fn send_blocking(self) {
        let mut error = [0; 256];
        // SAFETY: the key is alive, and the size is the buffer's.
        with_socket_timeout(Duration::from_nanos(CANCEL_TIMEOUT), || unsafe {
            (self.1.PQcancel)(self.0, error.as_mut_ptr(), 256)
        });
    }
}

impl Drop for CancelKey {
    fn drop(&mut self) {
        // SAFETY: the key is ours.
        unsafe { (self.1.PQfreeCancel)(self.0) }
    }
}
