//! Getting an object: waiting for capacity, then pinging or creating.

use super::{Event, Lease, Ledger, Observer, POOL_EXCEPTION, Pool, UNAVAILABLE, Waiter, is_interruption};
use crate::pool::{Circuit, Grant, Id, NEVER, Nanos, Reason, State, Ticket, WaitStatus};
use crate::runtime::{Task, Wait, now};
use crate::zend::{Exception, Result, Shared, Site, Thrown, Value, exception};

/// How long to wait for a free object.
#[derive(Clone, Copy)]
pub enum Patience {
    /// The pool's `acquireTimeout`.
    Default,
    Limit(Nanos),
    /// As `Default`, but gives null if the task is invited to share an object.
    Sharing,
    /// Gives null instead of queueing.
    None,
}

/// Where a task joins the queue.
#[derive(Clone, Copy, PartialEq)]
enum QueuePosition {
    New,
    First,
    Last,
}

fn closed() -> Thrown {
    POOL_EXCEPTION.throw("Async\\Pool is closed")
}

impl Pool {
    #[inline(always)]
    pub fn acquire(&self, patience: Patience) -> Result<Value> {
        self.lease(patience, false).map(|(object, _)| object)
    }

    /// As `acquire`, but takes that particular object if it is idle. Telling the observer is left to the caller.
    pub fn acquire_preferring(&self, key: Option<usize>, patience: Patience) -> Result<Value> {
        self.lease_noting(patience, false, key, now()).map(|(object, _)| object)
    }

    /// The object, and the serial number of its lease.
    #[inline(always)]
    pub(super) fn lease(&self, patience: Patience, is_scoped: bool) -> Result<(Value, u64)> {
        let (now, ledger) = (now(), self.ledger());
        let mut state = ledger.borrow_mut();
        if let Some(id) = self.is_inert.get().then(|| state.request_fit()).flatten() {
            return Ok(self.lend(&mut state, id, is_scoped, now));
        }
        drop(state);
        if self.observer.is_set() {
            self.lease_observed(patience, is_scoped, now)
        } else {
            self.lease_in_full(patience, is_scoped, None, now)
        }
    }

    #[cold]
    #[inline(never)]
    fn lease_observed(&self, patience: Patience, is_scoped: bool, now: Nanos) -> Result<(Value, u64)> {
        let leased = self.lease_noting(patience, is_scoped, None, now);
        Observer::deliver();
        let (object, serial) = leased?;
        exception::check().inspect_err(|_| _ = self.give_back(&object, None)).map(|()| (object, serial))
    }

    fn lease_noting(
        &self,
        patience: Patience,
        is_scoped: bool,
        preferred: Option<usize>,
        since: Nanos,
    ) -> Result<(Value, u64)> {
        let leased = self.lease_in_full(patience, is_scoped, preferred, since);
        if self.observer.is_set() && !leased.as_ref().is_ok_and(|(object, _)| object.is_null()) {
            let object = leased.as_ref().map_or(0, |(object, _)| object.address());
            self.observer.note_lease(object, Event::of("acquire", now() - since, Exception::pending()));
        }
        leased
    }

    #[inline(always)]
    fn lend(&self, state: &mut State<Value, Lease, Waiter>, id: Id, is_scoped: bool, now: Nanos) -> (Value, u64) {
        let (serial, task) = (state.metrics.acquires, self.runtime.id_for_record());
        (state.lend(id, Lease { serial, task, site: Site::here(), reported: false, is_scoped }, now).clone(), serial)
    }

    #[inline(never)]
    fn lease_in_full(
        &self,
        patience: Patience,
        is_scoped: bool,
        preferred: Option<usize>,
        mut now: Nanos,
    ) -> Result<(Value, u64)> {
        let (ledger, task) = (self.ledger(), self.runtime.current());
        let is_trial = ledger.borrow().breaker.circuit != Circuit::Active && self.pass_breaker(&ledger)?;
        let obtained = self.obtain(&ledger, &task, patience, preferred, &mut now);
        let mut state = ledger.borrow_mut();
        if is_trial {
            state.breaker.trial_acquired(*obtained.as_ref().unwrap_or(&None));
        }
        let Some(id) = obtained? else { return Ok((Value::null(), 0)) };
        Ok(self.lend(&mut state, id, is_scoped, now))
    }

    #[inline]
    fn obtain(
        &self,
        ledger: &Ledger,
        task: &Shared<Task>,
        patience: Patience,
        preferred: Option<usize>,
        now: &mut Nanos,
    ) -> Result<Option<Id>> {
        let grant = {
            let mut state = ledger.borrow_mut();
            preferred.and_then(|key| state.request_object(key)).map(Grant::Idle).or_else(|| state.request())
        };
        let since = *now;
        let grant = match (grant, patience) {
            (Some(grant), _) => grant,
            (None, _) if ledger.borrow().is_closed() => return Err(closed()),
            (None, Patience::None) => return Ok(None),
            (None, _) => self.wait(ledger, task, patience, QueuePosition::New, since, now)?,
        };
        let is_ready = |id, is_idle: bool| {
            let state = ledger.borrow();
            (state.is_steady() || state.expiry(id, *now).is_none() && !state.has_expired(*now))
                && !(is_idle && self.source.needs_ping(state.object(id)))
        };
        let is_resetting = |id| !self.is_inert.get() && self.source.is_resetting(ledger.borrow().object(id));
        match grant {
            Grant::Idle(id) | Grant::Handed(id) if is_resetting(id) => {
                self.make_ready_or_wait(ledger, grant, patience, since, now)
            }
            Grant::Handed(id) if ledger.borrow().is_steady() => Ok(Some(id)),
            Grant::Idle(id) if is_ready(id, true) => Ok(Some(id)),
            Grant::Handed(id) if is_ready(id, false) => Ok(Some(id)),
            grant => self.make_ready_or_wait(ledger, grant, patience, since, now),
        }
    }

    #[inline]
    fn limit_of(&self, patience: Patience) -> Nanos {
        if let Patience::Limit(limit) = patience { limit } else { self.settings.get().acquire_timeout }
    }

    /// A caller whose connect the server has refused waits for another object, ahead of the others.
    #[inline(never)]
    fn make_ready_or_wait(
        &self,
        ledger: &Ledger,
        mut grant: Grant,
        patience: Patience,
        since: Nanos,
        clock: &mut Nanos,
    ) -> Result<Option<Id>> {
        while grant != Grant::Seat {
            let id = self.make_ready(ledger, grant);
            *clock = now();
            if !matches!(id, Ok(None)) || matches!(patience, Patience::None) {
                return id;
            }
            grant = self.wait(ledger, &self.runtime.current(), patience, QueuePosition::First, since, clock)?;
        }
        Ok(None)
    }

    #[inline]
    fn queue_up(&self, ledger: &Ledger, waiter: Waiter, place: QueuePosition) -> Result<Ticket> {
        if place != QueuePosition::New {
            return self.queue_up_again(ledger, waiter, place);
        }
        let ticket = ledger.borrow_mut().enqueue(waiter);
        ticket.ok_or_else(|| {
            let most = ledger.borrow().limits.max_waiters;
            self.reject(ledger, &format!("all objects are in use and {most} tasks are waiting already (maxWaiters)"))
        })
    }

    /// Something may have come free, or the pool may have closed, while the task was not in the queue.
    #[cold]
    fn queue_up_again(&self, ledger: &Ledger, waiter: Waiter, place: QueuePosition) -> Result<Ticket> {
        if ledger.borrow().is_closed() {
            return Err(closed());
        }
        let ticket = ledger.borrow_mut().requeue(waiter, place == QueuePosition::First);
        self.serve(ledger);
        Ok(ticket)
    }

    #[inline(always)]
    fn wait(
        &self,
        ledger: &Ledger,
        task: &Shared<Task>,
        patience: Patience,
        place: QueuePosition,
        since: Nanos,
        clock: &mut Nanos,
    ) -> Result<Grant> {
        let (limit, shares) = (self.limit_of(patience), matches!(patience, Patience::Sharing));
        if limit == 0 {
            return Err(self.time_out(ledger, limit));
        }
        let deadline = since.saturating_add(limit);
        let expiry = self.sheds_load.then(|| task.inherited_deadline()).flatten().unwrap_or(NEVER);
        let waiter = || Waiter { task: task.clone(), since, deadline: expiry, has_limit: limit != NEVER, shares };
        let (mut ticket, mut is_back) = (self.queue_up(ledger, waiter(), place)?, place != QueuePosition::New);
        self.runtime.watch_for_deadlock();
        let outcome = loop {
            // Queueing up again may have served it at once.
            let is_served = std::mem::take(&mut is_back) && !ledger.borrow().waiters().contains(ticket);
            let parked = if is_served { Ok(()) } else { self.runtime.park_until(task, Wait::Pool(self.id), deadline) };
            *clock = now();
            if let Err(thrown) = parked {
                let grant = ledger.borrow_mut().withdraw(ticket);
                if let Some(grant) = grant {
                    self.pass_on(ledger, grant);
                }
                break Err(thrown);
            }
            let claim = ledger.borrow_mut().claim(ticket);
            match claim {
                WaitStatus::Granted(grant) => break Ok(grant),
                WaitStatus::TurnedAway if ledger.borrow().is_closed() => break Err(closed()),
                WaitStatus::TurnedAway if expiry != NEVER && self.circuit() != Circuit::Inactive => {
                    (ticket, is_back) = (self.queue_up_again(ledger, waiter(), QueuePosition::Last)?, true);
                }
                WaitStatus::TurnedAway => break Err(self.reject(ledger, "its circuit breaker has opened")),
                WaitStatus::Waiting if *clock >= deadline => {
                    ledger.borrow_mut().withdraw(ticket);
                    break Err(self.time_out(ledger, limit));
                }
                WaitStatus::Waiting => {}
            }
        };
        ledger.borrow_mut().metrics.wait.record(*clock - since);
        outcome
    }

    #[cold]
    pub(super) fn reject(&self, ledger: &Ledger, reason: &str) -> Thrown {
        ledger.borrow_mut().metrics.rejected += 1;
        UNAVAILABLE.throw(format!("Async\\Pool is unavailable: {reason}"))
    }

    /// Gives up a grant that was not used.
    pub(super) fn pass_on(&self, ledger: &Ledger, grant: Grant) {
        match grant {
            Grant::Idle(id) | Grant::Handed(id) => {
                let expiry = ledger.borrow().expiry(id, now());
                match expiry {
                    Some(reason) => return self.drop_object(ledger, id, reason),
                    None => ledger.borrow_mut().put_back(id),
                }
            }
            Grant::Capacity => ledger.borrow_mut().free_capacity(),
            Grant::Seat => {}
        }
        self.serve(ledger);
    }

    /// Turns a grant into an object fit for use. The caller keeps its capacity, and so its place, however many fail.
    /// `None` if the server has no room for another.
    #[inline(never)]
    fn make_ready(&self, ledger: &Ledger, mut grant: Grant) -> Result<Option<Id>> {
        self.retire_expired(ledger);
        let was_active = self.circuit() == Circuit::Active;
        loop {
            let is_closed = ledger.borrow().is_closed();
            if exception::check().is_err() || is_closed {
                self.pass_on(ledger, grant);
                return exception::check().and_then(|()| Err(closed()));
            }
            let (id, reason) = match grant {
                Grant::Seat => return Ok(None),
                Grant::Capacity => {
                    let has_just_opened = was_active && self.circuit() == Circuit::Inactive;
                    let Some(id) = self.create_for_caller(ledger)? else { return Ok(None) };
                    if has_just_opened {
                        self.take_back_failures();
                    }
                    if !ledger.borrow().is_closed() {
                        return Ok(Some(id));
                    }
                    (id, Some(Reason::Closed))
                }
                Grant::Idle(id) | Grant::Handed(id) => {
                    let (expiry, object) = (ledger.borrow().expiry(id, now()), ledger.borrow().object(id).clone());
                    let failure = expiry.or_else(|| self.finish_reset(&object));
                    let is_due = failure.is_none() && grant == Grant::Idle(id) && self.source.needs_ping(&object);
                    let failure = if is_due { self.ping(&object) } else { failure };
                    (id, failure.or_else(|| ledger.borrow().is_closed().then_some(Reason::Closed)))
                }
            };
            let Some(reason) = reason else { return Ok(Some(id)) };
            let object = self.remove(ledger, id, reason);
            self.close_object(object);
            grant = ledger.borrow_mut().prefer_idle();
            self.serve(ledger);
        }
    }

    fn finish_reset(&self, object: &Value) -> Option<Reason> {
        self.source.is_resetting(object).then_some(())?;
        self.examine(Reason::Reset, || self.source.finish_reset(object).map(|()| true))
    }

    pub(super) fn ping(&self, object: &Value) -> Option<Reason> {
        self.examine(Reason::Ping, || self.source.ping(object))
    }

    /// Why the object must go, if it must. An interruption stays pending.
    fn examine(&self, reason: Reason, test: impl FnOnce() -> Result<bool>) -> Option<Reason> {
        let failure = match exception::catch(self.checked(test)) {
            Ok(true) => return None,
            Err(interruption) if is_interruption(&interruption) => {
                interruption.throw();
                return Some(Reason::Cancelled);
            }
            Ok(false) => None,
            Err(failure) => Some(failure),
        };
        self.report_failure(|| {
            failure.unwrap_or_else(|| POOL_EXCEPTION.exception("Async\\Pool: an object failed its ping"))
        });
        Some(reason)
    }
}
