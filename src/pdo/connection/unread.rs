//! The results that have rows still to come from one connection, also after their statements are gone.

use std::cell::{Cell, RefCell};

use hashlink::LinkedHashMap;

use super::{Connection, Waited, prepared::PreparedRef};
use crate::pdo::{
    driver::Outcome,
    ffi::{DriverStmt, HandleGuard},
    rules::{ConnectionUse, Disposal, Health, PinReasons, PreparedId, Rows},
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::zend::{Shared, engine, exception};

/// What a statement that was destroyed with rows to come has left.
pub struct Leftover {
    pub driver_stmt: Shared<DriverStmt>,
    pub prepared: Option<PreparedId>,
}

const ROW_REASONS: [PinReasons; 3] = [PinReasons::ROWS, PinReasons::WRITE, PinReasons::SUPERSEDED_ROWS];

#[derive(Default)]
pub struct Unread {
    /// Those that a statement may still read.
    wanted: RefCell<LinkedHashMap<usize, Shared<DriverStmt>>>,
    /// How many of those make each of the `ROW_REASONS`.
    counts: Cell<[usize; 3]>,
    leftovers: RefCell<Vec<Leftover>>,
    /// Rows have been read later than they were asked for. They may have come from a buffer, long after the server went.
    pub was_read_late: Cell<bool>,
}

impl Unread {
    pub fn has_wanted(&self) -> bool {
        !self.wanted.borrow().is_empty()
    }

    pub fn pin_reasons(&self) -> PinReasons {
        if !self.has_wanted() {
            return PinReasons::empty();
        }
        ROW_REASONS
            .into_iter()
            .zip(self.counts.get())
            .filter_map(|(reason, count)| (count > 0).then_some(reason))
            .collect()
    }

    pub fn set_rows(&self, driver_stmt: &Shared<DriverStmt>, rows: Rows) {
        let former = driver_stmt.rows.replace(rows);
        if former == rows || !(former.are_to_come() || rows.are_to_come()) {
            return;
        }
        self.was_read_late.set(true);
        let makes = |rows: Rows, index: usize| usize::from(rows.pin_reasons().contains(ROW_REASONS[index]));
        self.counts
            .update(|counts| std::array::from_fn(|index| counts[index] + makes(rows, index) - makes(former, index)));
        let address = std::ptr::from_ref::<DriverStmt>(driver_stmt).addr();
        if rows.are_to_come() {
            self.wanted.borrow_mut().replace(address, driver_stmt.clone());
        } else {
            self.wanted.borrow_mut().remove(&address);
        }
    }

    /// Takes all rows away from their readers. They learn that before the first wait, so that none reads a part of its rows.
    pub fn cut(&self, guard: Option<&HandleGuard>) {
        let driver_stmts: Vec<_> = self.wanted.take().into_iter().map(|(_, driver_stmt)| driver_stmt).collect();
        self.counts.take();
        for driver_stmt in &driver_stmts {
            driver_stmt.rows.set(Rows::Cut);
        }
        for (driver_stmt, guard) in driver_stmts.iter().zip(guard.into_iter().cycle()) {
            drop(driver_stmt.drain(guard));
        }
    }

    /// The connection has no more to send, and each statement keeps the rows that it has.
    pub fn complete(&self) {
        self.counts.take();
        self.wanted.take().into_iter().for_each(|(_, driver_stmt)| driver_stmt.rows.set(Rows::Here));
    }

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
    /// Reads and drops what destroyed statements have left, and closes the prepared statements that have no use any more.
    pub fn drain(&self) -> Waited<()> {
        let is_due = !self.is_in_call() && (self.unread.has_leftovers() || self.has_prepared_to_close());
        if !is_due {
            return Ok(());
        }
        self.finish_leftovers(true)?.into_iter().for_each(report_lost_write);
        exception::check()
    }

    /// Returns what came of each.
    #[inline(never)]
    fn finish_leftovers(&self, closes_prepared: bool) -> Waited<Vec<Outcome>> {
        let outcomes = self.call_unseen(|guard| {
            let mut outcomes = Vec::new();
            while let Some(leftover) = self.unread.next_leftover() {
                outcomes.push(leftover.driver_stmt.drain(guard));
                self.discard(leftover);
            }
            if closes_prepared {
                self.close_prepared();
            }
            outcomes
        })?;
        self.close_prepared_if_silent();
        Ok(outcomes)
    }

    /// Sends nothing that is answered.
    pub(super) fn discard(&self, Leftover { driver_stmt, prepared }: Leftover) {
        self.free(&driver_stmt);
        if let Some(prepared) = prepared {
            self.change_prepared(|all_prepared| all_prepared.release(prepared));
        }
    }

    fn free(&self, driver_stmt: &DriverStmt) {
        match driver_stmt.rows.get() {
            // Finishing the statement would change the parent's database.
            _ if self.state().health() == Health::Inherited && self.rules().prepares_locally() => {}
            Rows::Here => driver_stmt.free(),
            _ => exception::set_aside(|| engine::quietly(|| driver_stmt.free())),
        }
    }

    /// Stock pdo_mysql drops a connection's later results whenever a statement is freed or closed, and scripts count on that.
    /// The running task must have the connection, so they are its own.
    pub fn drop_later_results(&self) -> Waited<()> {
        if self.is_in_call() || !self.is_usable() || !self.handle().has_later_results() {
            return Ok(());
        }
        self.call_unseen(|guard| guard.driver().drop_later_results())?;
        self.unread.complete();
        self.pass_on_if_free();
        Ok(())
    }
}

impl Shared<Connection> {
    /// Lets go of a driver statement and its rows, without disturbing whoever has the connection.
    /// Never fails, and waits only where that holds nobody up. The statement was made in that epoch, for SQL with those effects.
    pub fn dispose(
        &self,
        driver_stmt: Shared<DriverStmt>,
        prepared_ref: Option<PreparedRef>,
        epoch: u64,
        effects: Option<Effects>,
    ) {
        self.deferred.remove(&driver_stmt);
        let unclaimed =
            driver_stmt.take_new_prepared().and_then(|prepared_name| self.adopt_prepared(prepared_name, epoch));
        let prepared = unclaimed.or_else(|| prepared_ref.and_then(|mut prepared_ref| prepared_ref.prepared.take()));
        let rows = driver_stmt.rows.get();
        let disposal = rows.disposal(self.rules(), || use_of(self));
        if rows.are_to_come() {
            self.unread.set_rows(&driver_stmt, Rows::Cut);
        }
        let leftover = Leftover { driver_stmt, prepared };
        if disposal == Disposal::Free {
            self.discard(leftover);
        } else {
            self.leave_rows(leftover, disposal, effects);
        }
        if rows.are_to_come() && self.state().health() != Health::Freed {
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
                self.update(|state| state.note(Effects::SESSION));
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

fn use_of(connection: &Connection) -> ConnectionUse {
    let runtime = Runtime::get();
    ConnectionUse {
        status: connection.status(),
        is_in_call: connection.is_in_call(),
        is_taken: connection.is_held_by_other(&runtime.current()),
        may_wait: runtime.can_switch() || !runtime.has_other_tasks(),
    }
}
