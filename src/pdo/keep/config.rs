//! Which kept connections are a pool's own.

use std::{cell::Cell, os::unix::ffi::OsStrExt, rc::Rc};

use super::store::{KeepKey, KeepStore};
use crate::pdo::{
    connection::{Catalogue, Connections},
    ffi::is_core_attribute,
    pool::{ConnectArgs, Login},
    rules::options,
};
use crate::pool::{Limits, NEVER, Nanos, SECOND};
use crate::sql::Effects;
use crate::zend::Value;

/// A changed password or a role's new defaults take effect only at a login.
const DEFAULT_LIFETIME: Nanos = 600 * SECOND;

pub struct KeepConfig {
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
fn joined<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    parts.into_iter().flat_map(|part| part.len().to_ne_bytes().into_iter().chain(part.iter().copied())).collect()
}

fn text_of(value: &Value) -> Vec<u8> {
    let text =
        value.as_bytes().map(<[u8]>::to_vec).or_else(|| value.long().map(|number| number.to_string().into_bytes()));
    let text = text.or_else(|| value.double().map(|number| number.to_string().into_bytes())).unwrap_or_default();
    joined([&value.kind().to_ne_bytes()[..], &text])
}

/// The pool's settings of these names.
#[derive(Clone, Copy)]
pub struct KeepLimits {
    pub max_lifetime: Nanos,
    pub idle_timeout: Nanos,
    pub check_timeout: Nanos,
}

impl KeepConfig {
    /// `None` if nothing is to be kept. A driver would convert an object among the options, so two could not be compared.
    pub fn new(args: &ConnectArgs, cache_size: Option<usize>) -> Option<Self> {
        let (most, is_transparent) = (args.keep(), cache_size.is_some());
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
        let acting: Vec<_> =
            acting.iter().map(|(attribute, value)| joined([&attribute.to_ne_bytes()[..], &text_of(value)])).collect();
        // libpq takes from the environment what the data source name leaves out.
        let environment = std::env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"PG"));
        let environment: Vec<_> =
            environment.map(|(name, value)| joined([name.as_bytes(), value.as_bytes()])).collect();
        let lists = [&acting, &environment].map(|list| joined(list.iter().map(Vec::as_slice)));
        let (kinds, statements) =
            ([u8::from(is_transparent), u8::from(has_hook)], joined(init.iter().map(|sql| &**sql)));
        let target = joined([args.dsn(), &lists[0], &lists[1], &kinds, &statements]).into();
        let rules = args.kind().map(|kind| kind.rules).filter(|rules| !rules.reset_keeps_prepared);
        let may_spare_reset = cache_size > Some(0)
            && !has_hook
            && rules.is_some_and(|rules| !init.iter().any(|sql| rules.classify(sql, true).contains(Effects::SESSION)));
        Some(Self {
            may_spare_reset,
            most,
            target,
            init: init.into(),
            has_hook,
            limits: Cell::new(KeepLimits { max_lifetime: DEFAULT_LIFETIME, idle_timeout: NEVER, check_timeout: NEVER }),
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
        Rc::new(KeepKey {
            target: self.target.clone(),
            login: joined([&*text_of(&login.0), &*text_of(&login.1)]).into(),
        })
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
