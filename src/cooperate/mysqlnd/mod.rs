//! What mysqli and pdo_mysql share.

#![allow(unsafe_code)]

mod connection;
mod kill;

pub(crate) use connection::method;
pub use connection::{Mysqlnd, RawMysqlnd, connection_methods, socket};
pub use kill::{Identity, Kill};

/// Only for start-up.
pub(super) fn guard_against_short_replies() {
    // SAFETY: there is one thread during start-up.
    unsafe { crate::zend::sys::ap_guard_mysqlnd() }
}
