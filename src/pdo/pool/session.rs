//! One task's use of a pooled PDO: which connection it has, and for how long. The rules are those of `LeaseState`.

use std::cell::{Cell, RefCell};

use super::{LeasedConnection, PooledPdo};
use crate::pdo::{
    connection::{AttributeValues, Connection, Membership, TaskState, Waited},
    ffi::{CoreAttribute, Dbh, throw_closed},
    pipeline::SharedPipeline,
    rules::{Demand, LeaseState, Loss, PinReasons, Rules},
};
use crate::pool::{Damage, Reason};
use crate::runtime::{Runtime, Task, now};
use crate::sql::Effects;
use crate::zend::{Result, Shared, Slot, Thrown, Value};

pub struct TaskSession {
    pub pdo: Shared<PooledPdo>,
    pub task: u64,
    pub state: Shared<TaskState>,
    /// Its own values of what PDO keeps in the handle. While the handle shows them, these are the ones that they have displaced.
    failed_query: Slot<Value>,
    pub(super) core_attributes: RefCell<Vec<(i64, CoreAttribute)>>,
    /// One of those attributes is the former default, which its call under way has begun with.
    pub(super) borrowed_attribute: Cell<Option<i64>>,
    /// All the attributes that this task has set for itself, which its connection gets too.
    pub attributes: AttributeValues,
    pub leased: Slot<LeasedConnection>,
    /// Its share in a connection, in place of one of its own. It lasts for one call.
    pub pipeline: Slot<Shared<SharedPipeline>>,
    /// Its place in its parent's transaction, while it has one of its own.
    pub(super) suspended: Slot<Shared<Membership>>,
    /// The nearest one that may hold locks in the database, and the task that watches for a wait for those.
    pub(super) ancestor: Slot<Shared<Self>>,
    pub(super) lock_watch: Slot<Shared<Task>>,
    /// It is inside one of the methods of the PDO itself.
    pub(super) is_inside_pdo: Cell<bool>,
    /// Its task has ended, or the PDO has gone.
    pub(super) is_over: Cell<bool>,
    lease: Cell<LeaseState>,
}

#[cold]
fn refuse(loss: Loss, rules: &Rules) -> Thrown {
    let message = match loss {
        Loss::Transaction => "The connection was lost in the middle of a transaction. Call rollBack(), and begin again",
        Loss::SessionState => {
            "The connection was lost with this task's session state, such as settings, locks or temporary tables. \
             Call resetSession(), and set it up again"
        }
    };
    throw_closed(rules, message)
}

impl Shared<TaskSession> {
    /// The connection for a statement with the effects that `classify` gives. It waits in the pool if the task has none.
    pub fn connection(&self, classify: &dyn Fn(&Connection) -> Effects) -> Waited<LeasedConnection> {
        self.leave_pipeline();
        self.check_lease(classify)?;
        loop {
            if (self.state.membership.is_some() || self.pdo.sandbox.is_some())
                && let Some(shared) = self.borrow(classify)?
            {
                return self.fit(shared);
            }
            if let Some(leased) = self.leased.get() {
                return self.fit(leased);
            }
            let leased = self.pdo.acquire(self.state.last_object_address())?;
            // A sandbox has been opened meanwhile.
            if self.pdo.sandbox.is_some() {
                self.pdo.release(&leased, None)
            } else {
                return self.fit(self.begin_lease(leased));
            }
        }
    }

    pub fn begin_lease(&self, leased: LeasedConnection) -> LeasedConnection {
        // An init hook may have used this PDO, and got a connection first.
        if let Some(earlier) = self.leased.get() {
            self.pdo.release(&leased, None);
            return earlier;
        }
        self.leased.set(leased.clone());
        if self.pdo.is_dedicated {
            leased.connection.update(|state| state.note(Effects::HIDDEN));
        }
        self.update(|lease| lease.begin_lease(now()));
        leased.connection.holder.replace((!self.is_over.get()).then(|| self.clone()));
        if self.ancestor.is_some() {
            self.watch_for_ancestors_locks();
        }
        self.pdo.show(self);
        leased
    }
}

impl TaskSession {
    pub(super) fn new(pdo: Shared<PooledPdo>, task: u64) -> Shared<Self> {
        Shared::new(Self {
            pdo,
            task,
            state: Shared::new(TaskState::default()),
            failed_query: Slot::default(),
            core_attributes: RefCell::default(),
            borrowed_attribute: Cell::default(),
            attributes: AttributeValues::default(),
            leased: Slot::default(),
            pipeline: Slot::default(),
            suspended: Slot::default(),
            ancestor: Slot::default(),
            lock_watch: Slot::default(),
            is_inside_pdo: Cell::default(),
            is_over: Cell::default(),
            lease: Cell::default(),
        })
    }

    pub fn lease(&self) -> LeaseState {
        self.lease.get()
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut LeaseState) -> T) -> T {
        let mut lease = self.lease.get();
        let result = change(&mut lease);
        self.lease.set(lease);
        result
    }

    /// The connection that its next statement would run on, be it its own or one that it shares.
    pub fn leased(&self) -> Option<Shared<Connection>> {
        self.state.shared_connection().or_else(|| self.own_connection())
    }

    pub fn own_connection(&self) -> Option<Shared<Connection>> {
        self.leased.peek(|leased| leased.connection.clone())
    }

    pub fn usable(&self) -> Option<Shared<Connection>> {
        self.leased().filter(|connection| connection.is_usable())
    }

    /// What went with its connection.
    pub fn loss(&self) -> Option<Loss> {
        self.lease().potential_loss().filter(|_| self.usable().is_none())
    }

    /// Swaps its error and its attributes with the handle's. That runs no PHP code, so it is safe while tasks switch.
    pub(super) fn swap_with(&self, dbh: Dbh) {
        let shown = dbh.code();
        dbh.set_code(self.state.code.replace(shown));
        self.failed_query.replace(dbh.swap_failed_query(self.failed_query.take()));
        self.core_attributes.borrow_mut().iter_mut().for_each(|(_, value)| dbh.swap_core(value));
    }

    /// Runs a call of the script's. The task keeps whatever connection it gets until `body` returns.
    pub fn during_call<T>(&self, body: impl FnOnce() -> Waited<T>) -> Waited<T> {
        self.update(LeaseState::enter);
        let outcome = self.state.during_call(body);
        if self.leased.is_some_and(|own| !own.connection.settings.is_empty())
            && outcome.is_ok()
            && self.lease().is_in_one_call()
        {
            self.read_settings_if_due(false);
        }
        let has_used = self.update(LeaseState::leave);
        if self.lease().is_in_call() {
            self.observe_from_inside();
        } else {
            self.leave_pipeline();
        }
        self.release_if_due(false);
        if (self.state.membership.is_some() || self.suspended.is_some()) && !self.lease().is_in_call() {
            self.follow_shared();
        }
        self.note_fiber();
        self.forget_framework_if_done();
        if outcome.is_ok() && has_used && self.leased.is_some() {
            self.pdo.pool.report_progress();
        }
        outcome
    }

    /// What others have begun on a shared connection is not this task's.
    #[inline(always)]
    pub(super) fn observe(&self, connection: &Connection) {
        self.update(|lease| lease.observe(&connection.state()));
        if !connection.rules().has_one_result_at_a_time || !connection.status().is_busy {
            self.update(LeaseState::end_attempt);
        }
        if connection.settings.has_unread() {
            self.update(LeaseState::note_state);
        }
        if !connection.levels.is_empty() {
            if !connection.is_transaction_of(&self.state) {
                self.update(LeaseState::forget_transaction);
            }
            if !self.leased.is_some_and(|own| own.connection.is(connection)) {
                self.update(LeaseState::forget_state);
            }
        }
    }

    /// The enclosing call may be in a suspended `Fiber`, and a timeout must know of a transaction long before that ends.
    #[inline(never)]
    fn observe_from_inside(&self) {
        if let Some(connection) = self.usable() {
            self.observe(&connection);
        }
    }

    /// Comes first whenever a call needs a connection.
    pub fn check_lease(&self, classify: &dyn Fn(&Connection) -> Effects) -> Result<()> {
        self.check_fiber()?;
        if let Some(loss) = self.loss() {
            return Err(refuse(loss, self.pdo.proxy.rules()));
        }
        if self.update(LeaseState::begin_use)
            && self.own_connection().is_some_and(|leased| self.must_move(&leased, classify))
        {
            self.release(None);
        }

        Ok(())
    }

    fn must_move(&self, connection: &Connection, classify: &dyn Fn(&Connection) -> Effects) -> bool {
        let wanted_since = self.pdo.pool.wanted_since();
        !connection.is_usable()
            || wanted_since.is_some_and(|since| self.lease().has_used_slice(since, connection.handover_time(), now()))
                && LeaseState::may_move(connection.pin_reasons(), || classify(connection))
    }

    #[inline(always)]
    pub fn fit(&self, leased: LeasedConnection) -> Waited<LeasedConnection> {
        if !leased.connection.has_settings_of(&self.state) {
            self.prepare_settings(&leased.connection)?;
        }
        self.pdo.connector.init.fit(&leased.connection, Some((self.task, &self.attributes))).map(|()| leased)
    }

    /// Does what cannot wait for the riders of the next statement.
    #[inline(never)]
    fn prepare_settings(&self, connection: &Shared<Connection>) -> Waited<()> {
        if connection.pin_reasons().is_empty() && !connection.is_in_call() && connection.needs_reset_for(&self.state) {
            connection.save_last_task()?;
            connection.reset()?;
        }
        connection.prepare_quoting_for(&self.state)
    }

    /// Comes before a statement is prepared, in case the connection is lost in that.
    pub fn note_attempt(&self, connection: &Connection, effects: Effects) {
        self.update(|lease| lease.attempt(effects, effects.contains(Effects::RUNS) && connection.begins_implicitly()));
    }

    /// Comes just before a statement is sent.
    pub fn check_statement(&self, connection: &Connection, effects: Effects) -> Result<()> {
        self.note_attempt(connection, effects);
        if effects.contains(Effects::RUNS) {
            self.update(LeaseState::count_statement);
        }
        self.check_framework(connection, effects)
    }

    /// Gives the connection back if the rules say so. `is_away` says that no call of this task can follow at once.
    pub fn release_if_due(&self, is_away: bool) {
        let Some(connection) = self.own_connection().filter(|_| !self.lease().is_in_call()) else { return };
        if connection.is_in_call() || connection.is_in_run() {
            return connection.release_after_call();
        }
        if let Some(damage) = connection.damage() {
            self.update(|lease| lease.lose_connection(damage == Damage::Interrupted, || Runtime::with(Runtime::tick)));
            return self.release(None);
        }
        self.observe(&connection);
        let demand = || Demand { is_away, has_waiters: self.pdo.pool.wanted_since().is_some() };
        let reasons = connection.pin_reasons();
        if !is_away {
            connection.pin_origins.note(reasons);
        }
        if self.lease().must_release(reasons, demand) {
            self.release(None);
        } else if is_away && reasons == PinReasons::SETTINGS && Runtime::has_had_tasks() {
            connection.read_settings_later();
        }
    }

    /// With a reason, the pool drops it.
    pub fn release(&self, reason: Option<Reason>) {
        if let Some(leased) = self.leased.take() {
            leased.connection.end_sharing();
            let _holder = leased.connection.holder.take();
            leased.connection.pin_origins.note(PinReasons::empty());
            self.pdo.release(&leased, reason);
        }
    }
}
