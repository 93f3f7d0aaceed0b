//! The drivers that we support, and why one may be refused.

use once_cell::sync::OnceCell;

#[cfg(mysqlnd)]
use super::mysql;
use super::{contract::Driver, pgsql, sqlite};
use crate::pdo::{
    ffi::errors::throw,
    state::{self, Rules},
};
use crate::zend::{Thrown, sys};

pub struct Kind {
    pub rules: &'static Rules,
    is_loaded: fn() -> bool,
    pub view: fn(*mut sys::pdo_dbh_t) -> *const dyn Driver,
    /// The field of its structs that was found not to be where we expect it.
    mismatch: OnceCell<&'static str>,
}

static KINDS: [Kind; 2 + cfg!(mysqlnd) as usize] = [
    Kind::new(&state::PGSQL, pgsql::is_loaded, |dbh| dbh.cast::<pgsql::Pgsql>()),
    #[cfg(mysqlnd)]
    Kind::new(&state::MYSQL, mysql::is_loaded, |dbh| dbh.cast::<mysql::Mysql>()),
    Kind::new(&state::SQLITE, sqlite::is_loaded, |dbh| dbh.cast::<sqlite::Sqlite>()),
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

impl Kind {
    const fn new(
        rules: &'static Rules,
        is_loaded: fn() -> bool,
        view: fn(*mut sys::pdo_dbh_t) -> *const dyn Driver,
    ) -> Self {
        Self { rules, is_loaded, view, mismatch: OnceCell::new() }
    }

    pub fn named(name: &[u8]) -> Result<&'static Self, Refusal> {
        let kind = KINDS.iter().find(|kind| kind.rules.name.to_bytes() == name && (kind.is_loaded)());
        let kind = kind.ok_or(Refusal::Unsupported)?;
        kind.mismatch.get().map_or(Ok(kind), |field| Err(Refusal::Mismatch(kind.rules, field)))
    }

    /// The driver is refused for the rest of the process.
    #[cold]
    pub fn refuse(&self, field: &'static str) -> Refusal {
        Refusal::Mismatch(self.rules, self.mismatch.get_or_init(|| field))
    }
}

pub fn rules_of(name: &[u8]) -> Result<&'static Rules, Refusal> {
    Kind::named(name).map(|kind| kind.rules)
}
