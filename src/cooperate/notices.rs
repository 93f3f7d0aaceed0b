//! Two things that PostgreSQL says in a notice, which the drivers pass over.
//!
//! libpq takes an error that it reads together with the last result for a notice, and the socket stays open until the
//! server's process is gone. Until then, a look at the socket would pass the connection as fit for the next task.
//!
//! A write that is stopped while it waits for a synchronous replica succeeds with a warning, though a failover would lose it.

#![allow(unsafe_code)]

use std::{ffi::c_void, sync::OnceLock};

use crate::libraries::libpq::{Libpq, NoticeReceiver};
use crate::runtime::{Runtime, system};
use crate::zend::symbol::text;

/// libpq's own, which passes notices on to the driver. It is the same for all connections, and ignores its argument.
static STOCK_RECEIVER: OnceLock<NoticeReceiver> = OnceLock::new();

unsafe extern "C" fn receive(server: *mut c_void, notice: *mut c_void) {
    let Some(libpq) = Libpq::get() else { return };
    // SAFETY: libpq passes a result, whose field is null or a C string.
    let field = |code: u8| unsafe { text((libpq.PQresultErrorField)(notice, code.into())) };
    if field(b'V') == "FATAL" {
        // SAFETY: only the server sends this severity, so libpq is reading from that connection.
        system::sever(unsafe { (libpq.PQsocket)(server) });
    } else if field(b'V') == "WARNING" && field(b'R') == "SyncRepWaitForLSN" {
        Runtime::with_existing(|runtime| runtime.current().call.write.peek(|write| write.is_in_doubt.set(true)));
    }
    if let Some(Some(stock)) = STOCK_RECEIVER.get() {
        // SAFETY: it is called as libpq would call it. Nothing here needs dropping if a callback in PHP bails out.
        unsafe { stock(server, notice) };
    }
}

/// It lasts through a new login.
///
/// # Safety
/// The pointer must be a `PGconn`.
pub unsafe fn watch_notices(server: *mut c_void) {
    if let Some(libpq) = Libpq::get() {
        // SAFETY: by the contract. Neither of PHP's extensions sets a receiver.
        let stock = unsafe { (libpq.PQsetNoticeReceiver)(server, Some(receive), server) };
        STOCK_RECEIVER.get_or_init(|| stock);
    }
}
