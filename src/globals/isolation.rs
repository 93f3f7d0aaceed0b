//! The properties of which each task has a value of its own.
//!
//! Such a property holds the value of the task that ran last. A parked task has a copy of its own, so putting another in
//! place frees nothing and runs no PHP code.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::zend::{Declared, Property, PropertyValue, Result, Shared, Value, exception, request_local, stack};

struct Isolated {
    property: Property,
    /// The value of a task that has had none yet.
    initial: PropertyValue,
    is_inherited: bool,
}

#[derive(Default)]
struct Registry {
    all: RefCell<HashMap<usize, Shared<Isolated>>>,
    /// Properties that are isolated in each object of a class, and whether they are inherited.
    of_classes: RefCell<Vec<(Declared, bool)>>,
}
request_local!(Registry);

impl Registry {
    fn all() -> Vec<Shared<Isolated>> {
        let living = |all: &Self| all.all.borrow().values().filter(|one| one.property.is_alive()).cloned().collect();
        Self::with_existing(living).unwrap_or_default()
    }

    /// The first call for a property decides.
    fn add(&self, property: Property, is_inherited: bool, starts_as_new: bool) {
        if self.all.borrow().get(&property.key()).is_some_and(|known| known.property.is_alive()) {
            return;
        }
        let Some(initial) = property.default().filter(|_| starts_as_new).or_else(|| property.read(false)) else {
            return;
        };
        if self.all.borrow().len() == self.all.borrow().capacity() {
            self.prune();
        }
        let isolated = Shared::new(Isolated { property, initial, is_inherited });
        let _former = self.all.borrow_mut().insert(isolated.property.key(), isolated);
    }

    /// Drops what it has of objects that have gone, which may run PHP code.
    fn prune(&self) {
        let _dead: Vec<_> = self.all.borrow_mut().extract_if(|_, one| !one.property.is_alive()).collect();
    }

    fn add_running_objects(&self) {
        for (declared, is_inherited) in self.of_classes.borrow().clone() {
            for object in stack::objects(|class| declared.is_in(class)) {
                if let Some(property) = exception::set_aside(|| exception::ignore(Property::new(declared, &object))) {
                    self.add(property, is_inherited, !is_inherited);
                }
            }
        }
    }
}

/// The target is the object, or else a class name.
pub(super) fn add(declared: Declared, target: &Value, is_inherited: bool) -> Result<()> {
    let registry = Registry::get();
    if target.is_object() || declared.is_static() {
        registry.add(Property::new(declared, target)?, is_inherited, false);
    } else if !registry.of_classes.borrow().iter().any(|(known, _)| *known == declared) {
        registry.of_classes.borrow_mut().push((declared, is_inherited));
    }
    Ok(())
}

/// Whether each task has its own value of that property of the object.
pub fn is_isolated(object: &Value, name: &str) -> bool {
    let key = || {
        Some(
            exception::ignore(Property::new(exception::ignore(Declared::find(object, &name.into()))?.ok()?, object))?
                .key(),
        )
    };
    let has = |registry: &Registry, key| registry.all.borrow().get(&key).is_some_and(|known| known.property.is_alive());
    Registry::with_existing(|registry| key().is_some_and(|key| has(registry, key))) == Some(true)
}

/// Those of one task that is not running, by the address of their `Isolated`.
#[derive(Default)]
pub(super) struct IsolatedValues(RefCell<HashMap<usize, (Shared<Isolated>, PropertyValue)>>);

impl IsolatedValues {
    pub fn is_unused() -> bool {
        Registry::with_existing(|_| ()).is_none()
    }

    fn note(&self, isolated: Shared<Isolated>, keeps_reference: bool) {
        if let Some(content) = isolated.property.read(keeps_reference) {
            let _former = self.0.borrow_mut().insert(std::ptr::from_ref(&*isolated).addr(), (isolated, content));
        }
    }

    /// May run PHP code before it takes the copies.
    pub fn lift(&self) {
        self.0.take();
        Registry::with_existing(|registry| {
            registry.prune();
            registry.add_running_objects();
        });
        Registry::all().into_iter().for_each(|isolated| self.note(isolated, true));
    }

    /// What it has for objects that have gone stays, because dropping it may run PHP code.
    pub fn install(&self) {
        for isolated in Registry::all() {
            let own = self.0.borrow_mut().remove(&std::ptr::from_ref(&*isolated).addr());
            isolated.property.overwrite(own.map_or_else(|| isolated.property.copy(&isolated.initial), |(_, own)| own));
        }
    }

    pub fn bequeath(&self, heir: &Self) {
        Registry::all().into_iter().filter(|one| one.is_inherited).for_each(|isolated| heir.note(isolated, false));
    }

    /// Drops the values of the running task, whose destructors may make new ones. False once there are none.
    pub fn release(&self) -> bool {
        let changed = Registry::all().into_iter().filter(|one| !one.property.has(&one.initial));
        let own: Vec<_> = changed.map(|one| one.property.replace(one.property.copy(&one.initial))).collect();
        !own.is_empty() | !self.0.take().is_empty()
    }
}

pub(super) fn end_request() {
    Registry::with_existing(|registry| registry.all.take());
}
