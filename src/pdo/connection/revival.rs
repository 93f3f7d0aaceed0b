//! Giving a plain PDO a new session in place of its kept one, where the script could tell the two apart. That is possible for as long as
//! nothing has been sent but the statement at hand.

use std::collections::BTreeSet;

use super::{Connection, Waited, postponed::DEPENDS, run::DriverResult};
use crate::pdo::{
    ffi::{Code, STRINGIFY_FETCHES, throw},
    keep::KeepStore,
    rules::PreparedStatements,
};
use crate::pool::{Nanos, SECOND};
use crate::runtime::now;
use crate::sql::{ANY_SETTING, Dialect, Effects, SettingChange, changes_in};
use crate::zend::{Shared, Value, engine, exception};

/// A statement that fails later than this has probably run, and been killed on purpose.
const REFUSED_WITHIN: Nanos = SECOND;
const MOST_CUSTOM_SETTINGS: usize = 64;

/// Those of a statement that must not be sent twice.
const MAY_ACT: Effects = Effects::WRITES
    .union(Effects::CHANGES_ROWS)
    .union(Effects::CHANGES_SCHEMA)
    .union(Effects::ACTS)
    .union(Effects::SESSION)
    .union(Effects::IN_PARTS)
    .union(Effects::HANGS_UP);

/// The custom settings that a PostgreSQL session has had. After a reset it reads them as `''`, where a new session has none.
pub type CustomSettings = BTreeSet<Box<str>>;

impl Connection {
    pub(super) fn note_custom_settings(&self, changes: &[SettingChange], effects: Effects) {
        if self.rules().dialect == Dialect::Pgsql && self.permit.is_some() {
            let mut known = self.custom_settings.borrow_mut();
            let names = changes.iter().map(|change| &*change.name).filter(|name| name.contains('.'));
            let is_unclear = effects.contains(Effects::OPAQUE) || known.len() >= MOST_CUSTOM_SETTINGS;
            known.extend(names.filter(|_| !is_unclear).chain(is_unclear.then_some(ANY_SETTING)).map(Into::into));
        }
    }

    /// Comes before the task's SQL, which must not find a custom setting that only an earlier request has made.
    pub fn hide_custom_settings(&self, effects: Effects, sql: &[u8]) -> Waited<()> {
        let is_due = effects.intersects(DEPENDS) && !self.custom_settings.borrow().is_empty();
        let Some(options) = self.unconfirmed.get().filter(|_| is_due) else { return Ok(()) };
        let changes = changes_in(&self.handle().readable(sql), Dialect::Pgsql, self.handle().escapes_with_backslash());
        let is_made = |name: &str| {
            changes.settings.iter().any(|change| *change.name == *name)
                || self.settings.log.borrow().entries().any(|setting| *setting.name == *name)
        };
        let are_all_made = self.custom_settings.borrow().iter().all(|name| is_made(name));
        if are_all_made { Ok(()) } else { self.reconnect(&options) }
    }

    /// What has been postponed stays so.
    #[cold]
    fn reconnect(&self, options: &Value) -> Waited<()> {
        self.unconfirmed.take();
        self.update_prepared(PreparedStatements::forget);
        let log = self.settings.log.borrow().clone();
        self.custom_settings.borrow_mut().retain(|name| log.entries().any(|postponed| postponed.name == *name));
        KeepStore::with(|store| store.count(false));
        let outcome = self.call_driver(Effects::empty(), |guard| {
            let outcome = engine::quietly(|| guard.driver().reconnect(options));
            // mysqlnd has a copy of this one.
            let stringifies = guard.dbh().core(STRINGIFY_FETCHES).is_some_and(|value| value.is_on());
            guard.set_attribute(STRINGIFY_FETCHES, &stringifies.into());
            guard.dbh().set_code(Code::NO_ERROR);
            (outcome, Some(false))
        })?;
        exception::check()?;
        self.permit.peek(|permit| permit.born.set(now()));
        outcome.map_err(|reason| throw("08006", &format!("Cannot replace a kept connection: {}", reason.trim_end())))
    }
}

impl Shared<Connection> {
    /// Makes an attempt at the task's SQL. If that only reads, and finds that the kept session has died without a word, a new one gets it.
    #[inline]
    pub fn reviving<T: DriverResult>(
        &self,
        effects: Effects,
        sql: &[u8],
        mut attempt: impl FnMut() -> Waited<T>,
    ) -> Waited<T> {
        self.hide_custom_settings(effects, sql)?;
        let chance = self.unconfirmed.get().filter(|_| !effects.intersects(MAY_ACT));
        let chance = chance.map(|options| (options, now(), self.count_postponed()));
        let result = attempt()?;
        let has_died = || !result.is_success() && self.is_open() && !self.is_usable() && exception::check().is_ok();
        // A session that has answered what was postponed was alive.
        let is_refused = |(_, start, postponed): &(Value, Nanos, usize)| {
            has_died() && now() - start < REFUSED_WITHIN && *postponed == self.count_postponed()
        };
        let Some((options, ..)) = chance.filter(is_refused) else { return Ok(result) };
        KeepStore::with(KeepStore::close_everything);
        self.reconnect(&options)?;
        if effects.contains(Effects::SELECTS) && self.may_reach_code(sql)? {
            self.end_session();
            return Err(throw(
                "08006",
                "The kept connection was lost, and its first statement may have run stored code",
            ));
        }
        attempt()
    }
}
