//! A pool's side of the connections that the process keeps: which ones are its own, and whether one is still fit.

use std::{cell::Cell, os::unix::ffi::OsStrExt, rc::Rc};

use super::target::{Login, Target};
use crate::pdo::{
    backend::{Kept, Key, Store},
    connection::{Connection, Connections, Ticket, Waited},
    ffi::is_core_attribute,
    rules::{Record, options},
};
use crate::pool::{Limits, NEVER, Nanos};
use crate::runtime::{Runtime, TIMEOUT, now};
use crate::zend::{Class, Shared, Value, exception};

pub struct Keeping {
    most: usize,
    target: Rc<[u8]>,
    init: Rc<[Box<[u8]>]>,
    has_hook: bool,
    /// The pool's `maxLifetime`, `idleTimeout` and `checkTimeout`.
    limits: Cell<[Nanos; 3]>,
}

/// A kept connection that is fit for use.
pub struct Resumed {
    pub object: Value,
    pub connection: Shared<Connection>,
    pub born: Nanos,
    pub has_init: bool,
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

impl Keeping {
    /// `None` if nothing is to be kept. A driver would convert an object among the options, so two could not be compared.
    pub fn new(target: &Target, most: usize, is_transparent: bool) -> Option<Self> {
        if most == 0 || target.is_local() || target.dsn().starts_with(b"uri:") {
            return None;
        }
        let (init, has_hook) = (target.init_list(), target.has_init_hook());
        let mut acting = target.options();
        acting.retain(|(attribute, _)| options::name_of(*attribute).is_none() && !is_core_attribute(*attribute));
        acting.sort_by_key(|(attribute, _)| *attribute);
        if acting.iter().any(|(_, value)| value.is_object() || value.is_array()) {
            return None;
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
        let target = joined([target.dsn(), &lists[0], &lists[1], &kinds, &statements]).into();
        Some(Self { most, target, init: init.into(), has_hook, limits: Cell::new([NEVER; 3]) })
    }

    pub fn note_limits(&self, limits: Limits, check_timeout: Nanos) {
        self.limits.set([limits.max_lifetime, limits.idle_timeout, check_timeout]);
    }

    pub fn key(&self, login: &Login) -> Rc<Key> {
        Rc::new(Key { target: self.target.clone(), login: joined([&*text_of(&login.0), &*text_of(&login.1)]).into() })
    }

    pub fn ticket(&self, key: Rc<Key>, born: Nanos) -> Ticket {
        Ticket { key, most: self.most, born, init: self.init.clone(), has_hook: self.has_hook }
    }

    /// One that has been idle for longer than `pinged_after` is pinged. Those that are too old or dead are dropped unseen.
    pub fn resume(&self, key: &Key, class: &Class, pinged_after: Nanos) -> Waited<Option<Resumed>> {
        let [max_lifetime, idle_timeout, _] = self.limits.get();
        while let Some(kept) = Store::with(|store| store.take(key)) {
            let (age, idle) = (now() - kept.born, now() - kept.last_used);
            if age >= max_lifetime || idle >= idle_timeout {
                Store::with(|store| store.close(kept));
                continue;
            }
            let resumed = self.take_up(kept, class, idle >= pinged_after);
            Store::with(|store| store.count(matches!(resumed, Ok(Some(_)))));
            if !matches!(resumed, Ok(None)) {
                return resumed;
            }
            // What has ended this one without a word has probably ended the others, and each would take as long to find out.
            if idle >= pinged_after {
                Store::with(|store| store.close_all(|other| other == key));
            }
        }
        Ok(None)
    }

    fn take_up(&self, kept: Kept, class: &Class, must_ping: bool) -> Waited<Option<Resumed>> {
        let Kept { handle, plans, visit, born, .. } = kept;
        let (object, link) = handle.adopt(class)?;
        let connection = Connections::of_link(link);
        connection.update(Record::start_clean);
        let outcome = Runtime::get().timeout(self.limits.get()[2], || connection.resume(plans, visit, must_ping));
        match exception::catch(outcome) {
            Ok(Some(has_init)) => return Ok(Some(Resumed { object, connection, born, has_init })),
            Err(interruption) if !interruption.value().is_a(&TIMEOUT) => _ = interruption.throw(),
            _ => {}
        }
        connection.drop_unused();
        exception::check().map(|()| None)
    }

    /// With a login, only those that have it.
    pub fn retire_all(&self, login: Option<&Login>) {
        let key = login.map(|login| self.key(login));
        let is_meant = |other: &Key| key.as_deref().map_or(other.target == self.target, |key| other == key);
        Store::with(|store| store.close_all(is_meant));
        for connection in Connections::all() {
            connection.withdraw_ticket(is_meant);
        }
    }
}
