//! The results that have rows still to come from one connection, also after their statements are gone.

use std::cell::{Cell, RefCell};

use hashlink::LinkedHashMap;

use super::{Connection, Waited, prepared::Loan};
use crate::pdo::{
    driver::Outcome,
    ffi::{Part, Wire},
    rules::{Disposal, Health, PlanId, Rows, Surroundings, Ties},
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::zend::{Shared, engine, exception};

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

/// PDO takes no notice of this failure.
pub fn report_lost_write(outcome: Outcome) {
    if let Err(reason) = outcome {
        exception::warn(&format!(
            "A statement was closed before its last row, and its write was rolled back: {reason}"
        ));
    }
}

impl Connection {
    /// Reads and drops what destroyed statements have left, and closes the plans that have no use any more.
    #[inline]
    pub fn drain(&self) -> Waited<()> {
        let is_due = !self.is_in_call() && (self.unread.has_leftovers() || self.has_plans_to_close());
        if !is_due {
            return Ok(());
        }
        self.finish_leftovers(true)?.into_iter().for_each(report_lost_write);
        exception::check()
    }

    /// Returns what came of each.
    #[inline(never)]
    fn finish_leftovers(&self, closes_plans: bool) -> Waited<Vec<Outcome>> {
        let outcomes = self.call_unseen(|wire| {
            let mut outcomes = Vec::new();
            while let Some(leftover) = self.unread.next_leftover() {
                outcomes.push(leftover.part.drain(wire));
                self.discard(leftover);
            }
            if closes_plans {
                self.close_plans();
            }
            outcomes
        })?;
        self.close_plans_if_silent();
        Ok(outcomes)
    }

    /// Sends nothing that is answered.
    #[inline]
    pub(super) fn discard(&self, Leftover { part, plan }: Leftover) {
        self.free(&part);
        if let Some(plan) = plan {
            self.change_plans(|plans| plans.give_back(plan));
        }
    }

    #[inline]
    fn free(&self, part: &Part) {
        match part.rows.get() {
            // Finishing the statement would change the parent's database.
            _ if self.record().health() == Health::Inherited && self.rules().has_local_plans() => {}
            Rows::Here => part.free(),
            _ => exception::set_aside(|| engine::quietly(|| part.free())),
        }
    }

    /// Stock pdo_mysql drops a connection's later results whenever a statement is freed or closed, and scripts count on that.
    /// The running task must have the connection, so they are its own.
    pub fn drop_later_results(&self) -> Waited<()> {
        if self.is_in_call() || !self.is_usable() || !self.link().has_later_results() {
            return Ok(());
        }
        self.call_unseen(|wire| wire.driver().drop_later_results())?;
        self.unread.complete();
        self.pass_on_if_free();
        Ok(())
    }
}

impl Shared<Connection> {
    /// Lets go of a statement's part and its rows, without disturbing whoever has the connection.
    /// Never fails, and waits only where that holds nobody up. The part was made in that epoch, for SQL with those effects.
    #[inline]
    pub fn dispose(&self, part: Shared<Part>, loan: Option<Loan>, epoch: u64, effects: Option<Effects>) {
        let unclaimed = part.take_new_plan().and_then(|handle| self.adopt_plan(handle, epoch));
        let plan = unclaimed.or_else(|| loan.and_then(|mut loan| loan.plan.take()));
        let rows = part.rows.get();
        let disposal = rows.disposal(self.rules(), || surroundings(self));
        if rows.are_to_come() {
            self.unread.set_rows(&part, Rows::Cut);
        }
        let leftover = Leftover { part, plan };
        if disposal == Disposal::Free {
            self.discard(leftover);
        } else {
            self.leave_rows(leftover, disposal, effects);
        }
        if rows.are_to_come() && self.record().health() != Health::Freed {
            self.pass_on_if_free();
        }
    }

    #[cold]
    fn leave_rows(&self, leftover: Leftover, disposal: Disposal, effects: Option<Effects>) {
        self.unread.leave(leftover);
        if disposal == Disposal::Drain {
            // A cancellation comes again at the task's next wait.
            exception::set_aside(|| {
                exception::ignore(self.finish_leftovers(false)).into_iter().flatten().for_each(report_lost_write)
            });
        }
        if self.unread.has_leftovers() {
            // The results that nobody has read may have begun a transaction.
            if effects.is_none_or(|effects| effects.contains(Effects::BEGINS)) || self.begins_implicitly() {
                self.update(|record| record.note(Effects::SESSION));
            }
            let connection = self.clone();
            Runtime::get().clean_up_later(move || {
                // A pool can replace a connection whose rows take too long.
                let drain = || {
                    if connection.check_timeout.is_some() {
                        connection.shielded(|| connection.drain()).map(drop)
                    } else {
                        connection.drain()
                    }
                };
                drop(exception::catch(connection.exclusively(drain)));
                Ok(())
            });
        }
    }
}

fn surroundings(connection: &Connection) -> Surroundings {
    let runtime = Runtime::get();
    Surroundings {
        facts: connection.facts(),
        is_in_call: connection.is_in_call(),
        is_taken: connection.is_held_by_other(&runtime.current()),
        may_wait: runtime.can_switch() || !runtime.has_other_tasks(),
    }
}
