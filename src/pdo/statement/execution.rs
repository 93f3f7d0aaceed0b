//! Executing a statement, on its own connection or on the calling task's.

use super::{
    flying::{Solo, can_share, fly_shared},
    lender::{Borrower, Held},
    preparing::refuse_nested_move,
    roaming::{Origin, Roaming},
    turns::Caller,
    whole::Statement,
};
use crate::pdo::{
    connection::{Connection, Loan, Subject, Visitor, Waited},
    ffi::{Code, Hooked, Variables, Wire},
    rules::{Retention, Rows, Staleness, Typing, Verdict},
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::turn::Precedence;
use crate::zend::{Shared, exception, wrap::Wrapped};

impl Statement {
    /// `execute()`. It gets a connection before PDO hands the bound values to the driver.
    pub fn call_execute(&self, hooked: Hooked, call: &Wrapped, caller: &Caller) -> Waited<()> {
        let brings_values = call.args.given(0).is_some();
        // Claimed once, so that readers learn that their rows go, and again after the wait, in which others may have bound.
        let claim = || self.share(|sharing| sharing.execute(&caller.task, brings_values));
        let proceed = || {
            self.failure.take();
            // Given too few values, the stock SQLite driver would read the former ones.
            if brings_values {
                hooked.part().forget_values();
            }
            call.proceed();
        };
        claim()?;
        let Some(roaming) = &self.roaming else {
            self.check_session(hooked)?;
            return self.outside(caller, |come_back| {
                self.connection().take_turn(Precedence::InLine, |_| {
                    come_back().and_then(|()| claim()).and_then(|()| self.check_session(hooked)).map(|()| proceed())
                })
            });
        };
        let borrower = roaming.lender.borrower();
        borrower.keeping_connection(&mut || {
            // Its former rows may pin the very connection that the caller would wait for.
            let is_elsewhere = || !borrower.held().is_some_and(|held| held.is(&self.connection()));
            if hooked.part().rows.get().are_to_come() && !caller.is_nested && is_elsewhere() {
                self.close(hooked)?;
                exception::check()?;
            }
            let held = self.outside(caller, |come_back| {
                let held = self.find_connection(hooked, roaming, &*borrower)?;
                come_back().map(|()| held)
            })?;
            claim()?;
            match self.is_ready_on(hooked, roaming, &held.connection) {
                false if caller.is_nested => Err(refuse_nested_move()),
                false if !self.prepare_again(hooked, roaming, &*borrower, &held.connection)? => {
                    hooked.stmt.report();
                    call.set_result(false);
                    Ok(())
                }
                _ => {
                    proceed();
                    Ok(())
                }
            }
        })
    }

    #[inline]
    fn find_connection(&self, hooked: Hooked, roaming: &Roaming, borrower: &dyn Borrower) -> Waited<Held> {
        let may_share =
            |effects: &Effects| roaming.lender.pipelines() && can_share(hooked, &self.connection(), *effects);
        match self.effects.get().filter(may_share) {
            Some(effects) => borrower.connection_for_reading(effects),
            None => borrower.connection(&|connection| self.effects(hooked, connection)),
        }
    }

    /// PDO has handed the bound values to the driver, and asks it to execute.
    pub fn run(&self, hooked: Hooked, held: &mut Variables) -> Waited<bool> {
        let Some(roaming) = &self.roaming else {
            let connection = self.connection();
            return connection.take_turn(Precedence::Again, |guest| {
                guest.check_statement(self.effects(hooked, &connection))?;
                self.run_as(hooked, &connection, guest.visitor())
            });
        };
        let borrower = roaming.lender.borrower();
        // `query()` has only borrowed a connection so far. And binding may have run PHP code, which has taken another.
        if roaming.lender.pipelines() {
            let connection = self.find_connection(hooked, roaming, &*borrower)?.connection;
            let is_ready = self.is_ready_on(hooked, roaming, &connection)
                || self.prepare_again(hooked, roaming, &*borrower, &connection)? && hooked.bind_again(held)?;
            if !is_ready {
                return Ok(false);
            }
        }
        self.run_roaming(hooked, roaming, &*borrower, &self.connection(), held)
    }

    /// Whether a plan that it makes now may serve other statements, and so must be described.
    #[inline]
    fn will_be_cached(&self, hooked: Hooked) -> bool {
        self.roaming.as_ref().is_some_and(|roaming| roaming.origin.get() == Origin::Cache) && hooked.stmt.has_bindings()
    }

    #[inline]
    fn run_as(&self, hooked: Hooked, connection: &Connection, visitor: &Shared<Visitor>) -> Waited<bool> {
        self.check_session(hooked)?;
        connection.settling(|| {
            self.concluding(hooked, connection, |has_run| {
                let effects = self.effects(hooked, connection);
                let (mut solo, mut tolerances) = (Solo::plan(hooked, connection, effects), None);
                let execute = |wire: &Wire| {
                    if let Some(solo) = &mut solo
                        && let Some((has_succeeded, known)) = solo.fly(hooked, wire, self.will_be_cached(hooked))?
                    {
                        (*has_run, tolerances) = (true, known);
                        return Ok(has_succeeded);
                    }
                    if let Some(roaming) = self.roaming.as_ref().filter(|roaming| roaming.must_renew.take())
                        && hooked.part().renew_plan(wire)
                    {
                        roaming.origin.set(Origin::Own);
                        roaming.avoids_cache.set(true);
                    }
                    hooked.stock_execute().inspect(|_| *has_run = true)
                };
                let outcome = connection.run_on(Subject::Sql(hooked.stmt.sql()), visitor, effects, execute);
                self.keep_plan(hooked, connection, tolerances);
                outcome
            })
        })
    }

    #[inline]
    fn run_for(&self, hooked: Hooked, connection: &Connection, borrower: &dyn Borrower) -> Waited<bool> {
        let Some(pipeline) = borrower.pipeline() else { return self.run_as(hooked, connection, borrower.visitor()) };
        self.concluding(hooked, connection, |has_run| {
            let effects = self.effects(hooked, connection);
            let (has_succeeded, tolerances) =
                fly_shared(hooked, connection, &pipeline, effects, self.will_be_cached(hooked))?;
            *has_run = true;
            self.keep_plan(hooked, connection, tolerances);
            Ok(Ok(has_succeeded))
        })
    }

    fn run_roaming(
        &self,
        hooked: Hooked,
        roaming: &Roaming,
        borrower: &dyn Borrower,
        connection: &Shared<Connection>,
        held: &mut Variables,
    ) -> Waited<bool> {
        borrower.check_statement(connection, self.effects(hooked, connection))?;
        self.sharing.borrow_mut().claim_results(&Runtime::task());
        let prepare_again = |held: &mut Variables| {
            Ok(self.prepare_again(hooked, roaming, borrower, connection)? && hooked.bind_again(held)?)
        };
        if !self.admit_values(hooked, roaming, connection, held) {
            if hooked.part().rows.get().are_to_come() {
                self.close(hooked)?;
            }
            if !prepare_again(held)? {
                return Ok(false);
            }
        }
        let had_plan = self.loan.is_some();
        let mut has_succeeded = self.run_for(hooked, connection, borrower)?;
        roaming.has_run.set(true);
        if !has_succeeded && had_plan && self.drop_stale_plan(hooked, connection) {
            hooked.stmt.set_code(Code::NO_ERROR);
            // The new plan may be one that another statement has put into the cache meanwhile.
            has_succeeded = prepare_again(held)?
                && (self.admit_values(hooked, roaming, connection, held) || prepare_again(held)?)
                && self.run_for(hooked, connection, borrower)?;
        }
        if has_succeeded && hooked.part().rows.get() == Rows::Here {
            hooked.stmt.set_row_count(connection.visits().own_changes(borrower.visitor(), hooked.stmt.row_count()));
        }
        Ok(has_succeeded)
    }

    /// Whether its plan does with these values what a new statement would. If not, it knows what to prepare instead.
    #[inline]
    fn admit_values(&self, hooked: Hooked, roaming: &Roaming, connection: &Connection, held: &mut Variables) -> bool {
        roaming.must_renew.set(false);
        let retention =
            if roaming.origin.get() == Origin::Cache { connection.link().retention() } else { Retention::Nothing };
        if retention == Retention::Nothing {
            return true;
        }
        let effects = self.effects(hooked, connection);
        // Such a plan is parsed at its first execution, so the settings count that are in force by then.
        let is_parsed_later =
            retention == Retention::InferredTypes && (roaming.has_borrowed.get() || !self.loan.is_some());
        let verdict = if is_parsed_later && !connection.rules().may_cache(effects, connection.record().history()) {
            Verdict::NeedsNewPlan
        } else {
            let (writes, is_borrowed) = (effects.contains(Effects::CHANGES_ROWS), roaming.has_borrowed.get());
            let admit = |typing: &mut Typing| {
                hooked.stmt.with_bound_values(held, |values| typing.admit(retention, values, writes, is_borrowed))
            };
            self.loan.peek(|loan| loan.with_typing(admit)).flatten().unwrap_or(Verdict::Suits)
        };
        match verdict {
            Verdict::Suits => return true,
            Verdict::NeedsNewPlan if hooked.part().can_renew_plan() && !connection.facts().is_busy => {
                roaming.must_renew.set(true);
                return true;
            }
            Verdict::NeedsNewPlan => roaming.avoids_cache.set(true),
            Verdict::NeedsShape(shape) => *roaming.variant.borrow_mut() = Some(shape),
        }
        false
    }

    /// After a failure. Says whether the statement has not run, and can be sent again with a new plan.
    fn drop_stale_plan(&self, hooked: Hooked, connection: &Connection) -> bool {
        let staleness = self.failure.get().map_or(Staleness::Fresh, |failure| hooked.part().staleness(&failure));
        if staleness != Staleness::Fresh {
            self.loan.peek(Loan::condemn);
        }
        staleness.allows_retry(connection.rules(), connection.in_transaction())
    }
}
