//! One task's use of a pooled PDO: which connection it has, and for how long. The rules are those of `state::Tenure`.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::{
    commons::Commons,
    convoys::{Convoy, Place},
    overlap::Claim,
    strangers::Beginner,
    view::View,
};
use crate::api::pool::Patience;
use crate::pdo::{
    connection::{AttributeValues, Connection, Pipeline, Tenant, Visitor, Waited},
    ffi::{throw, throw_closed},
    rules::{Demand, Loss, Rules, Tenure, Ties},
    statement::{Borrower, Held},
};
use crate::pool::{Damage, Reason};
use crate::runtime::{Runtime, now};
use crate::sql::Effects;
use crate::zend::{Result, Shared, Site, Slot, Thrown, ini, mistakes};

/// By the id of the task.
pub type TaskUses = Shared<RefCell<HashMap<u64, Shared<TaskUse>>>>;

pub struct TaskUse {
    pub(super) commons: Shared<Commons>,
    pub(super) task: u64,
    pub(super) view: Shared<View>,
    pub(super) visitor: Shared<Visitor>,
    /// The attributes that this task has set for itself.
    pub(super) attributes: AttributeValues,
    pub(super) all: TaskUses,
    /// Empty once its task has ended, or the PDO has gone.
    pub(super) this: Slot<Shared<Self>>,
    pub(super) held: Slot<Held>,
    /// Its share in a connection, in place of one of its own. It lasts for one call.
    pub(super) seat: Slot<Shared<Convoy>>,
    /// It is inside one of the methods of the PDO itself.
    pub(super) is_inside_pdo: Cell<bool>,
    /// The framework's object through which it has begun its transaction.
    pub(super) claim: Slot<Shared<Claim>>,
    beginner: Beginner,
    tenure: Cell<Tenure>,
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

const SAVEPOINT_WITHOUT_TRANSACTION: &str = "SAVEPOINT in a task that has no transaction. This happens when tasks share a \
    framework's connection object, which counts transactions for all of them and would lose writes. Give each task its own \
    such object over this pooled PDO";

impl TaskUse {
    pub fn start(commons: Shared<Commons>, all: &TaskUses, task: u64) -> Shared<Self> {
        let (view, visitor) = (Shared::new(View::default()), Shared::new(Visitor::default()));
        let (attributes, this, held, seat, is_inside_pdo, claim, beginner, tenure) = Default::default();
        let new = Shared::new(Self {
            commons,
            task,
            view,
            visitor,
            attributes,
            all: all.clone(),
            this,
            held,
            seat,
            is_inside_pdo,
            claim,
            beginner,
            tenure,
        });
        new.this.set(new.clone());
        all.borrow_mut().insert(task, new.clone());
        Runtime::task().attach(new.clone().unsize(|inner| inner));
        new
    }

    #[inline]
    pub fn tenure(&self) -> Tenure {
        self.tenure.get()
    }

    #[inline]
    pub fn update<T>(&self, change: impl FnOnce(&mut Tenure) -> T) -> T {
        let mut tenure = self.tenure.get();
        let result = change(&mut tenure);
        self.tenure.set(tenure);
        result
    }

    #[inline]
    pub fn during_call<T>(&self, body: impl FnOnce() -> Waited<T>) -> Waited<T> {
        self.update(Tenure::enter);
        let outcome = body();
        let has_used = self.update(Tenure::leave);
        if self.tenure().is_in_call() {
            self.observe_from_inside();
        } else {
            self.leave_seat();
        }
        self.let_go(false);
        self.beginner.note(self.tenure().transaction());
        self.review_claim();
        if outcome.is_ok() && has_used && self.held.is_some() {
            self.commons.pool.report_progress();
        }
        outcome
    }

    /// The session of a sandbox is no task's own.
    #[inline]
    fn observe(&self, connection: &Connection) {
        self.update(|tenure| tenure.observe(&connection.record()));
        if !connection.rules().has_one_result_at_a_time || !connection.facts().is_busy {
            self.update(Tenure::end_attempt);
        }
        if connection.is_sandboxed() {
            self.update(Tenure::forget_state);
        }
    }

    /// The enclosing call may be in a suspended `Fiber`, and a timeout must know of a transaction long before that ends.
    #[inline(never)]
    fn observe_from_inside(&self) {
        if let Some(connection) = self.usable() {
            self.observe(&connection);
        }
    }

    /// The framework lowers its count only when the call that ends the transaction has returned.
    #[inline]
    pub fn review_claim(&self) {
        if self.claim.is_some() && !self.tenure().is_in_call() && !self.in_transaction() {
            self.end_claim();
        }
    }

    #[inline]
    pub fn check_fiber(&self) -> Result<()> {
        self.beginner.check(self.tenure().transaction())
    }

    pub fn end_claim(&self) {
        if let Some(claim) = self.claim.take() {
            self.commons.overlaps.end(&claim);
        }
    }

    #[inline]
    pub fn usable(&self) -> Option<Shared<Connection>> {
        self.held().filter(|connection| connection.is_usable())
    }

    /// What went with its connection.
    #[inline]
    pub fn loss(&self) -> Option<Loss> {
        self.tenure().stake().filter(|_| self.usable().is_none())
    }

    pub fn in_transaction(&self) -> bool {
        self.usable().map_or(self.loss() == Some(Loss::Transaction), |connection| connection.in_transaction())
    }

    #[inline]
    fn must_move(&self, connection: &Connection, classify: &dyn Fn(&Connection) -> Effects) -> bool {
        let wanted_since = self.commons.pool.wanted_since();
        !connection.is_usable()
            || wanted_since
                .is_some_and(|since| self.tenure().has_overstayed(since, connection.visits().handover_time(), now()))
                && Tenure::may_move(connection.ties(), || classify(connection))
    }

    /// Comes first whenever a call needs a connection.
    #[inline]
    fn review_lease(&self, classify: &dyn Fn(&Connection) -> Effects) -> Result<()> {
        self.check_fiber()?;
        if let Some(loss) = self.loss() {
            return Err(refuse(loss, self.commons.front.rules()));
        }
        if self.update(Tenure::begin_use) && self.held().is_some_and(|held| self.must_move(&held, classify)) {
            self.give_back(None);
        }
        if !self.held.is_some()
            && self.task != self.commons.owner
            && let Some(site) = self.commons.set_up_at.take()
        {
            let mistake = "this SQL has set up one connection of a pooled PDO, and other tasks use other connections";
            mistakes::log(&site, &format!("{mistake}. Move it into PDO::ATTR_POOL_INIT"));
        }
        Ok(())
    }

    #[inline]
    fn fit(&self, held: Held) -> Waited<Held> {
        self.commons.connector.outfit().fit(&held.connection, Some((self.task, &self.attributes))).map(|()| held)
    }

    /// Whether its plain reads may run among those of other tasks.
    #[inline]
    fn may_share(&self) -> bool {
        self.commons.pipelines()
            && self.tenure().may_share()
            && self.attributes.is_empty()
            && !self.commons.sandbox.is_some()
            && Runtime::with(|runtime| runtime.has_other_tasks() && runtime.can_switch())
            && ini::yields()
    }

    /// The connection that it has a seat on, or else one of its own.
    fn find_place(&self, effects: Effects) -> Waited<Held> {
        let (commons, convoys) = (&self.commons, &self.commons.convoys);
        self.review_lease(&|_| effects)?;
        loop {
            match self.seat.get() {
                Some(convoy) if convoys.is_current(&convoy) && !commons.sandbox.is_some() => {
                    return Ok(convoy.held.clone());
                }
                _ => self.leave_seat(),
            }
            if let Some(held) = self.held.get() {
                return self.fit(held);
            }
            let acquire = || commons.acquire_with(self.visitor.favourite(), Patience::Sharing);
            match if commons.sandbox.is_some() {
                Place::Own(commons.acquire(None)?)
            } else {
                convoys.find_place(acquire)?
            } {
                Place::Own(held) => drop(self.begin_lease(held)),
                Place::Seat(convoy) => self.seat.set(convoy),
            }
        }
    }

    #[inline]
    fn leave_seat(&self) {
        if let Some(convoy) = self.seat.take() {
            self.commons.convoys.leave(&convoy);
        }
    }

    fn begin_lease(&self, held: Held) -> Held {
        // An init hook may have used this PDO, and got a connection first.
        if let Some(earlier) = self.held.get() {
            self.commons.give_back(&held, None);
            return earlier;
        }
        self.held.set(held.clone());
        if self.commons.is_dedicated {
            held.connection.update(|record| record.note(Effects::HIDDEN));
        }
        self.update(|tenure| tenure.begin_lease(now()));
        held.connection.swap_tenant(self.this.get().map(|this| this.unsize::<dyn Tenant>(|inner| inner)));
        self.commons.show(&self.view);
        held
    }

    /// Gives the connection back if the rules say so. `is_away` says that no call of this task can follow at once.
    #[inline]
    pub fn let_go(&self, is_away: bool) {
        let Some(connection) = self.held().filter(|_| !self.tenure().is_in_call()) else { return };
        if connection.is_in_call() {
            return connection.review_after_call();
        }
        if let Some(damage) = connection.damage() {
            self.update(|tenure| {
                tenure.lose_connection(damage == Damage::Interrupted, || Runtime::with(Runtime::tick))
            });
            return self.give_back(None);
        }
        self.observe(&connection);
        let demand = || Demand { is_away, has_waiters: self.commons.pool.wanted_since().is_some() };
        let ties = connection.ties();
        if !is_away {
            connection.pins().note(ties);
        }
        if self.tenure().must_give_back(ties, demand) {
            self.give_back(None);
        }
    }

    /// With a reason, the pool drops it.
    pub fn give_back(&self, reason: Option<Reason>) {
        if let Some(held) = self.held.take() {
            let _this = held.connection.swap_tenant(None);
            held.connection.pins().note(Ties::empty());
            self.commons.give_back(&held, reason);
        }
    }
}

impl Borrower for TaskUse {
    fn visitor(&self) -> &Shared<Visitor> {
        &self.visitor
    }

    #[inline]
    fn held(&self) -> Option<Shared<Connection>> {
        self.held.peek(|held| held.connection.clone())
    }

    fn keeping_connection(&self, body: &mut dyn FnMut() -> Waited<()>) -> Waited<()> {
        self.during_call(body)
    }

    fn connection(&self, classify: &dyn Fn(&Connection) -> Effects) -> Waited<Held> {
        self.leave_seat();
        self.review_lease(classify)?;
        let acquire = || self.commons.acquire(self.visitor.favourite()).map(|held| self.begin_lease(held));
        self.fit(self.held.get().map_or_else(acquire, Ok)?)
    }

    #[inline]
    fn connection_for_preparing(&self, sql: &[u8]) -> Waited<Held> {
        if self.may_share() && !self.held.is_some() {
            let likeliest = self.commons.convoys.likeliest();
            let rules = self.commons.front.rules();
            let effects =
                likeliest.as_ref().map_or_else(|| rules.classify(sql, false), |held| held.connection.classify(sql));
            if effects.is_plain_read() {
                return likeliest.map_or_else(|| self.find_place(effects), Ok);
            }
        }
        self.connection(&|connection| connection.classify(sql))
    }

    fn connection_for_reading(&self, effects: Effects) -> Waited<Held> {
        if !self.may_share() {
            return self.connection(&|_| effects);
        }
        let held = self.find_place(effects)?;
        // Its own id would have to be saved first, in a round trip.
        if !self.seat.is_some()
            && !self.visitor.has_id_on_server()
            && !held.connection.is_sandboxed()
            && let Some(convoy) = self.commons.convoys.form(&held)?
        {
            drop((self.held.take(), held.connection.swap_tenant(None)));
            self.seat.set(convoy);
        }
        Ok(held)
    }

    #[inline]
    fn pipeline(&self) -> Option<Shared<Pipeline>> {
        self.seat.peek(|convoy| convoy.pipeline.clone())
    }

    #[inline]
    fn note_attempt(&self, connection: &Connection, effects: Effects) {
        self.update(|tenure| {
            tenure.attempt(effects, effects.contains(Effects::RUNS) && connection.begins_implicitly())
        });
    }

    fn check_statement(&self, connection: &Connection, effects: Effects) -> Result<()> {
        self.note_attempt(connection, effects);
        if effects.contains(Effects::RUNS) {
            self.update(Tenure::count_statement);
        }
        if effects.contains(Effects::CHANGES_SCHEMA) {
            self.commons.connector.cache().note_schema_change();
        }
        if effects.contains(Effects::SAVEPOINT) && !connection.in_transaction() && !connection.begins_implicitly() {
            return Err(throw("25P01", SAVEPOINT_WITHOUT_TRANSACTION));
        }
        if effects.contains(Effects::CONFIGURES) && self.task == self.commons.owner && !self.commons.set_up_at.is_some()
        {
            self.commons.set_up_at.set(Site::here());
        }
        if effects.intersects(Effects::BEGINS | Effects::CHANGES_ROWS)
            && !self.claim.is_some()
            && !connection.in_transaction()
        {
            if effects.contains(Effects::BEGINS) {
                self.claim.replace(self.commons.overlaps.begin()?);
            } else {
                self.commons.overlaps.check_write()?;
            }
        }
        Ok(())
    }
}

impl Tenant for TaskUse {
    fn review(&self) {
        self.let_go(Runtime::with(Runtime::current_id) != self.task);
    }
}
