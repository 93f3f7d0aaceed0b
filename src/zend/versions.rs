//! Objects that have several versions of their properties' values, of which at most one is in place.
//!
//! While none is, the properties are undefined, and the first use of one springs the trap of `versions.c`. The versions belong to the
//! object: the collector sees them there, and they are emptied when it is freed.

use std::{
    cell::{Cell, RefCell},
    ffi::c_void,
    mem::ManuallyDrop,
    ptr,
    sync::OnceLock,
};

use slab::Slab;

use super::{Declared, Shared, Slot, Value, is_sweeping, request_local, sys};

/// What a copy of a version gets for a property.
#[derive(Clone, Copy, PartialEq)]
pub enum Copying {
    Value,
    /// As `Value`, but a PHP reference stays one.
    Link,
    /// The object's initial value.
    Initial,
}

#[derive(Clone, Copy)]
struct Member {
    declared: Declared,
    offset: usize,
    copying: Copying,
}

pub struct Versioned {
    /// Null once it has been freed.
    object: Cell<*mut sys::zend_object>,
    pub handle: u32,
    members: RefCell<Vec<Member>>,
    versions: RefCell<Slab<*const Version>>,
    initial: Slot<Shared<Version>>,
    /// Its values are in the object, and its own list has undefined ones.
    present: Slot<Shared<Version>>,
    /// Takes the place of the initial version for a task that has inherited none.
    pub original: Slot<Shared<Version>>,
    /// All its properties have versions, and so have the objects in them.
    pub is_whole: Cell<bool>,
    pub is_eager: bool,
}

pub struct Version {
    pub of: Shared<Versioned>,
    key: usize,
    values: RefCell<Vec<Value>>,
    /// Belongs to whoever keeps the version.
    pub is_noted: Cell<bool>,
}

#[derive(Default)]
struct Traps {
    by_handle: RefCell<Vec<Option<Shared<Versioned>>>>,
    /// Under the JIT, a version must be in place whenever PHP code runs.
    eager: RefCell<Vec<Shared<Versioned>>>,
    /// Values that have been replaced or let go where no PHP code could run.
    overwritten: RefCell<Vec<Value>>,
}
request_local!(Traps);

/// It must put a version in place, and must not run PHP code.
pub type OnTouch = fn(&Shared<Versioned>);
static ON_TOUCH: OnceLock<Option<OnTouch>> = OnceLock::new();

fn find(object: *mut sys::zend_object) -> Option<Shared<Versioned>> {
    // SAFETY: the callers have a live object.
    let handle = unsafe { (*object).handle } as usize;
    Traps::with_existing(|traps| traps.by_handle.borrow().get(handle)?.clone())?
}

extern "C" fn touched(object: *mut sys::zend_object) {
    find(object).inspect(Versioned::touch);
}

/// The values may be a long chain of such objects, so this frame must be small while they go.
extern "C" fn freed(object: *mut sys::zend_object) {
    #[inline(never)]
    fn dissolve(object: *mut sys::zend_object) -> Vec<Value> {
        find(object).map(|versioned| versioned.dissolve()).unwrap_or_default()
    }
    let mut values = dissolve(object);
    while values.pop().is_some() {}
}

unsafe extern "C" fn each_absent(object: *mut sys::zend_object, visit: sys::ap_visitor, data: *mut c_void) {
    let (Some(versioned), Some(visit)) = (find(object), visit) else { return };
    for (_, version) in versioned.versions.borrow().iter() {
        // SAFETY: a version takes itself off the list, and the visitor only copies the value.
        unsafe { (**version).values.borrow().iter().for_each(|value| visit(data, value.as_ptr().cast())) };
    }
}

/// Makes room in a list that may have many entries which are of no use any more.
pub fn push_pruning<T>(list: &RefCell<Vec<T>>, entry: T, is_of_use: impl Fn(&T) -> bool) {
    let mut list = list.borrow_mut();
    if list.len() == list.capacity() {
        list.retain(is_of_use);
        let kept = list.len();
        list.reserve(kept);
    }
    list.push(entry);
}

impl Member {
    fn copy(self, source: *mut sys::zval) -> Value {
        let mut copy = Value::undefined();
        // SAFETY: the source is a value of that property, and a reference that is kept must list it once more.
        unsafe {
            sys::ap_copy_property(copy.as_mut_ptr(), source, self.copying == Copying::Link);
            if copy.kind() == sys::IS_REFERENCE {
                sys::ap_list_in_reference(self.declared.0, copy.as_ptr(), true);
            }
        }
        copy
    }

    /// The value leaves the property for good.
    fn unbind(self, value: Value) -> Value {
        if value.kind() == sys::IS_REFERENCE {
            // SAFETY: it is a reference that the property has had.
            unsafe { sys::ap_list_in_reference(self.declared.0, value.as_ptr(), false) };
        }
        value
    }
}

impl Versioned {
    pub fn of(object: &Value) -> Option<Shared<Self>> {
        find(object.object_ptr()?)
    }

    /// `None` for an object with handlers of its own. A new one has no versions yet. All calls must give the same function.
    pub fn make(object: &Value, on_touch: OnTouch) -> Option<Shared<Self>> {
        let listeners =
            sys::ap_trap_listeners { touched: Some(touched), freed: Some(freed), each_absent: Some(each_absent) };
        // SAFETY: this runs once in the process.
        ON_TOUCH.get_or_init(|| unsafe { sys::ap_prepare_traps(listeners) }.then_some(on_touch)).as_ref()?;
        // SAFETY: the value keeps the object alive.
        let object = object.object_ptr().filter(|object| unsafe { sys::ap_can_trap(*object) })?;
        find(object).or_else(|| Some(Self::trap(object)))
    }

    fn trap(object: *mut sys::zend_object) -> Shared<Self> {
        // SAFETY: the object is alive, and has the standard handlers.
        let (handle, is_eager) = unsafe {
            sys::ap_set_trapped(object, true);
            ((*object).handle, sys::ap_may_run_jit())
        };
        let this = Shared::new(Self {
            object: object.into(),
            handle,
            members: RefCell::default(),
            versions: RefCell::default(),
            initial: Slot::default(),
            present: Slot::default(),
            original: Slot::default(),
            is_whole: false.into(),
            is_eager,
        });
        this.initial.set(Version::new(&this, Vec::new()));
        Traps::with(|traps| {
            let mut all = traps.by_handle.borrow_mut();
            let length = all.len().max(handle as usize + 1);
            all.resize(length, None);
            all[handle as usize] = Some(this.clone());
            if is_eager {
                push_pruning(&traps.eager, this.clone(), |other| other.is_alive());
            }
        });
        this
    }

    pub fn is_alive(&self) -> bool {
        !self.object.get().is_null()
    }

    pub fn is_present(&self) -> bool {
        self.present.is_some()
    }

    /// Whether the engine may use its properties again without asking.
    pub fn must_return(&self) -> bool {
        // SAFETY: an object that has a version in place is alive.
        self.is_present() && (self.is_eager || unsafe { sys::ap_has_hooks(self.object.get()) })
    }

    pub fn touch(this: &Shared<Self>) {
        if let Some(Some(on_touch)) = ON_TOUCH.get().filter(|_| this.is_alive() && !this.is_present()) {
            on_touch(this);
        }
    }

    fn slot(&self, member: Member) -> *mut sys::zval {
        self.object.get().wrapping_byte_add(member.offset).cast()
    }

    fn versions(&self) -> Vec<Shared<Version>> {
        // SAFETY: a version takes itself off the list.
        self.versions.borrow().iter().map(|(_, version)| unsafe { Shared::from_value(*version) }).collect()
    }

    pub fn copying(&self, declared: Declared) -> Option<Copying> {
        self.members.borrow().iter().find(|member| member.declared == declared).map(|member| member.copying)
    }

    /// Gives properties of its class their versions, which all begin with the present value or, if so marked, with the declared default.
    /// A version must be in place. One that has them already is passed over, unless it is now to be `Initial`.
    pub fn add(&self, properties: impl Iterator<Item = (Declared, Copying, bool)>) {
        let (Some(present), Some(initial)) = (self.present.get(), self.initial.get()) else { return };
        let versions = self.versions();
        for (declared, copying, takes_default) in properties {
            let member = Member { declared, offset: declared.offset(), copying };
            // SAFETY: the object is alive, because a version is in place, and it has that property.
            let default = || unsafe { sys::ap_property_default(declared.0, self.object.get()) };
            let source = if takes_default { default() } else { self.slot(member) };
            let mut members = self.members.borrow_mut();
            let Some(known) = members.iter().position(|known| known.declared == declared) else {
                members.push(member);
                for version in &versions {
                    let is_needed = !version.is(&present)
                        && (copying == Copying::Initial || !version.is(&initial) || !self.original.is_some());
                    version.values.borrow_mut().push(if is_needed { member.copy(source) } else { Value::undefined() });
                }
                continue;
            };
            if copying == Copying::Initial && members[known].copying != copying && !present.is(&initial) {
                members[known] = member;
                let former = std::mem::replace(&mut initial.values.borrow_mut()[known], member.copy(source));
                Traps::with(|traps| traps.overwritten.borrow_mut().push(member.unbind(former)));
            }
        }
    }

    /// A copy for a task that has inherited no version.
    pub fn first_version(&self) -> Option<Shared<Version>> {
        Some(self.original.get().or_else(|| self.initial.get())?.copy())
    }

    /// Takes the version that is in place out.
    pub fn lift(&self) {
        let Some(version) = self.present.take() else { return };
        for (member, value) in self.members.borrow().iter().zip(version.values.borrow_mut().iter_mut()) {
            // SAFETY: the object is alive, and takes the undefined value that the version has had meanwhile.
            unsafe { ptr::swap_nonoverlapping(self.slot(*member), value.as_mut_ptr(), 1) };
        }
        // SAFETY: as above.
        unsafe {
            if !(*self.object.get()).properties.is_null() {
                sys::ap_note_undefined(self.object.get());
            }
        }
    }

    /// Puts each version in place in turn. The body must not wait.
    pub fn with_each_version(&self, mut body: impl FnMut()) {
        let former = self.present.get();
        let is_partial =
            |version: &Shared<Version>| self.original.is_some() && self.initial.is_some_and(|other| other.is(version));
        let versions = self.versions();
        for version in versions.iter().filter(|version| !is_partial(version)) {
            self.lift();
            Version::install(version);
            body();
        }
        self.lift();
        former.inspect(Version::install);
    }

    /// Makes it an ordinary object, with the values that are in place. Returns the others.
    fn dissolve(&self) -> Vec<Value> {
        let _entry = Traps::with(|traps| traps.by_handle.borrow_mut()[self.handle as usize].take());
        // SAFETY: the object has not been freed yet.
        unsafe { sys::ap_set_trapped(self.object.replace(ptr::null_mut()), false) };
        let values = self.versions().iter().flat_map(|version| version.take_values()).collect();
        self.members.take();
        drop((self.present.take(), self.initial.take(), self.original.take()));
        values
    }

    pub fn touch_eager_ones() {
        Traps::with_existing(|traps| traps.eager.borrow().clone()).iter().flatten().for_each(Self::touch);
    }

    /// May run PHP code. Says whether there were any.
    pub fn drop_overwritten_values() -> bool {
        Traps::with_existing(|traps| traps.overwritten.take()).is_some_and(|values| !values.is_empty())
    }

    /// Every object keeps the running task's values.
    pub fn end_request() {
        let all = Traps::with_existing(|traps| traps.by_handle.borrow().clone()).unwrap_or_default();
        all.iter().flatten().for_each(Self::touch);
        all.iter().flatten().filter(|one| one.is_alive()).for_each(|one| drop(one.dissolve()));
        Self::drop_overwritten_values();
    }
}

impl Version {
    fn new(of: &Shared<Versioned>, values: Vec<Value>) -> Shared<Self> {
        let mut versions = of.versions.borrow_mut();
        let entry = versions.vacant_entry();
        let this =
            Shared::new(Self { of: of.clone(), key: entry.key(), values: values.into(), is_noted: false.into() });
        entry.insert(&raw const *this);
        this
    }

    /// Where each of its values is. The pointers are good until the next change.
    fn with_places<T>(&self, read: impl FnOnce(&mut dyn Iterator<Item = (Member, *mut sys::zval)>) -> T) -> T {
        let is_present = self.of.present.is_some_and(|present| present.is(self));
        let (members, values) = (self.of.members.borrow(), self.values.borrow());
        let place = |(member, value): (&Member, &Value)| {
            (*member, if is_present { self.of.slot(*member) } else { value.as_ptr() })
        };
        read(&mut members.iter().zip(values.iter()).map(place))
    }

    pub fn copy(&self) -> Shared<Self> {
        let initial_version = self.of.initial.get();
        let initial = initial_version.as_ref().map(|initial| initial.values.borrow());
        let copy = |(index, (member, place)): (usize, (Member, _))| {
            let start = initial.as_ref().filter(|_| member.copying == Copying::Initial);
            member.copy(start.map_or(place, |initial| initial[index].as_ptr()))
        };
        let mut values: Vec<_> = self.with_places(|places| places.enumerate().map(copy).collect());
        drop(initial);
        // This takes memory, and so can end in a fatal error.
        for value in values.iter_mut().filter(|_| self.of.is_whole.get()) {
            // SAFETY: it is a value of ours.
            unsafe { sys::ap_separate_container(value.as_mut_ptr()) };
        }
        Self::new(&self.of, values)
    }

    /// Whether a copy would differ from that earlier one. It shows the values that would, but for links.
    pub fn differs_from(&self, earlier: Option<&Self>, mut show: impl FnMut(&Value)) -> bool {
        let earlier = earlier.map(|earlier| earlier.values.borrow());
        let mut differs = earlier.is_none();
        self.with_places(|places| {
            for (index, (member, place)) in places.enumerate().filter(|(_, one)| one.0.copying != Copying::Initial) {
                let borrow = if member.copying == Copying::Link { Value::borrow_as_is } else { Value::borrow };
                // SAFETY: the place has a value.
                let value = unsafe { borrow(place) };
                let is_same = |other: &Value| {
                    other.kind() == value.kind() && (value.kind() <= sys::IS_TRUE || other.address() == value.address())
                };
                if !earlier.as_ref().is_some_and(|earlier| is_same(&earlier[index])) {
                    differs = true;
                    Some(value).filter(|_| member.copying == Copying::Value).map(&mut show);
                }
            }
        });
        differs
    }

    /// No other may be in place. What has been written to the object meanwhile stays.
    pub fn install(this: &Shared<Self>) {
        let of = &this.of;
        for (member, value) in of.members.borrow().iter().zip(this.values.borrow_mut().iter_mut()) {
            let own = std::mem::replace(value, Value::undefined());
            // SAFETY: an object that has members is alive, and an undefined value needs no drop.
            unsafe {
                if Value::borrow(of.slot(*member)).kind() == sys::IS_UNDEF {
                    of.slot(*member).copy_from_nonoverlapping(ManuallyDrop::new(own).as_ptr(), 1);
                } else {
                    Traps::with(|traps| traps.overwritten.borrow_mut().push(member.unbind(own)));
                }
            }
        }
        if of.is_alive() {
            of.present.set(this.clone());
        }
    }

    fn take_values(&self) -> Vec<Value> {
        let members = self.of.members.borrow();
        self.values.take().into_iter().zip(members.iter()).map(|(value, member)| member.unbind(value)).collect()
    }

    /// Lets go of a version without running PHP code. What nothing else holds goes with the overwritten values.
    pub fn drop_quietly(this: Shared<Self>) {
        for value in if this.is_unique() { this.take_values() } else { Vec::new() } {
            if value.is_last_reference() {
                Traps::with(|traps| traps.overwritten.borrow_mut().push(value));
            } else {
                value.drop_quietly();
            }
        }
    }
}

impl Drop for Version {
    fn drop(&mut self) {
        if !is_sweeping() {
            self.of.versions.borrow_mut().remove(self.key);
            self.take_values();
        }
    }
}

/// For when the request's end has let go of every version.
pub fn collect_late_cycles() {
    // SAFETY: the executor is still running.
    Traps::with_existing(|_| unsafe { sys::ap_collect_late_cycles() });
}
