//! Reading a result that is not all here, and closing it.

use super::{Statement, check_rows};
use crate::pdo::{
    connection::{Waited, report_lost_write},
    ffi::{Hooked, Part, Stock, Wire},
    rules::Rows,
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::turn::Precedence;
use crate::zend::Result;

impl Statement {
    /// Runs a method that reads from the connection what an execution has left there.
    pub fn read_on(&self, hooked: Hooked, method: impl FnOnce(&Wire) -> Result<bool>) -> Waited<bool> {
        let connection = self.connection();
        let check = || check_rows(&hooked.part()).and_then(|()| self.check_session(hooked));
        let read = || {
            check()?;
            let (was_occupied, mut has_run) = (connection.unread.has_wanted(), false);
            let outcome = connection.call(|wire| {
                let outcome = method(wire).inspect(|_| has_run = true);
                connection.note_later_result(wire);
                outcome
            });
            let outcome = outcome.and_then(|inner| inner);
            if has_run {
                self.note_outcome(hooked, &connection, &outcome, was_occupied);
            }
            outcome
        };
        check()?;
        let outcome = match self.roaming {
            Some(_) => connection.exclusively_with(Precedence::Again, read),
            None => connection.take_turn(Precedence::Again, |_| read()),
        };
        connection.pass_on_if_free();
        outcome
    }

    /// Runs a method that asks the server about a buffered result. Any connection of the pool can answer.
    pub fn ask_server(&self, stock: Stock) -> Waited<bool> {
        let Some(roaming) = &self.roaming else {
            let connection = self.connection();
            return connection.take_turn(Precedence::Again, |_| {
                self.check_session(stock.statement)?;
                connection.call(|_| stock.run())?
            });
        };
        let session = roaming.pdo.session();
        session.during_call(|| {
            let held = session.connection(&|_| Effects::empty())?;
            held.connection.call(|wire| stock.run_on(wire))?
        })
    }

    /// Closing or freeing a statement ends the later results of its task's last one, as it does on a connection of one's own.
    pub fn unblock(&self, part: &Part) -> Waited<()> {
        if !part.rules().has_one_result_at_a_time || part.rows.get() != Rows::Here {
            return Ok(());
        }
        let task = Runtime::task();
        let connection = match &self.roaming {
            Some(roaming) => roaming.pdo.held(),
            None => Some(self.connection()).filter(|own| own.is_held_by(&task) && own.epoch() == self.epoch.get()),
        };
        connection.filter(|_| self.sharing.borrow().is_own(&task)).map_or(Ok(()), |own| own.drop_later_results())
    }

    pub fn close(&self, hooked: Hooked) -> Waited<bool> {
        let (part, connection) = (hooked.part(), self.connection());
        part.check_not_entered()?;
        match part.rows.get() {
            Rows::Cut => return Ok(true),
            Rows::ToCome(_) if !part.has_cursor() => {}
            _ => {
                connection.unread.set_rows(&part, Rows::Here);
                connection.pass_on_if_free();
                // A local plan that has no rows to come is reset already.
                return if connection.rules().has_local_plans() {
                    Ok(true)
                } else {
                    hooked.stock_closer(|stock| stock.run_detached())
                };
            }
        }
        self.read_on(hooked, |wire| {
            report_lost_write(part.complete());
            let is_closed = hooked.stock_closer(|stock| stock.run())?;
            if is_closed && wire.driver().facts().is_busy {
                drop(part.drain(wire));
            }
            Ok(is_closed)
        })
    }
}
