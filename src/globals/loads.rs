//! Classes and files that a parked task is in the middle of loading. Other tasks that need one wait until it is done.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};

use crate::runtime::{Runtime, Task, Wait};
use crate::zend::{Result, Shared, Slot, Value, request_local, stack};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Class(Box<[u8]>),
    File(Box<[u8]>),
}

#[derive(Default)]
pub(super) struct Loads {
    /// The task was spawned from inside these loads, so it is part of them.
    inside: Slot<Shared<HashSet<Key>>>,
    held: RefCell<Vec<Key>>,
    waiters: RefCell<Vec<Shared<Task>>>,
}

type Holder = (Shared<Task>, Shared<Loads>);

#[derive(Default)]
struct LoadsInProgress {
    holders: RefCell<HashMap<Key, Holder>>,
    /// What each task is waiting for.
    awaited: RefCell<HashMap<u64, Key>>,
}
request_local!(LoadsInProgress);

fn under_way() -> Vec<Key> {
    let bytes = |name: Value| Box::from(name.as_bytes().unwrap_or_default());
    let classes = stack::classes_being_loaded().into_iter().map(bytes).map(Key::Class);
    classes.chain(stack::files_included_once().into_iter().map(bytes).map(Key::File)).collect()
}

impl Loads {
    pub fn is_empty(&self) -> bool {
        !self.inside.is_some()
    }

    pub fn bequeath(&self, heir: &Self) {
        let (inherited, own) = (self.inside.get(), if stack::is_marked() { under_way() } else { Vec::new() });
        let all = || Shared::new(own.iter().chain(inherited.iter().flat_map(|keys| keys.iter())).cloned().collect());
        heir.inside.replace(if own.is_empty() { inherited.clone() } else { Some(all()) });
    }

    /// Runs a switch away from the task. Whoever has waited for it looks again once it has had its turn.
    pub fn holding(this: &Shared<Self>, task: &Shared<Task>, switch: impl FnOnce()) {
        let loads_in_progress = LoadsInProgress::get();
        this.held
            .replace(under_way().into_iter().filter(|key| loads_in_progress.holder(key, task).is_none()).collect());
        loads_in_progress
            .holders
            .borrow_mut()
            .extend(this.held.borrow().iter().map(|key| (key.clone(), (task.clone(), this.clone()))));
        switch();
        for key in this.held.take() {
            loads_in_progress.holders.borrow_mut().remove(&key);
        }
        for waiter in this.waiters.take() {
            Runtime::get().wake(&waiter);
        }
    }
}

impl LoadsInProgress {
    /// After a fatal error or a fork, it may be one that will never go on, or the asking task itself.
    fn holder(&self, key: &Key, asking: &Task) -> Option<Holder> {
        self.holders.borrow().get(key).filter(|(holder, _)| !holder.is_done() && !holder.is(asking)).cloned()
    }

    /// Whether the holder is waiting, perhaps through others, for something that the running task is loading.
    fn closes_circle(&self, key: &Key, task: &Task) -> bool {
        let wish_of_holder = |key: &Key| self.awaited.borrow().get(&self.holder(key, task)?.0.id).cloned();
        let (own, longest) = (under_way(), self.awaited.borrow().len());
        std::iter::successors(wish_of_holder(key), wish_of_holder)
            .take(longest)
            .any(|wish| wish != *key && own.contains(&wish))
    }

    /// False if the load must count as one that the task itself has under way, as in a recursion.
    fn wait_for(&self, key: &Key, what: &'static str, inside: Option<Shared<HashSet<Key>>>) -> Result<bool> {
        let (runtime, task) = (Runtime::get(), Runtime::task());
        while let Some((holder, loads)) = self.holder(key, &task) {
            if inside.as_ref().is_some_and(|inside| inside.contains(key)) || self.closes_circle(key, &task) {
                return Ok(false);
            }
            loads.waiters.borrow_mut().push(task.clone());
            self.awaited.borrow_mut().insert(task.id, key.clone());
            let outcome = runtime.park(&task, Wait::Gate(what, holder.id));
            self.awaited.borrow_mut().remove(&task.id);
            outcome?;
        }
        Ok(true)
    }
}

/// `own` finds those of the running task.
pub(super) fn wait_for(key: impl FnOnce() -> Key, what: &'static str, own: fn() -> Option<Shared<Loads>>) -> bool {
    let is_free = |loads_in_progress: &LoadsInProgress| {
        loads_in_progress.holders.borrow().is_empty()
            || matches!(loads_in_progress.wait_for(&key(), what, own().and_then(|own| own.inside.get())), Ok(true))
    };
    LoadsInProgress::with_existing(is_free) != Some(false)
}

pub(super) fn end_request() {
    LoadsInProgress::with_existing(|loads_in_progress| loads_in_progress.holders.take());
}
