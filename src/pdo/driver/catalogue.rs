//! The drivers that we support, and why one may be refused.

use std::{
    rc::Rc,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::contract::Driver;
use crate::cooperate::PDO_EXCEPTION;
use crate::libraries::layout::Layout;
use crate::pdo::{ffi::throw, rules::Rules};
use crate::zend::{Exception, Thrown, sys};

/// One of PDO's drivers.
pub struct DriverKind {
    pub rules: &'static Rules,
    pub(super) is_loaded: fn() -> bool,
    pub(super) was_found: AtomicBool,
    /// This driver must have connected the handle, and the result must not be called once that is gone.
    pub new_driver: unsafe fn(*mut sys::pdo_dbh_t) -> Rc<dyn Driver>,
    /// Whether a connect that has failed with that number and message has found too many connections.
    pub(super) says_no_room: fn(i64, &str) -> bool,
    /// For a server that reports the changes of a session only if the handshake has asked for that.
    pub(super) ask_for_tracking: Option<fn(bool) -> bool>,
    pub(super) layout: Layout,
}

static KINDS: &[&DriverKind] = &[
    &super::pgsql::KIND,
    #[cfg(mysqlnd)]
    &super::mysql::KIND,
    &super::sqlite::KIND,
];

#[derive(Clone, Copy)]
pub enum Refusal {
    NotConnected,
    Unsupported,
    Mismatch(&'static Rules, &'static str),
}

impl Refusal {
    #[cold]
    pub fn throw(self) -> Thrown {
        match self {
            Self::NotConnected => {
                crate::zend::exception::ERROR.throw("PDO object is not initialized, constructor was not called")
            }
            Self::Unsupported => throw(
                "IM001",
                "async_pool supports the drivers pgsql, mysql (built on mysqlnd) and sqlite, and no other",
            ),
            Self::Mismatch(rules, field) => throw(
                "IM001",
                &format!(
                    "async_pool refuses the driver {}, because {field} does not agree with the client library. \
                     Use a build of async_pool that is made for this version of PHP",
                    rules.name.to_string_lossy()
                ),
            ),
        }
    }
}

impl DriverKind {
    /// Runs the connect of a connection that may pass on without a reset.
    pub fn connecting_with_tracking<T>(&self, connect: impl FnOnce() -> T) -> T {
        let Some(ask_for_tracking) = self.ask_for_tracking else { return connect() };
        ask_for_tracking(true);
        let result = connect();
        ask_for_tracking(false);
        result
    }

    /// Whether the next connect is such a one.
    pub fn is_asked_for_tracking(&self) -> bool {
        self.ask_for_tracking.is_some_and(|ask| ask(false) && !ask(true))
    }

    /// Whether a connect that has thrown this has found too many connections.
    pub fn has_no_room(&self, failure: &Exception) -> bool {
        let is_pdos = failure.value().is_a(&PDO_EXCEPTION);
        let info = if is_pdos { failure.value().property(&PDO_EXCEPTION, "errorInfo") } else { Default::default() };
        let number = info.at(1).and_then(|number| number.long()).unwrap_or_default();
        (self.says_no_room)(number, &info.at(2).unwrap_or_default().text())
    }

    /// A driver can be loaded later, and is never unloaded.
    fn is_there(&self) -> bool {
        let is_there = self.was_found.load(Relaxed) || (self.is_loaded)();
        self.was_found.store(is_there, Relaxed);
        is_there
    }

    pub fn named(name: &[u8]) -> Result<&'static Self, Refusal> {
        let kind = KINDS.iter().find(|kind| kind.rules.name.to_bytes() == name && kind.is_there());
        let kind = kind.ok_or(Refusal::Unsupported)?;
        kind.layout.mismatch().map_or(Ok(kind), |field| Err(Refusal::Mismatch(kind.rules, field)))
    }

    /// The driver is refused for the rest of the process.
    #[cold]
    pub fn refuse(&self, field: &'static str) -> Refusal {
        Refusal::Mismatch(self.rules, self.layout.note_mismatch(field))
    }
}
