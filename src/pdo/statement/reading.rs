//! Reading a result that is not all here, and closing it.

use super::{Statement, check_rows};
use crate::pdo::{
    connection::{Waited, report_lost_write},
    ffi::{DriverStmt, HandleGuard, StockMethod, WrappedStmt},
    rules::Rows,
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::turn::Precedence;
use crate::zend::Result;

impl Statement {
    /// Runs a method that reads from the connection what an execution has left there.
    pub fn read_on(&self, wrapped: WrappedStmt, method: impl FnOnce(&HandleGuard) -> Result<bool>) -> Waited<bool> {
        let connection = self.connection();
        let check = || check_rows(&wrapped.driver_stmt()).and_then(|()| self.check_session(wrapped));
        let read = || {
            check()?;
            let (was_occupied, mut has_run) = (connection.unread.has_wanted(), false);
            // A rollback may have taken the cursor. The error must not fail a transaction whose task would never see it.
            let is_intruding = wrapped.driver_stmt().has_cursor()
                && connection.in_transaction()
                && connection.holder.is_some_and(|holder| holder.task != Runtime::task().id);
            let outcome = connection.call(|guard| {
                let driver = guard.driver();
                let has_savepoint = is_intruding && driver.run_script(b"SAVEPOINT async_pool").is_ok();
                let outcome = method(guard).inspect(|_| has_run = true);
                if has_savepoint {
                    let undo: &[u8] = if driver.has_failed_transaction() { b"ROLLBACK TO async_pool;" } else { b"" };
                    drop(driver.run_script(&[undo, b"RELEASE async_pool"].concat()));
                }
                connection.note_later_result(guard);
                outcome
            });
            let outcome = outcome.and_then(|inner| inner);
            if has_run {
                self.note_outcome(wrapped, &connection, &outcome, was_occupied);
            }
            outcome
        };
        check()?;
        let outcome = match self.pooled() {
            Some(_) => connection.exclusively_with(&Runtime::task(), Precedence::Again, read),
            None => connection.take_turn(Precedence::Again, |_| read()),
        };
        connection.pass_on_if_free();
        outcome
    }

    /// Whether it can get its next row at once, where no other task could notice.
    #[inline(always)]
    pub fn steps_freely(&self, wrapped: WrappedStmt) -> bool {
        let connection = self.connection.borrow();
        connection.is_at_ease_in(self.epoch.get())
            && (connection.gate.is_unused() || connection.gate.is_kept_by(Runtime::with(Runtime::current_id)))
            && wrapped.driver_stmt().steps_freely()
    }

    /// Runs a method that asks the server about a buffered result. Any connection of the pool can answer.
    pub fn ask_server(&self, stock: StockMethod) -> Waited<bool> {
        let Some(pooled) = self.pooled() else {
            let connection = self.connection();
            return connection.take_turn(Precedence::Again, |session| {
                self.check_session(stock.wrapped)?;
                connection.send_postponed(&session.state)?;
                connection.call(|_| stock.run())?
            });
        };
        let session = pooled.session();
        session.during_call(|| {
            let leased = session.connection(&|_| Effects::empty())?;
            leased.connection.send_postponed(&session.state)?;
            leased.connection.call(|guard| stock.run_on(guard))?
        })
    }

    /// Closing or freeing a statement ends the later results of its task's last one, as it does on a connection of one's own.
    pub fn unblock(&self, driver_stmt: &DriverStmt) -> Waited<()> {
        if !driver_stmt.rules().has_one_result_at_a_time || driver_stmt.rows.get() != Rows::Here {
            return Ok(());
        }
        let task = Runtime::task();
        let connection = match self.pooled() {
            Some(pooled) => pooled.leased(),
            None => Some(self.connection()).filter(|own| own.is_held_by(&task) && own.epoch() == self.epoch.get()),
        };
        connection.filter(|_| self.owners.borrow().is_own(&task)).map_or(Ok(()), |own| own.drop_later_results())
    }

    pub fn close(&self, wrapped: WrappedStmt) -> Waited<bool> {
        let (driver_stmt, connection) = (wrapped.driver_stmt(), self.connection());
        driver_stmt.check_not_entered()?;
        match driver_stmt.rows.get() {
            Rows::Cut => return Ok(true),
            Rows::ToCome(_) if !driver_stmt.has_cursor() => {}
            _ => {
                connection.unread.set_rows(&driver_stmt, Rows::Here);
                connection.pass_on_if_free();
                // A local prepared statement that has no rows to come is reset already.
                return if connection.rules().prepares_locally() {
                    Ok(true)
                } else {
                    wrapped.stock_closer(|stock| stock.run_detached())
                };
            }
        }
        self.read_on(wrapped, |guard| {
            report_lost_write(driver_stmt.complete());
            let is_closed = wrapped.stock_closer(|stock| stock.run())?;
            if is_closed && guard.driver().status().is_busy {
                drop(driver_stmt.drain(guard));
            }
            Ok(is_closed)
        })
    }
}
