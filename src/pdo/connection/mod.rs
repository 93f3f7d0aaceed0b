//! One connection of a stock driver, whether it is a plain PDO's or a pool's.
//!
//! All that the request knows of it is in `Connection`. What only one database has lives with its driver.

mod accepted;
mod attributes;
mod cache;
mod call;
mod closing;
mod deferred;
mod escort;
mod handover;
mod levels;
mod membership;
mod pin_origins;
mod plain;
mod postponed;
mod prepared;
mod registry;
mod reset;
mod revival;
mod run;
mod settings;
mod stored_code;
mod task_state;
mod temporaries;
mod unexamined;
mod unread;

pub use attributes::{AttributeValue, AttributeValues};
pub use cache::StatementCache;
pub use call::enter_gate;
pub use levels::{Exclusion, Membership, Placement};
pub use pin_origins::running_sql;
pub use plain::PlainSession;
pub use postponed::KnownSetUps;
pub use prepared::PreparedRef;
pub use registry::Connections;
pub use revival::CustomSettings;
pub use run::CallText;
pub use settings::Originals;
pub use stored_code::Catalogue;
pub use task_state::TaskState;
pub use unread::report_lost_write;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use foldhash::HashMap;

use crate::pdo::{
    driver::{PreparedName, Riders},
    ffi::DriverHandle,
    keep::KeepPermit,
    pool::{ConnectionInit, TaskSession},
    rules::{ConnectionState, DriverStatus, Handover, PinReasons, PreparedStatements, Rules},
};
use crate::pool::{Damage, Nanos};
use crate::runtime::{Gate, Runtime, Task, now, system};
use crate::sql::Stake;
use crate::zend::{Result, Shared, Site, Slot, Value};
use attributes::Attributes;
use levels::Levels;
use pin_origins::PinOrigins;
use postponed::Postponed;
use settings::Settings;
use unexamined::Unexamined;
use unread::Unread;

/// The result of a call that may wait. Other tasks may have run meanwhile, so what was checked before it may not hold after.
pub type Waited<T> = Result<T>;

pub struct Connection {
    handle: Rc<DriverHandle>,
    state: Cell<ConnectionState>,
    all_prepared: RefCell<PreparedStatements<PreparedName>>,
    /// Only a connection that is a pool's, or may be kept, has one, and saves round trips.
    pub cache: Slot<Rc<StatementCache>>,
    last_used: Cell<Nanos>,
    pub postponed: Postponed,
    pub deferred: deferred::Deferred,
    pub attributes: Attributes,
    pub unread: Unread,
    pub pin_origins: PinOrigins,
    /// Where the open transaction began.
    pub began_at: Slot<Site>,

    // The calls on it.
    pub gate: Gate,
    /// A ping that is interrupted leaves nothing to stop on the server.
    pub is_pinging: Cell<bool>,
    /// A reset has been sent, and its answer is unread.
    pub is_resetting: Cell<bool>,
    /// It is a pipeline for the reads of several tasks, and takes no other call.
    pub is_shared: Cell<bool>,
    /// What the last statement may leave behind if the connection is cut before all of its answer has been read.
    pub stake: Cell<Option<Stake>>,
    /// Those of the call under way, until its driver takes them.
    riders: Cell<Option<Box<Riders>>>,
    /// The call under way waits for a lock of that task's, and has been asked to stop.
    pub deadlocked_with: Cell<Option<u64>>,
    /// The task that is stopping the interrupted query on the server.
    cancellation: Slot<Shared<Task>>,

    // The tasks that use it.
    /// The task that has run the last statement.
    last_task: Slot<Shared<TaskState>>,
    pub handover: Cell<Handover>,
    /// Behind a pooler, whether the last task's transaction has forgotten what other clients have drawn from sequences.
    has_cleared_ids: Cell<bool>,
    pub levels: Levels,
    pub settings: Settings,
    pub unexamined: Unexamined,
    /// Its pool's, or else its own.
    catalogue: RefCell<Option<Rc<Catalogue>>>,
    /// How long saving a task's insert id takes. It rises only slowly, because a busy scheduler stretches single samples.
    saving_time: Cell<Nanos>,
    /// The tasks that use its own PDO object, by their ids.
    plain_sessions: RefCell<HashMap<u64, Shared<PlainSession>>>,
    /// The task that has it from a pooled PDO.
    pub holder: Slot<Shared<TaskSession>>,
    /// The holder could not release it, because another task was in a call on it.
    is_release_due: Cell<bool>,
    /// How many calls of tasks have yet to note what they have done.
    runs: Cell<u32>,
    /// How many executions have yet to note their rows.
    executions: Cell<u32>,

    // Its pool.
    /// It is empty while the init hook runs.
    init: Slot<Shared<ConnectionInit>>,
    check_timeout: Slot<Rc<Cell<Nanos>>>,
    /// How many of the pool's registered callbacks it has got.
    pub callbacks: Cell<usize>,
    pub permit: Slot<KeepPermit>,
    /// The options of its plain PDO, if an earlier request has kept it, until it first sends something.
    pub unconfirmed: Slot<Value>,
    pub custom_settings: RefCell<CustomSettings>,
}

impl Connection {
    fn new(handle: Rc<DriverHandle>) -> Shared<Self> {
        Shared::new(Self {
            all_prepared: PreparedStatements::new(handle.rules()).into(),
            handle,
            last_used: now().into(),
            state: Cell::default(),
            cache: Slot::default(),
            postponed: Postponed::default(),
            deferred: Default::default(),
            attributes: Attributes::default(),
            unread: Unread::default(),
            pin_origins: PinOrigins::default(),
            began_at: Slot::default(),
            gate: Gate::default(),
            is_pinging: Cell::default(),
            is_resetting: Cell::default(),
            is_shared: Cell::default(),
            stake: Cell::default(),
            cancellation: Slot::default(),
            last_task: Slot::default(),
            handover: Cell::default(),
            has_cleared_ids: Cell::default(),
            levels: Levels::default(),
            settings: Settings::default(),
            unexamined: Unexamined::default(),
            catalogue: RefCell::default(),
            riders: Cell::default(),
            deadlocked_with: Cell::default(),
            saving_time: Cell::default(),
            plain_sessions: RefCell::default(),
            holder: Slot::default(),
            is_release_due: Cell::default(),
            executions: Cell::default(),
            runs: Cell::default(),
            init: Slot::default(),
            check_timeout: Slot::default(),
            callbacks: Cell::default(),
            permit: Slot::default(),
            unconfirmed: Slot::default(),
            custom_settings: RefCell::default(),
        })
    }

    pub fn handle(&self) -> &Rc<DriverHandle> {
        &self.handle
    }

    pub fn rules(&self) -> &'static Rules {
        self.handle.rules()
    }

    pub fn state(&self) -> ConnectionState {
        self.state.get()
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut ConnectionState) -> T) -> T {
        let mut state = self.state.get();
        let result = change(&mut state);
        self.state.set(state);
        result
    }

    /// A connection that we have closed counts as lost, whatever the client library thinks.
    pub fn status(&self) -> DriverStatus {
        if self.is_open() { self.handle.status() } else { DriverStatus::LOST }
    }

    pub fn is_open(&self) -> bool {
        self.state().is_open()
    }

    pub fn is_usable(&self) -> bool {
        !self.status().is_lost
    }

    pub fn is_in_call(&self) -> bool {
        self.state().is_in_call()
    }

    /// Whether it is open, in that epoch and in no call.
    #[inline(always)]
    pub fn is_at_ease_in(&self, epoch: u64) -> bool {
        let state = self.state();
        state.is_open() && state.epoch() == epoch && !state.is_in_call()
    }

    pub fn is_in_run(&self) -> bool {
        self.runs.get() > 0
    }

    pub fn epoch(&self) -> u64 {
        self.state().epoch()
    }

    pub fn last_used(&self) -> Nanos {
        self.last_used.get()
    }

    pub fn is_pooled(&self) -> bool {
        self.init.is_some()
    }

    pub fn pin_reasons(&self) -> PinReasons {
        let status = self.status();
        let rows = if status.is_lost { PinReasons::empty() } else { self.unread.pin_reasons() };
        let mut reasons = self.state().pin_reasons(status, rows, self.unread.has_leftovers());
        reasons.set(PinReasons::SETTINGS, self.settings.has_unread());
        reasons.set(PinReasons::MEMBERS, !self.levels.is_empty());
        reasons
    }

    pub fn damage(&self) -> Option<Damage> {
        self.state().damage(self.status())
    }

    /// Whether the server has closed the connection while its task had it, with no call failing. A reply that is no older
    /// than `trusted_for` saves the look at the socket.
    pub fn has_died_unnoticed(&self, trusted_for: Nanos) -> bool {
        let is_in_doubt = self.unread.was_read_late.get() || now() - self.last_used() >= trusted_for;
        let has_died = is_in_doubt && self.handle().socket().is_some_and(system::has_hung_up);
        self.unread.was_read_late.set(has_died);
        has_died
    }

    pub fn is_held_by_other(&self, task: &Task) -> bool {
        self.gate.is_held_by_other(task) && (self.gate.inside().is_some() || !self.has_member(task))
    }

    pub fn is_held_by(&self, task: &Task) -> bool {
        self.gate.is_kept_by(task.id) || self.gate.inside().is_some_and(|inside| inside.is(task))
    }

    /// Whether a task that will never run again has left something unfinished on it.
    pub fn is_orphaned(&self) -> bool {
        self.gate.is_orphaned() || self.is_in_call()
    }

    /// Lets it pass to another task, if nothing pins it any more.
    pub fn pass_on_if_free(&self) {
        self.end_turn_if_free();
        if !self.levels.is_empty() {
            self.pass_turn_if_free();
        }
        self.ask_holder_to_release();
    }

    #[inline(never)]
    fn ask_holder_to_release(&self) {
        if let Some(holder) = self.holder.get() {
            holder.release_if_due(Runtime::with(Runtime::current_id) != holder.task);
        }
    }

    /// The holder is asked again when the call that is under way has ended.
    pub fn release_after_call(&self) {
        self.is_release_due.set(true);
    }

    #[inline(always)]
    fn release_if_postponed(&self) {
        if self.is_release_due.get() && self.executions.get() == 0 && self.gate.inside().is_none() && !self.is_in_run()
        {
            self.is_release_due.set(false);
            self.ask_holder_to_release();
        }
        if !self.levels.is_empty() && self.executions.get() == 0 && !self.is_in_run() {
            self.pass_turn_if_free();
        }
    }

    /// A statement makes a call, and then notes the rows that it has left to come. The connection must not pass on in between.
    pub fn begin_execution(&self) {
        self.executions.update(|count| count + 1);
    }

    pub fn end_execution(&self) {
        self.executions.update(|count| count - 1);
        self.release_if_postponed();
    }
}
