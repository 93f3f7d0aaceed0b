//! The rules for taking turns on one handle, as a state machine with no PHP, no clock and no I/O.
//!
//! A task has its turn while it is *inside* a call on the handle, and may *keep* the turn between calls, as a transaction
//! needs. The invariants: one task at most is inside; only the keeper, or a task that closes the handle, gets in while the
//! turn is kept; and ordinary waiters get in in order of arrival.

#[cfg(test)]
mod tests;

use crate::pool::{Queue, Ticket};

/// Whoever takes turns.
pub trait Party: Clone {
    fn id(&self) -> u64;
    /// It keeps no turn any more. It can still be inside, where it has left a suspended `Fiber`.
    fn has_ended(&self) -> bool;
    /// Its calls will never return, because of a fatal error or a fork.
    fn is_abandoned(&self) -> bool;
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Precedence {
    InOrder,
    /// Goes ahead of the queue if this party was the last inside, because its two calls belong together.
    Again,
    /// Waits only for the call under way, and not for a kept turn or the queue.
    Closing,
}

/// A waiter's place, in the queue for those that go first or in the ordinary one.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Position(usize, Ticket);

const URGENT: usize = 0;
const ORDINARY: usize = 1;

pub struct GateState<P> {
    inside: Option<P>,
    /// More than one means that a callback has come back in.
    depth: usize,
    last: Option<u64>,
    keeper: Option<P>,
    /// Most handles never have a waiter.
    queues: Option<Box<[Queue<P>; 2]>>,
}

impl<P> Default for GateState<P> {
    fn default() -> Self {
        Self { inside: None, depth: 0, last: None, keeper: None, queues: None }
    }
}

impl<P: Party> GateState<P> {
    #[inline]
    pub fn inside(&self) -> Option<&P> {
        self.inside.as_ref().filter(|party| !party.is_abandoned())
    }

    #[inline]
    pub fn keeper(&self) -> Option<&P> {
        self.keeper.as_ref().filter(|party| !party.has_ended())
    }

    /// Whose turn it is.
    #[inline]
    pub fn holder(&self) -> Option<&P> {
        self.inside().or_else(|| self.keeper())
    }

    /// Whether nobody has been inside since that party.
    #[inline]
    pub fn was_last(&self, id: u64) -> bool {
        self.last == Some(id)
    }

    /// Whether the turn is kept by a party that can no longer give it up.
    pub fn is_orphaned(&self) -> bool {
        self.keeper.as_ref().is_some_and(P::has_ended)
    }

    #[inline]
    pub fn has_waiters(&self) -> bool {
        self.has_waiters_in(URGENT) || self.has_waiters_in(ORDINARY)
    }

    #[inline]
    fn has_waiters_in(&self, queue: usize) -> bool {
        self.queues.as_ref().is_some_and(|queues| !queues[queue].is_empty())
    }

    /// False if the party must wait.
    #[inline]
    pub fn try_enter(&mut self, party: &P, precedence: Precedence) -> bool {
        let is_admitted = match (self.inside(), self.keeper()) {
            (Some(inside), _) => inside.id() == party.id(),
            _ if precedence == Precedence::Closing => true,
            _ if self.has_waiters_in(URGENT) => false,
            (None, Some(keeper)) => keeper.id() == party.id(),
            (None, None) => {
                !self.has_waiters_in(ORDINARY) || precedence == Precedence::Again && self.was_last(party.id())
            }
        };
        if is_admitted {
            self.admit(party);
        }
        is_admitted
    }

    /// A quicker `try_enter`, for a handle that has no holder and has never had a waiter.
    #[inline(always)]
    pub fn try_enter_unused(&mut self, party: &P) -> bool {
        let is_unused = self.inside.is_none() && self.keeper.is_none() && self.queues.is_none();
        if is_unused {
            (self.inside, self.depth, self.last) = (Some(party.clone()), 1, Some(party.id()));
        }
        is_unused
    }

    /// For a party that cannot wait. Those in the queue cannot run before it does, so it may as well go first.
    pub fn try_enter_at_once(&mut self, party: &P) -> bool {
        self.holder().is_none_or(|holder| holder.id() == party.id()) && self.try_enter(party, Precedence::Closing)
    }

    #[inline]
    fn admit(&mut self, party: &P) {
        if self.inside().is_none() {
            (self.inside, self.depth, self.last) = (Some(party.clone()), 0, Some(party.id()));
        }
        self.depth += 1;
    }

    /// The keeper goes first, because the ordinary waiters wait for it.
    pub fn enqueue(&mut self, party: &P, precedence: Precedence) -> Position {
        let is_urgent = precedence == Precedence::Closing || self.is_kept_by(party.id());
        let queue = if is_urgent { URGENT } else { ORDINARY };
        Position(queue, self.queues.get_or_insert_default()[queue].push(party.clone()))
    }

    /// The waiter that may come in now.
    pub fn next(&mut self) -> Option<(Position, P)> {
        let open = if self.inside().is_some() { 0 } else { 1 + usize::from(self.keeper().is_none()) };
        self.queues.as_mut()?[..open].iter_mut().enumerate().find_map(|(index, queue)| {
            while queue.front()?.1.is_abandoned() {
                queue.pop();
            }
            queue.front().map(|(ticket, party)| (Position(index, ticket), party.clone()))
        })
    }

    /// Lets the waiter in if it is the next.
    pub fn claim(&mut self, place: Position) -> bool {
        let Some((_, party)) = self.next().filter(|(next, _)| *next == place) else { return false };
        self.withdraw(place);
        self.admit(&party);
        true
    }

    pub fn withdraw(&mut self, Position(queue, ticket): Position) {
        if let Some(queues) = &mut self.queues {
            queues[queue].remove(ticket);
        }
    }

    #[inline]
    pub fn leave(&mut self, id: u64) {
        if self.inside.as_ref().is_some_and(|inside| inside.id() == id) {
            self.depth -= 1;
            if self.depth == 0 {
                self.inside = None;
            }
        }
    }

    pub fn is_kept_by(&self, id: u64) -> bool {
        self.keeper.as_ref().is_some_and(|keeper| keeper.id() == id)
    }

    /// False if the turn is kept already.
    pub fn keep(&mut self, party: &P) -> bool {
        let is_free = self.keeper().is_none();
        if is_free {
            self.keeper = Some(party.clone());
        }
        is_free
    }

    /// Takes the turn away from whoever keeps it.
    #[inline]
    pub fn end_turn(&mut self) -> Option<P> {
        self.keeper.take()
    }
}
