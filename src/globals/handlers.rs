//! A task's error or exception handlers. The engine's stack holds only those that are everybody's.

use std::cell::{Cell, RefCell};

use crate::zend::{HandlerKind, ScriptHandler, Shared, Slot, Value, error_handler};

struct Entry {
    /// Empty once its task has restored the earlier one, or has ended.
    handler: Slot<ScriptHandler>,
    owner: u64,
    /// The one that was running when this was set.
    covered: Option<Shared<Entry>>,
}

/// Runs a change of everybody's exception handler.
pub type HandlerChange = fn(&dyn Fn());

pub(super) struct Handlers {
    kind: HandlerKind,
    task: u64,
    list: RefCell<Vec<Shared<Entry>>>,
    /// Everybody's error handler, while the task's own is in the engine's slot. Only the main script's end calls an exception handler.
    displaced: Slot<ScriptHandler>,
    /// The engine empties the slot while a handler runs.
    running: Slot<Shared<Entry>>,
    installed: Slot<Shared<Entry>>,
    pub frame: Cell<Option<HandlerChange>>,
}

impl Handlers {
    pub fn new(kind: HandlerKind, task: u64) -> Self {
        let (list, displaced, running, installed, frame) = Default::default();
        Self { kind, task, list, displaced, running, installed, frame }
    }

    pub fn is_empty(&self) -> bool {
        self.list.borrow_mut().retain(|entry| entry.handler.is_some());
        self.list.borrow().is_empty()
    }

    pub fn top(&self) -> Option<ScriptHandler> {
        self.list.borrow().iter().rev().find_map(|entry| entry.handler.get())
    }

    /// The engine has just pushed a handler, which is to be the task's.
    pub fn claim(&self) {
        let Some(handler) = self.kind.pop() else { return };
        self.lift();
        let entry = Entry { handler: Some(handler).into(), owner: self.task, covered: self.running.take() };
        self.list.borrow_mut().push(Shared::new(entry));
        self.install();
    }

    /// False if the task has none, so that the call is about everybody's.
    pub fn restore(&self) -> bool {
        let Some(entry) = (!self.is_empty()).then(|| self.list.borrow_mut().pop()).flatten() else { return false };
        let _handler = (entry.owner == self.task).then(|| entry.handler.take());
        self.lift();
        self.running.replace(entry.covered.clone().filter(|_| entry.owner == self.task));
        self.install();
        true
    }

    pub fn lift(&self) {
        if let Some(everybodys) = self.displaced.take() {
            let is_running = !self.kind.replace(everybodys).is_set();
            self.running.replace(self.installed.take().filter(|_| is_running));
        }
    }

    pub fn install(&self) {
        let running = self.running.take();
        let top = self.list.borrow().iter().rev().find_map(|entry| Some((entry.clone(), entry.handler.get()?)));
        if let Some((entry, mut handler)) = top.filter(|_| self.kind == HandlerKind::Error) {
            if running.is_some_and(|running| running.is(&entry)) {
                handler.callable = Value::undefined();
            }
            self.installed.set(entry);
            self.displaced.set(self.kind.replace(handler));
        }
    }

    pub fn bequeath(&self, heir: &Self) {
        if !self.is_empty() {
            heir.list.borrow_mut().clone_from(&self.list.borrow());
        }
    }

    /// The task is ending, and those that it has left in place become everybody's.
    pub fn publish(&self) {
        self.lift();
        let own = self.list.take().into_iter().filter(|entry| entry.owner == self.task);
        for handler in own.filter_map(|entry| entry.handler.take()) {
            let push = || self.kind.push(handler.clone());
            match self.frame.get() {
                Some(frame) => frame(&push),
                None => {
                    push();
                    error_handler::note_set();
                }
            }
        }
    }
}
