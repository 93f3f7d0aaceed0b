//! Where each object is, and who is next.
//!
//! Fairness rests on two rules. `request` gives nothing while anyone waits, and `serve` sets a grant aside for a waiter
//! before that waiter wakes. So no newcomer can overtake, however long the waiter takes to run. After every change the
//! caller calls `serve` until it returns `None`.

use std::collections::VecDeque;

use foldhash::HashMap;
use slab::Slab;

use super::{Breaker, Circuit, Id, MILLISECOND, Metrics, NEVER, Nanos, Pace, Queue, Reason, SECOND, Ticket};

#[derive(Clone, Copy)]
pub struct Limits {
    pub min: usize,
    pub max: usize,
    pub max_waiters: usize,
    /// Above ten seconds, it is up to 5% shorter for each object.
    pub max_lifetime: Nanos,
    pub idle_timeout: Nanos,
}

impl Limits {
    pub fn new(max: usize) -> Self {
        Self { min: 0, max, max_waiters: usize::MAX, max_lifetime: NEVER, idle_timeout: NEVER }
    }
}

/// One unit of capacity in transit. Its owner must lend it, shelve it or free it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    /// An object that has been sitting idle.
    Idle(Id),
    /// An object that comes straight from its last holder.
    Handed(Id),
    /// Leave to create an object.
    Capacity,
    /// No capacity, but a share in an object that is lent already.
    Seat,
}

pub enum WaitStatus {
    Granted(Grant),
    Waiting,
    TurnedAway,
}

const FIRST_BACKOFF: Nanos = 100 * MILLISECOND;
const LONGEST_BACKOFF: Nanos = 5 * SECOND;

/// How many objects the server has room for, as far as we know.
#[derive(Clone, Copy)]
struct Ceiling {
    size: usize,
    /// When to try one more. It is `NEVER` once that is allowed.
    next_try: Nanos,
    backoff: Nanos,
}

struct Entry<T, H> {
    object: T,
    key: usize,
    born: Nanos,
    serial: u64,
    /// When it was last lent or shelved.
    since: Nanos,
    holder: Option<H>,
}

/// `T` is the object, `H` describes a holder and `W` a waiter.
pub struct State<T, H, W> {
    pub limits: Limits,
    pub metrics: Metrics,
    pub breaker: Breaker,
    pub pace: Pace,
    ceiling: Option<Ceiling>,
    entries: Slab<Entry<T, H>>,
    by_key: HashMap<usize, Id>,
    /// Spares most releases the look-up.
    last_lent: Id,
    /// The coldest is at the front.
    idle: VecDeque<Id>,
    /// Capacity taken by objects that are being created or closed.
    reserved: usize,
    waiters: Queue<W>,
    grants: VecDeque<(Ticket, Grant)>,
    /// Objects with a serial number up to this one are retired.
    retired: u64,
    closed: bool,
}

impl<T, H, W> State<T, H, W> {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            metrics: Metrics::default(),
            breaker: Breaker::default(),
            pace: Pace::default(),
            ceiling: None,
            entries: Slab::new(),
            by_key: HashMap::default(),
            last_lent: Id(0),
            idle: VecDeque::new(),
            reserved: 0,
            waiters: Queue::default(),
            grants: VecDeque::new(),
            retired: 0,
            closed: false,
        }
    }

    pub fn idle(&self) -> usize {
        self.idle.len()
    }

    /// Objects that are lent, or on their way to or from a holder.
    pub fn busy(&self) -> usize {
        self.entries.len() - self.idle.len()
    }

    pub fn size(&self) -> usize {
        self.entries.len() + self.reserved
    }

    pub fn waiters(&self) -> &Queue<W> {
        &self.waiters
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn object(&self, id: Id) -> &T {
        &self.entries[id.0].object
    }

    pub fn objects(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|(_, entry)| &entry.object)
    }

    pub fn idle_keys(&self) -> impl Iterator<Item = usize> {
        self.idle.iter().map(|id| self.entries[id.0].key)
    }

    /// Every holder, with the time at which its lease began.
    pub fn holders(&mut self) -> impl Iterator<Item = (&mut H, Nanos)> {
        self.entries.iter_mut().filter_map(|(_, entry)| Some((entry.holder.as_mut()?, entry.since)))
    }

    /// As `holders`, with each one's object.
    pub fn leases(&self) -> impl Iterator<Item = (&T, &H, Nanos)> {
        self.entries.iter().filter_map(|(_, entry)| Some((&entry.object, entry.holder.as_ref()?, entry.since)))
    }

    /// What a newcomer may have without queueing.
    #[inline]
    pub fn request(&mut self) -> Option<Grant> {
        if self.waiters.is_empty() { self.take_free() } else { None }
    }

    /// Whether the breaker is closed and no object can expire, so that nothing needs checking.
    #[inline(always)]
    pub fn is_steady(&self) -> bool {
        self.limits.max_lifetime & self.limits.idle_timeout == NEVER
            && self.retired == 0
            && !self.closed
            && self.breaker.circuit == Circuit::Active
            && self.entries.len() <= self.limits.max
    }

    /// As `request`, for an idle object of a steady pool only.
    #[inline(always)]
    pub fn request_fit(&mut self) -> Option<Id> {
        if self.is_steady() && self.waiters.is_empty() { self.idle.pop_back() } else { None }
    }

    /// Takes one particular object, if it is idle.
    pub fn request_object(&mut self, key: usize) -> Option<Id> {
        let position = self.idle.iter().rposition(|id| self.entries[id.0].key == key)?;
        self.idle.remove(position)
    }

    /// Leave to create an object towards the minimum.
    pub fn request_refill(&mut self) -> Option<Grant> {
        (!self.closed && self.size() < self.limits.min).then(|| {
            self.reserved += 1;
            Grant::Capacity
        })
    }

    #[inline]
    fn take_free(&mut self) -> Option<Grant> {
        if self.closed {
            return None;
        }
        if let Some(id) = self.idle.pop_back() {
            return Some(Grant::Idle(id));
        }
        self.has_room().then(|| {
            self.reserved += 1;
            Grant::Capacity
        })
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.size() < self.limits.max && self.ceiling.is_none_or(|ceiling| self.size() < ceiling.size)
    }

    /// The server has refused the object that granted capacity was for. That capacity is free again, but held back.
    pub fn back_off(&mut self, now: Nanos) {
        self.reserved -= 1;
        let backoff = match self.ceiling {
            None => FIRST_BACKOFF,
            Some(Ceiling { next_try: NEVER, backoff, .. }) => (2 * backoff).min(LONGEST_BACKOFF),
            Some(ceiling) => ceiling.backoff,
        };
        self.ceiling = Some(Ceiling { size: self.size().max(1), next_try: now + backoff, backoff });
    }

    /// When `raise_ceiling` is due. `None` if nothing is held back.
    pub fn next_try(&self) -> Option<Nanos> {
        self.ceiling.map(|ceiling| ceiling.next_try)
    }

    /// Allows one more object.
    pub fn raise_ceiling(&mut self) {
        if let Some(ceiling) = &mut self.ceiling {
            (ceiling.size, ceiling.next_try) = (ceiling.size + 1, NEVER);
        }
    }

    /// A waiter that has been in the queue before. It goes first if its grant came to nothing, and else last.
    pub fn requeue(&mut self, waiter: W, goes_first: bool) -> Ticket {
        if goes_first { self.waiters.push_front(waiter) } else { self.waiters.push(waiter) }
    }

    /// `None` if the queue is full.
    #[inline]
    pub fn enqueue(&mut self, waiter: W) -> Option<Ticket> {
        (self.waiters.len() < self.limits.max_waiters).then(|| {
            self.metrics.waits += 1;
            self.waiters.push(waiter)
        })
    }

    /// Sets something aside for the first waiter and returns that waiter, to be woken.
    #[inline]
    pub fn serve(&mut self) -> Option<W> {
        debug_assert_eq!(self.by_key.len(), self.entries.len());
        if self.waiters.is_empty() {
            return None;
        }
        let grant = self.take_free();
        debug_assert!(grant != Some(Grant::Capacity) || self.size() <= self.limits.max);
        self.set_aside(grant?)
    }

    /// Serves the first waiter with a seat, and returns it to be woken.
    pub fn invite(&mut self) -> Option<W> {
        self.set_aside(Grant::Seat)
    }

    /// Counts the lease of that object as beginning now, unless the object is not to be used again.
    pub fn renew(&mut self, key: usize, now: Nanos) -> bool {
        let is_fit =
            |id: &Id| self.is_steady() || self.breaker.circuit == Circuit::Active && self.expiry(*id, now).is_none();
        self.find(key).filter(is_fit).map(|id| self.entries[id.0].since = now).is_some()
    }

    #[inline]
    fn set_aside(&mut self, grant: Grant) -> Option<W> {
        let (ticket, waiter) = self.waiters.pop()?;
        self.grants.push_back((ticket, grant));
        Some(waiter)
    }

    #[inline]
    pub fn claim(&mut self, ticket: Ticket) -> WaitStatus {
        if let Some(&(_, grant)) = self.grants.front().filter(|(owner, _)| *owner == ticket) {
            self.grants.pop_front();
            return WaitStatus::Granted(grant);
        }
        let position = self.grants.iter().position(|(owner, _)| *owner == ticket);
        match position.and_then(|position| self.grants.remove(position)) {
            Some((_, grant)) => WaitStatus::Granted(grant),
            None if self.waiters.contains(ticket) => WaitStatus::Waiting,
            None => WaitStatus::TurnedAway,
        }
    }

    /// A waiter gives up. If something was set aside for it, it now owns that grant and must pass it on.
    pub fn withdraw(&mut self, ticket: Ticket) -> Option<Grant> {
        self.waiters.remove(ticket);
        match self.claim(ticket) {
            WaitStatus::Granted(grant) => Some(grant),
            _ => None,
        }
    }

    /// Takes the first waiter out of the queue with nothing.
    pub fn turn_away(&mut self) -> Option<W> {
        self.waiters.pop().map(|(_, waiter)| waiter)
    }

    /// Fills granted capacity with a new object. An object that is already here comes back.
    pub fn admit(&mut self, key: usize, object: T, now: Nanos) -> Result<Id, T> {
        if self.by_key.contains_key(&key) {
            return Err(object);
        }
        self.reserved -= 1;
        self.metrics.created += 1;
        let entry = Entry { object, key, born: now, serial: self.metrics.created, since: now, holder: None };
        let id = Id(self.entries.insert(entry));
        self.by_key.insert(key, id);
        // The server had room for the one more that was tried, so it may have room for the next.
        if let Some(ceiling) =
            self.ceiling.filter(|ceiling| ceiling.next_try == NEVER && self.entries.len() >= ceiling.size)
        {
            let raised = Ceiling { size: ceiling.size + 1, backoff: FIRST_BACKOFF / 2, ..ceiling };
            self.ceiling = Some(raised).filter(|raised| raised.size < self.limits.max);
        }
        Ok(id)
    }

    /// The object is older than this pool.
    pub fn backdate(&mut self, id: Id, born: Nanos) {
        self.entries[id.0].born = born;
    }

    pub fn free_capacity(&mut self) {
        self.reserved -= 1;
    }

    /// Trades granted capacity for an idle object, if there is one.
    pub fn prefer_idle(&mut self) -> Grant {
        let Some(id) = self.idle.pop_back() else { return Grant::Capacity };
        self.reserved -= 1;
        Grant::Idle(id)
    }

    #[inline(always)]
    pub fn lend(&mut self, id: Id, holder: H, now: Nanos) -> &T {
        self.metrics.acquires += 1;
        self.last_lent = id;
        self.metrics.peak = self.metrics.peak.max(self.busy());
        let entry = &mut self.entries[id.0];
        entry.holder = Some(holder);
        entry.since = now;
        &entry.object
    }

    /// Ends a lease, and says how long it lasted. `None` unless that object is lent, under a lease that `accept` takes.
    #[inline(always)]
    pub fn take_back(&mut self, key: usize, now: Nanos, accept: impl FnOnce(&mut H) -> bool) -> Option<(Id, H, Nanos)> {
        let is_last = self.entries.get(self.last_lent.0).is_some_and(|entry| entry.key == key);
        let id = if is_last { self.last_lent } else { self.find(key)? };
        let entry = &mut self.entries[id.0];
        let holder = entry.holder.take_if(accept)?;
        let held = now.saturating_sub(entry.since);
        entry.since = now;
        self.metrics.hold.record(held);
        Some((id, holder, held))
    }

    #[inline(never)]
    fn find(&self, key: usize) -> Option<Id> {
        self.by_key.get(&key).copied()
    }

    /// Hands an object in transit to the first waiter, who is returned, or keeps it idle.
    #[inline(always)]
    pub fn shelve(&mut self, id: Id, now: Nanos) -> Option<W> {
        self.breaker.object_settled(id);
        self.entries[id.0].since = now;
        if !self.waiters.is_empty() {
            return self.set_aside(Grant::Handed(id));
        }
        self.idle.push_back(id);
        None
    }

    /// Returns an unused object to its place among the idle ones, as old as it was.
    pub fn put_back(&mut self, id: Id) {
        let since = self.entries[id.0].since;
        let position = self.idle.partition_point(|other| self.entries[other.0].since <= since);
        self.idle.insert(position, id);
    }

    /// Why an object that nobody holds must not be used again.
    #[inline]
    pub fn expiry(&self, id: Id, now: Nanos) -> Option<Reason> {
        let entry = &self.entries[id.0];
        if self.closed {
            Some(Reason::Closed)
        } else if entry.serial <= self.retired {
            Some(Reason::Retired)
        } else if self.entries.len() > self.limits.max {
            Some(Reason::Surplus)
        } else if self.limits.max_lifetime != NEVER && now.saturating_sub(entry.born) >= self.lifetime(entry) {
            Some(Reason::Lifetime)
        } else if now.saturating_sub(entry.since) >= self.limits.idle_timeout && self.entries.len() > self.limits.min {
            Some(Reason::Idle)
        } else {
            None
        }
    }

    fn lifetime(&self, entry: &Entry<T, H>) -> Nanos {
        let lifetime = self.limits.max_lifetime;
        if lifetime <= 10 * SECOND {
            return lifetime;
        }
        // Multiples of the golden ratio spread evenly however many there are.
        let share = entry.serial.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 54;
        lifetime - lifetime / 20 / 1024 * share
    }

    /// Whether `take_expired` would find something.
    #[inline]
    pub fn has_expired(&self, now: Nanos) -> bool {
        self.idle.front().is_some_and(|id| self.expiry(*id, now).is_some())
    }

    /// Takes the coldest idle object if it has expired.
    #[inline]
    pub fn take_expired(&mut self, now: Nanos) -> Option<(Id, Reason)> {
        let reason = self.expiry(*self.idle.front()?, now)?;
        Some((self.idle.pop_front()?, reason))
    }

    /// Drops an object in transit. Its capacity stays with the caller, as if granted.
    pub fn remove(&mut self, id: Id, reason: Reason) -> T {
        self.breaker.object_settled(id);
        self.reserved += 1;
        self.metrics.discards[reason as usize] += 1;
        let entry = self.entries.remove(id.0);
        self.by_key.remove(&entry.key);
        entry.object
    }

    pub fn birth(&self, id: Id) -> Nanos {
        self.entries[id.0].born
    }

    /// Every object that exists now expires.
    pub fn retire_all(&mut self) {
        self.retired = self.metrics.created;
    }

    pub fn close(&mut self) {
        self.closed = true;
    }

    /// An empty pool that is set up like this one.
    pub fn successor(&self) -> Self {
        let mut fresh = Self::new(self.limits);
        fresh.closed = self.closed;
        fresh.breaker.circuit = self.breaker.circuit;
        fresh
    }
}
