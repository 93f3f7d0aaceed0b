//! Tasks on fibers: scheduling, scopes, cancellation, timers, socket readiness, and work on other threads.
//!
//! There is no scheduler fiber. A task that waits picks the next one and switches straight to it, and if none is ready
//! it sleeps in the reactor itself. Timers and sockets only ever wake tasks, so no PHP code runs inside the scheduler.

#![deny(unsafe_code)]

mod admission;
mod dump;
pub mod ending;
mod gate;
mod join;
#[allow(unsafe_code)]
pub mod reactor;
mod scheduler;
mod scope;
#[allow(unsafe_code)]
pub mod system;
mod task;
pub mod threads;
mod timer;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

pub use dump::{Holdings, Wait};
pub use gate::Gate;
pub use system::now;
pub use task::{Attachment, Job, Kind, OnInterrupt, Task};

use crate::zend::{Class, Room, Shared, Slot, exception, request_local};

pub static CANCELLED: Class = Class::named("Async\\CancelledException");
pub static TIMEOUT: Class = Class::named("Async\\TimeoutException");
pub static DEADLOCK: Class = Class::named("Async\\DeadlockException");

pub fn declare() {
    crate::zend::fiber::declare();
    CANCELLED.declare_subclass(&exception::ERROR);
    TIMEOUT.declare_subclass(&exception::RUNTIME);
    DEADLOCK.declare_subclass(&exception::RUNTIME);
}

pub struct Runtime {
    main: Shared<Task>,
    current: Slot<Shared<Task>>,
    ready: RefCell<VecDeque<Shared<Task>>>,
    /// How many more ready tasks run before timers and sockets get their turn.
    round: Cell<usize>,
    /// The scope of the script's own tasks, and that of the extension's.
    root: Shared<scope::Scope>,
    internal: Shared<scope::Scope>,
    /// Tasks that have not ended, the main script aside.
    alive: Cell<usize>,
    last_id: Cell<u64>,
    clock: Cell<u64>,
    spare_rooms: RefCell<Vec<Room<Task>>>,
    fibers: scheduler::Fibers,
    admission: admission::Admission,
    timers: timer::Timers,
    reactor: reactor::Reactor,
    threads: threads::Waiters,
    ending: ending::Ending,
    holdings: Cell<Option<Holdings>>,
}
request_local!(Runtime);

impl Default for Runtime {
    fn default() -> Self {
        let root = Shared::new(scope::Scope::default());
        let main = Shared::new(Task::main(root.clone()));
        Self {
            current: Some(main.clone()).into(),
            main,
            ready: RefCell::default(),
            round: Cell::new(0),
            root,
            internal: Shared::new(scope::Scope::default()),
            alive: Cell::new(0),
            last_id: Cell::new(0),
            clock: Cell::new(0),
            spare_rooms: RefCell::default(),
            fibers: scheduler::Fibers::default(),
            admission: admission::Admission::default(),
            timers: timer::Timers::default(),
            reactor: reactor::Reactor::default(),
            threads: threads::Waiters::default(),
            ending: ending::Ending::new(),
            holdings: Cell::new(None),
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

    #[inline(always)]
    pub fn is_cancelled(&self) -> bool {
        self.current.read(Task::is_cancelled) == Some(true)
    }

    pub fn main(&self) -> &Shared<Task> {
        &self.main
    }

    /// Whether blocking would hold anything up: another task, or a deadline or a cancellation of this one.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.alive.get() > 0 || self.main.inner.is_some()
    }

    /// The runtime, if it is active.
    #[inline]
    pub fn active() -> Option<&'static Self> {
        Self::existing().filter(|runtime| runtime.is_active())
    }

    /// Whether a task other than the running one is alive.
    pub fn has_other_tasks(&self) -> bool {
        self.alive.get() > 0
    }

    /// A number above all earlier ones, for telling which of two events came first.
    pub fn tick(&self) -> u64 {
        self.clock.update(|clock| clock + 1);
        self.clock.get()
    }
}
