//! A connection's attributes: changing them, and going back to what they were after connecting.

use std::cell::{Cell, RefCell};

use super::{Connection, Waited};
use crate::pdo::ffi::{
    AUTOCOMMIT, CoreAttribute, Dbh, DriverHandle, HandleGuard, LASTING_ATTRIBUTES, STRINGIFY_FETCHES,
    is_readable_attribute,
};
use crate::zend::{Tracer, Value};

#[derive(Clone)]
pub enum AttributeValue {
    /// PDO itself keeps the attribute.
    Core(CoreAttribute),
    Driver(Value),
}

/// Attributes with their values, each at most once.
#[derive(Default)]
pub struct AttributeValues(RefCell<Vec<(i64, AttributeValue)>>);

impl AttributeValues {
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn get(&self, attribute: i64) -> Option<AttributeValue> {
        self.0.borrow().iter().find(|(known, _)| *known == attribute).map(|(_, value)| value.clone())
    }

    fn remove(&self, attribute: i64) -> Option<AttributeValue> {
        self.0.borrow_mut().extract_if(.., |(known, _)| *known == attribute).next().map(|(_, value)| value)
    }

    pub fn set(&self, attribute: i64, value: AttributeValue) {
        let _former = self.remove(attribute);
        self.0.borrow_mut().push((attribute, value));
    }

    pub fn all(&self) -> Vec<(i64, AttributeValue)> {
        self.0.borrow().clone()
    }

    pub fn clear(&self) {
        self.0.take();
    }

    pub fn trace(&self, tracer: &Tracer) {
        for (_, value) in self.0.try_borrow().iter().flat_map(|all| all.iter()) {
            match value {
                AttributeValue::Core(core) => core.arguments().into_iter().for_each(|value| tracer.add(value)),
                AttributeValue::Driver(value) => tracer.add(value),
            }
        }
    }
}

#[derive(Default)]
pub struct Attributes {
    /// What the changed attributes were before.
    originals: AttributeValues,
    /// What those were after connecting, which a pool's options or init hook have changed since.
    at_login: AttributeValues,
    /// What the constructor's options set that the driver cannot report.
    unreadable: AttributeValues,
    /// Identifies the values that `conform` has put in force.
    version: Cell<Option<(u64, u64)>>,
}

impl Attributes {
    pub fn note_options(&self, handle: &DriverHandle, options: &Value) {
        handle.guard().inspect(|guard| guard.driver().note_options(options));
        for (attribute, value) in options.entries() {
            if let Some((attribute, default)) =
                attribute.long().zip(attribute.long().and_then(CoreAttribute::default_of))
                && handle.dbh().is_ours()
            {
                self.at_login.set(attribute, AttributeValue::Core(default));
            }
            if let Some(attribute) =
                attribute.long().filter(|attribute| handle.unreadable_attribute(*attribute).is_some())
            {
                self.unreadable.set(attribute, AttributeValue::Driver(value));
            }
        }
    }

    /// Copies what PDO's constructor leaves as it is when it is called again with those options.
    pub fn take_over(&self, handle: &DriverHandle, former: Dbh, options: &Value) {
        let Some(guard) = handle.guard() else { return };
        for attribute in LASTING_ATTRIBUTES.into_iter().filter(|attribute| options.at(*attribute).is_none()) {
            let copy =
                || former.core(attribute).is_some_and(|value| write(&guard, attribute, &AttributeValue::Core(value)));
            self.changing(handle, attribute, copy);
        }
    }

    /// `None` where reading it could go to the server. No such attribute can be set.
    fn read(&self, handle: &DriverHandle, attribute: i64) -> Option<AttributeValue> {
        let from_driver = || Some(handle.guard().filter(|_| is_readable_attribute(attribute))?.attribute(attribute).1);
        (handle.dbh().core(attribute).map(AttributeValue::Core))
            .or_else(|| self.unreadable.get(attribute))
            .or_else(|| handle.unreadable_attribute(attribute).or_else(from_driver).map(AttributeValue::Driver))
    }

    /// Remembers what the attribute was, if `change` says that it has changed it.
    pub fn changing(&self, handle: &DriverHandle, attribute: i64, change: impl FnOnce() -> bool) -> bool {
        let before = self.read(handle, attribute);
        let has_changed = change();
        if let Some(before) = before.filter(|_| has_changed && self.originals.get(attribute).is_none()) {
            self.originals.set(attribute, before);
        }
        has_changed
    }

    pub(super) fn restore(&self, guard: &HandleGuard, is_wanted: impl Fn(i64) -> bool) {
        // Two attributes may be names of one switch, so the earliest change is undone last.
        for (attribute, value) in self.originals.all().into_iter().rev().filter(|(attribute, _)| is_wanted(*attribute))
        {
            self.originals.remove(attribute);
            write(guard, attribute, &value);
        }
        self.version.take();
    }

    /// Makes these the only changed attributes, the later list taking precedence, unless that version is in force.
    pub fn conform(
        &self,
        connection: &Connection,
        version: (u64, u64),
        lists: [Option<&AttributeValues>; 2],
    ) -> Waited<()> {
        let lists = || lists.into_iter().flatten();
        if self.version.get() == Some(version) || self.originals.is_empty() && lists().all(AttributeValues::is_empty) {
            self.version.set(Some(version));
            return Ok(());
        }
        let wanted = AttributeValues::default();
        for (attribute, value) in lists().flat_map(AttributeValues::all) {
            wanted.set(attribute, value);
        }
        // Turning autocommit on would commit an open transaction, so that waits for a call after its end.
        let in_transaction = connection.in_transaction();
        let is_due = |attribute| !in_transaction || attribute != AUTOCOMMIT;
        connection.call_unseen(|guard| {
            self.restore(guard, |attribute| is_due(attribute) && wanted.get(attribute).is_none());
            for (attribute, value) in wanted.all().into_iter().filter(|(attribute, _)| is_due(*attribute)) {
                self.changing(connection.handle(), attribute, || write(guard, attribute, &value));
            }
        })?;
        self.version.set((!in_transaction).then_some(version));
        Ok(())
    }

    /// The attributes as they are now are what a reset goes back to.
    pub(super) fn set_baseline(&self) {
        for (attribute, value) in
            self.originals.all().into_iter().filter(|(attribute, _)| self.at_login.get(*attribute).is_none())
        {
            self.at_login.set(attribute, value);
        }
        self.originals.clear();
    }

    /// Switching autocommit takes a round trip.
    pub fn can_be_restored_silently(&self) -> bool {
        self.originals.get(AUTOCOMMIT).is_none() && self.at_login.get(AUTOCOMMIT).is_none()
    }

    pub fn restore_login(&self, guard: &HandleGuard) {
        self.restore(guard, |_| true);
        for (attribute, value) in self.at_login.all().into_iter().rev() {
            write(guard, attribute, &value);
        }
    }

    pub(super) fn forget(&self) {
        self.originals.clear();
        self.at_login.clear();
        self.unreadable.clear();
    }
}

fn write(guard: &HandleGuard, attribute: i64, value: &AttributeValue) -> bool {
    match value {
        AttributeValue::Driver(value) => guard.set_attribute(attribute, value),
        AttributeValue::Core(value) => {
            guard.dbh().set_core(value);
            // The driver has a copy of this one.
            if attribute == STRINGIFY_FETCHES {
                guard.set_attribute(attribute, &value.is_on().into());
            }
            true
        }
    }
}
