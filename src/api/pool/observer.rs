//! `Pool::observe()`. Things happen where no PHP code may run, so each task's events wait in an outbox until its call returns.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use foldhash::HashMap;

use crate::pool::{Nanos, seconds};
use crate::runtime::{Attachment, Runtime, Task};
use crate::zend::{
    Callable, Exception, Field, Record, Result, Shared, Slot, Value, exception, mistakes, request_local,
};

static EVENT: Record<4> = Record::named(
    "Async\\PoolEvent",
    [
        ("kind", Field::String),
        ("seconds", Field::Float),
        ("sql", Field::StringOrNull),
        ("error", Field::ObjectOrNull("Throwable")),
    ],
);

/// Where a pool keeps its observer, if it has one.
#[derive(Clone)]
pub struct Observer(pub(super) Shared<Slot<Callable>>);

pub struct Event {
    pub kind: &'static str,
    pub took: Nanos,
    pub sql: Option<Value>,
    pub error: Option<Exception>,
}

struct Outbox {
    task: u64,
    events: RefCell<VecDeque<(Observer, Event)>>,
    /// The query that the running call has sent so far: how long it has taken, and whether it was more than prepared.
    query: Slot<(Observer, Nanos, bool)>,
    /// What an observer does itself is not reported, or it would never end.
    is_muted: Cell<bool>,
    /// The objects that an observer has acquired. Any other that goes back while it waits is its task's.
    borrowed: RefCell<Vec<usize>>,
    /// While an observer runs, what must end with it.
    aside: RefCell<Option<Vec<Shared<dyn Attachment>>>>,
}

/// By the id of the task. It exists only once there is an observer.
#[derive(Default)]
struct Outboxes(RefCell<HashMap<u64, Shared<Outbox>>>);
request_local!(Outboxes);

pub fn declare() {
    EVENT.declare();
}

impl Event {
    pub fn of(kind: &'static str, took: Nanos, error: Option<Exception>) -> Self {
        Self { kind, took, sql: None, error }
    }
}

impl Default for Observer {
    fn default() -> Self {
        Self(Shared::new(Slot::default()))
    }
}

impl Observer {
    /// Whether any pool of this request has had one.
    #[inline]
    pub fn are_any() -> bool {
        Outboxes::with_existing(|_| ()).is_some()
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        self.0.is_some()
    }

    /// A task's connection can go back while it parks, when no outbox may be made. So those that hold one get theirs now.
    pub(super) fn set(&self, callback: Option<Callable>, holders: impl Iterator<Item = Shared<Task>>) {
        Outboxes::get();
        holders.for_each(|task| drop(Outbox::of(&task)));
        drop(self.0.replace(callback));
    }

    #[cold]
    pub fn note(&self, task: &Task, event: Event) {
        if let Some(outbox) = self.is_set().then(|| Outbox::of(task)).flatten() {
            outbox.events.borrow_mut().push_back((self.clone(), event));
        }
    }

    /// As `note`, for the running task's lease of that object, which begins or ends.
    #[cold]
    pub(super) fn note_lease(&self, object: usize, event: Event) {
        let Some(outbox) = Outbox::existing().filter(|outbox| outbox.is_muted.get()) else {
            return self.note(&Runtime::task(), event);
        };
        let mut borrowed = outbox.borrowed.borrow_mut();
        match borrowed.iter().position(|own| *own == object) {
            _ if event.kind == "acquire" => borrowed.extend(event.error.is_none().then_some(object)),
            Some(place) => _ = borrowed.swap_remove(place),
            None => outbox.events.borrow_mut().push_back((self.clone(), event)),
        }
    }

    /// The running task's call has spent that long in a driver. `conclude_query` makes one event of all such times.
    pub fn note_driver_time(&self, took: Nanos, has_run: bool) {
        if let Some(outbox) = self.is_set().then(|| Outbox::of(&Runtime::task())).flatten() {
            let (before, had_run) = outbox.query.take().map_or((0, false), |(_, took, has_run)| (took, has_run));
            outbox.query.set((self.clone(), before + took, had_run || has_run));
        }
    }

    /// The running task's call is over. `describe` gives its SQL and its error. What was only prepared counts if it failed.
    pub fn conclude_query(describe: impl FnOnce() -> (Option<Value>, Option<Exception>)) {
        let Some(outbox) = Outbox::running() else { return };
        let Some((observer, took, has_run)) = outbox.query.take() else { return };
        outbox.is_muted.set(true);
        let (sql, error) = describe();
        outbox.is_muted.set(false);
        if has_run || error.is_some() && sql.is_some() {
            let mut events = outbox.events.borrow_mut();
            let place = events.iter().rposition(|(_, event)| event.kind == "acquire").map_or(0, |last| last + 1);
            events.insert(place, (observer, Event { kind: "query", took, sql, error }));
        }
    }

    /// Whether the running code is an observer's.
    pub fn is_running() -> bool {
        Outbox::existing().is_some_and(|outbox| outbox.aside.borrow().is_some())
    }

    /// The attachment ends when the running observer returns.
    pub fn end_with_it(attachment: Shared<dyn Attachment>) {
        if let Some(outbox) = Outbox::existing() {
            outbox.aside.borrow_mut().get_or_insert_default().push(attachment);
        }
    }

    /// Calls the observers with the running task's events. Only an exit is left pending.
    #[inline]
    pub fn deliver() {
        if let Some(outbox) = Outbox::running() {
            outbox.deliver();
        }
    }
}

impl Outbox {
    #[inline]
    fn existing() -> Option<Shared<Self>> {
        Outboxes::with_existing(|all| all.0.borrow().get(&Runtime::with(Runtime::current_id)).cloned())?
    }

    #[inline]
    fn running() -> Option<Shared<Self>> {
        Self::existing().filter(|outbox| !outbox.is_muted.get())
    }

    fn of(task: &Task) -> Option<Shared<Self>> {
        if let Some(known) = Outboxes::with(|all| all.0.borrow().get(&task.id).cloned()) {
            return (!known.is_muted.get()).then_some(known);
        }
        if task.is_done() || Runtime::with(Runtime::is_parking) {
            return None;
        }
        let (events, query, is_muted, borrowed, aside) = Default::default();
        let outbox = Shared::new(Self { task: task.id, events, query, is_muted, borrowed, aside });
        Outboxes::with(|all| all.0.borrow_mut().insert(task.id, outbox.clone()));
        task.attach(outbox.clone().unsize(|inner| inner));
        Some(outbox)
    }

    #[inline(never)]
    fn deliver(&self) {
        if self.events.borrow().is_empty() || self.is_muted.replace(true) {
            return;
        }
        let next = || self.events.borrow_mut().pop_front();
        while let Some((observer, Event { kind, took, sql, error })) = next() {
            let error = error.filter(|error| !error.is_exit()).map(|error| error.value().clone());
            let call = |callback: Callable| {
                callback.call(&[EVENT.make([kind.into(), seconds(took).into(), sql.into(), error.into()])?])
            };
            self.aside.replace(Some(Vec::new()));
            warn_on_failure("the observer", || {
                let outcome = observer.0.get().map(call).transpose().map(drop);
                self.aside
                    .take()
                    .into_iter()
                    .flatten()
                    .for_each(|attachment| exception::set_aside(|| attachment.ended()));
                outcome
            });
        }
        self.is_muted.set(false);
    }
}

/// Runs a hook whose exception is nobody's to catch.
pub(super) fn warn_on_failure(what: &str, hook: impl FnOnce() -> Result<()>) {
    exception::set_aside(|| match exception::catch(Runtime::get().shield(hook).and_then(|()| exception::check())) {
        Err(exit) if exit.is_exit() => drop(exit.throw()),
        Err(failure) => mistakes::warn_aside(&format!("Async\\Pool: {what} threw {}", failure.summary())),
        Ok(()) => {}
    });
}

impl Attachment for Outbox {
    fn follows_switches(&self) -> bool {
        false
    }

    /// The observer still finds the context of what it is told.
    fn scope_ending(&self) {
        self.deliver();
    }

    fn ended(&self) {
        self.is_muted.set(false);
        self.deliver();
        let _this = Outboxes::with(|all| all.0.borrow_mut().remove(&self.task));
    }

    fn is_spent(&self) -> bool {
        false
    }
}

/// A fatal error may have struck inside an observer.
pub(super) fn forget_delivery() {
    if let Some(outbox) = Outbox::existing() {
        outbox.is_muted.set(false);
        outbox.aside.take();
    }
}

/// Lets go of the script's values while that is still possible.
pub fn end_request() {
    Outboxes::with_existing(|all| all.0.take());
}
