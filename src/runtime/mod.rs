//! Tasks on fibers: scheduling, scopes, cancellation, timers, socket readiness, and work on other threads.
//!
//! There is no scheduler fiber. A task that waits picks the next one and switches straight to it, and if none is ready
//! it sleeps in the reactor itself. Timers and sockets only ever wake tasks, so no PHP code runs inside the scheduler.
//!
//! `Runtime` is made of parts that know nothing of it: `task`, `admission`, `fibers`, `timer`, `reactor`, `mailbox`, `stall`
//! and `ending`. The other files say what it does with them.

mod admission;
mod callback_runner;
mod cancellation;
mod context;
mod deadlock;
mod dump;
mod ending;
mod exceptions;
mod fibers;
mod gate;
mod group;
mod join;
mod keeper;
mod lock;
mod mailbox;
mod race;
mod reactor;
mod running;
mod scheduler;
mod scope;
mod shutdown;
pub mod signals;
mod sleep;
mod sockets;
mod stall;
mod starting;
pub mod system;
mod task;
pub mod threads;
mod timer;
pub mod traps;
mod wait;
mod wait_queue;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

pub use callback_runner::CallbackRunner;
pub use dump::abridge;
pub use exceptions::{CANCELLED, DEADLOCK, TIMEOUT};
pub use gate::Gate;
pub use group::{CancelToken, Group};
pub use keeper::{StateKeeper, keep_state_with, prepare_for_tasks_with};
pub use lock::Lock;
pub use system::now;
pub use task::{Answer, Attachment, Descent, Inheritance, Job, Kind, OnInterrupt, Subject, Task, Write};
pub use wait::Wait;
pub use wait_queue::WaitQueue;

use crate::pool::Nanos;
use crate::zend::{Callable, Room, Shared, Slot, ini, request_local};

/// What the runtime can ask about pools.
#[derive(Clone, Copy)]
pub struct PoolReports {
    /// Each lease, after the id of its task.
    pub holdings: fn() -> Vec<(u64, String)>,
    /// The full pools whose leases are all at least that old. `None` if no pool has a waiter.
    pub full: fn(Nanos) -> Option<Vec<FullPool>>,
}

/// A pool whose objects can come back only through their holders.
pub struct FullPool {
    pub id: u64,
    pub holders: Vec<u64>,
    /// Those that wait with no limit of the pool's.
    pub waiters: Vec<Shared<Task>>,
}

pub fn declare() {
    crate::zend::fiber::declare();
    exceptions::declare();
}

pub struct Runtime {
    main: Shared<Task>,
    current: Slot<Shared<Task>>,
    ready: RefCell<VecDeque<Shared<Task>>>,
    /// How many more ready tasks run before timers and sockets get their turn.
    round: Cell<usize>,
    /// The scopes of the script's own tasks, of its daemons, and of the extension's tasks.
    root: Shared<task::Scope>,
    background: Shared<task::Scope>,
    internal: Shared<task::Scope>,
    /// Tasks that have not ended, the main script aside.
    alive: Cell<usize>,
    last_id: Cell<u64>,
    has_had_tasks: Cell<bool>,
    clock: Cell<u64>,
    last_poll: Cell<Nanos>,
    spare_rooms: RefCell<Vec<Room<Task>>>,
    fibers: fibers::Fibers,
    admission: admission::Admission,
    timers: timer::Timers,
    reactor: reactor::Reactor,
    threads: mailbox::Waiters,
    ending: ending::Ending,
    stall: stall::Stall,
    /// The task that is in `watch_as_loop`.
    loop_waiter: Slot<Shared<Task>>,
    abandonments: Cell<u32>,
    interruptions: Cell<u64>,
    pools: Cell<Option<PoolReports>>,
    is_inspection_due: Cell<bool>,
    spawn_hooks: Slot<Shared<Vec<Callable>>>,
}
request_local!(Runtime);

impl Default for Runtime {
    fn default() -> Self {
        let root = Shared::new(task::Scope::default());
        let main = Shared::new(Task::main(root.clone()));
        Self {
            current: Some(main.clone()).into(),
            main,
            ready: RefCell::default(),
            round: Cell::new(0),
            root,
            background: Shared::new(task::Scope::default()),
            stall: stall::Stall::new(ini::stall_warning() != 0),
            loop_waiter: Slot::default(),
            abandonments: Cell::new(0),
            interruptions: Cell::new(0),
            internal: Shared::new(task::Scope::default()),
            alive: Cell::new(0),
            last_id: Cell::new(0),
            has_had_tasks: Cell::new(false),
            clock: Cell::new(0),
            last_poll: Cell::new(0),
            spare_rooms: RefCell::default(),
            fibers: fibers::Fibers::default(),
            admission: admission::Admission::default(),
            timers: timer::Timers::default(),
            reactor: reactor::Reactor::default(),
            threads: mailbox::Waiters::default(),
            ending: ending::Ending::new(),
            pools: Cell::default(),
            is_inspection_due: Cell::default(),
            spawn_hooks: Slot::default(),
        }
    }
}

impl Runtime {
    #[inline]
    pub fn current(&self) -> Shared<Task> {
        self.current.get().expect("some task is always current")
    }

    #[inline(always)]
    pub fn current_id(&self) -> u64 {
        self.current.read(|task| task.id).unwrap_or_default()
    }

    /// As `current_id`, for something that is put in the task's name.
    #[inline(always)]
    pub fn id_for_record(&self) -> u64 {
        self.current.read(|task| (task.is_known.set(true), task.id).1).unwrap_or_default()
    }

    #[inline(always)]
    pub fn must_stop(&self) -> bool {
        self.current.read(Task::must_stop) == Some(true)
    }

    pub fn main(&self) -> &Shared<Task> {
        &self.main
    }

    /// Whether blocking would hold anything up: another task, or a deadline or a cancellation of this one.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.alive.get() > 0 || self.main.inner.is_some()
    }

    /// Whether there is a runtime, and it is active.
    #[inline]
    pub fn is_in_use() -> bool {
        Self::with_existing(Self::is_active) == Some(true)
    }

    /// Whether the script has spawned a task. Those of the extension do not count.
    #[inline]
    pub fn has_had_tasks() -> bool {
        Self::with_existing(|runtime| runtime.has_had_tasks.get()) == Some(true)
    }

    /// The runtime, if it is active.
    #[inline]
    pub fn active() -> Option<Shared<Self>> {
        Self::is_in_use().then(Self::get)
    }

    pub fn existing() -> Option<Shared<Self>> {
        Self::with_existing(|_| Self::get())
    }

    /// The running task.
    #[inline]
    pub fn task() -> Shared<Task> {
        Self::with(Self::current)
    }

    /// Whether a task other than the running one is alive.
    pub fn has_other_tasks(&self) -> bool {
        self.alive.get() > 0
    }

    /// Whether another task would run if this one let it.
    pub fn has_ready_tasks(&self) -> bool {
        !self.ready.borrow().is_empty()
    }

    /// Those that have not ended, the main script aside.
    pub fn count_tasks(&self) -> usize {
        self.alive.get()
    }

    /// How often a fork or a fatal error has taken all other tasks away.
    #[inline]
    pub fn abandonments(&self) -> u32 {
        self.abandonments.get()
    }

    /// It changes whenever a task is cancelled, interrupted or abandoned.
    #[inline]
    pub fn interruptions(&self) -> u64 {
        self.interruptions.get()
    }

    fn count_interruption(&self) {
        self.interruptions.update(|count| count + 1);
    }

    /// A number above all earlier ones, for telling which of two events came first.
    pub fn tick(&self) -> u64 {
        self.clock.update(|clock| clock + 1);
        self.clock.get()
    }
}
