//! Something that a call leaves behind for a later one, and that we cannot put back, such as the server's last insert id.

use std::cell::Cell;

use super::inherited::{Inherited, Stretch};
use crate::zend::{Result, exception::ERROR};

/// Each change has the next number, and each task knows the one that it has made or inherited.
#[derive(Default)]
pub struct Trace {
    own: Inherited<u64>,
    latest: Cell<u64>,
    author: Cell<Option<Stretch>>,
}

impl Trace {
    pub fn is_own(&self) -> bool {
        self.own.get() == self.latest.get()
    }

    /// Whether the running task has ever had one of its own.
    #[cfg(mysqlnd)]
    pub fn was_made(&self) -> bool {
        self.own.get() != 0
    }

    /// It is now nobody's.
    pub fn spoil(&self) {
        self.latest.update(|number| number + 1);
        self.author.set(None);
    }

    /// The running task may have changed it. Unless that is certain, what was another task's may still be there.
    pub fn note_change(&self, is_certain: bool) {
        let now = Some(Stretch::now());
        if self.author.get() == now {
            return;
        }
        let is_own = is_certain || self.is_own();
        self.spoil();
        if is_own {
            self.own.set(self.latest.get());
            self.author.set(now);
        }
    }

    pub fn check(&self, what: &str, remedy: &str) -> Result<()> {
        if self.is_own() {
            return Ok(());
        }
        Err(ERROR.throw(format!("Cannot use {what}: another task has used the connection in between. {remedy}")))
    }
}
