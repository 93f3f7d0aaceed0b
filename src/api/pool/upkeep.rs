//! A pool's background work: keeping the minimum, health checks, and warnings about long leases.

use super::{Ledger, Observer, Pool, Pools, Timings, Upkeep, is_interruption};
use crate::pool::{Circuit, Grant, Limits, MILLISECOND, NEVER, Nanos, SECOND};
use crate::runtime::{Job, Kind, Wait, now};
use crate::zend::{Result, Shared, Slot, exception, is_sweeping, mistakes};

const FIRST_BACKOFF: Nanos = 50 * MILLISECOND;
const LONGEST_BACKOFF: Nanos = 5 * SECOND;
/// However short the settings are, the keeper does not spin.
const SHORTEST_PAUSE: Nanos = MILLISECOND;

struct Schedule {
    last_check: Nanos,
    next_refill: Nanos,
    backoff: Nanos,
}

/// Counts a keeper until it starts, or is cancelled first.
struct Unstarted;

impl Unstarted {
    fn count() -> Self {
        Pools::with(|pools| pools.unstarted_keepers.update(|count| count + 1));
        Self
    }
}

impl Drop for Unstarted {
    fn drop(&mut self) {
        if !is_sweeping() {
            Pools::with_existing(|pools| pools.unstarted_keepers.update(|count| count.saturating_sub(1)));
        }
    }
}

impl Pool {
    pub fn configure(&self, limits: Limits, settings: Timings) {
        let ledger = self.ledger();
        ledger.borrow_mut().limits = limits;
        self.settings.set(settings);
        self.source.note_settings(limits, settings);
        self.serve(&ledger);
        self.wake_keeper();
        self.retire_expired(&ledger);
    }

    /// Creates objects until there are `min`, and no more than that many, because they may expire as fast as they are made.
    pub fn fill(&self) -> Result<()> {
        let ledger = self.ledger();
        for _ in std::iter::from_fn(|| ledger.borrow_mut().request_refill()).take(self.limits().min) {
            self.shelve(&ledger, self.create_object(&ledger)?, now());
            exception::check()?;
        }
        Ok(())
    }

    fn needs_keeper(&self) -> bool {
        let (settings, ledger) = (self.settings.get(), self.ledger());
        let has_work = |state: &crate::pool::State<_, _, _>| {
            !state.is_closed()
                && (state.size() < state.limits.min
                    || state.next_try().is_some_and(|next| next != NEVER)
                    || settings.health_interval != NEVER
                    || settings.leak_threshold != NEVER)
        };
        self.object.is_alive() && has_work(&ledger.borrow())
    }

    /// Has the background task look at the pool, and starts one if there is work for it.
    pub(super) fn wake_keeper(&self) {
        if let Some(task) = self.keeper.get().and_then(|keeper| keeper.task.get()).filter(|task| !task.is_done()) {
            return self.runtime.wake(&task);
        }
        let Some(pool) = self.shared().filter(|_| self.needs_keeper() && !self.runtime.is_ending()) else { return };
        let mut idle = std::iter::from_fn(|| Pools::get().idle_keepers.borrow_mut().pop());
        let keeper = idle.find(|keeper| keeper.task.is_some_and(|task| task.will_start())).unwrap_or_else(|| {
            let keeper = Shared::new(Upkeep { task: Slot::default(), pool: Slot::default() });
            let own = keeper.clone();
            let unstarted = Unstarted::count();
            let job = move || {
                drop(unstarted);
                own.pool.take().map_or(Ok(()), |pool| pool.keep())
            };
            keeper.task.set(self.runtime.spawn(Kind::Daemon, Job::Native(Box::new(job))));
            keeper
        });
        keeper.pool.set(pool);
        self.keeper.set(keeper);
    }

    /// Holds the pool's object only during a round, so that an unreferenced pool still closes.
    fn keep(&self) -> Result<()> {
        let task = self.runtime.current();
        let mut schedule = Schedule { last_check: now(), next_refill: 0, backoff: FIRST_BACKOFF };
        while self.needs_keeper() {
            let object = self.object.get();
            let next_round = self.do_round(&mut schedule)?;
            Observer::deliver();
            drop(object);
            if self.needs_keeper() {
                self.runtime.park_until(&task, Wait::Work, next_round.max(now() + SHORTEST_PAUSE))?;
            }
        }
        drop(self.keeper.take());
        Ok(())
    }

    /// Returns when the next round is due.
    fn do_round(&self, schedule: &mut Schedule) -> Result<Nanos> {
        if now() >= schedule.last_check.saturating_add(self.settings.get().health_interval) {
            self.check_idle_objects(&self.ledger())?;
            self.try_to_recover()?;
            schedule.last_check = now();
        }
        if now() >= schedule.next_refill && self.circuit() == Circuit::Active {
            match exception::catch(self.fill()) {
                Ok(()) => schedule.backoff = FIRST_BACKOFF,
                Err(interruption) if is_interruption(&interruption) => return Err(interruption.throw()),
                Err(_) => {
                    schedule.next_refill = now() + schedule.backoff;
                    schedule.backoff = (schedule.backoff * 2).min(LONGEST_BACKOFF);
                }
            }
        }
        let next_leak = self.report_leaks()?.min(self.try_for_more_room());
        let is_short = self.ledger().borrow().size() < self.limits().min && self.circuit() == Circuit::Active;
        let next_check = schedule.last_check.saturating_add(self.settings.get().health_interval);
        Ok(next_leak.min(next_check).min(if is_short { schedule.next_refill } else { NEVER }))
    }

    /// Allows one more connect once the back-off is over. Returns when the next is due.
    fn try_for_more_room(&self) -> Nanos {
        let ledger = self.ledger();
        if ledger.borrow().next_try().is_some_and(|next| next <= now()) {
            ledger.borrow_mut().raise_ceiling();
            self.serve(&ledger);
        }
        ledger.borrow().next_try().unwrap_or(NEVER)
    }

    /// One at a time, so that the others stay available.
    fn check_idle_objects(&self, ledger: &Ledger) -> Result<()> {
        let keys: Vec<_> = ledger.borrow().idle_keys().collect();
        for key in keys {
            let Some(id) = ledger.borrow_mut().request_object(key) else { continue };
            let (expiry, object) = (ledger.borrow().expiry(id, now()), ledger.borrow().object(id).clone());
            let failure = expiry.or_else(|| self.ping(&object));
            drop(object);
            match failure {
                Some(reason) => self.drop_object(ledger, id, reason),
                None => self.pass_on(ledger, Grant::Idle(id)),
            }
            exception::check()?;
        }
        Ok(())
    }

    /// Returns when the next lease could become too long.
    fn report_leaks(&self) -> Result<Nanos> {
        let (threshold, now, ledger) = (self.settings.get().leak_threshold, now(), self.ledger());
        let (mut next, mut warnings) = (now.saturating_add(threshold), Vec::new());
        for (lease, since) in ledger.borrow_mut().holders().filter(|(lease, _)| !lease.reported) {
            if now - since >= threshold {
                lease.reported = true;
                warnings.push(self.describe_leak(lease, now - since));
            } else {
                next = next.min(since.saturating_add(threshold));
            }
        }
        warnings.iter().for_each(|warning| mistakes::warn_aside(warning));
        exception::check().map(|()| next)
    }
}
