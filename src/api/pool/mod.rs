//! `Async\Pool`: drives the state machine in `crate::pool` with real hooks, tasks and time.

mod acquire;
mod breaker;
mod class;
mod creation;
mod hooks;
mod observer;
mod release;
mod report;
mod sharing;
mod upkeep;

use std::cell::{Cell, RefCell};

pub use acquire::Patience;
pub use class::declare;
pub use hooks::{Inspector, inspect_objects_with};
pub use observer::{Event, Observer, end_request};
pub use sharing::Supply;
use slab::Slab;

pub use crate::pool::Damage;
use crate::pool::{Limits, NEVER, Nanos, State, seconds};
use crate::runtime::{FullPool, PoolReports, Runtime, Task, now};
use crate::zend::{
    Array, Class, Exception, Native, NativeClass, Result, Shared, Site, Slot, Tracer, Value, WeakObject, request_local,
};

pub static POOL: NativeClass<Pool> = NativeClass::named("Async\\Pool");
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

    /// Begins a reset without waiting. False if it cannot, and `reset` must be called.
    fn send_reset(&self, _object: &Value) -> bool {
        false
    }

    /// Whether `finish_reset` must succeed before anybody gets the object.
    fn is_resetting(&self, _object: &Value) -> bool {
        false
    }

    fn finish_reset(&self, _object: &Value) -> Result<()> {
        Ok(())
    }

    /// Whether `close` runs PHP code, which may wait.
    fn closes_in_php(&self) -> bool {
        false
    }
    /// The object's capacity stays taken until the task ends that this may return, which stops its query on the server.
    fn close(&self, object: &Value) -> Result<Option<Shared<Task>>>;

    /// Whether an interrupted lease costs a connection, so that a waiter with too little time left may be passed over.
    fn is_costly_to_interrupt(&self) -> bool {
        false
    }

    /// How long `create` may go on after its caller has given up. `None` if it ends with its caller.
    fn background_limit(&self, _caller_has_deadline: bool) -> Option<Nanos> {
        None
    }

    /// Follows a `create` that may outlast its caller, for an object that would otherwise connect at its first use.
    fn warm_up(&self, _object: &Value) -> Result<()> {
        Ok(())
    }

    /// Whether `create` has failed because the server has too many connections.
    fn says_no_room(&self, _failure: &Exception) -> bool {
        false
    }

    /// Takes secrets out of the trace of a failure of `create`.
    fn conceal(&self, _failure: &Exception) {}

    /// Whether only the task that has acquired the object can give it back.
    fn is_tied_to_holder(&self, _object: &Value) -> bool {
        false
    }

    /// Where it reports its queries.
    fn report_to(&self, _observer: &Observer) {}

    /// What ties the object to its holder, a line for each cause.
    fn explain(&self, _object: &Value) -> Vec<String> {
        Vec::new()
    }

    fn note_settings(&self, _limits: Limits, _settings: Timings) {}

    /// When the object was made, if that may have been in an earlier request.
    fn birth(&self, _object: &Value) -> Option<Nanos> {
        None
    }

    /// Drops what the process keeps for later requests.
    fn retire_kept(&self) {}

    fn kept_counts(&self) -> KeptCounts {
        KeptCounts::default()
    }

    /// What is known, without asking its peer, to make an object unusable.
    fn damage(&self, object: &Value) -> Option<Damage>;

    /// This is a forked child, and the object belongs to the parent.
    fn disown(&self, object: &Value);

    fn cache_counts(&self) -> CacheCounts {
        CacheCounts::default()
    }

    fn trace(&self, _tracer: &Tracer) {}
    /// Drops what `trace` reports.
    fn clear(&self) {}
}

/// The connections that the process has kept.
#[derive(Default)]
pub struct KeptCounts {
    pub idle: u64,
    pub reused: u64,
    pub dropped: u64,
}

/// What the statement cache has done.
#[derive(Default)]
pub struct CacheCounts {
    pub hits: u64,
    pub misses: u64,
    pub evictions: u64,
}

#[derive(Clone, Copy)]
pub struct Timings {
    pub acquire_timeout: Nanos,
    pub check_timeout: Nanos,
    pub health_interval: Nanos,
    pub leak_threshold: Nanos,
}

impl Default for Timings {
    fn default() -> Self {
        Self { acquire_timeout: NEVER, check_timeout: NEVER, health_interval: NEVER, leak_threshold: NEVER }
    }
}

struct Lease {
    serial: u64,
    task: u64,
    site: Site,
    reported: bool,
    /// It ends when a call of `with()` returns.
    is_scoped: bool,
}

struct Waiter {
    task: Shared<Task>,
    since: Nanos,
    /// When a `timeout()` around it expires, if the source cares.
    deadline: Nanos,
    /// The pool itself bounds its wait.
    has_limit: bool,
    /// A share in an object would do.
    shares: bool,
}

type Ledger = Shared<RefCell<State<Value, Lease, Waiter>>>;

pub struct Pool {
    id: u64,
    place: Cell<usize>,
    runtime: Shared<Runtime>,
    source: Shared<dyn Source>,
    /// Every object so far was inert and there has been no observer, so acquire and release need not ask the source.
    is_inert: Cell<bool>,
    sheds_load: bool,
    /// A fork or a fatal error starts a new ledger. An operation under way ends on the one that it began on.
    ledger: Slot<Ledger>,
    former_ledgers: RefCell<Vec<Ledger>>,
    object: WeakObject,
    settings: Cell<Timings>,
    strategy: Slot<Value>,
    observer: Observer,
    /// The task that does the background work, while there is one.
    keeper: Slot<Shared<Upkeep>>,
}

struct Upkeep {
    task: Slot<Shared<Task>>,
    /// Empty once the task has started, or the pool has gone before that.
    pool: Slot<Shared<Pool>>,
}

#[derive(Default)]
struct Pools {
    all: RefCell<Slab<Shared<Pool>>>,
    made: Cell<u64>,
    /// In a script that never waits, these would pile up, so new pools take them over.
    idle_keepers: RefCell<Vec<Shared<Upkeep>>>,
    unstarted_keepers: Cell<usize>,
}
request_local!(Pools);

fn all_pools() -> Vec<Shared<Pool>> {
    Pools::with_existing(|pools| pools.all.borrow().iter().map(|(_, pool)| pool.clone()).collect()).unwrap_or_default()
}

fn holdings() -> Vec<(u64, String)> {
    let (mut holdings, now) = (Vec::new(), now());
    for pool in all_pools() {
        for (object, lease, since) in pool.ledger().borrow().leases() {
            let held = format!(
                "an object from pool #{}, acquired at {} {:.3} s ago",
                pool.id,
                lease.site,
                seconds(now - since)
            );
            holdings.push((
                lease.task,
                pool.source.explain(object).iter().fold(held, |text, cause| text + "\n    " + cause),
            ));
        }
    }
    holdings
}

fn full_pools(least_age: Nanos) -> Option<Vec<FullPool>> {
    let (mut wanted, now) = (all_pools(), now());
    wanted.retain(|pool| pool.wanted_since().is_some());
    let describe = |pool: &Shared<Pool>| {
        let ledger = pool.ledger();
        let state = ledger.try_borrow().ok()?;
        let is_tied = |object, lease: &Lease| lease.is_scoped || pool.source.is_tied_to_holder(object);
        let tied = state.leases().filter(|(object, lease, since)| now - since >= least_age && is_tied(object, lease));
        let holders: Vec<_> = tied.map(|(_, lease, _)| lease.task).collect();
        let patient = || state.waiters().iter().filter(|waiter| !waiter.has_limit).map(|waiter| waiter.task.clone());
        (holders.len() == state.size() && state.size() >= state.limits.max).then(|| FullPool {
            id: pool.id,
            holders,
            waiters: patient().collect(),
        })
    };
    (!wanted.is_empty()).then(|| wanted.iter().filter_map(describe).collect())
}

impl Native for Pool {
    const DESTRUCTS: bool = true;

    fn class() -> &'static NativeClass<Self> {
        &POOL
    }

    /// Only a close hook needs this early. Other pools stay open for the destructors that run at the script's end.
    fn destruct(this: &Shared<Self>, _: Option<Exception>) {
        if this.source.closes_in_php() {
            this.close();
        }
    }

    fn weak_object(&self) -> Option<&WeakObject> {
        Some(&self.object)
    }

    fn free(this: Shared<Self>) {
        this.wake_keeper();
        if let Some(keeper) = this.keeper.get().filter(|keeper| keeper.pool.take().is_some()) {
            Pools::get().idle_keepers.borrow_mut().push(keeper);
        }
        Pools::get().all.borrow_mut().try_remove(this.place.get());
        drop(this.start_afresh());
        this.ledger().borrow_mut().close();
        this.strategy.take();
        this.observer.0.take();
        this.source.clear();
    }

    fn trace(&self, tracer: &Tracer) {
        // Reporting less than there is only keeps a cycle for a later collection.
        if let Ok(state) = self.ledger().try_borrow() {
            state.objects().for_each(|object| tracer.add(object));
        }
        self.strategy.peek(|strategy| tracer.add(strategy));
        self.observer.0.peek(|observer| tracer.add(observer.value()));
        self.source.trace(tracer);
    }

    fn show(&self) -> Array {
        self.overview()
    }
}

impl Pool {
    fn new(source: Shared<dyn Source>, limits: Limits, settings: Timings) -> Shared<Self> {
        let (pools, runtime) = (Pools::get(), Runtime::get());
        pools.made.update(|made| made + 1);
        runtime.ask_about_pools_with(PoolReports { holdings, full: full_pools });
        source.note_settings(limits, settings);
        let pool = Shared::new(Self {
            id: pools.made.get(),
            place: Cell::new(0),
            runtime,
            sheds_load: source.is_costly_to_interrupt(),
            source,
            is_inert: Cell::new(true),
            ledger: Some(Shared::new(RefCell::new(State::new(limits)))).into(),
            former_ledgers: RefCell::default(),
            object: WeakObject::default(),
            settings: Cell::new(settings),
            strategy: Slot::default(),
            observer: Observer::default(),
            keeper: Slot::default(),
        });
        pool.source.report_to(&pool.observer);
        pool.place.set(pools.all.borrow_mut().insert(pool.clone()));
        pool
    }

    /// A pool and its `Async\Pool` object. Whoever uses the pool must hold the object.
    pub fn create(source: Shared<dyn Source>, limits: Limits, settings: Timings) -> (Shared<Self>, Value) {
        let pool = Self::new(source, limits, settings);
        let object = POOL.wrap(pool.clone());
        (pool, object)
    }

    #[inline]
    fn ledger(&self) -> Ledger {
        self.ledger.get().expect("a pool always has a ledger")
    }

    fn shared(&self) -> Option<Shared<Self>> {
        Pools::with(|pools| pools.all.borrow().get(self.place.get()).filter(|pool| pool.is(self)).cloned())
    }

    pub fn limits(&self) -> Limits {
        self.ledger().borrow().limits
    }

    pub fn settings(&self) -> Timings {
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
        loop {
            if self.sheds_load && state.idle() > 0 {
                self.pass_over_hopeless(&mut state);
            }
            let Some(waiter) = state.serve() else { break };
            self.runtime.wake(&waiter.task);
        }
        if state.size() < state.limits.min {
            drop(state);
            self.wake_keeper();
        }
    }

    /// Comes before an object goes to the first waiter. Those that are passed over queue up again, at the back.
    fn pass_over_hopeless(&self, state: &mut State<Value, Lease, Waiter>) {
        while let Some((_, first)) = state.waiters().front().filter(|_| state.waiters().len() > 1)
            && first.deadline != NEVER
            && state.pace.is_hopeless(first.since, first.deadline, now())
            && let Some(waiter) = state.turn_away()
        {
            self.runtime.wake(&waiter.task);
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

    pub fn observer(&self) -> &Observer {
        &self.observer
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

/// The script has called `exit()`, and those tasks have been unwound.
pub fn reclaim_objects(dropped_tasks: &foldhash::HashSet<u64>) {
    for pool in all_pools() {
        let _object = pool.object.get();
        pool.reclaim(dropped_tasks);
    }
}

/// The addresses of the objects that the main script has acquired outside `with()`, and so may still use.
pub fn held_by_main_script() -> Vec<usize> {
    let mut held = Vec::new();
    for pool in all_pools() {
        let ledger = pool.ledger();
        let Ok(state) = ledger.try_borrow() else { continue };
        let own = state.leases().filter(|(_, lease, _)| lease.task == pool.runtime.main().id && !lease.is_scoped);
        held.extend(own.map(|(object, ..)| object.address()));
    }
    held
}

/// The tasks that held objects are gone: after a fatal error, or in the child of a fork.
pub fn abandon_objects(forked: bool) {
    if !forked {
        observer::forget_delivery();
    }
    Pools::with_existing(|pools| pools.unstarted_keepers.take());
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
