//! The one way into a driver: in turn, only while the connection is open, and giving it up when a wait is interrupted.

use std::{cell::Cell, ops::Deref, rc::Rc};

use super::{
    unread::Unread,
    waiting::{Waited, enter_gate},
};
use crate::cooperate::{self, CHECK_TIMEOUT, Writing};
use crate::pdo::{
    backend::Backend,
    driver::Outcome,
    ffi::{AUTOCOMMIT, Failure, Part, Wire, throw, throw_closed},
    rules::{Health, Record, Rows, Ties},
};
use crate::pool::{Damage, Nanos};
use crate::runtime::{Gate, Job, Kind, OnInterrupt, Runtime, TIMEOUT, Task, now, system};
use crate::sql::{Effects, Stake, Transaction};
use crate::turn::Precedence;
use crate::zend::{Exception, Shared, Site, Slot, Thrown, engine, exception, mistakes};

const NAME: &str = "a PDO connection";

/// The holder of a pooled connection, who wants to know when a statement has used it.
pub trait Tenant {
    fn review(&self);
}

pub struct Channel {
    backend: Backend,
    pub(super) gate: Gate,
    pub(super) unread: Unread,
    /// A ping that is interrupted leaves nothing to stop on the server.
    pub(super) is_pinging: Cell<bool>,
    /// It is a pipeline for the reads of several tasks, and takes no other call.
    pub(super) is_shared: Cell<bool>,
    /// What the last statement may leave behind if the connection is cut before all of its answer has been read.
    pub(super) stake: Cell<Option<Stake>>,
    /// The last statement has failed in a way that may have ended the transaction, and the server has not said so yet.
    may_have_rolled_back: Cell<bool>,
    /// The task that is stopping the interrupted query on the server.
    cancellation: Slot<Shared<Task>>,
    /// Its pool's.
    pub(super) check_timeout: Slot<Rc<Cell<Nanos>>>,
    /// Where the open transaction began.
    began_at: Slot<Site>,
    tenant: Slot<Shared<dyn Tenant>>,
    /// The tenant could not give the connection back, because another task was in a call on it.
    is_review_due: Cell<bool>,
    /// How many calls have yet to note their rows.
    unsettled: Cell<u32>,
}

impl Deref for Channel {
    type Target = Backend;

    #[inline]
    fn deref(&self) -> &Backend {
        &self.backend
    }
}

impl Channel {
    pub(super) fn new(backend: Backend) -> Self {
        let (gate, unread, is_pinging, cancellation, check_timeout, began_at, tenant, is_review_due, unsettled) =
            Default::default();
        Self {
            backend,
            gate,
            unread,
            is_pinging,
            is_shared: Cell::new(false),
            stake: Cell::default(),
            may_have_rolled_back: Cell::default(),
            cancellation,
            check_timeout,
            began_at,
            tenant,
            is_review_due,
            unsettled,
        }
    }

    #[inline]
    pub fn swap_tenant(&self, tenant: Option<Shared<dyn Tenant>>) -> Option<Shared<dyn Tenant>> {
        self.tenant.replace(tenant)
    }

    #[inline]
    pub(super) fn review_tenant(&self) {
        if let Some(tenant) = self.tenant.get() {
            tenant.review();
        }
    }

    pub fn review_after_call(&self) {
        self.is_review_due.set(true);
    }

    #[inline]
    pub fn ties(&self) -> Ties {
        let facts = self.facts();
        let rows = if facts.is_lost { Ties::empty() } else { self.unread.ties() };
        let ties = self.record().ties(facts, rows, self.unread.has_leftovers());
        // A sandbox has one session for all tasks, which no reset may end.
        if self.sandbox.get().is_some() { ties - Ties::SESSION_STATE - Ties::SUSPICION } else { ties }
    }

    #[inline]
    pub fn damage(&self) -> Option<Damage> {
        self.record().damage(self.facts())
    }

    /// Whether the server has closed the connection while its task had it, with no call failing. A reply that is no older
    /// than `trusted_for` saves the look at the socket.
    #[inline]
    pub fn has_died_unnoticed(&self, trusted_for: Nanos) -> bool {
        let is_in_doubt = self.unread.was_read_late.get() || now() - self.last_used() >= trusted_for;
        let has_died = is_in_doubt && self.link().socket().is_some_and(system::has_hung_up);
        self.unread.was_read_late.set(has_died);
        has_died
    }

    #[inline]
    pub fn has_rows_to_come(&self) -> bool {
        self.unread.has_wanted()
    }

    #[inline]
    pub fn set_rows(&self, part: &Shared<Part>, rows: Rows) {
        self.unread.set_rows(part, rows);
    }

    #[inline]
    pub fn is_held_by_other(&self, task: &Task) -> bool {
        self.gate.is_held_by_other(task)
    }

    pub fn is_held_by(&self, task: &Task) -> bool {
        self.gate.is_kept_by(task.id) || self.gate.inside().is_some_and(|inside| inside.is(task))
    }

    /// Whether a task that will never run again has left something unfinished on it.
    pub fn is_deserted(&self) -> bool {
        self.gate.is_deserted() || self.is_in_call()
    }

    /// Runs `body` in the calling task's turn.
    #[inline]
    pub fn exclusively<T>(&self, body: impl FnOnce() -> Waited<T>) -> Waited<T> {
        self.exclusively_with(Precedence::InLine, body)
    }

    #[inline]
    pub fn exclusively_with<T>(&self, precedence: Precedence, body: impl FnOnce() -> Waited<T>) -> Waited<T> {
        let task = Runtime::task();
        // With autocommit off, a task that came between two calls would begin a transaction that it does not know of.
        let belong_together = self.is_open() && !self.link().dbh().commits_automatically();
        enter_gate(&self.gate, &task, if belong_together { Precedence::Again } else { precedence }, NAME)?;
        let outcome = body();
        self.gate.leave(&task);
        self.review_if_due();
        outcome
    }

    #[inline]
    fn review_if_due(&self) {
        if self.is_review_due.get() && self.unsettled.get() == 0 && self.gate.inside().is_none() {
            self.is_review_due.set(false);
            self.review_tenant();
        }
    }

    /// `body` makes a call and then notes the rows that it has left to come. The connection must not pass on in between.
    #[inline]
    pub fn settling<T>(&self, body: impl FnOnce() -> T) -> T {
        self.unsettled.update(|count| count + 1);
        let result = body();
        self.unsettled.update(|count| count - 1);
        self.review_if_due();
        result
    }

    /// Calls into the driver. If a wait in there is interrupted, the connection is given up.
    #[inline]
    pub fn call<T>(&self, body: impl FnOnce(&Wire) -> T) -> Waited<T> {
        self.call_with(Effects::empty(), |wire| (body(wire), false))
    }

    /// As `call`, for a statement with those effects. `body` also says whether it is known to have succeeded. A call that only
    /// listens has no reply to hide, and keeps the connection.
    #[inline]
    pub(super) fn call_with<T>(&self, effects: Effects, body: impl FnOnce(&Wire) -> (T, bool)) -> Waited<T> {
        let wire = self.link().wire().ok_or_else(|| self.refuse(Health::Freed))?;
        self.exclusively(|| {
            if self.is_shared.get() {
                return Err(throw("HY000", "The connection is serving the reads of other tasks"));
            }
            self.update(Record::begin_call).map_err(|health| self.refuse(health))?;
            wire.driver().prepare_for_cancelling();
            let policy = match self.rules().cancels_by_socket {
                _ if effects.contains(Effects::ONLY_LISTENS) => OnInterrupt::TimeOut,
                true => OnInterrupt::Detach,
                false => OnInterrupt::Sever,
            };
            let (task, writing) = (Runtime::task(), self.begin_writing(effects));
            let run = || {
                wire.driver().close_stale_streams();
                let (result, has_succeeded) = body(&wire);
                if effects.contains(Effects::RUNS) {
                    self.may_have_rolled_back.set(wire.driver().may_have_rolled_back());
                }
                if let Some(has_savepoint) = self.sandbox.get() {
                    wire.driver().mend_sandbox(!has_savepoint);
                }
                (result, has_succeeded)
            };
            let (result, outcome) = match &writing {
                None => cooperate::call(&task, policy, || run().0),
                Some(writing) => writing.run(&task, policy, || {
                    let (result, has_succeeded) = run();
                    (
                        result,
                        writing.answer(has_succeeded, wire.driver().facts().is_lost, || wire.driver().end_of_rows()),
                    )
                }),
            };
            self.end_call(now(), || {
                self.began_at.set(Site::here());
                Runtime::with(Runtime::tick)
            });
            // A request to stop that came late could still be remembered by the session, so a pool resets that.
            if writing.as_ref().is_some_and(Writing::was_asked_to_stop) {
                self.update(|record| record.note(Effects::HANGS_UP));
            }
            if writing.as_ref().map_or(outcome.is_err() && policy != OnInterrupt::TimeOut, Writing::was_cut) {
                self.give_up();
            }
            if self.record().health() == Health::Dropped && !self.is_in_call() {
                self.hang_up();
            }
            outcome.map(|()| result)
        })
    }

    /// `None` if cutting the connection in the middle of the next call would leave nothing in doubt.
    #[inline]
    fn begin_writing(&self, effects: Effects) -> Option<Writing> {
        let unanswered = self.stake.get().filter(|_| self.link().facts().is_busy).map(Stake::later);
        let stake = unanswered.or_else(|| self.stake_of(effects).filter(|_| self.can_send()));
        self.stake.set(stake);
        // A plain PDO in a script without tasks behaves as in stock PHP.
        stake.filter(|_| self.check_timeout.is_some() || Runtime::is_in_use()).map(|stake| {
            let link = self.link().clone();
            let stop = move |socket| link.wire().map_or(Ok(true), |wire| wire.driver().stop_query(socket));
            Writing::new(stake, self.patience(), self.link().socket(), stop)
        })
    }

    #[inline]
    fn stake_of(&self, effects: Effects) -> Option<Stake> {
        let is_open = || self.link().facts().in_transaction && !self.may_have_rolled_back.get();
        // Where the transaction outlives an interruption, so does a write inside it.
        let outlives = self.rules().survives_interruption && effects.contains(Effects::WRITES);
        effects.stake(|| Transaction::of(is_open() && !outlives, self.begins_implicitly()))
    }

    /// A write to a server that has closed the connection already is not in doubt.
    fn can_send(&self) -> bool {
        self.is_usable() && !self.link().socket().is_some_and(system::has_hung_up)
    }

    fn patience(&self) -> Nanos {
        self.check_timeout.peek(|limit| limit.get()).unwrap_or(CHECK_TIMEOUT)
    }

    /// Runs work that cancellation must not stop, such as a rollback. On a silent network it gives `None`, and ends the
    /// session, which rolls back just as well.
    pub fn shielded<T>(&self, work: impl FnOnce() -> Waited<T>) -> Waited<Option<T>> {
        let (runtime, limit) = (Runtime::get(), self.patience());
        if !runtime.is_active() && !self.check_timeout.is_some() {
            return work().map(Some);
        }
        match exception::catch(runtime.shield(|| runtime.timeout(limit, work))) {
            Err(expiry) if expiry.value().is_a(&TIMEOUT) => {
                self.end_session();
                Ok(None)
            }
            outcome => outcome.map(Some).map_err(Exception::throw),
        }
    }

    /// A call of our own, which shows the script no warning and leaves its insert id alone.
    pub fn call_unseen<T>(&self, body: impl FnOnce(&Wire) -> T) -> Waited<T> {
        let unseen = |wire: &Wire| {
            let id = wire.driver().client_id();
            let result = engine::quietly(|| body(wire));
            if let Some(id) = id {
                wire.driver().set_client_id(id);
            }
            result
        };
        exception::set_aside(|| exception::catch(self.call(unseen))).map_err(Exception::throw)
    }

    /// As `call_unseen`, where a failure is an exception.
    pub fn command<T>(&self, purpose: &str, body: impl FnOnce(&Wire) -> Outcome<T>) -> Waited<T> {
        self.call_unseen(body)?.map_err(|message| {
            throw(if self.is_usable() { "HY000" } else { "08006" }, &format!("Cannot {purpose}: {message}"))
        })
    }

    pub(super) fn note_failure(&self, failure: &Failure) {
        if self.link().suggests_demotion(failure) {
            self.update(Record::suspect_demotion);
        }
        if self.link().suggests_hanging_up(failure) {
            self.update(|record| record.note(Effects::HANGS_UP));
        }
        // An error carries no status, so a transaction may have begun unseen.
        if self.begins_implicitly() {
            self.update(|record| record.note(Effects::SESSION));
        }
    }

    /// Turning autocommit on commits.
    pub fn effects_of_setting(&self, attribute: i64) -> Effects {
        if attribute == AUTOCOMMIT && self.begins_implicitly() { Effects::COMMITS } else { Effects::empty() }
    }

    /// Whether any statement begins a transaction.
    pub fn begins_implicitly(&self) -> bool {
        self.rules().has_autocommit_switch && !self.link().dbh().commits_automatically()
    }

    /// The running task is ending, and its transaction is about to be rolled back.
    pub fn report_forgotten_transaction(&self) {
        if let Some(site) = self.began_at.take().filter(|_| self.in_transaction() && Runtime::task().has_returned.get())
        {
            let mistake = "the transaction that began here was rolled back, because its task returned with it open";
            mistakes::log(&site, &format!("{mistake}. Call commit() or rollBack() before the task returns"));
        }
    }

    /// A call was interrupted, and its reply must reach nobody.
    #[cold]
    fn give_up(&self) {
        self.give_up_with(0);
    }

    /// As `give_up`, where that many more statements have been sent.
    pub(super) fn give_up_with(&self, queued: usize) {
        if self.update(|record| record.interrupt(self.rules())) {
            self.cut_off(queued);
        }
        Runtime::task().call.detached.take();
    }

    /// Shuts the socket down, and has the server stop the query.
    fn cut_off(&self, queued: usize) {
        let socket = Runtime::task().call.detached.take();
        if let Some(socket) = self.link().socket() {
            system::sever(socket);
        }
        let may_stop = !self.is_pinging.get() && self.stake.get() != Some(Stake::Commit);
        if let Some(rest) = may_stop.then(|| self.link().cancel(socket, queued)).flatten() {
            self.cancellation.set(Runtime::get().spawn(Kind::Cleanup, Job::Native(rest)));
        }
    }

    pub fn take_cancellation(&self) -> Option<Shared<Task>> {
        self.cancellation.take()
    }

    /// The session ends now, even if a statement or the script keeps the object. Under a call, it ends when that returns.
    pub(super) fn end_session(&self) {
        let is_running = self.is_in_call() || self.facts().is_busy;
        if self.update(Record::retire) {
            if is_running {
                self.cut_off(0);
            }
            if !self.is_in_call() {
                self.hang_up();
            }
        }
    }

    #[cold]
    fn hang_up(&self) {
        let Some(wire) = self.link().wire() else { return };
        exception::set_aside(|| {
            engine::quietly(|| {
                self.unread.cut(Some(&wire));
                wire.driver().hang_up();
            });
        });
    }

    /// This is a forked child, and the connection is the parent's.
    pub fn disown(&self) {
        if self.is_in_call() {
            self.link().forget_unfinished_results();
        }
        if let Some(socket) = self.link().socket() {
            system::disconnect_copy(socket);
        }
        self.update(Record::disown);
    }

    /// Its user has died with a fatal error.
    pub(super) fn abandon(&self) {
        if self.is_in_call() {
            self.link().forget_unfinished_results();
            self.give_up();
        }
        self.end_session();
        self.update(Record::forget_calls);
    }

    #[cold]
    fn refuse(&self, health: Health) -> Thrown {
        let message = match health {
            Health::Interrupted => "The connection was closed, because a call on it was cancelled or timed out",
            Health::Inherited => "The connection belongs to the parent process",
            _ => "The connection was closed when its pool dropped it",
        };
        throw_closed(self.rules(), message)
    }
}
