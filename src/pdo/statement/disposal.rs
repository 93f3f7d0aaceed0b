//! Letting go of the driver's part of a statement, and of its rows, without disturbing whoever has the connection.

use std::mem::MaybeUninit;

use super::{Home, Statement};
use crate::pdo::{
    connection::{Connection, Health},
    driver::Outcome,
    plan::Plan,
    raw::{Dbh, Stmt},
    sql::{Dialect, Effects},
};
use crate::runtime::Runtime;
use crate::zend::{Exception, Shared, engine, exception, sys};

/// The driver's part of a statement that was destroyed with rows still to come, where reading them could not wait.
pub struct Leftover {
    shell: Box<MaybeUninit<sys::pdo_stmt_t>>,
    stock: &'static sys::pdo_stmt_methods,
    _plan: Option<Shared<Plan>>,
}

impl Leftover {
    /// Runs inside a call on the connection.
    pub fn finish(mut self, connection: &Connection) -> Outcome {
        let outcome = drain(connection, self.stock, Stmt(self.shell.as_mut_ptr()));
        self.discard(connection);
        outcome
    }

    pub fn discard(mut self, connection: &Connection) {
        destroy(connection, self.stock, Stmt(self.shell.as_mut_ptr()).fields().driver_data);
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

/// Reads and drops the rows that are still to come. Fails if that undoes a write.
pub(super) fn drain(connection: &Connection, stock: &sys::pdo_stmt_methods, stmt: Stmt) -> Outcome {
    let outcome = connection.driver.complete(connection.dbh, stmt);
    // SAFETY: the method belongs to the statement's driver.
    stock.cursor_closer.inspect(|close| unsafe { _ = close(stmt.0) });
    connection.driver.abandon_rows(stmt);
    connection.driver.drop_pending_reply(connection.dbh);
    outcome
}

/// Frees the driver's part of a statement without sending anything. With no PDO object in sight, the stock destructors
/// leave the connection alone.
pub(super) fn destroy(connection: &Connection, stock: &sys::pdo_stmt_methods, private: *mut std::ffi::c_void) {
    let (mut shell, mut nobody) = (MaybeUninit::<sys::pdo_stmt_t>::zeroed(), MaybeUninit::<sys::pdo_dbh_t>::zeroed());
    let (stmt, health) = (Stmt(shell.as_mut_ptr()), connection.health.get());
    // The driver frees its memory according to this.
    Dbh(nobody.as_mut_ptr()).fields().set_is_persistent(connection.is_persistent as _);
    stmt.fields().driver_data = private;
    stmt.fields().dbh =
        if matches!(health, Health::Freed | Health::Inherited) { nobody.as_mut_ptr() } else { connection.dbh.0 };
    if health == Health::Inherited && connection.driver.dialect() == Dialect::Sqlite {
        return;
    }
    connection.driver.take_handle(stmt);
    // SAFETY: the method belongs to the driver that made `private`, which is not used again.
    let mut free = || _ = stock.dtor.map(|free| unsafe { free(stmt.0) });
    if stmt.fields().dbh == connection.dbh.0 { connection.driver.detached(connection.dbh, &mut free) } else { free() }
}

impl Statement {
    /// Takes away the rows that are still to come. Runs inside a call on the connection.
    pub fn cut(&self, connection: &Connection) {
        let code = self.stmt.fields().error_code;
        drop(self.in_driver(|| drain(connection, self.stock, self.stmt)));
        self.stmt.fields().error_code = code;
        self.is_streaming.set(false);
        self.was_cut.set(true);
    }

    /// Lets go of the driver's part, and of the rows still to come. Never fails, and waits only where it can yield.
    pub(super) fn vacate(&self) {
        let Home { connection, epoch, object: _alive } = self.home.borrow().clone();
        let plan = self
            .plan
            .take()
            .or_else(|| connection.driver.handle_of(self.stmt).map(|handle| Plan::new(&connection, epoch, handle)));
        if connection.was_left_in_call.get() && (self.stmt.fields().executed() == 0 || self.is_executing.get()) {
            connection.driver.forget_result(self.stmt);
        }
        let (was_streaming, was_writing) = (self.is_streaming.get(), self.is_writing());
        self.set_streaming(&connection, false);
        let runtime = Runtime::get();
        let is_taken = connection.gate.is_held_by_other(&runtime.current());
        let has_rows = was_streaming && connection.is_usable();
        let may_wait = has_rows && (was_writing || connection.driver.is_busy(connection.dbh));
        // SQLite can finish a statement while another is running on the same task, but not under another task's lock wait.
        let is_locked_out =
            has_rows && connection.driver.dialect() == Dialect::Sqlite && is_taken && connection.is_in_call();
        if is_locked_out || may_wait && (is_taken || !runtime.can_switch() && runtime.has_other_tasks()) {
            self.leave_for_later(&connection, plan);
        } else {
            if may_wait {
                exception::set_aside(|| self.finish_rows(&connection));
            }
            let private = std::mem::take(&mut self.stmt.fields().driver_data);
            if was_streaming {
                exception::set_aside(|| engine::quietly(|| destroy(&connection, self.stock, private)))
            } else {
                destroy(&connection, self.stock, private)
            }
            drop(plan);
        }
        if was_streaming && connection.health.get() != Health::Freed {
            self.tell_tenant(&connection);
        }
    }

    /// A cancellation comes again at the task's next wait.
    fn finish_rows(&self, connection: &Connection) {
        match exception::catch(connection.call_unseen(|| self.in_driver(|| drain(connection, self.stock, self.stmt)))) {
            Ok(outcome) => report_lost_write(outcome),
            Err(interruption) => drop(Some(interruption).filter(Exception::is_exit).map(Exception::throw)),
        }
    }

    #[cold]
    fn leave_for_later(&self, connection: &Shared<Connection>, plan: Option<Shared<Plan>>) {
        let shell = self.in_driver(|| self.stmt.into_shell());
        connection.leftovers.borrow_mut().push(Leftover { shell, stock: self.stock, _plan: plan });
        if self.effects.get().is_none_or(|effects| effects.contains(Effects::BEGINS))
            || !connection.dbh.commits_automatically()
        {
            // The results that nobody has read may have begun a transaction.
            connection.history.update(|history| history | Effects::SESSION);
        }
        let connection = connection.clone();
        Runtime::get().clean_up_later(move || Ok(drop(exception::catch(connection.exclusively(|| connection.tidy())))));
    }
}
