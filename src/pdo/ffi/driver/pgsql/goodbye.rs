//! Noticing that the server has ended a session, before its socket closes.
//!
//! libpq takes an error that it reads together with the last result for a notice, and the socket stays open until the
//! server's process is gone. Until then, a look at the socket would pass the connection as fit for the next task.

use std::sync::OnceLock;

use super::{
    layout::{NoticeReceiver, Pointer, libpq},
    view::Pgsql,
};
use crate::pdo::ffi::driver::contract::text;
use crate::runtime::system;

/// libpq's own, which passes notices on to the driver. It is the same for all connections, and ignores its argument.
static STOCK_RECEIVER: OnceLock<NoticeReceiver> = OnceLock::new();

unsafe extern "C" fn receive(server: Pointer, notice: Pointer) {
    // SAFETY: libpq passes a result, whose field is null or a C string. Only the server sends this severity, so libpq is
    // reading from that connection.
    unsafe {
        if text((libpq().PQresultErrorField)(notice, b'V'.into())) == "FATAL" {
            system::sever((libpq().PQsocket)(server));
        }
    }
    if let Some(Some(stock)) = STOCK_RECEIVER.get() {
        // SAFETY: it is called as libpq would call it. Nothing here needs dropping if a callback in PHP bails out.
        unsafe { stock(server, notice) };
    }
}

impl Pgsql {
    /// Once for each connection. It lasts through a new login.
    pub(super) fn watch_for_goodbye(&self) {
        // SAFETY: libpq is given its own connection. The driver never sets a receiver.
        let stock = unsafe { (libpq().PQsetNoticeReceiver)(self.server(), Some(receive), self.server()) };
        STOCK_RECEIVER.get_or_init(|| stock);
    }
}
