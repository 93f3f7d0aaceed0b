//! The path of `execute()`, from top to bottom. It has two halves, because PDO's own code runs in between and binds the values.
//!
//! `execute_pooled` or `execute_plain` gets the connection, and calls PDO. PDO calls back, and `send_pooled` or `send_plain` sends
//! the statement through `Connection::run`.

use super::{
    Statement,
    preparing::{Roaming, refuse_nested_move},
    turns::Caller,
};
use crate::pdo::{
    connection::{Connection, Subject, Visitor, Waited},
    ffi::{Code, Hooked, Variables},
    pipeline::{Convoy, Solo, can_share, fly_shared},
    pool::{Held, TaskUse},
    rules::Rows,
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::turn::Precedence;
use crate::zend::{Result, Shared, exception, wrap::Wrapped};

impl Statement {
    /// `execute()` of a pooled PDO's statement. It runs on the connection of whichever task calls it.
    pub fn execute_pooled(&self, hooked: Hooked, roaming: &Roaming, call: &Wrapped, caller: &Caller) -> Waited<()> {
        self.claim(call, caller)?;
        let session = roaming.pdo.session();
        // When this returns, the connection goes back to the pool unless something pins it.
        session.during_call(|| {
            // Its former rows may pin the very connection that the caller would wait for.
            let is_elsewhere = || !session.held().is_some_and(|held| held.is(&self.connection()));
            if hooked.part().rows.get().are_to_come() && !caller.is_nested && is_elsewhere() {
                self.close(hooked)?;
                exception::check()?;
            }
            let held = self.outside(caller, |come_back| {
                let held = self.find_connection(hooked, &session)?;
                come_back().map(|()| held)
            })?;
            self.claim(call, caller)?;
            if !self.is_ready_on(hooked, roaming, &held.connection) {
                if caller.is_nested {
                    return Err(refuse_nested_move());
                }
                if !self.prepare_again(hooked, roaming, &session, &held.connection)? {
                    hooked.stmt.report();
                    call.set_result(false);
                    return Ok(());
                }
            }
            self.call_pdo(hooked, call);
            Ok(())
        })
    }

    /// `execute()` of a plain PDO's statement, in the task's turn on its connection.
    pub fn execute_plain(&self, hooked: Hooked, call: &Wrapped, caller: &Caller) -> Waited<()> {
        self.claim(call, caller)?;
        self.check_session(hooked)?;
        self.outside(caller, |come_back| {
            self.connection().take_turn(Precedence::InLine, |_| {
                come_back()?;
                self.claim(call, caller)?;
                self.check_session(hooked)?;
                self.call_pdo(hooked, call);
                Ok(())
            })
        })
    }

    /// Takes the statement's bindings and result. That is done first so that readers learn that their rows go, and again after
    /// the wait for the connection, in which others may have bound.
    #[inline]
    fn claim(&self, call: &Wrapped, caller: &Caller) -> Result<()> {
        self.share(|sharing| sharing.execute(&caller.task, call.args.given(0).is_some()))
    }

    #[inline]
    fn find_connection(&self, hooked: Hooked, session: &Shared<TaskUse>) -> Waited<Held> {
        let may_share = |effects: &Effects| session.pdo.pipelines() && can_share(hooked, &self.connection(), *effects);
        match self.effects.get().filter(may_share) {
            Some(effects) => session.connection_for_reading(effects),
            None => session.connection(&|connection| self.effects(hooked, connection)),
        }
    }

    /// PDO hands the bound values to the driver, and then asks for one of the next two.
    #[inline]
    fn call_pdo(&self, hooked: Hooked, call: &Wrapped) {
        self.failure.take();
        // Given too few values, the stock SQLite driver would read the former ones.
        if call.args.given(0).is_some() {
            hooked.part().forget_values();
        }
        call.proceed();
    }

    /// False if it has failed, and has an error for PDO to report. `query()` comes here without the first half.
    pub fn send_pooled(&self, hooked: Hooked, roaming: &Roaming, variables: &mut Variables) -> Waited<bool> {
        let session = roaming.pdo.session();
        let prepare_on = |connection: &Shared<Connection>, variables: &mut Variables| {
            if self.prepare_again(hooked, roaming, &session, connection)? {
                hooked.bind_again(variables)
            } else {
                Ok(false)
            }
        };
        // `query()` has only borrowed a connection so far. And binding may have run PHP code, which has taken another.
        if roaming.pdo.pipelines() {
            let connection = self.find_connection(hooked, &session)?.connection;
            if !self.is_ready_on(hooked, roaming, &connection) && !prepare_on(&connection, variables)? {
                return Ok(false);
            }
        }
        let connection = &self.connection();
        session.check_statement(connection, self.effects(hooked, connection))?;
        self.sharing.borrow_mut().claim_results(&Runtime::task());
        if !self.admit_values(hooked, roaming, connection, variables) {
            if hooked.part().rows.get().are_to_come() {
                self.close(hooked)?;
            }
            if !prepare_on(connection, variables)? {
                return Ok(false);
            }
        }

        let send = || match session.seat.get() {
            Some(convoy) => self.send_shared(hooked, connection, &convoy),
            None => self.send(hooked, connection, &session.visitor),
        };
        let had_plan = self.loan.is_some();
        let mut has_succeeded = send()?;
        roaming.has_run.set(true);
        if !has_succeeded && had_plan && self.drop_stale_plan(hooked, connection) {
            hooked.stmt.set_code(Code::NO_ERROR);
            if !prepare_on(connection, variables)? {
                return Ok(false);
            }
            // The new plan may be one that another statement has put into the cache meanwhile.
            if !self.admit_values(hooked, roaming, connection, variables) && !prepare_on(connection, variables)? {
                return Ok(false);
            }
            has_succeeded = send()?;
        }
        if has_succeeded && hooked.part().rows.get() == Rows::Here {
            hooked.stmt.set_row_count(connection.own_changes(&session.visitor, hooked.stmt.row_count()));
        }
        Ok(has_succeeded)
    }

    pub fn send_plain(&self, hooked: Hooked) -> Waited<bool> {
        let connection = self.connection();
        connection.take_turn(Precedence::Again, |guest| {
            guest.check_statement(self.effects(hooked, &connection))?;
            self.send(hooked, &connection, &guest.visitor)
        })
    }

    /// Runs it on a connection that the task has to itself.
    #[inline]
    fn send(&self, hooked: Hooked, connection: &Shared<Connection>, task: &Shared<Visitor>) -> Waited<bool> {
        self.check_session(hooked)?;
        connection.begin_execution();
        let (was_occupied, effects) = (connection.unread.has_wanted(), self.effects(hooked, connection));
        let (mut solo, mut tolerances, mut has_run) = (Solo::new(hooked, connection, effects), None, false);
        let outcome = connection.run(task, effects, Subject::Sql(hooked.stmt.sql()), |wire| {
            if let Some(solo) = &mut solo
                && let Some((has_succeeded, known)) = solo.fly(hooked, wire, self.will_be_cached(hooked))?
            {
                (has_run, tolerances) = (true, known);
                return Ok(has_succeeded);
            }
            self.renew_plan_if_due(hooked, wire);
            hooked.stock_execute().inspect(|_| has_run = true)
        });
        self.keep_plan(hooked, connection, tolerances);
        drop(solo);
        let outcome = outcome.and_then(|inner| inner);
        if has_run {
            self.note_outcome(hooked, connection, &outcome, was_occupied);
        }
        connection.end_execution();
        outcome
    }

    /// Runs it among the reads of other tasks.
    fn send_shared(&self, hooked: Hooked, connection: &Shared<Connection>, convoy: &Convoy) -> Waited<bool> {
        let (was_occupied, effects) = (connection.unread.has_wanted(), self.effects(hooked, connection));
        let (has_succeeded, tolerances) = fly_shared(hooked, connection, convoy, effects, self.will_be_cached(hooked))?;
        self.keep_plan(hooked, connection, tolerances);
        self.note_outcome(hooked, connection, &Ok(has_succeeded), was_occupied);
        Ok(has_succeeded)
    }
}
