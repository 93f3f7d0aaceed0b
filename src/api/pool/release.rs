//! Giving an object back, and dropping objects.

use foldhash::HashSet;

use super::{
    Damage, Event, Lease, Ledger, Observer, POOL_EXCEPTION, Patience, Pool, Pools, is_interruption,
    observer::warn_on_failure,
};
use crate::cooperate::PDO_EXCEPTION;
use crate::pool::{Id, Nanos, Reason};
use crate::runtime::{Runtime, Task, now};
use crate::zend::{Callable, Exception, Result, Shared, Value, exception, mistakes};

#[cold]
fn reason_to_discard(exception: &Exception) -> Option<Reason> {
    if is_interruption(exception) {
        return Some(Reason::Cancelled);
    }
    let reason = |state: Value| match state.as_bytes()? {
        // PostgreSQL says this of a wrong number of parameters, which must not open the breaker.
        b"08P01" => Some(Reason::Manual),
        state => state.starts_with(b"08").then_some(Reason::Lost),
    };
    let exception = Some(exception).filter(|exception| exception.value().is_a(&PDO_EXCEPTION))?;
    reason(exception.get("code")).or_else(|| reason(exception.value().property(&PDO_EXCEPTION, "errorInfo").at(0)?))
}

impl Pool {
    /// With a reason, the object is discarded. False if it is not checked out from this pool. What a hook throws is left
    /// pending only if it is an exit.
    #[inline(always)]
    pub fn give_back(&self, object: &Value, reason: Option<Reason>) -> bool {
        self.end_lease(object, reason, false, |_| true)
    }

    /// As `give_back`, where PHP code may run, so that the observer hears of it at once.
    #[inline(always)]
    pub(super) fn release(&self, object: &Value, reason: Option<Reason>) -> bool {
        self.end_lease(object, reason, true, |_| true)
    }

    #[inline(always)]
    fn end_lease(
        &self,
        object: &Value,
        reason: Option<Reason>,
        delivers: bool,
        accept: impl Fn(&mut Lease) -> bool + Copy,
    ) -> bool {
        let (now, ledger) = (now(), self.ledger());
        let key = object.object_ptr().unwrap_or_default() as usize;
        let mut state = ledger.borrow_mut();
        let Some((id, lease, held)) = state.take_back(key, now, accept) else {
            drop(state);
            return self.end_former_lease(key, accept);
        };
        let is_plain = reason.is_none() && !self.strategy.is_some();
        if is_plain && self.is_inert.get() && state.is_steady() {
            if let Some(waiter) = state.shelve(id, now) {
                self.runtime.wake(&waiter.task);
            }
            drop(state);
        } else {
            if self.sheds_load {
                state.pace.record(held, reason.is_some() || self.runtime.must_stop());
            }
            drop(state);
            if self.observer.is_set() {
                self.observer.note_lease(key, Event::of("release", held, None));
            }
            if is_plain && !self.source.needs_reset(object) && self.source.damage(object).is_none() {
                self.shelve(&ledger, id, now);
            } else {
                self.settle(ledger, id, reason);
            }
            if delivers && self.observer.is_set() {
                Observer::deliver();
            }
        }
        if held >= self.settings.get().leak_threshold {
            self.report_late_leak(lease, held);
        }
        true
    }

    /// Nobody else will use such an object, so what its holder has left in its session must end now.
    #[cold]
    #[inline(never)]
    fn end_former_lease(&self, key: usize, accept: impl Fn(&mut Lease) -> bool + Copy) -> bool {
        let take_back = |former: &Ledger| {
            let mut state = former.borrow_mut();
            state.take_back(key, now(), accept).map(|(id, ..)| state.object(id).clone())
        };
        let Some(object) = self.former_ledgers.borrow().iter().find_map(take_back) else { return false };
        if !self.source.closes_in_php() {
            self.when_able_to_wait(|pool| drop(pool.close_object(object)));
        }
        true
    }

    /// After `exit()`, which runs no `finally`: drops the objects that nothing can give back any more.
    pub(super) fn reclaim(&self, dropped_tasks: &HashSet<u64>) {
        let ledger = self.ledger();
        let is_lost = |object: &Value, lease: &Lease| dropped_tasks.contains(&lease.task) || object.is_last_reference();
        let lost: Vec<_> = (ledger.borrow().leases())
            .filter(|(object, lease, _)| is_lost(object, lease))
            .map(|(object, ..)| object.address())
            .collect();
        for key in lost {
            let lease = ledger.borrow_mut().take_back(key, now(), |_| true);
            if let Some((id, ..)) = lease {
                self.drop_object(&ledger, id, Reason::Cancelled);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn report_late_leak(&self, lease: Lease, held: Nanos) {
        if !lease.reported && !self.runtime.is_parking() {
            mistakes::warn_aside(&self.describe_leak(&lease, held));
        }
    }

    #[inline(always)]
    pub(super) fn with(&self, body: &Callable) -> Result<Value> {
        let (object, serial) = self.lease(Patience::Default, true)?;
        let outcome = exception::catch(body.call_as_body(Some(&object)));
        let reason = outcome.as_ref().err().and_then(reason_to_discard);
        let reason = reason.or_else(|| self.runtime.must_stop().then_some(Reason::Cancelled));
        // If the body has given the object back itself, it may be another task's by now.
        self.end_lease(&object, reason, true, move |lease| lease.serial == serial);
        outcome.map_err(Exception::throw).and_then(|result| exception::check().map(|()| result))
    }

    #[inline(never)]
    pub(super) fn shelve(&self, ledger: &Ledger, id: Id, now: Nanos) {
        let mut state = ledger.borrow_mut();
        if let Some(reason) = state.expiry(id, now).filter(|reason| *reason != Reason::Idle) {
            drop(state);
            return self.drop_object(ledger, id, reason);
        }
        if self.sheds_load {
            self.pass_over_hopeless(&mut state);
        }
        if let Some(waiter) = state.shelve(id, now) {
            self.runtime.wake(&waiter.task);
        } else if state.has_expired(now) {
            drop(state);
            self.retire_expired(ledger);
        }
    }

    /// Hooks may wait. Where that would stop other tasks, they run later in a task of their own.
    fn when_able_to_wait(&self, work: impl FnOnce(&Self) + 'static) {
        // Keepers that have not started do not count, or a script that never waits would pile this work up.
        let has_others = || self.runtime.count_tasks() > Pools::with(|pools| pools.unstarted_keepers.get());
        let must_queue = !self.runtime.can_switch() && has_others() || self.runtime.is_parking();
        match self.shared().zip(self.object.get()).filter(|_| must_queue) {
            Some((pool, object)) => self.runtime.clean_up_later(move || {
                work(&pool);
                drop(object);
                Ok(())
            }),
            None => work(self),
        }
    }

    /// A release that involves hooks.
    #[inline(never)]
    fn settle(&self, ledger: Ledger, id: Id, reason: Option<Reason>) {
        let object = ledger.borrow().object(id).clone();
        let damage = self.source.damage(&object);
        if reason.is_some() || damage.is_some() {
            drop(object);
            return self.drop_damaged(&ledger, id, reason, damage);
        }
        // A lease that needs no reset must not cost a trip through the scheduler.
        if !self.source.needs_reset(&object) && !self.runtime.is_parking() {
            self.report_success();
            return self.shelve(&ledger, id, now());
        }
        // A strategy must hear how the reset has ended.
        let may_defer = !self.strategy.is_some() && !self.runtime.is_parking() && !ledger.borrow().is_closed();
        if may_defer && self.source.send_reset(&object) {
            drop(object);
            return self.shelve(&ledger, id, now());
        }
        self.when_able_to_wait(move |pool| {
            let is_due = pool.source.needs_reset(&object) && !ledger.borrow().is_closed();
            let reset =
                || if is_due { pool.runtime.shield(|| pool.checked(|| pool.source.reset(&object))) } else { Ok(()) };
            let outcome = exception::set_aside(|| exception::catch(reset()));
            let damage = pool.source.damage(&object);
            drop(object);
            match outcome {
                Ok(()) if damage.is_some() => pool.drop_damaged(&ledger, id, None, damage),
                Ok(()) => {
                    pool.report_success();
                    pool.shelve(&ledger, id, now());
                }
                Err(exit) if exit.is_exit() => {
                    exit.throw();
                    pool.drop_object(&ledger, id, Reason::Cancelled);
                }
                Err(failure) => {
                    pool.report_failure(|| failure);
                    pool.drop_object(&ledger, id, Reason::Reset);
                }
            }
        });
    }

    fn drop_damaged(&self, ledger: &Ledger, id: Id, reason: Option<Reason>, damage: Option<Damage>) {
        let reason = match damage {
            Some(Damage::Lost) => Reason::Lost,
            Some(Damage::Unresettable) => Reason::Reset,
            Some(Damage::Demoted) => Reason::Retired,
            Some(Damage::Interrupted) | None => reason.unwrap_or(Reason::Cancelled),
        };
        if reason == Reason::Lost {
            self.report_failure(|| POOL_EXCEPTION.exception("Async\\Pool: a connection was lost"));
        }
        if damage == Some(Damage::Demoted) {
            self.retire_all();
        }
        self.drop_object(ledger, id, reason);
    }

    pub(super) fn remove(&self, ledger: &Ledger, id: Id, reason: Reason) -> Value {
        if self.observer.is_set() {
            let age = now() - ledger.borrow().birth(id);
            self.observer.note(&self.runtime.current(), Event::of("discard", age, None));
        }
        ledger.borrow_mut().remove(id, reason)
    }

    /// The object's capacity comes free once it is closed, and its query has been stopped.
    pub(super) fn drop_object(&self, ledger: &Ledger, id: Id, reason: Reason) {
        let (object, ledger) = (self.remove(ledger, id, reason), ledger.clone());
        let finish = move |pool: &Self| {
            let free = move |pool: &Self| {
                ledger.borrow_mut().free_capacity();
                pool.serve(&ledger);
            };
            match pool.close_object(object).filter(|stopper| !stopper.is_done()).zip(pool.shared()) {
                Some((stopper, pool)) => Runtime::get().clean_up_later(move || {
                    let outcome = pool.runtime.join_one(&stopper);
                    free(&pool);
                    outcome
                }),
                None => free(pool),
            }
        };
        if self.source.closes_in_php() || self.runtime.is_parking() {
            self.when_able_to_wait(finish)
        } else {
            finish(self)
        }
    }

    pub(super) fn close_object(&self, object: Value) -> Option<Shared<Task>> {
        let mut stopper = None;
        let close = |stopper: &mut _| self.source.close(&{ object }).map(|task| *stopper = task);
        warn_on_failure("closing an object", || close(&mut stopper));
        stopper
    }

    /// Retires idle objects from the cold end, for as long as they have expired.
    pub(super) fn retire_expired(&self, ledger: &Ledger) {
        let next = || ledger.borrow_mut().take_expired(now());
        while let Some((id, reason)) = next() {
            self.drop_object(ledger, id, reason);
        }
    }

    pub fn retire_all(&self) {
        let ledger = self.ledger();
        ledger.borrow_mut().retire_all();
        self.source.retire_kept();
        self.retire_expired(&ledger);
    }

    pub fn close(&self) {
        let ledger = self.ledger();
        ledger.borrow_mut().close();
        self.source.retire_kept();
        self.turn_waiters_away();
        self.wake_keeper();
        self.retire_expired(&ledger);
    }
}
