//! The drivers that we support, and why one may be refused.

use super::contract::Driver;
use crate::libraries::layout::Layout;
use crate::pdo::{
    ffi::throw,
    rules::{MYSQL, PGSQL, Rules, SQLITE},
};
use crate::zend::{Thrown, sys};

pub struct Kind {
    pub rules: &'static Rules,
    is_loaded: fn() -> bool,
    pub view: fn(*mut sys::pdo_dbh_t) -> *const dyn Driver,
    layout: Layout,
}

static KINDS: [Kind; 2 + cfg!(mysqlnd) as usize] = [
    Kind::new(&PGSQL, super::pgsql::is_loaded, |dbh| dbh.cast::<super::pgsql::Pgsql>()),
    #[cfg(mysqlnd)]
    Kind::new(&MYSQL, super::mysql::is_loaded, |dbh| dbh.cast::<super::mysql::Mysql>()),
    Kind::new(&SQLITE, super::sqlite::is_loaded, |dbh| dbh.cast::<super::sqlite::Sqlite>()),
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
        Self { rules, is_loaded, view, layout: Layout::of("PDO") }
    }

    pub fn named(name: &[u8]) -> Result<&'static Self, Refusal> {
        let kind = KINDS.iter().find(|kind| kind.rules.name.to_bytes() == name && (kind.is_loaded)());
        let kind = kind.ok_or(Refusal::Unsupported)?;
        kind.layout.mismatch().map_or(Ok(kind), |field| Err(Refusal::Mismatch(kind.rules, field)))
    }

    /// The driver is refused for the rest of the process.
    #[cold]
    pub fn refuse(&self, field: &'static str) -> Refusal {
        Refusal::Mismatch(self.rules, self.layout.note_mismatch(field))
    }
}

pub fn rules_of(name: &[u8]) -> Result<&'static Rules, Refusal> {
    Kind::named(name).map(|kind| kind.rules)
}
