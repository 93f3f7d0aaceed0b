//! Random histories on virtual time, checked against a model after every step.

use std::collections::VecDeque;

use super::*;

type Pool = State<usize, usize, usize>;

/// What each simulated caller is in the middle of.
#[derive(Clone, Copy, Debug)]
enum Caller {
    Queued(Ticket),
    Woken(Ticket),
    /// Woken for a seat, which takes no capacity.
    Invited(Ticket),
    /// Pinging or creating.
    Preparing(Grant),
    Holding(usize),
    Resetting(Id),
    Closing,
}

struct World {
    pool: Pool,
    callers: Vec<Option<Caller>>,
    /// The callers in the queue, in the order in which they arrived.
    arrivals: VecDeque<usize>,
    now: Nanos,
    objects: usize,
    /// Capacity may stay above a lowered maximum, but must not grow there.
    ceiling: usize,
    random: fastrand::Rng,
}

impl World {
    fn leave_queue(&mut self, caller: usize) -> Ticket {
        assert_eq!(self.arrivals.pop_front(), Some(caller), "waiters are served in order");
        let Some(Caller::Queued(ticket)) = self.callers[caller] else { panic!("only a queued caller is woken") };
        ticket
    }

    fn wake(&mut self, caller: usize) {
        self.callers[caller] = Some(Caller::Woken(self.leave_queue(caller)));
    }

    fn drop_object(&mut self, id: Id, reason: Reason) -> Option<Caller> {
        self.pool.remove(id, reason);
        Some(Caller::Closing)
    }

    fn pass_on(&mut self, grant: Option<Grant>) -> Option<Caller> {
        match grant? {
            Grant::Capacity => self.pool.free_capacity(),
            Grant::Seat => {}
            Grant::Idle(id) | Grant::Handed(id) => match self.pool.expiry(id, self.now) {
                Some(reason) => return self.drop_object(id, reason),
                None => self.pool.put_back(id),
            },
        }
        None
    }

    fn arrive(&mut self, caller: usize) -> Option<Caller> {
        let fit = self.pool.request_fit();
        assert!(fit.is_none_or(|id| self.pool.expiry(id, self.now).is_none()), "an object of a steady pool is fit");
        if let Some(grant) = fit.map(Grant::Idle).or_else(|| self.pool.request()) {
            assert!(self.arrivals.is_empty(), "a newcomer overtook a waiter");
            return Some(Caller::Preparing(grant));
        }
        let ticket = (!self.pool.is_closed()).then(|| self.pool.enqueue(caller))??;
        self.arrivals.push_back(caller);
        Some(Caller::Queued(ticket))
    }

    /// With `fails`, the caller is cancelled or times out, or its hook fails.
    fn advance(&mut self, caller: usize, fails: bool) {
        let now = self.now;
        self.callers[caller] = match self.callers[caller] {
            None => self.arrive(caller),
            Some(Caller::Queued(ticket) | Caller::Woken(ticket)) if fails => {
                self.arrivals.retain(|other| *other != caller);
                let grant = self.pool.withdraw(ticket);
                self.pass_on(grant)
            }
            Some(state @ (Caller::Queued(ticket) | Caller::Woken(ticket))) => match (self.pool.claim(ticket), state) {
                (WaitStatus::Waiting, Caller::Queued(_)) => Some(state),
                (WaitStatus::Granted(grant), Caller::Woken(_)) => Some(Caller::Preparing(grant)),
                (WaitStatus::TurnedAway, Caller::Woken(_)) if self.pool.is_closed() => None,
                _ => panic!("the pool disagrees with {state:?}"),
            },
            Some(Caller::Invited(ticket)) if fails => {
                assert_eq!(self.pool.withdraw(ticket), Some(Grant::Seat));
                None
            }
            Some(Caller::Invited(ticket)) => {
                assert!(matches!(self.pool.claim(ticket), WaitStatus::Granted(Grant::Seat)));
                None
            }
            Some(Caller::Preparing(Grant::Seat)) => panic!("only an invited caller gets a seat"),
            Some(Caller::Preparing(Grant::Capacity)) if fails => self.pass_on(Some(Grant::Capacity)),
            Some(Caller::Preparing(Grant::Capacity)) => {
                self.objects += 1;
                let id = self.pool.admit(self.objects, self.objects, now).expect("a new object");
                Some(Caller::Holding(*self.pool.lend(id, caller, now)))
            }
            Some(Caller::Preparing(Grant::Idle(id) | Grant::Handed(id))) => {
                match self.pool.expiry(id, now).or(fails.then_some(Reason::Ping)) {
                    Some(reason) => {
                        self.pool.remove(id, reason);
                        Some(Caller::Preparing(self.pool.prefer_idle()))
                    }
                    None => Some(Caller::Holding(*self.pool.lend(id, caller, now))),
                }
            }
            Some(Caller::Holding(key)) => {
                let (id, holder, _) = self.pool.take_back(key, now, |_| true).expect("it is lent");
                assert_eq!(holder, caller, "an object has one holder");
                assert!(self.pool.take_back(key, now, |_| true).is_none(), "a second release is refused");
                if fails { self.drop_object(id, Reason::Manual) } else { Some(Caller::Resetting(id)) }
            }
            Some(Caller::Resetting(id)) => match self.pool.expiry(id, now).or(fails.then_some(Reason::Reset)) {
                Some(reason) => self.drop_object(id, reason),
                None => self.pool.shelve(id, now).map(|waiter| self.wake(waiter)).and(None),
            },
            Some(Caller::Closing) => self.pass_on(Some(Grant::Capacity)),
        };
        self.serve_and_check();
    }

    fn serve_and_check(&mut self) {
        while let Some(waiter) = self.pool.serve() {
            self.wake(waiter);
        }
        let pool = &self.pool;
        let count = |accept: fn(&Caller) -> bool| self.callers.iter().flatten().filter(|caller| accept(caller)).count();
        let woken = count(|caller| matches!(caller, Caller::Woken(_)));
        let active = count(|caller| !matches!(caller, Caller::Queued(_) | Caller::Invited(_)));
        // A waiter woken by a closing pool has no grant.
        let in_use = if pool.is_closed() { active - woken..=active } else { active..=active };
        assert!(in_use.contains(&(pool.size() - pool.idle())), "capacity is conserved");
        assert!(pool.size() <= self.ceiling.max(pool.limits.max), "the maximum holds");
        assert_eq!(pool.waiters().len(), self.arrivals.len());
        assert!(
            self.arrivals.is_empty() || pool.idle() == 0 && pool.size() >= pool.limits.max,
            "nothing is free while someone waits"
        );
        assert_eq!(pool.metrics.created - pool.metrics.discarded(), (pool.idle() + pool.busy()) as u64);
        self.ceiling = pool.size();
    }

    fn step(&mut self) {
        self.now += self.random.u64(..10);
        match self.random.u32(..1_000) {
            0 => {
                self.pool.close();
                while let Some(waiter) = self.pool.turn_away() {
                    self.wake(waiter);
                }
            }
            1..5 => self.pool.limits.max = self.random.usize(1..6),
            5..8 => self.pool.retire_all(),
            8..60 => {
                if let Some((id, reason)) = self.pool.take_expired(self.now) {
                    self.pool.remove(id, reason);
                    self.pool.free_capacity();
                }
            }
            60..80 => {
                if let Some(waiter) = self.pool.invite() {
                    let ticket = self.leave_queue(waiter);
                    self.callers[waiter] = Some(Caller::Invited(ticket));
                }
            }
            _ => {
                let (caller, fails) = (self.random.usize(..self.callers.len()), self.random.u8(..6) == 0);
                self.advance(caller, fails);
            }
        }
        self.serve_and_check();
    }
}

#[test]
fn capacity_is_conserved_order_is_kept_and_no_waiter_is_stranded() {
    let mut waits = 0;
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut duration = || if random.bool() { NEVER } else { random.u64(1..500) };
        let limits = Limits {
            max_lifetime: duration(),
            idle_timeout: duration(),
            max_waiters: random.usize(..30),
            ..Limits::new(random.usize(1..6))
        };
        let callers = vec![None; random.usize(1..40)];
        let mut world = World {
            pool: Pool::new(limits),
            callers,
            arrivals: VecDeque::new(),
            now: 0,
            objects: 0,
            ceiling: 0,
            random,
        };
        (0..2_000).for_each(|_| world.step());
        // With no newcomers and no failures, everyone finishes.
        for _ in 0..1_000 {
            (0..world.callers.len()).for_each(|caller| _ = world.callers[caller].map(|_| world.advance(caller, false)));
        }
        assert!(world.callers.iter().all(Option::is_none), "seed {seed} stranded a caller: {:?}", world.callers);
        assert_eq!(world.pool.size(), world.pool.idle());
        waits += world.pool.metrics.waits;
    }
    assert!(waits > 10_000, "the histories have contention");
}

fn with_idle_objects(limits: Limits, count: usize) -> (Pool, Vec<Id>) {
    let mut pool = Pool::new(limits);
    (0..count).for_each(|_| assert_eq!(pool.request(), Some(Grant::Capacity)));
    let ids: Vec<_> = (0..count).map(|key| pool.admit(key, key, 0).expect("a new object")).collect();
    ids.iter().zip(0..).for_each(|(id, now)| assert!(pool.shelve(*id, now).is_none()));
    (pool, ids)
}

#[test]
fn the_warmest_object_is_reused_and_the_coldest_expires_down_to_the_minimum() {
    let (mut pool, ids) = with_idle_objects(Limits { idle_timeout: 10, min: 2, ..Limits::new(3) }, 3);
    assert_eq!(pool.request(), Some(Grant::Idle(ids[2])));
    assert_eq!(pool.take_expired(9), None);
    assert_eq!(pool.take_expired(10), Some((ids[0], Reason::Idle)));
    pool.remove(ids[0], Reason::Idle);
    assert_eq!(pool.take_expired(1_000), None);
}

#[test]
fn lifetimes_above_ten_seconds_are_spread_over_five_percent() {
    let expired = |max_lifetime, now| {
        let (pool, ids) = with_idle_objects(Limits { max_lifetime, ..Limits::new(100) }, 100);
        ids.iter().filter(|id| pool.expiry(**id, now).is_some()).count()
    };
    assert_eq!((expired(100 * SECOND, 95 * SECOND), expired(100 * SECOND, 100 * SECOND)), (0, 100));
    assert!((35..45).contains(&expired(100 * SECOND, 97 * SECOND)));
    assert_eq!(expired(10 * SECOND, 10 * SECOND - 1), 0);
}

#[test]
fn refused_capacity_is_held_back_for_longer_each_time() {
    let (mut pool, _) = with_idle_objects(Limits::new(5), 2);
    assert!(matches!(
        [pool.request(), pool.request(), pool.request()],
        [Some(Grant::Idle(_)), Some(Grant::Idle(_)), Some(Grant::Capacity)]
    ));
    for backoff in [100, 200, 400, 800, 1_600, 3_200, 5_000, 5_000] {
        pool.back_off(0);
        assert_eq!((pool.request(), pool.next_try()), (None, Some(backoff * MILLISECOND)));
        pool.raise_ceiling();
        assert_eq!([pool.request(), pool.request()], [Some(Grant::Capacity), None]);
    }
}

#[test]
fn a_waiter_is_hopeless_only_if_a_lease_would_outlast_it() {
    let (mut pace, ms) = (Pace::default(), MILLISECOND);
    (0..50).for_each(|_| pace.record(50 * ms, false));
    (0..50).for_each(|_| pace.record(ms, true));
    let is_hopeless = |pace: &Pace, deadline, now| pace.is_hopeless(0, deadline, now);
    assert_eq!([430, 440].map(|now| is_hopeless(&pace, 500 * ms, now * ms)), [false, true]);
    assert!(is_hopeless(&pace, 40 * ms, 0) && !is_hopeless(&pace, NEVER, NEVER - 1));
    // A few long leases among short ones must not cost a newcomer with a short timeout its turn.
    (0..50).for_each(|round| pace.record(if round % 10 == 9 { 2_000 * ms } else { ms }, false));
    assert!(!is_hopeless(&pace, 100 * ms, 10 * ms));
}

#[test]
fn waiters_that_leave_from_behind_a_stuck_one_leave_the_order_intact() {
    let mut queue = Queue::default();
    let tickets: Vec<_> = (0..1_000).map(|waiter| queue.push(waiter)).collect();
    (0..1_000)
        .filter(|waiter| waiter % 100 != 0)
        .for_each(|waiter| assert_eq!(queue.remove(tickets[waiter]), Some(waiter)));
    assert!(std::iter::from_fn(|| queue.pop()).map(|(_, waiter)| waiter).eq((0..1_000).step_by(100)));
}
