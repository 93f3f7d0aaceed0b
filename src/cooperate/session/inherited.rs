//! A variable that has a value for each task. A task starts with the value that its parent had when it was spawned.

use std::{
    any::Any,
    cell::{Cell, RefCell},
};

use foldhash::HashMap;

use crate::runtime::{Attachment, Descent, Inheritance, Runtime, Task};
use crate::zend::{Shared, Value, request_local};

pub trait Heritable: Any {
    /// Whether a task gets this value from that parent.
    fn passes(&self, _parent: u64, _descent: Descent) -> bool {
        true
    }
}

impl Heritable for u64 {}
impl Heritable for Value {}

pub struct Inherited<T> {
    /// Its address names the variable.
    is_dropped: Shared<Cell<bool>>,
    /// For the tasks that have neither set nor inherited a value.
    default: T,
}

#[derive(Clone)]
struct Entry {
    is_dropped: Shared<Cell<bool>>,
    value: Shared<dyn Heritable>,
}

type Entries = HashMap<usize, Entry>;

/// The values of one task.
struct Values {
    task: u64,
    spawns: Cell<u64>,
    /// Those that it has in common with its parent or its children.
    common: RefCell<Shared<Entries>>,
    /// Those that it has set since then.
    recent: RefCell<Entries>,
}

#[derive(Default)]
struct ValuesByTask(RefCell<HashMap<u64, Shared<Values>>>);
request_local!(ValuesByTask);

pub(super) fn end_request() {
    ValuesByTask::with_existing(|all| all.0.take());
}

/// The time between two spawns of one task. No other task has inherited what was made in the present one.
#[derive(Clone, Copy, PartialEq)]
pub struct Stretch {
    pub task: u64,
    spawns: u64,
}

impl Stretch {
    pub fn now() -> Self {
        let values = Values::own();
        Self { task: values.task, spawns: values.spawns.get() }
    }
}

impl Values {
    fn existing() -> Option<Shared<Self>> {
        ValuesByTask::with_existing(|all| all.0.borrow().get(&Runtime::with(Runtime::current_id)).cloned())?
    }

    fn own() -> Shared<Self> {
        Self::existing().unwrap_or_else(|| Self::attach(&Runtime::task(), Shared::new(Entries::default())))
    }

    fn attach(task: &Task, common: Shared<Entries>) -> Shared<Self> {
        let values =
            Shared::new(Self { task: task.id, spawns: 0.into(), common: common.into(), recent: RefCell::default() });
        ValuesByTask::with(|all| all.0.borrow_mut().insert(task.id, values.clone()));
        task.attach(values.clone().unsize(|inner| inner));
        values
    }
}

/// Copies only if there is something to leave out.
fn filtered(entries: Shared<Entries>, keep: impl Fn(&Entry) -> bool) -> Shared<Entries> {
    if entries.values().all(&keep) {
        return entries;
    }
    Shared::new(entries.iter().filter(|(_, entry)| keep(entry)).map(|(key, entry)| (*key, entry.clone())).collect())
}

impl Attachment for Values {
    fn follows_switches(&self) -> bool {
        false
    }

    fn inheritance(&self, descent: Descent) -> Option<Inheritance> {
        self.spawns.update(|spawns| spawns + 1);
        let (mut all, recent) = (self.common.borrow().clone(), self.recent.take());
        if !recent.is_empty() {
            all = Shared::new(Entries::clone(&all).into_iter().chain(recent).collect());
        }
        let all = filtered(all, |entry| !entry.is_dropped.get());
        self.common.replace(all.clone());
        let passed =
            Some(filtered(all, |entry| entry.value.passes(self.task, descent))).filter(|all| !all.is_empty())?;
        Some(Shared::new(move |child: &Shared<Task>| drop(Self::attach(child, passed.clone()))).unsize(|inner| inner))
    }

    fn ended(&self) {
        drop(ValuesByTask::with(|all| all.0.borrow_mut().remove(&self.task)));
    }

    fn is_spent(&self) -> bool {
        false
    }
}

impl<T: Heritable + Clone> Inherited<T> {
    pub fn new(default: T) -> Self {
        Self { is_dropped: Shared::new(Cell::new(false)), default }
    }

    fn key(&self) -> usize {
        self.is_dropped.as_ptr() as usize
    }

    pub fn get(&self) -> T {
        let read = |entries: &Entries| (&*entries.get(&self.key())?.value as &dyn Any).downcast_ref::<T>().cloned();
        let own = Values::existing().and_then(|own| read(&own.recent.borrow()).or_else(|| read(&own.common.borrow())));
        own.unwrap_or_else(|| self.default.clone())
    }

    pub fn set(&self, value: T) {
        let values = Values::own();
        let mut recent = values.recent.borrow_mut();
        if recent.len() == recent.capacity() {
            recent.retain(|_, entry| !entry.is_dropped.get());
            // Otherwise a map that stays nearly full would be searched each time.
            let kept = recent.len();
            recent.reserve(kept);
        }
        let entry = Entry { is_dropped: self.is_dropped.clone(), value: Shared::new(value).unsize(|inner| inner) };
        recent.insert(self.key(), entry);
    }
}

impl<T: Heritable + Clone + Default> Default for Inherited<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Drop for Inherited<T> {
    fn drop(&mut self) {
        self.is_dropped.set(true);
    }
}
