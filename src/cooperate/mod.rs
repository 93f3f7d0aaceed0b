//! Making other extensions' blocking calls yield.
//!
//! Their waits end in a few libc functions, and `imports` replaces those, in the objects concerned only. A replacement
//! parks the task only directly inside a [`call()`], which is made for the functions in `table` and by the PDO layer.
//! Everywhere else it is the libc function.

mod blocking;
mod busy;
mod call;
mod caller;
mod cancel;
pub mod cancel_slots;
mod children;
mod client;
mod curl;
mod elf;
mod errors;
pub mod frameworks;
pub mod imports;
#[cfg(mysqlnd)]
mod kill;
mod lookup;
mod multi;
#[cfg(mysqlnd)]
mod mysqli;

mod notices;
mod persistent;
mod pgsql;
mod pipes;
mod preview;
mod redis;
mod returning;
mod session;
mod sockets;
mod stream;
mod table;
mod texts;
mod waits;
mod write;

pub use call::call;
pub use cancel::CancelKey;
pub use curl::configurer;
#[cfg(mysqlnd)]
pub use kill::{Identity, Kill};
pub use notices::watch_notices;
pub use pgsql::drop_dead_persistent_links;
pub use redis::{Changes, ClientHistory, REDIS, Stream, restore_option};
pub use returning::{Returning, share_settings};
pub use session::{inherited::Inherited, settings::are_equal};
pub use table::wrap_all;
pub use waits::holding_sends;
#[cfg(mysqlnd)]
pub use waits::sending_lazily;
pub use write::{CHECK_TIMEOUT, IN_DOUBT, PDO_EXCEPTION, Writing, throw_sqlstate};

use crate::zend::Value;

/// This is a forked child, and the object belongs to the parent. Freeing it must not say goodbye to the parent's server.
pub fn disown(object: &Value) {
    let socket = pgsql::socket(object);
    #[cfg(mysqlnd)]
    let socket = socket.or_else(|| mysqli::socket_of(object));
    if let Some(socket) = socket {
        crate::runtime::system::disconnect_copy(socket);
    }
}

/// The frames of all calls are gone, after a fatal error.
pub fn forget_calls() {
    busy::unprotect_all();
    curl::forget_transfers();
    client::abandon_turns();
}

/// Lets go of the script's values while that is still possible, and leaves persistent streams fit for the next request.
pub fn end_request() {
    children::end_request();
    curl::forget_configurers();
    redis::forget_watches();
    session::end_request();

    pgsql::forget_default_link();
    busy::unprotect_all();
    stream::end_request();
}
