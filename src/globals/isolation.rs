//! The properties of which each task has a value of its own.
//!
//! An object with such properties has a version of them for each task that uses it. The task gets that version put in place when it
//! first touches the object after a wait, so a switch costs only as much as the task has touched. A spawned task inherits a map of frozen
//! versions, which shares its nodes with its parent's. `polled.rs` has the properties that cannot be trapped in that way.

use std::cell::{Cell, RefCell};

use foldhash::{HashMap, fast::FixedState};
use rpds::HashTrieMap;

use super::{own::Own, polled::PolledValues, services};
use crate::runtime::Runtime;
use crate::zend::{
    Copying, Declared, Property, Result, Search, Shared, Value, Version, Versioned, exception, push_pruning,
    request_local, stack,
    wrap::{WrappedCall, Wrapper},
};

#[derive(Default)]
struct Isolation {
    /// The objects that have a version in place.
    present: RefCell<Vec<Shared<Versioned>>>,
    /// Properties that are isolated in each object of a class, and whether they are inherited.
    of_classes: RefCell<Vec<(Declared, bool)>>,
}
request_local!(Isolation);

impl Isolation {
    #[inline]
    fn lift_all(&self) {
        self.present.borrow_mut().drain(..).for_each(|versioned| versioned.lift());
    }
}

/// By the handle of the object. An entry may be of one that has been freed.
type Frozen = HashTrieMap<u32, Shared<Version>, archery::RcK, FixedState>;

/// Those of one task.
#[derive(Default)]
pub(super) struct IsolatedValues {
    pub polled: PolledValues,
    own: RefCell<HashMap<u32, Shared<Version>>>,
    /// What it has inherited, and what it has passed on since.
    frozen: RefCell<Option<Frozen>>,
    /// Those of its own that it may have changed since it last spawned a task.
    touched: RefCell<Vec<Shared<Version>>>,
    /// The objects that are to have their versions in place again as soon as it goes on.
    in_use: RefCell<Vec<Shared<Versioned>>>,
    /// How many properties of classes there were when it last waited.
    classes_seen: Cell<usize>,
    has_released: Cell<bool>,
}

fn on_touch(versioned: &Shared<Versioned>) {
    Own::of(&Runtime::task()).values.put_in_place(versioned);
}

/// Has the running task's version in place. `None` for an object that cannot have versions.
pub(super) fn versioned(object: &Value) -> Option<Shared<Versioned>> {
    enable();
    Versioned::make(object, on_touch).inspect(Versioned::touch)
}

/// From now on a task that has inherited no version starts from the running task's.
pub(super) fn make_original(versioned: &Versioned) {
    let own = Own::of(&Runtime::task());
    versioned.original.replace(own.values.own.borrow().get(&versioned.handle).cloned());
}

pub(super) fn enable() {
    if IsolatedValues::is_unused() {
        Isolation::get();
        Own::enrol_all();
    }
}

/// The first call for a property decides. An object that is isolated as a whole can still get one that is not inherited.
fn add_to_object(declared: Declared, object: &Value, is_inherited: bool, takes_default: bool) -> Result<()> {
    let Some(versioned) = versioned(object) else {
        return Property::new(declared, object)
            .map(|property| PolledValues::add(property, is_inherited, takes_default));
    };
    let declared = declared.as_in(object);
    if versioned.is_whole.get() || versioned.copying(declared).is_none() {
        let copying = if is_inherited { Copying::Value } else { Copying::Initial };
        versioned.add(std::iter::once((declared, copying, takes_default)));
    }
    Ok(())
}

/// The target is the object, or else a class name. A lazy proxy passes by the handlers of the object behind it.
pub(super) fn add(declared: Declared, target: &Value, is_inherited: bool, has_proxy: bool) -> Result<()> {
    enable();
    PolledValues::make_room();
    if declared.is_static() || has_proxy && Versioned::of(target).is_none() {
        return Property::new(declared, target).map(|property| PolledValues::add(property, is_inherited, false));
    } else if target.is_object() {
        return add_to_object(declared, target, is_inherited, false);
    }
    Isolation::with(|isolation| {
        if !isolation.of_classes.borrow().iter().any(|(known, _)| *known == declared) {
            isolation.of_classes.borrow_mut().push((declared, is_inherited));
        }
    });
    Ok(())
}

/// A `Fiber` that is suspended is on no task's stack, and may have the address of a property too.
pub(super) struct SuspendFiber;

impl Wrapper for SuspendFiber {
    fn is_idle(&self) -> bool {
        IsolatedValues::is_unused()
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        let is_in_callback = stack::survey(false, |_| ()).is_in_callback;
        let in_use = |isolation: &Isolation| {
            isolation.present.borrow().iter().filter(|one| is_in_callback || one.must_return()).cloned().collect()
        };
        let in_use: Shared<Vec<_>> = Shared::new(Isolation::with(in_use));
        call.proceed();
        in_use.iter().for_each(Versioned::touch);
        Ok(())
    }
}

/// Whether each task has a value of that property of the object that it has not inherited.
pub fn is_isolated(object: &Value, name: &str) -> bool {
    let declared = || exception::ignore(Declared::find(object, &name.into()))?.ok();
    Versioned::of(object).and_then(|versioned| versioned.copying(declared()?.as_in(object))) == Some(Copying::Initial)
}

impl IsolatedValues {
    pub fn is_unused() -> bool {
        Isolation::with_existing(|_| ()).is_none()
    }

    fn frozen_version(&self, of: &Versioned) -> Option<Shared<Version>> {
        self.frozen.borrow().as_ref()?.get(&of.handle).filter(|version| version.of.is(of)).cloned()
    }

    fn put_in_place(&self, versioned: &Shared<Versioned>) {
        let own = self.own.borrow().get(&versioned.handle).filter(|own| own.of.is(versioned)).cloned();
        let Some(version) = own.or_else(|| self.make_version(versioned)) else { return };
        Version::install(&version);
        self.thaw(&version);
        if !version.is_noted.replace(true) {
            push_pruning(&self.touched, version, |other| other.of.is_alive());
        }
        Isolation::with(|isolation| push_pruning(&isolation.present, versioned.clone(), |other| other.is_alive()));
    }

    fn make_version(&self, of: &Versioned) -> Option<Shared<Version>> {
        let version = self.frozen_version(of).map(|inherited| inherited.copy()).or_else(|| of.first_version())?;
        self.make_room();
        self.own.borrow_mut().insert(of.handle, version.clone());
        Some(version)
    }

    /// Drops the empty versions of objects that have been freed, when there may be many.
    fn make_room(&self) {
        let mut own = self.own.borrow_mut();
        if own.len() == own.capacity() {
            for (handle, _) in own.extract_if(|_, version| !version.of.is_alive()) {
                let is_dead = |frozen: &&mut Frozen| frozen.get(&handle).is_some_and(|version| !version.of.is_alive());
                self.frozen.borrow_mut().as_mut().filter(is_dead).map(|frozen| frozen.remove_mut(&handle));
            }
            let kept = own.len();
            own.reserve(kept);
        }
    }

    /// A frozen version would keep alive what the task now replaces. That of a service stays, to spare the next spawn a search through it.
    fn thaw(&self, version: &Version) {
        if let Some(earlier) = Some(&version.of).filter(|of| !of.is_whole.get()).and_then(|of| self.frozen_version(of))
        {
            self.frozen.borrow_mut().as_mut().map(|frozen| frozen.remove_mut(&version.of.handle));
            Version::drop_quietly(earlier);
        }
    }

    /// Says whether the stack has marks of the engine's.
    pub fn lift(&self) -> bool {
        let Some(state) = Isolation::with_existing(|isolation| self.survey(isolation)) else {
            return stack::is_marked();
        };
        Isolation::with(|isolation| {
            // The engine may have the address of a property, and would use it without asking.
            let is_in_use = |one: &&Shared<Versioned>| state.is_in_callback || one.must_return();
            self.in_use.borrow_mut().extend(isolation.present.borrow().iter().filter(is_in_use).cloned());
            isolation.lift_all();
        });
        self.polled.lift();
        state.is_marked
    }

    /// Looks at the calls that have begun since the last wait, and isolates the properties of classes in their objects.
    fn survey(&self, isolation: &Isolation) -> stack::Survey {
        let count = isolation.of_classes.borrow().len();
        let mut found = Vec::new();
        let state = stack::survey(self.classes_seen.replace(count) == count, |object| {
            let classes = isolation.of_classes.borrow();
            let of_object = classes.iter().filter(|(declared, _)| declared.is_in(object));
            found.extend(of_object.map(|(declared, is_inherited)| (*declared, object.clone(), *is_inherited)));
        });
        for (declared, object, is_inherited) in found {
            exception::set_aside(|| exception::ignore(add_to_object(declared, &object, is_inherited, !is_inherited)));
            object.drop_quietly();
        }
        state
    }

    pub fn install(&self) {
        // A task that dies of a fatal error leaves its own.
        if Isolation::with_existing(Isolation::lift_all).is_some() {
            self.polled.install();
            for versioned in self.in_use.borrow_mut().drain(..).filter(|one| one.is_alive() && !one.is_present()) {
                self.put_in_place(&versioned);
            }
            Versioned::touch_eager_ones();
        }
    }

    /// Runs no PHP code. With `finds_services`, the objects that have come into services are isolated too.
    pub fn bequeath(&self, heir: &Self, finds_services: bool) {
        if finds_services {
            let mut search = Search::default();
            for version in self.touched.borrow().iter().filter(|version| version.of.is_whole.get()) {
                version.differs_from(self.frozen_version(&version.of).as_deref(), |changed| search.add(changed));
            }
            services::isolate_found(search, true);
            // What stays in place must be compared again at the next spawn.
            Isolation::with_existing(|isolation| {
                if !self.survey(isolation).is_in_callback {
                    isolation.present.borrow_mut().extract_if(.., |one| !one.must_return()).for_each(|one| one.lift());
                }
            });
        }
        // A service is frozen only once it has been searched. Copying can end in a fatal error, so nothing stays borrowed.
        let is_due = |version: &Version| finds_services || !version.of.is_whole.get();
        let mut touched = self.touched.take();
        touched.retain(|version| version.of.is_alive());
        touched.iter().filter(|version| is_due(version)).for_each(|version| self.freeze(version));
        heir.frozen.replace(self.frozen.borrow().clone());
        touched.iter().filter(|version| !is_due(version)).for_each(|version| heir.freeze(version));
        touched.retain(|version| {
            version.is_noted.set(!is_due(version) || version.of.is_present());
            version.is_noted.get()
        });
        self.touched.replace(touched);
        self.polled.bequeath(&heir.polled);
    }

    fn freeze(&self, version: &Version) {
        let earlier = self.frozen_version(&version.of);
        if version.differs_from(earlier.as_deref(), |_| ()) {
            let copy = version.copy();
            let new_map = || Frozen::new_with_hasher_and_ptr_kind(FixedState::default());
            self.frozen.borrow_mut().get_or_insert_with(new_map).insert_mut(version.of.handle, copy);
            earlier.into_iter().for_each(Version::drop_quietly);
        }
    }

    /// Drops the values of the running task, whose destructors may make new ones. False once there are none. What it has inherited goes
    /// last, so that those destructors find it.
    pub fn release(&self) -> bool {
        if Self::is_unused() {
            return false;
        }
        // The versions that are put in place for those destructors stay until the end.
        let has_own = !self.has_released.replace(true) || self.own.borrow().values().any(|own| !own.of.is_eager);
        if has_own {
            let own = self.take_own();
            Versioned::touch_eager_ones();
            drop(own);
        }
        has_own || self.polled.release() || self.frozen.take().is_some() || Versioned::drop_overwritten_values()
    }

    fn take_own(&self) -> HashMap<u32, Shared<Version>> {
        let own = self.own.take();
        self.touched.take();
        Isolation::with_existing(Isolation::lift_all);
        for version in own.values().filter(|own| own.of.original.is_some_and(|original| original.is(own))) {
            version.of.original.set(version.copy());
        }
        own
    }

    /// All has been released.
    pub fn end(&self) {
        self.take_own().into_values().for_each(Version::drop_quietly);
        self.polled.lift();
    }
}

pub(super) fn end_request() {
    Versioned::end_request();
    super::polled::end_request();
}
