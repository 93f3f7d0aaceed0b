//! Getting an object: waiting for capacity, then pinging or creating.

use super::{Lease, Ledger, POOL_EXCEPTION, Pool, UNAVAILABLE, Waiter, is_interruption};
use crate::pool::{Circuit, Claim, Grant, Id, Nanos, Reason, State};
use crate::runtime::{Task, Wait, now};
use crate::zend::{
    Result, Shared, Site, Thrown, Value,
    exception::{self, LOGIC, TYPE_ERROR},
};

/// How long to wait for a free object.
#[derive(Clone, Copy)]
pub enum Patience {
    /// The pool's `acquireTimeout`.
    Default,
    Limit(Nanos),
    /// Gives null instead of queueing.
    None,
}

fn closed() -> Thrown {
    POOL_EXCEPTION.throw("Async\\Pool is closed")
}

impl Pool {
    #[inline(always)]
    pub fn acquire(&self, patience: Patience) -> Result<Value> {
        self.lease(patience).map(|(object, _)| object)
    }

    /// As `acquire`, but takes that particular object if it is idle.
    pub fn acquire_preferring(&self, key: Option<usize>) -> Result<Value> {
        self.lease_in_full(Patience::Default, key, now()).map(|(object, _)| object)
    }

    /// The object, and the serial number of its lease.
    #[inline(always)]
    pub(super) fn lease(&self, patience: Patience) -> Result<(Value, u64)> {
        let (now, ledger) = (now(), self.ledger());
        let mut state = ledger.borrow_mut();
        if let Some(id) = self.is_inert.get().then(|| state.request_fit()).flatten() {
            return Ok(self.lend(&mut state, id, now));
        }
        drop(state);
        self.lease_in_full(patience, None, now)
    }

    #[inline(always)]
    fn lend(&self, state: &mut State<Value, Lease, Waiter>, id: Id, now: Nanos) -> (Value, u64) {
        let (serial, task) = (state.metrics.acquires, self.runtime.current_id());
        (state.lend(id, Lease { serial, task, site: Site::here(), reported: false }, now).clone(), serial)
    }

    #[inline(never)]
    fn lease_in_full(&self, patience: Patience, preferred: Option<usize>, mut now: Nanos) -> Result<(Value, u64)> {
        let (ledger, task) = (self.ledger(), self.runtime.current());
        let is_trial = ledger.borrow().breaker.circuit != Circuit::Active && self.pass_breaker(&ledger)?;
        let obtained = self.obtain(&ledger, &task, patience, preferred, &mut now);
        let mut state = ledger.borrow_mut();
        if is_trial {
            state.breaker.trial_acquired(*obtained.as_ref().unwrap_or(&None));
        }
        let Some(id) = obtained? else { return Ok((Value::null(), 0)) };
        Ok(self.lend(&mut state, id, now))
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
        let grant = match (grant, patience) {
            (Some(grant), _) => grant,
            (None, _) if ledger.borrow().is_closed() => return Err(closed()),
            (None, Patience::None) => return Ok(None),
            (None, Patience::Limit(limit)) => self.wait(ledger, task, limit, now)?,
            (None, Patience::Default) => self.wait(ledger, task, self.settings.get().acquire_timeout, now)?,
        };
        let is_ready = |id, is_idle: bool| {
            let state = ledger.borrow();
            (state.is_steady() || state.expiry(id, *now).is_none() && !state.has_expired(*now))
                && !(is_idle && self.source.needs_ping(state.object(id)))
        };
        match grant {
            Grant::Handed(id) if ledger.borrow().is_steady() => Ok(Some(id)),
            Grant::Idle(id) if is_ready(id, true) => Ok(Some(id)),
            Grant::Handed(id) if is_ready(id, false) => Ok(Some(id)),
            grant => {
                let id = self.make_ready(ledger, grant);
                *now = crate::runtime::now();
                id.map(Some)
            }
        }
    }

    fn wait(&self, ledger: &Ledger, task: &Shared<Task>, limit: Nanos, clock: &mut Nanos) -> Result<Grant> {
        if limit == 0 {
            return Err(self.time_out(ledger, limit));
        }
        let (since, deadline) = (*clock, clock.saturating_add(limit));
        let ticket = ledger.borrow_mut().enqueue(Waiter { task: task.clone(), since });
        let Some(ticket) = ticket else {
            let most = ledger.borrow().limits.max_waiters;
            return Err(self
                .reject(ledger, &format!("all objects are in use and {most} tasks are waiting already (maxWaiters)")));
        };
        let outcome = loop {
            let parked = self.runtime.park_until(task, Wait::Pool(self.id), deadline);
            *clock = now();
            if let Err(thrown) = parked {
                let grant = ledger.borrow_mut().withdraw(ticket);
                grant.inspect(|grant| self.pass_on(ledger, *grant));
                break Err(thrown);
            }
            let claim = ledger.borrow_mut().claim(ticket);
            match claim {
                Claim::Granted(grant) => break Ok(grant),
                Claim::TurnedAway if ledger.borrow().is_closed() => break Err(closed()),
                Claim::TurnedAway => break Err(self.reject(ledger, "its circuit breaker has opened")),
                Claim::Waiting if *clock >= deadline => {
                    ledger.borrow_mut().withdraw(ticket);
                    break Err(self.time_out(ledger, limit));
                }
                Claim::Waiting => {}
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
        }
        self.serve(ledger);
    }

    /// Turns a grant into an object fit for use. The caller keeps its capacity, and so its place, however many fail.
    #[inline(never)]
    fn make_ready(&self, ledger: &Ledger, mut grant: Grant) -> Result<Id> {
        self.retire_expired(ledger);
        let was_active = self.circuit() == Circuit::Active;
        loop {
            let is_closed = ledger.borrow().is_closed();
            if exception::check().is_err() || is_closed {
                self.pass_on(ledger, grant);
                return exception::check().and_then(|()| Err(closed()));
            }
            let (id, reason) = match grant {
                Grant::Capacity => {
                    let has_just_opened = was_active && self.circuit() == Circuit::Inactive;
                    let id = self.create_object(ledger)?;
                    if has_just_opened {
                        self.take_back_failures();
                    }
                    if !ledger.borrow().is_closed() {
                        return Ok(id);
                    }
                    (id, Some(Reason::Closed))
                }
                Grant::Idle(id) | Grant::Handed(id) => {
                    let (expiry, object) = (ledger.borrow().expiry(id, now()), ledger.borrow().object(id).clone());
                    let is_due = expiry.is_none() && grant == Grant::Idle(id) && self.source.needs_ping(&object);
                    let failure = if is_due { self.ping(&object) } else { expiry };
                    (id, failure.or_else(|| ledger.borrow().is_closed().then_some(Reason::Closed)))
                }
            };
            let Some(reason) = reason else { return Ok(id) };
            let object = ledger.borrow_mut().remove(id, reason);
            self.close_object(object);
            grant = ledger.borrow_mut().prefer_idle();
            self.serve(ledger);
        }
    }

    /// Why the object must go, if it must. An interruption stays pending.
    pub(super) fn ping(&self, object: &Value) -> Option<Reason> {
        let failure = match exception::catch(self.checked(|| self.source.ping(object))) {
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
        Some(Reason::Ping)
    }

    /// Uses granted capacity. If this fails, the capacity goes to the next waiter.
    pub(super) fn create_object(&self, ledger: &Ledger) -> Result<Id> {
        let admit = |object: Value| {
            if !object.is_object() {
                return Err(TYPE_ERROR.throw(format!(
                    "Async\\Pool: the factory must return an object, {} returned",
                    object.type_name()
                )));
            }
            self.is_inert.update(|so_far| so_far && self.source.is_inert(&object));
            let admitted = ledger.borrow_mut().admit(object.address(), object, now());
            admitted.map_err(|object| {
                LOGIC.throw(format!(
                    "Async\\Pool: the factory returned a {} that the pool already holds",
                    object.type_name()
                ))
            })
        };
        exception::catch(self.source.create().and_then(admit)).map_err(|failure| {
            if !is_interruption(&failure) {
                self.report_failure(|| failure.clone());
            }
            self.pass_on(ledger, Grant::Capacity);
            failure.throw()
        })
    }
}
