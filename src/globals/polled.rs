//! Isolated properties whose use cannot be trapped: static ones, those of objects that have handlers of their own, and the
//! variables of closures.
//!
//! Between tasks each has its initial value. A switch compares them all with that, and sets aside those that the task has changed.

use std::cell::{Cell, RefCell};

use foldhash::HashSet;

use crate::zend::{Property, PropertyValue, Shared, request_local};

struct Polled {
    property: Property,
    /// The value of a task that has had none yet.
    initial: RefCell<PropertyValue>,
    is_inherited: bool,
}

#[derive(Default)]
struct Registry {
    all: RefCell<Vec<Shared<Polled>>>,
    keys: RefCell<HashSet<(usize, usize)>>,
    /// The running task's values have been set aside.
    is_lifted: Cell<bool>,
}
request_local!(Registry);

impl Registry {
    fn each_changed(mut visit: impl FnMut(&Shared<Polled>)) {
        Self::with_existing(|registry| {
            registry.all.borrow().iter().filter(|one| !one.property.has(&one.initial.borrow())).for_each(&mut visit);
        });
    }

    /// Drops what it has of objects that have gone, which may run PHP code.
    fn prune(&self) {
        let dead: Vec<_> = self.all.borrow_mut().extract_if(.., |one| !one.property.is_alive()).collect();
        dead.iter().for_each(|one| _ = self.keys.borrow_mut().remove(&one.property.key()));
    }
}

/// Those of one task that is not running.
#[derive(Default)]
pub(super) struct PolledValues(RefCell<Vec<(Shared<Polled>, PropertyValue)>>);

impl PolledValues {
    /// The first call for a property decides. This runs no PHP code.
    pub fn add(property: Property, is_inherited: bool, takes_default: bool) {
        let registry = Registry::get();
        let initial = || property.default().filter(|_| takes_default).or_else(|| property.read());
        match registry.keys.borrow_mut().insert(property.key()).then(initial).flatten() {
            Some(initial) => {
                registry.all.borrow_mut().push(Shared::new(Polled { property, initial: initial.into(), is_inherited }))
            }
            None => property.drop_quietly(),
        }
    }

    /// Drops what is kept for objects that have gone, when there may be much of it. This may run PHP code.
    pub fn make_room() {
        let is_full = |registry: &Registry| registry.all.borrow().len() == registry.all.borrow().capacity();
        Registry::with_existing(|registry| is_full(registry).then(|| registry.prune()));
    }

    pub fn lift(&self) {
        let mut own = self.0.borrow_mut();
        Registry::each_changed(|one| own.push((one.clone(), one.property.exchange(one.initial.borrow().copy()))));
        Registry::with_existing(|registry| registry.is_lifted.set(true));
    }

    /// What it has for objects that have gone stays, because dropping it may run PHP code.
    pub fn install(&self) {
        // A task that dies of a fatal error leaves its own.
        if Registry::with_existing(|registry| registry.is_lifted.replace(false)) == Some(false) {
            Registry::each_changed(|one| std::mem::forget(one.property.exchange(one.initial.borrow().copy())));
        }
        for (one, value) in self.0.borrow_mut().extract_if(.., |(one, _)| one.property.is_alive()) {
            one.property.exchange(value).drop_quietly();
        }
    }

    /// Runs the body on the initial values, and then on those of each task. This one is the running task's, and is among them.
    pub fn with_those_of_all<'a>(&self, all: impl Iterator<Item = &'a Self>, mut body: impl FnMut()) {
        self.lift();
        body();
        let mut former = Vec::new();
        Registry::each_changed(|one| former.extend(one.property.read().map(|changed| one.initial.replace(changed))));
        for values in all {
            values.install();
            body();
            values.lift();
        }
        self.install();
    }

    pub fn bequeath(&self, heir: &Self) {
        Registry::each_changed(|one| {
            heir.0.borrow_mut().extend(one.property.read().filter(|_| one.is_inherited).map(|own| (one.clone(), own)));
        });
    }

    /// Drops the values of the running task, whose destructors may make new ones. False once there are none.
    pub fn release(&self) -> bool {
        let mut own = Vec::new();
        Registry::each_changed(|one| own.push(one.property.replace(one.initial.borrow().copy())));
        Registry::with_existing(Registry::prune);
        !own.is_empty() | !self.0.take().is_empty()
    }
}

pub(super) fn end_request() {
    Registry::with_existing(|registry| registry.all.take());
}
