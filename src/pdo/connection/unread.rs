//! The results that have rows still to come from one connection.

use std::cell::{Cell, RefCell};

use hashlink::LinkedHashMap;

use crate::pdo::{
    ffi::{Part, Wire},
    rules::{PlanId, Rows, Ties},
};
use crate::zend::Shared;

/// What a statement that was destroyed with rows to come has left.
pub struct Leftover {
    pub part: Shared<Part>,
    pub plan: Option<PlanId>,
}

const ROW_TIES: [Ties; 3] = [Ties::ROWS, Ties::WRITE, Ties::SUPERSEDED_ROWS];

#[derive(Default)]
pub struct Unread {
    /// Those that a statement may still read.
    wanted: RefCell<LinkedHashMap<usize, Shared<Part>>>,
    /// How many of those make each of the `ROW_TIES`.
    counts: Cell<[usize; 3]>,
    leftovers: RefCell<Vec<Leftover>>,
    /// Rows have been read later than they were asked for. They may have come from a buffer, long after the server went.
    pub was_read_late: Cell<bool>,
}

impl Unread {
    #[inline]
    pub fn has_wanted(&self) -> bool {
        !self.wanted.borrow().is_empty()
    }

    #[inline]
    pub fn ties(&self) -> Ties {
        if !self.has_wanted() {
            return Ties::empty();
        }
        ROW_TIES.into_iter().zip(self.counts.get()).filter_map(|(tie, count)| (count > 0).then_some(tie)).collect()
    }

    #[inline]
    pub fn set_rows(&self, part: &Shared<Part>, rows: Rows) {
        let former = part.rows.replace(rows);
        if former == rows || !(former.are_to_come() || rows.are_to_come()) {
            return;
        }
        self.was_read_late.set(true);
        let makes = |rows: Rows, index: usize| usize::from(rows.ties().contains(ROW_TIES[index]));
        self.counts
            .update(|counts| std::array::from_fn(|index| counts[index] + makes(rows, index) - makes(former, index)));
        let address = std::ptr::from_ref::<Part>(part).addr();
        if rows.are_to_come() {
            self.wanted.borrow_mut().replace(address, part.clone());
        } else {
            self.wanted.borrow_mut().remove(&address);
        }
    }

    /// Takes all rows away from their readers. They learn that before the first wait, so that none reads a part of its rows.
    pub fn cut(&self, wire: Option<&Wire>) {
        let parts: Vec<_> = self.wanted.take().into_iter().map(|(_, part)| part).collect();
        self.counts.take();
        for part in &parts {
            part.rows.set(Rows::Cut);
        }
        for (part, wire) in parts.iter().zip(wire.into_iter().cycle()) {
            drop(part.drain(wire));
        }
    }

    /// The connection has no more to send, and each statement keeps the rows that it has.
    pub fn complete(&self) {
        self.counts.take();
        self.wanted.take().into_iter().for_each(|(_, part)| part.rows.set(Rows::Here));
    }

    #[inline]
    pub fn has_leftovers(&self) -> bool {
        !self.leftovers.borrow().is_empty()
    }

    pub fn leave(&self, leftover: Leftover) {
        self.was_read_late.set(true);
        self.leftovers.borrow_mut().push(leftover);
    }

    pub fn next_leftover(&self) -> Option<Leftover> {
        self.leftovers.borrow_mut().pop()
    }
}
