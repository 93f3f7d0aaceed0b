//! A first-in, first-out queue that a waiter can leave from the middle at a cost that does not grow with its length.

use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

/// A waiter that leaves turns into a gap. The front is never a gap, and gaps never outnumber waiters by much.
pub struct Queue<W> {
    places: VecDeque<(Ticket, Option<W>)>,
    waiting: usize,
    /// Tickets count up from the middle of their range at the back, and down from there at the front.
    issued: u64,
    lowest: u64,
}

impl<W> Default for Queue<W> {
    fn default() -> Self {
        Self { places: VecDeque::new(), waiting: 0, issued: u64::MAX / 2, lowest: u64::MAX / 2 }
    }
}

impl<W> Queue<W> {
    pub fn len(&self) -> usize {
        self.waiting
    }

    pub fn is_empty(&self) -> bool {
        self.waiting == 0
    }

    pub fn push(&mut self, waiter: W) -> Ticket {
        self.issued += 1;
        self.waiting += 1;
        self.places.push_back((Ticket(self.issued), Some(waiter)));
        Ticket(self.issued)
    }

    pub fn push_front(&mut self, waiter: W) -> Ticket {
        self.lowest -= 1;
        self.waiting += 1;
        self.places.push_front((Ticket(self.lowest), Some(waiter)));
        Ticket(self.lowest)
    }

    pub fn iter(&self) -> impl Iterator<Item = &W> {
        self.places.iter().filter_map(|(_, waiter)| waiter.as_ref())
    }

    pub fn front(&self) -> Option<(Ticket, &W)> {
        self.places.front().and_then(|(ticket, waiter)| Some((*ticket, waiter.as_ref()?)))
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<(Ticket, W)> {
        let (ticket, waiter) = self.places.pop_front()?;
        self.count_departure();
        Some((ticket, waiter?))
    }

    pub fn contains(&self, ticket: Ticket) -> bool {
        self.position(ticket).is_some_and(|index| self.places[index].1.is_some())
    }

    pub fn remove(&mut self, ticket: Ticket) -> Option<W> {
        let index = self.position(ticket)?;
        let waiter = self.places[index].1.take()?;
        self.count_departure();
        if self.places.len() > 2 * self.waiting + 16 {
            self.places.retain(|(_, waiter)| waiter.is_some());
        }
        Some(waiter)
    }

    fn position(&self, ticket: Ticket) -> Option<usize> {
        self.places.binary_search_by_key(&ticket, |(ticket, _)| *ticket).ok()
    }

    fn count_departure(&mut self) {
        self.waiting -= 1;
        while let Some((_, None)) = self.places.front() {
            self.places.pop_front();
        }
    }
}
