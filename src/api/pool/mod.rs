//! `Async\Pool`: drives the state machine in `crate::pool` with real hooks, tasks and time.

mod acquire;
mod breaker;
mod class;
mod hooks;
mod release;
mod report;
mod upkeep;

use std::cell::{Cell, RefCell};

pub use acquire::Patience;
pub use class::{POOL, declare};
pub use hooks::{Inspector, inspect_objects_with};
use slab::Slab;

use crate::pool::{Limits, NEVER, Nanos, State};
use crate::runtime::{Runtime, Task};
use crate::zend::{Class, Exception, Result, Shared, Site, Slot, Tracer, Value, WeakObject, exception, request_local};

pub static POOL_EXCEPTION: Class = Class::named("Async\\PoolException");
pub static UNAVAILABLE: Class = Class::named("Async\\ServiceUnavailableException");

/// Where a pool's objects come from, and how they are looked after.
pub trait Source {
    fn create(&self) -> Result<Value>;

    /// Whether the object will never need a ping or a reset, and never show damage.
    fn is_inert(&self, _object: &Value) -> bool {
        false
    }

    /// Whether an idle object must be pinged before it is handed out. Health checks ping it in any case.
    fn needs_ping(&self, object: &Value) -> bool;
    fn ping(&self, object: &Value) -> Result<bool>;

    fn needs_reset(&self, object: &Value) -> bool;
    fn reset(&self, object: &Value) -> Result<()>;

    /// Whether `close` runs PHP code, which may wait.
    fn closes_in_php(&self) -> bool {
        false
    }
    fn close(&self, object: &Value) -> Result<()>;

    /// What is known, without asking its peer, to make an object unusable.
    fn damage(&self, object: &Value) -> Option<Damage>;

    /// This is a forked child, and the object belongs to the parent.
    fn disown(&self, object: &Value);

    /// Hits, misses and evictions of the statement cache.
    fn cache_counts(&self) -> [u64; 3] {
        [0; 3]
    }

    fn trace(&self, _tracer: &Tracer) {}
    /// Drops what `trace` reports.
    fn clear(&self) {}
}

#[derive(Clone, Copy, PartialEq)]
pub enum Damage {
    Interrupted,
    Lost,
    /// It has state that no reset can undo.
    Unresettable,
    /// The server no longer takes writes, so the other objects are of no use either.
    Demoted,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub acquire_timeout: Nanos,
    pub check_timeout: Nanos,
    pub health_interval: Nanos,
    pub leak_threshold: Nanos,
}

impl Default for Settings {
    fn default() -> Self {
        Self { acquire_timeout: NEVER, check_timeout: NEVER, health_interval: NEVER, leak_threshold: NEVER }
    }
}

struct Lease {
    serial: u64,
    task: u64,
    site: Site,
    reported: bool,
}

struct Waiter {
    task: Shared<Task>,
    since: Nanos,
}

type Ledger = Shared<RefCell<State<Value, Lease, Waiter>>>;

pub struct Pool {
    id: u64,
    place: Cell<usize>,
    runtime: &'static Runtime,
    source: Shared<dyn Source>,
    /// Every object so far was inert, so acquire and release need not ask the source.
    is_inert: Cell<bool>,
    /// A fork or a fatal error starts a new ledger. An operation under way ends on the one that it began on.
    ledger: Slot<Ledger>,
    former_ledgers: RefCell<Vec<Ledger>>,
    object: WeakObject,
    settings: Cell<Settings>,
    strategy: Slot<Value>,
    /// The task that does the background work, while there is one.
    keeper: Slot<Shared<Task>>,
}

#[derive(Default)]
struct Pools {
    all: RefCell<Slab<Shared<Pool>>>,
    made: Cell<u64>,
}
request_local!(Pools);

fn all_pools() -> Vec<Shared<Pool>> {
    Pools::existing().map_or_else(Vec::new, |pools| pools.all.borrow().iter().map(|(_, pool)| pool.clone()).collect())
}

impl Pool {
    fn new(source: Shared<dyn Source>, limits: Limits, settings: Settings) -> Shared<Self> {
        let (pools, runtime) = (Pools::get(), Runtime::get());
        pools.made.update(|made| made + 1);
        runtime.describe_holdings_with(report::holdings);
        let pool = Shared::new(Self {
            id: pools.made.get(),
            place: Cell::new(0),
            runtime,
            source,
            is_inert: Cell::new(true),
            ledger: Some(Shared::new(RefCell::new(State::new(limits)))).into(),
            former_ledgers: RefCell::default(),
            object: WeakObject::default(),
            settings: Cell::new(settings),
            strategy: Slot::default(),
            keeper: Slot::default(),
        });
        pool.place.set(pools.all.borrow_mut().insert(pool.clone()));
        pool
    }

    /// A pool and its `Async\Pool` object. Whoever uses the pool must hold the object.
    pub fn create(source: Shared<dyn Source>, limits: Limits, settings: Settings) -> (Shared<Self>, Value) {
        let pool = Self::new(source, limits, settings);
        let object = POOL.wrap(pool.clone());
        pool.object.set(&object);
        (pool, object)
    }

    #[inline]
    fn ledger(&self) -> Ledger {
        self.ledger.get().expect("a pool always has a ledger")
    }

    fn shared(&self) -> Option<Shared<Self>> {
        Pools::get().all.borrow().get(self.place.get()).filter(|pool| pool.is(self)).cloned()
    }

    pub fn limits(&self) -> Limits {
        self.ledger().borrow().limits
    }

    pub fn settings(&self) -> Settings {
        self.settings.get()
    }

    /// Since when the first waiter has been waiting.
    #[inline]
    pub fn wanted_since(&self) -> Option<Nanos> {
        self.ledger().borrow().waiters().front().map(|(_, waiter)| waiter.since)
    }

    /// Wakes every waiter that can be served.
    #[inline]
    fn serve(&self, ledger: &Ledger) {
        let mut state = ledger.borrow_mut();
        while let Some(waiter) = state.serve() {
            self.runtime.wake(&waiter.task);
        }
        if state.size() < state.limits.min {
            drop(state);
            self.wake_keeper();
        }
    }

    fn turn_waiters_away(&self) {
        let ledger = self.ledger();
        std::iter::from_fn(|| ledger.borrow_mut().turn_away()).for_each(|waiter| self.runtime.wake(&waiter.task));
    }

    /// Runs a ping or a reset within `checkTimeout`.
    pub fn checked<T>(&self, hook: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.settings.get().check_timeout {
            NEVER => hook(),
            limit => self.runtime.timeout(limit, hook),
        }
    }

    /// Runs a hook whose exception is nobody's to catch.
    fn warn_on_failure(&self, what: &str, hook: impl FnOnce() -> Result<()>) {
        exception::set_aside(|| match exception::catch(self.runtime.shield(hook).and_then(|()| exception::check())) {
            Err(exit) if exit.is_exit() => drop(exit.throw()),
            Err(failure) => exception::warn(&format!("Async\\Pool: {what} threw {}", failure.summary())),
            Ok(()) => {}
        });
    }

    /// Forgets every object and waiter.
    fn start_afresh(&self) -> Ledger {
        let former = self.ledger();
        self.ledger.set(Shared::new(RefCell::new(former.borrow().successor())));
        former.borrow_mut().close();
        former
    }
}

/// Whether an exception says that the task must stop, and nothing about the object.
fn is_interruption(exception: &Exception) -> bool {
    exception.is_exit() || exception.value().is_a(&crate::runtime::CANCELLED)
}

/// The tasks that held objects are gone: after a fatal error, or in the child of a fork.
pub fn abandon_objects(forked: bool) {
    for pool in all_pools() {
        let former = pool.start_afresh();
        let objects: Vec<_> = former.borrow().objects().cloned().collect();
        for object in objects {
            if forked {
                pool.source.disown(&object);
            }
            object.abandon();
        }
        pool.former_ledgers.borrow_mut().push(former);
        pool.keeper.take();
    }
}
