//! A task's entries of php.ini, time zone, locale and working directory. They are in place only while it runs.

use std::cell::RefCell;

use crate::zend::{Setting, Shared, Slot, Value};

struct Entry {
    setting: Setting,
    /// Out of date while it is in place.
    value: Slot<Value>,
    /// Everybody's value, while the task's own is in place.
    displaced: Slot<Value>,
    /// What the task found before its first change. Empty if it has only inherited the setting.
    found: Slot<Vec<u8>>,
}

/// The values that a task had at some moment.
pub(super) type Snapshot = Vec<(Setting, Value)>;

#[derive(Default)]
pub(super) struct Settings(RefCell<Vec<Shared<Entry>>>);

impl Entry {
    fn new(setting: Setting, value: Value) -> Shared<Self> {
        Shared::new(Self { setting, value: Some(value).into(), displaced: Slot::default(), found: Slot::default() })
    }

    fn install(&self) {
        if let Some(value) = self.value.get().filter(|_| !self.displaced.is_some()) {
            self.displaced.set(self.setting.read());
            self.setting.write(&value);
        }
    }

    fn lift(&self) {
        if let Some(everybodys) = self.displaced.take() {
            self.value.set(self.setting.read());
            self.setting.write(&everybodys);
        }
    }
}

impl Settings {
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    fn entries(&self) -> impl Iterator<Item = Shared<Entry>> {
        (0..).map_while(|index| self.0.borrow().get(index).cloned())
    }

    /// The running task is about to change it. True if it has been everybody's so far.
    pub fn claim(&self, setting: Setting) -> bool {
        let known = self.entries().find(|entry| entry.setting == setting);
        let entry = known.clone().unwrap_or_else(|| Entry::new(setting, setting.read()));
        if known.is_none() {
            self.0.borrow_mut().push(entry.clone());
        }
        entry.install();
        if !entry.found.is_some() {
            entry.found.set(setting.shown(&setting.read()));
        }
        known.is_none()
    }

    /// The change has failed, so the task goes on with everybody's.
    pub fn disclaim(&self, setting: Setting) {
        let claimed: Vec<_> = self.0.borrow_mut().extract_if(.., |entry| entry.setting == setting).collect();
        claimed.iter().for_each(|entry| entry.lift());
    }

    pub fn install(&self) {
        self.entries().for_each(|entry| entry.install());
    }

    pub fn lift(&self) {
        self.entries().for_each(|entry| entry.lift());
    }

    /// Only for the running task.
    pub fn snapshot(&self) -> Snapshot {
        self.entries().map(|entry| (entry.setting, entry.setting.read())).collect()
    }

    /// They take the place of what the task had, and count from the next `install`.
    pub fn inherit(&self, snapshot: &Snapshot) {
        self.lift();
        self.0.replace(snapshot.iter().map(|(setting, value)| Entry::new(*setting, value.clone())).collect());
    }

    /// The task is ending, and what it has changed and not put back becomes everybody's.
    pub fn publish(&self) {
        self.lift();
        for entry in self.entries() {
            let (setting, value) = (entry.setting, entry.value.take().unwrap_or_default());
            if entry.found.is_some_and(|found| *found != setting.shown(&value)) {
                setting.write(&value);
            }
        }
    }
}
