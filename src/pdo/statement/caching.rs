//! Whether a statement may use what the cache has, and what it does when that has turned out stale.

use std::borrow::Cow;

use super::{
    Statement,
    preparing::{Preparation, PreparedOrigin},
};
use crate::pdo::{
    connection::{Connection, PreparedRef, TaskState},
    ffi::{Failure, HandleGuard, Variables, WrappedStmt},
    rules::{ParamTypes, Staleness, Suitability},
};
use crate::sql::{Dialect, Effects, changes_plans};

/// The cache lends nothing for SQL with a zero byte, so the key of a variant, or of one with settings, is no statement's text.
fn cache_key<'a>(sql: &'a [u8], settings: &[u8], shape: Option<&[u8]>) -> Cow<'a, [u8]> {
    match (settings, shape) {
        (b"", None) => sql.into(),
        _ => [sql, b"\0", settings, b"\0", shape.unwrap_or_default()].concat().into(),
    }
}

pub(super) fn has_too_many(connection: &Connection, failure: &Failure) -> bool {
    connection.handle().guard().is_some_and(|guard| guard.driver().says_too_many_prepared(failure))
}

impl Preparation {
    pub(super) fn cache_key<'a>(&self, sql: &'a [u8]) -> Cow<'a, [u8]> {
        cache_key(sql, self.settings_key.as_deref().unwrap_or_default(), self.variant.borrow().as_deref())
    }

    /// The same for all variants.
    pub(super) fn text_key<'a>(&self, sql: &'a [u8]) -> Cow<'a, [u8]> {
        cache_key(sql, self.settings_key.as_deref().unwrap_or_default(), None)
    }

    /// Whether the task has the settings that it was first prepared under.
    pub(super) fn has_settings_of(&self, task: &TaskState) -> bool {
        let key = task.settings.borrow().key(|name| changes_plans(Dialect::Mysql, name));
        key.is_some() && key == self.settings_key
    }
}

impl Statement {
    /// Counts the first run of a PostgreSQL statement in the cache, and gives its key if it may use a plan from there.
    pub fn note_run<'a>(
        &self,
        wrapped: WrappedStmt<'a>,
        preparation: &Preparation,
        task: &TaskState,
        connection: &Connection,
    ) -> Option<Cow<'a, [u8]>> {
        let cache = &preparation.cache;
        let origin = preparation.origin.get();
        (cache.size() > 0
            && matches!(origin, PreparedOrigin::Once | PreparedOrigin::Unnamed)
            && !preparation.has_run.get())
        .then_some(())?;
        // The guard makes sure of the settings. The key only keeps tasks with different ones from spoiling each other's plans.
        let settings = task.settings.borrow().key(|name| changes_plans(Dialect::Pgsql, name));
        let key = cache_key(wrapped.stmt.sql(), settings.as_deref().unwrap_or(b"?"), None);
        cache.note_run(connection, &key);
        (origin == PreparedOrigin::Once && self.effects(wrapped, connection).is_plain_read()).then_some(key)
    }

    /// Whether its prepared statement does with these values what a new `PDOStatement` would. If not, it knows what to prepare instead.
    pub fn admit_values(
        &self,
        wrapped: WrappedStmt,
        preparation: &Preparation,
        task: &TaskState,
        connection: &Connection,
        variables: &mut Variables,
    ) -> bool {
        preparation.must_reprepare.set(false);
        preparation.renewal.take();
        let (prepared_ref, is_deferred) = (&self.prepared_ref, wrapped.driver_stmt().is_deferred());
        if preparation.origin.get() != PreparedOrigin::Cache && !is_deferred {
            return true;
        }
        let (keeps_types, is_borrowed) = (connection.handle().keeps_bound_types(), preparation.has_borrowed.get());
        let mut admit = |param_types: &mut ParamTypes, is_borrowed| {
            wrapped.stmt.with_bound_values(variables, |values| param_types.admit(values, is_borrowed))
        };
        let verdict = if is_deferred || prepared_ref.is_some_and(PreparedRef::has_lapsed) {
            admit(preparation.renewal.borrow_mut().insert(ParamTypes::default()), false);
            Suitability::NeedsPreparing
        } else if !keeps_types {
            Suitability::Suits
        } else if self.effects(wrapped, connection).contains(Effects::MIXES_TYPES) && is_borrowed {
            // After a migration the server prepares it again with the types that were last bound, and a new one would not have those.
            Suitability::NeedsPreparing
        } else {
            let verdict =
                prepared_ref.peek(|lent| lent.with_param_types(|param_types| admit(param_types, is_borrowed)));
            verdict.flatten().unwrap_or(Suitability::Suits)
        };
        let can_reprepare = || {
            wrapped.driver_stmt().can_reprepare() && !connection.status().is_busy && preparation.has_settings_of(task)
        };
        match verdict {
            Suitability::Suits => return true,
            Suitability::NeedsPreparing if can_reprepare() => {
                preparation.must_reprepare.set(true);
                return true;
            }
            Suitability::NeedsPreparing => {
                preparation.avoids_cache.set(true);
                preparation.avoids_deferring.set(true);
            }
            Suitability::NeedsShape(shape) => *preparation.variant.borrow_mut() = Some(shape),
        }
        false
    }

    /// Comes just before the stock driver executes it, where `admit_values` has asked for that.
    pub fn reprepare_if_due(&self, wrapped: WrappedStmt, guard: &HandleGuard) {
        if let Some(preparation) = self.preparation.as_ref().filter(|preparation| preparation.must_reprepare.get())
            // With too few values, the stock driver fails before it executes.
            && wrapped.stmt.count_bindings() >= wrapped.driver_stmt().parameters()
            && wrapped.driver_stmt().reprepare(guard, true)
        {
            preparation.must_reprepare.set(false);
            preparation.has_borrowed.set(false);
            if preparation.renewal.borrow().is_none() {
                preparation.origin.set(PreparedOrigin::Own);
                preparation.avoids_cache.set(true);
            }
        }
    }

    /// After a failure. Says whether the `PDOStatement` has not run, and can be sent again with a new prepared statement.
    pub fn drop_stale_prepared(&self, wrapped: WrappedStmt, connection: &Connection) -> bool {
        let refused = self.preparation.as_ref().filter(|preparation| preparation.must_reprepare.take());
        refused.inspect(|preparation| {
            preparation.avoids_deferring.set(true);
            connection.catalogue().accepted.remove(&preparation.text_key(wrapped.stmt.sql()));
        });
        let has_remedy = |failure: &Failure| {
            has_too_many(connection, failure)
                || connection.handle().guard().is_some_and(|guard| guard.driver().says_unpreparable(failure))
        };
        let staleness = match self.failure.get() {
            Some(failure) if refused.is_some() && has_remedy(&failure) => Staleness::Refused,
            Some(failure) => wrapped.driver_stmt().staleness(&failure),
            None => Staleness::Fresh,
        };
        if staleness != Staleness::Fresh {
            self.prepared_ref.peek(PreparedRef::invalidate);
        }
        staleness.allows_retry(connection.rules(), connection.in_transaction())
    }
}
