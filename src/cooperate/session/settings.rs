//! Each task's settings on a shared client. Only those that a task has changed are followed: each is read before its first
//! change, and when the client passes to a task that has other values, it gets that task's back.

use std::cell::{Cell, RefCell};

use super::inherited::{Heritable, Inherited, Stretch};
use crate::cooperate::client::Client;
use crate::zend::{Result, Shared, Slot, Value, exception::ERROR};

/// A client whose settings have names. What a name and a value mean is its own affair.
pub trait Configurable: Client {
    /// `None` if the server refuses.
    fn read(handle: &Value, names: &[String]) -> Result<Option<Vec<Value>>>;

    /// False if the server refuses. Null stands for the default.
    fn write(handle: &Value, name: &str, value: &Value) -> Result<bool>;

    /// Replaces a name that stands for several.
    fn expand(_handle: &Value, names: &[String]) -> Result<Vec<String>> {
        Ok(names.to_vec())
    }

    /// Whether a rollback may yet take back what is written now.
    fn is_provisional(_handle: &Value) -> bool {
        false
    }

    /// Whether the next call will fail anyway.
    fn is_lost(_handle: &Value) -> bool {
        false
    }
}

/// The settings of one or more tasks.
#[derive(Default)]
struct Version {
    /// It is changed in place for as long as no other task can have it.
    author: Cell<Option<Stretch>>,
    /// In the order of `Settings::names`. A setting that was not followed yet has its first value.
    values: RefCell<Vec<Value>>,
}

impl Heritable for Shared<Version> {}

pub struct Settings {
    names: RefCell<Vec<String>>,
    first_values: RefCell<Vec<Value>>,
    /// That of the tasks which have changed nothing.
    first: Shared<Version>,
    own: Inherited<Shared<Version>>,
    on_client: Slot<Shared<Version>>,
    /// The version that is on the client has the client's values.
    is_saved: Cell<bool>,
    /// The last call has changed a setting, so the same task's next one should follow.
    pub is_changing: Cell<bool>,
    /// Reading and writing may go through the client's wrapped methods.
    is_handing_over: Cell<bool>,
}

impl Default for Settings {
    fn default() -> Self {
        let first = Shared::new(Version::default());
        Self {
            names: RefCell::default(),
            first_values: RefCell::default(),
            own: Inherited::new(first.clone()),
            on_client: Some(first.clone()).into(),
            first,
            is_saved: true.into(),
            is_changing: false.into(),
            is_handing_over: false.into(),
        }
    }
}

impl Settings {
    /// What the running task sets is for all tasks, until it spawns one or another one uses the client.
    pub(super) fn begin_set_up(&self) {
        self.first.author.set(Some(Stretch::now()));
        self.own.set(self.first.clone());
        self.on_client.set(self.first.clone());
        self.is_saved.set(false);
    }

    pub fn are_own(&self) -> bool {
        let own = self.own.get();
        self.on_client.is_some_and(|version| version.is(&own))
    }

    /// Before a call that depends on the settings, and may change those named. If it reads what the last statement has left,
    /// nothing may be asked first. Says whether the client has been asked or told anything.
    pub fn hand_over<C: Configurable>(&self, handle: &Value, changes: &[String], may_ask: bool) -> Result<bool> {
        if self.is_handing_over.replace(true) {
            return Ok(false);
        }
        let outcome = self.restore::<C>(handle, changes).and_then(|has_restored| {
            let has_asked = !changes.is_empty() && self.prepare_change::<C>(handle, changes, may_ask)?;
            Ok(has_restored || has_asked)
        });
        self.is_handing_over.set(false);
        self.is_changing.set(!changes.is_empty());
        outcome
    }

    /// After a change, for a client that can be read without a round trip, and may have lost its settings by the next call.
    pub fn save_now<C: Configurable>(&self, handle: &Value) -> Result<()> {
        if self.is_handing_over.replace(true) {
            return Ok(());
        }
        let outcome = self.on_client.get().map_or(Ok(false), |own| self.save::<C>(handle, &own));
        self.is_handing_over.set(false);
        outcome.map(drop)
    }

    fn values_of(&self, version: &Version) -> Vec<Value> {
        let own = version.values.borrow();
        own.iter().chain(self.first_values.borrow().iter().skip(own.len())).cloned().collect()
    }

    fn save<C: Configurable>(&self, handle: &Value, version: &Version) -> Result<bool> {
        let names = self.names.borrow().clone();
        if self.is_saved.get() || names.is_empty() {
            return Ok(false);
        }
        match C::read(handle, &names)? {
            Some(values) => _ = version.values.replace(values),
            None if C::is_lost(handle) => {}
            None => return Err(refusal::<C>("the settings that another task has changed cannot be read")),
        }
        Ok(true)
    }

    fn restore<C: Configurable>(&self, handle: &Value, changes: &[String]) -> Result<bool> {
        let own = self.own.get();
        if self.first.author.get().is_some_and(|author| author != Stretch::now()) {
            self.first.author.set(None);
        }
        let Some(last) = self.on_client.get().filter(|last| !last.is(&own)) else { return Ok(false) };
        let has_asked = self.save::<C>(handle, &last)?;
        let values = self.values_of(&own).into_iter().zip(self.values_of(&last));
        let mut due: Vec<_> = (self.names.borrow().iter().zip(values))
            .filter_map(|(name, (own, last))| (!are_equal(&own, &last)).then(|| (name.clone(), own)))
            .collect();
        let has_any = !due.is_empty();
        // If this fails halfway, the client has no task's settings.
        self.on_client.set(Shared::new(Version::default()));
        self.is_saved.set(false);
        // One setting may need the privileges that a later one brings back.
        for _ in 0..2 {
            for (name, value) in std::mem::take(&mut due) {
                if !C::write(handle, &name, &value)? {
                    due.push((name, value));
                }
            }
        }
        if let Some((name, _)) = due.iter().find(|(name, _)| !changes.contains(name) && !C::is_lost(handle)) {
            return Err(refusal::<C>(&format!("another task has changed its {name}, which cannot be changed back")));
        }
        self.on_client.set(own);
        self.is_saved.set(!C::is_provisional(handle));
        Ok(has_asked || has_any)
    }

    /// The client has the running task's settings.
    fn prepare_change<C: Configurable>(&self, handle: &Value, changes: &[String], may_ask: bool) -> Result<bool> {
        let (own, now) = (self.own.get(), Some(Stretch::now()));
        let is_private = own.author.get() == now;
        if is_private && own.is(&self.first) {
            return Ok(false);
        }
        let mut has_asked = !is_private && self.save::<C>(handle, &own)?;
        for name in C::expand(handle, changes)? {
            if self.names.borrow().contains(&name) {
                continue;
            }
            has_asked |= may_ask;
            let values =
                if may_ask { C::read(handle, std::slice::from_ref(&name))? } else { Some(vec![Value::null()]) };
            // What cannot be read is no setting, and the call will say so.
            if let Some(value) = values.and_then(|mut values| values.pop()) {
                self.names.borrow_mut().push(name);
                self.first_values.borrow_mut().push(value);
            }
        }
        if !is_private {
            let new = Shared::new(Version { author: now.into(), values: self.values_of(&own).into() });
            self.own.set(new.clone());
            self.on_client.set(new);
        }
        self.is_saved.set(false);
        Ok(has_asked)
    }
}

#[cold]
fn refusal<C: Client>(cause: &str) -> crate::zend::Thrown {
    ERROR.throw(format!("Cannot use {}: {cause}. Give each task a connection of its own, from a pool", C::NAME))
}

/// For scalars, and lists of them.
pub fn are_equal(one: &Value, other: &Value) -> bool {
    if one.is_array() && other.is_array() {
        return one.count() == other.count() && one.entries().zip(other.entries()).all(|(a, b)| are_equal(&a.1, &b.1));
    }
    (one.kind(), one.as_bytes(), one.long(), one.double())
        == (other.kind(), other.as_bytes(), other.long(), other.double())
}
