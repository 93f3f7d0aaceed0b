//! All the state of one task, and the moments at which it changes hands.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{handlers::Handlers, isolation::IsolatedValues, loads::Loads, settings::Settings, xml::Xml};
use crate::runtime::{Inheritance, Kind, Runtime, StateKeeper, Task, keep_state_with};
use crate::zend::{
    Buffers, HandlerKind, Shared, collect_late_cycles, exception, recursion::RecursionMarks, request_local, stack,
};

pub(super) struct Own {
    pub buffers: Buffers,
    pub errors: Handlers,
    pub exceptions: Handlers,
    pub loads: Shared<Loads>,
    marks: RecursionMarks,
    pub settings: Settings,
    pub values: IsolatedValues,
    pub xml: Xml,
}

#[derive(Default)]
struct Owners(RefCell<HashMap<u64, Shared<Own>>>);
request_local!(Owners);

impl Own {
    pub fn of(task: &Task) -> Shared<Self> {
        let new = || {
            Shared::new(Self {
                buffers: Buffers::default(),
                errors: Handlers::new(HandlerKind::Error, task.id),
                exceptions: Handlers::new(HandlerKind::Exception, task.id),
                loads: Shared::new(Loads::default()),
                marks: RecursionMarks::default(),
                settings: Settings::default(),
                values: IsolatedValues::default(),
                xml: Xml::default(),
            })
        };
        task.has_state.set(true);
        Owners::with(|owners| owners.0.borrow_mut().entry(task.id).or_insert_with(new).clone())
    }

    pub fn find(task: &Task) -> Option<Shared<Self>> {
        task.has_state.get().then(|| Self::of(task))
    }

    /// From now on every task has state, also those that are spawned later.
    pub fn enrol_all() {
        for task in Runtime::get().all_tasks() {
            task.has_state.set(true);
        }
    }

    fn is_empty(&self) -> bool {
        IsolatedValues::is_unused()
            && self.buffers.is_empty()
            && self.errors.is_empty()
            && self.exceptions.is_empty()
            && self.loads.is_empty()
            && self.marks.is_empty()
            && self.settings.is_empty()
            && self.xml.is_unused()
    }

    fn install(&self, task: &Task) {
        self.marks.install();
        self.settings.install();
        self.values.install();
        self.errors.install();
        self.buffers.install();
        self.xml.install();
        if self.is_empty() {
            Self::forget(task);
        }
    }

    fn forget(task: &Task) {
        task.has_state.set(false);
        let _own = Owners::with(|owners| owners.0.borrow_mut().remove(&task.id));
    }
}

struct GlobalsKeeper;

impl StateKeeper for GlobalsKeeper {
    fn around_switch(&self, task: &Shared<Task>, switch: &mut dyn FnMut()) {
        let own = Own::of(task);
        // A destructor must not run here, where it could use up the wait that has begun.
        let orphans = own.marks.take_orphans();
        if !orphans.is_empty() {
            Runtime::get().clean_up_later(move || {
                drop(orphans);
                exception::check()
            });
        }
        own.xml.lift();
        let is_marked = own.values.lift();
        own.settings.lift();
        if is_marked {
            own.marks.lift();
        }
        own.buffers.lift(task.id);
        own.errors.lift();
        if is_marked {
            Loads::holding(&own.loads, task, || stack::unmarked(switch))
        } else {
            switch()
        }
        own.install(task);
    }

    fn has_enrolled_all(&self) -> bool {
        !IsolatedValues::is_unused() || !Xml::default().is_unused()
    }

    fn spawned(&self, parent: &Task, child: &Task) {
        let (own, heir) = (Own::of(parent), Own::of(child));
        own.buffers.bequeath(parent.id, &heir.buffers);
        own.errors.bequeath(&heir.errors);
        own.exceptions.bequeath(&heir.exceptions);
        own.loads.bequeath(&heir.loads);
        heir.settings.inherit(&own.settings.snapshot());
        own.values.bequeath(&heir.values, child.kind == Kind::User);
        own.xml.bequeath(&heir.xml);
    }

    fn running(&self, task: &Task) {
        Own::of(task).install(task);
    }

    fn ending(&self, task: &Task) {
        let own = Own::of(task);
        if own.buffers.end_one(task.id) || own.values.release() || own.marks.release() {
            return;
        }
        own.values.end();
        own.buffers.lift(task.id);
        own.errors.publish();
        own.exceptions.publish();
        own.settings.publish();
        own.xml.lift();
        Own::forget(task);
    }
}

/// The running task's settings, for a task that takes them up when it is running already.
pub fn settings_inheritance(task: &Task) -> Option<Inheritance> {
    let snapshot = Own::find(task).filter(|own| !own.settings.is_empty())?.settings.snapshot();
    let pass_to = move |heir: &Shared<Task>| {
        let own = Own::of(heir);
        own.settings.inherit(&snapshot);
        own.settings.install();
    };
    Some(Shared::new(pass_to).unsize(|inner| inner))
}

/// Runs the body once for each task's isolated static properties. It must not wait.
pub fn with_each_static_state(body: impl FnMut()) {
    let own = Own::of(&Runtime::task());
    let all = Shared::new(Owners::with(|owners| owners.0.borrow().values().cloned().collect::<Vec<_>>()));
    own.values.polled.with_those_of_all(all.iter().map(|other| &other.values.polled), body);
}

pub fn declare() {
    keep_state_with(&GlobalsKeeper);
}

/// Lets go of the script's values while that is still possible.
pub fn end_request() {
    super::isolation::end_request();
    Owners::with_existing(|owners| owners.0.take());
    super::loads::end_request();
    collect_late_cycles();
}
