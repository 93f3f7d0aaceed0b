//! Which kept connections a pool or a plain PDO may have.

use std::{cell::Cell, rc::Rc};

use super::store::{KeepKey, KeepStore};
use crate::cooperate::CHECK_TIMEOUT;
use crate::pdo::{
    connection::{Catalogue, Connections},
    ffi::is_core_attribute,
    pool::{ConnectArgs, Login},
    rules::options,
};
use crate::pool::{Limits, NEVER, Nanos, SECOND};
use crate::runtime::system;
use crate::sql::Effects;
use crate::zend::Value;

/// A changed password or a role's new defaults take effect only at a login.
const DEFAULT_LIFETIME: Nanos = 600 * SECOND;
/// How many connections with one key the process keeps for plain PDOs, and how many statements for each.
const MOST_PLAIN: usize = 4;
pub(super) const PLAIN_CACHE_SIZE: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keeper {
    PooledPdo,
    /// `Pool::pdo()`.
    Leases,
    PlainPdo,
}

pub struct KeepConfig {
    pub(super) keeper: Keeper,
    /// How many with one key the process may keep.
    pub(super) most: usize,
    target: Rc<[u8]>,
    pub(super) init: Rc<[Box<[u8]>]>,
    /// An init hook runs on them, and the next request may have another.
    pub(super) has_hook: bool,
    /// The pool caches statements, and its init list leaves nothing that a request could change unseen, such as a temporary table.
    pub(super) may_spare_reset: bool,
    pub(super) limits: Cell<KeepLimits>,
}

/// Each part comes after its length, so that no two lists give the same bytes.
fn add_part(key: &mut Vec<u8>, part: &[u8]) {
    key.extend(part.len().to_ne_bytes());
    key.extend_from_slice(part);
}

fn add_value(key: &mut Vec<u8>, value: &Value) {
    key.extend(value.kind().to_ne_bytes());
    let number = value.long().map(i64::to_ne_bytes).or_else(|| value.double().map(f64::to_ne_bytes));
    add_part(key, value.as_bytes().unwrap_or(&number.unwrap_or_default()));
}

/// The pool's settings of these names.
#[derive(Clone, Copy)]
pub struct KeepLimits {
    pub max_lifetime: Nanos,
    pub idle_timeout: Nanos,
    pub check_timeout: Nanos,
}

impl KeepConfig {
    /// `None` if nothing is to be kept. With a cache size, the pool is a pooled PDO's.
    pub fn of_pool(args: &ConnectArgs, cache_size: Option<usize>) -> Option<Self> {
        let keeper = if cache_size.is_some() { Keeper::PooledPdo } else { Keeper::Leases };
        Self::new(args, keeper, args.keep(), cache_size > Some(0))
    }

    pub(super) fn of_plain(args: &ConnectArgs) -> Option<Self> {
        Self::new(args, Keeper::PlainPdo, MOST_PLAIN, true)
    }

    /// A driver would convert an object among the options, so two could not be compared.
    fn new(args: &ConnectArgs, keeper: Keeper, most: usize, has_cache: bool) -> Option<Self> {
        if most == 0 || args.is_local() {
            return None;
        }
        if args.dsn().starts_with(b"uri:") {
            return KeepStore::explain("its data source name is a uri:, which may lead elsewhere in the next request");
        }
        let (init, has_hook) = (args.init_list(), args.has_init_hook());
        let mut acting = args.options();
        acting.retain(|(attribute, _)| options::name_of(*attribute).is_none() && !is_core_attribute(*attribute));
        acting.sort_by_key(|(attribute, _)| *attribute);
        if acting.iter().any(|(_, value)| value.is_object() || value.is_array()) {
            return KeepStore::explain("one of its driver's options is an object or an array");
        }
        let mut target = Vec::with_capacity(256);
        target.extend([keeper as u8, u8::from(has_hook)].into_iter().chain(acting.len().to_ne_bytes()));
        for (attribute, value) in &acting {
            target.extend(attribute.to_ne_bytes());
            add_value(&mut target, value);
        }
        // libpq takes from the environment what the data source name leaves out.
        let is_libpqs = args.dsn().starts_with(b"pgsql:");
        let environment = if is_libpqs { system::environment_beginning(b"PG") } else { Vec::new() };
        [args.dsn(), &environment]
            .into_iter()
            .chain(init.iter().map(|sql| &**sql))
            .for_each(|part| add_part(&mut target, part));
        let rules = args.kind().map(|kind| kind.rules).filter(|rules| !rules.reset_keeps_prepared);
        let may_spare_reset = has_cache
            && !has_hook
            && rules.is_some_and(|rules| !init.iter().any(|sql| rules.classify(sql, true).contains(Effects::SESSION)));
        Some(Self {
            may_spare_reset,
            keeper,
            most,
            target: target.into(),
            init: init.into(),
            has_hook,
            limits: Cell::new(KeepLimits {
                max_lifetime: DEFAULT_LIFETIME,
                idle_timeout: NEVER,
                check_timeout: CHECK_TIMEOUT,
            }),
        })
    }

    /// What the process knows of that database's stored code.
    pub fn catalogue(&self) -> Rc<Catalogue> {
        KeepStore::with(|store| store.catalogue(&self.target))
    }

    pub fn note_limits(&self, limits: Limits, check_timeout: Nanos) {
        self.limits.set(KeepLimits {
            max_lifetime: if limits.max_lifetime == NEVER { DEFAULT_LIFETIME } else { limits.max_lifetime },
            idle_timeout: limits.idle_timeout,
            check_timeout,
        });
    }

    pub fn key(&self, login: &Login) -> Rc<KeepKey> {
        let mut bytes = Vec::with_capacity(128);
        [&login.0, &login.1].into_iter().for_each(|value| add_value(&mut bytes, value));
        Rc::new(KeepKey { target: self.target.clone(), login: bytes })
    }

    /// With a login, only those that have it.
    pub fn retire_all(&self, login: Option<&Login>) {
        let key = login.map(|login| self.key(login));
        let is_meant = |other: &KeepKey| key.as_deref().map_or(other.target == self.target, |key| other == key);
        KeepStore::with(|store| store.close_all(is_meant));
        for connection in Connections::all() {
            connection.withdraw_permit(is_meant);
        }
    }
}
