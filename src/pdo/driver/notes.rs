//! What we have learnt about one connection and its server, which its driver has no place for.

use std::cell::{Cell, RefCell};

use crate::pool::Nanos;

#[derive(Default)]
pub struct Notes {
    pub(super) unanswered: Cell<Unanswered>,
    /// Until then, the PostgreSQL database counts as having no sequence with a cache and no login trigger.
    pub(super) ordinary_until: Cell<Nanos>,
    /// SQL that restores the settings of the login to PostgreSQL. It is empty if a reset is known to keep them.
    pub(super) greeting: RefCell<Option<String>>,
    /// What earlier tasks have drawn from sequences, if the session still remembers it.
    pub(super) residue: RefCell<Option<Drawn>>,
    /// The handshake has asked MySQL for this mode. mysqlnd forgets that.
    pub ignores_space: Cell<bool>,
    /// No MySQL plan that is still open has a higher number.
    #[cfg(mysqlnd)]
    pub(super) newest_plan: Cell<u64>,
    /// MySQL reports the changes of this session.
    #[cfg(mysqlnd)]
    pub(super) is_tracked: Cell<bool>,
    #[cfg(mysqlnd)]
    pub(super) identity: crate::zend::Slot<crate::cooperate::Identity>,
    #[cfg(mysqlnd)]
    pub(super) login: RefCell<Option<Login>>,
}

/// What the last request has sent without waiting.
#[derive(Clone, Copy, Default, PartialEq)]
#[cfg_attr(not(mysqlnd), allow(dead_code))]
pub(super) enum Unanswered {
    #[default]
    Nothing,
    Queries(usize),
    /// A reset and all that must follow it, in this many further requests.
    Reset(usize),
    BareReset,
}

/// What `lastval()` and `currval()` would give.
#[derive(Clone)]
pub(super) struct Drawn {
    pub last: Option<i128>,
    /// Each is a sequence's number, an equals sign and its value.
    pub values: foldhash::HashSet<String>,
}

/// What MySQL does at a login and not at a reset.
#[cfg(mysqlnd)]
#[derive(Clone)]
pub(super) struct Login {
    pub loses_database_charset: bool,
    /// `init_connect`, if it runs for this user.
    pub script: Option<Vec<u8>>,
}

impl Notes {
    pub fn note_schema_change(&self) {
        self.ordinary_until.take();
    }

    /// Whether no proxy that reads MySQL's protocol lies between us and the server.
    #[cfg(mysqlnd)]
    pub(super) fn is_direct(&self) -> bool {
        self.identity.peek(|identity| identity.is_direct()) == Some(true)
    }

    pub fn has_residue(&self) -> bool {
        self.residue.borrow().is_some()
    }
}
