//! One call of a task's, from the check of its turn to the note of what it has changed. `call.rs` takes it into the driver.

use super::{
    Connection, Waited, accepted::AcceptedTexts, escort::Escort, handover::IdRiders, postponed::DEPENDS,
    task_state::TaskState,
};
use crate::api::pool::Observer;
use crate::pdo::{
    driver::Riders,
    ffi::{DriverHandle, HandleGuard, throw, throw_closed},
    rules::{Place, PreparedStatements},
};
use crate::runtime::{DEADLOCK, Runtime, now};
use crate::sql::Effects;
use crate::zend::{Result, Shared, engine, exception};

/// What held just before a call.
struct Before {
    was_open: bool,
    had_failed: bool,
    place: Place,
}

/// What a call is about, which says whose sequences it may read.
#[derive(Clone, Copy)]
pub enum CallText<'a> {
    Nothing,
    Sql(&'a [u8]),
    /// SQL whose call sends the riders itself, through `take_riders` or `with_riders`.
    Carried(&'a [u8]),
    Sequence(&'a [u8]),
}

/// What a call into a driver has returned.
pub trait DriverResult {
    const FAILURE: Self;

    fn is_success(&self) -> bool;
}

impl<'a> CallText<'a> {
    pub fn sql(self) -> Option<&'a [u8]> {
        if let Self::Sql(sql) | Self::Carried(sql) = self { Some(sql) } else { None }
    }
}

impl DriverResult for bool {
    const FAILURE: Self = false;

    fn is_success(&self) -> bool {
        *self
    }
}

impl<T> DriverResult for Option<T> {
    const FAILURE: Self = None;

    fn is_success(&self) -> bool {
        self.is_some()
    }
}

impl DriverResult for Result<bool> {
    const FAILURE: Self = Ok(false);

    fn is_success(&self) -> bool {
        matches!(self, Ok(true))
    }
}

impl Shared<Connection> {
    /// Runs a call of the script's, so that it sees only what is its own task's. The task must have the connection.
    pub fn run<T: DriverResult>(
        &self,
        task: &Shared<TaskState>,
        effects: Effects,
        text: CallText,
        body: impl FnOnce(&HandleGuard) -> T,
    ) -> Waited<T> {
        if let Some(sql) = text.sql().filter(|_| self.is_sandboxed() && effects.contains(Effects::RUNS)) {
            self.check_sandboxed_sql(sql)?;
        }
        let start = Observer::are_any().then(now);
        let in_turn = || self.run_in_turn(task, effects, text, body);
        // Its transaction must not end between the check of that and the statement.
        let run = || if task.membership.is_some() { self.exclusively(in_turn) } else { in_turn() };
        // The id of a write that has outlasted a cancellation is part of its answer.
        let outcome = if effects == Effects::READS_ID && Runtime::with(Runtime::must_stop) {
            self.shielded(run).and_then(|id| id.ok_or_else(|| throw_closed(self.rules(), "The server did not answer")))
        } else {
            run()
        };
        if let Some(start) = start {
            self.note_driver_time(now() - start, effects.intersects(Effects::RUNS | Effects::BEGINS | Effects::ENDS));
        }
        if self.is_sandboxed() && outcome.is_ok() && !effects.is_empty() && !self.is_in_call() {
            self.advance_sandbox()?;
        }
        outcome
    }

    fn run_in_turn<T: DriverResult>(
        &self,
        task: &Shared<TaskState>,
        effects: Effects,
        text: CallText,
        body: impl FnOnce(&HandleGuard) -> T,
    ) -> Waited<T> {
        if !effects.is_empty() {
            Runtime::with(|runtime| runtime.check(&runtime.current()))?;
        }
        if task.membership.is_some() {
            self.check_member(task, effects, text)?;
        }
        if effects.contains(Effects::RUNS | Effects::UNREADABLE) && self.rules().prepared_keep_settings {
            self.prepare_deferred(task)?;
        }
        let mut escort = self.escort_for(task, effects, text)?;
        let effects = escort.as_ref().map_or(effects, |escort| escort.effects);
        let id_riders = self.make_ready(task, effects, text)?;
        if id_riders.lending.is_some() || id_riders.overview.is_some() {
            escort.get_or_insert_with(|| Escort::of(effects)).take_along(id_riders);
        }
        if self.sends_postponed(effects) {
            self.begin_behind_pooler()?;
            escort.get_or_insert_with(|| Escort::of(effects));
        }
        // Rows to come would make the statement fail, so it gets no riders. Another task must not end them in between.
        let is_occupied = escort.is_some() && self.status().is_busy;
        let send = || self.send_with_escort(task, effects, text, escort, body);
        if is_occupied { self.exclusively(send) } else { send() }
    }

    #[inline(always)]
    fn send_with_escort<T: DriverResult>(
        &self,
        task: &Shared<TaskState>,
        effects: Effects,
        text: CallText,
        mut escort: Option<Box<Escort>>,
        body: impl FnOnce(&HandleGuard) -> T,
    ) -> Waited<T> {
        if let Some(escort) = &mut escort {
            self.add_riders(escort, task, text)?;
        }
        if task.is_excluded() {
            self.check_member(task, effects, text)?;
        }
        let before = Before {
            was_open: self.state().transaction.began().is_some(),
            had_failed: effects.contains(Effects::COMMITS) && self.handle().has_failed_transaction(),
            place: escort.as_ref().filter(|_| !self.state().transaction.is_postponed).and_then(|_| self.place()),
        };
        let mut has_succeeded = false;
        self.runs.update(|runs| runs + 1);
        let sends_postponed = self.sends_postponed(effects);
        if effects.intersects(DEPENDS) {
            self.unconfirmed.take();
        }
        let outcome = self.call_driver(effects, |guard| {
            if let Some(escort) = escort.as_mut().filter(|_| sends_postponed) {
                self.load_set_ups(&mut escort.riders);
                self.load_begin(&mut escort.riders);
            }
            let riders = escort
                .as_mut()
                .map(|escort| &mut escort.riders)
                .filter(|riders| !riders.is_empty() || riders.shares_transaction);
            let (result, answer) =
                self.call_for(task, effects, guard, riders, matches!(text, CallText::Carried(_)), body);
            has_succeeded = answer == Some(true);
            if let Some(escort) = escort.as_ref().filter(|_| sends_postponed) {
                self.settle_postponed(&escort.riders);
            }
            (result, answer)
        });
        let is_eventful = escort.is_some()
            || before.was_open
            || !self.levels.is_empty()
            || effects.intersects(Effects::NAMES_SAVEPOINT)
            || self.state().history().contains(Effects::REPORTED)
            || effects.contains(Effects::SELECTS | Effects::WRITES);
        let followed = if is_eventful {
            self.follow(task, effects, text, escort.as_deref(), before, has_succeeded)
        } else {
            Ok(())
        };
        self.runs.update(|runs| runs.saturating_sub(1));
        self.release_if_postponed();
        followed.and(outcome)
    }

    /// Notes what a call has done to the transaction, the levels and the settings.
    #[inline(never)]
    fn follow(
        &self,
        task: &Shared<TaskState>,
        effects: Effects,
        text: CallText,
        escort: Option<&Escort>,
        before: Before,
        has_succeeded: bool,
    ) -> Waited<()> {
        let has_ended = before.was_open && (!self.in_transaction() || has_succeeded && effects.contains(Effects::ENDS));
        let ending = has_ended.then(|| has_succeeded && !before.had_failed && !effects.contains(Effects::UNDOES));
        self.has_cleared_ids.update(|has| has && !has_ended);
        let effects = effects | self.take_report(task, effects, text, has_succeeded)?;
        // We cannot tell which of its settings such a string has kept, and which it has undone.
        let is_unclear =
            effects.contains(Effects::SEVERAL) && effects.intersects(Effects::ENDS | Effects::NAMES_SAVEPOINT);
        if is_unclear {
            self.settings.forget_provisional(task);
        }
        if ending.is_some() || !self.levels.is_empty() || effects.contains(Effects::NAMES_SAVEPOINT) {
            self.follow_statement(task, effects, text, has_succeeded, ending)?;
        }
        if let Some(escort) = escort {
            self.note_escort(escort, task, text, has_succeeded, before.place)?;
            if is_unclear {
                self.settings.forget_provisional(task);
            }
            if let Some(reason) = &escort.riders.failure {
                exception::check()?;
                return Err(throw(
                    "HY000",
                    &format!("Cannot run a statement with this task's settings: {}", reason.trim_end()),
                ));
            }
        }
        match self.deadlocked_with.take().filter(|_| !has_succeeded) {
        Some(ancestor) => Err(DEADLOCK.throw(format!("Deadlock: this task waits for a lock in the database that task #{ancestor} holds, which waits for this task"))),
        None => Ok(()),
    }
    }

    /// What the server's report of a change adds to the effects of the statement.
    fn take_report(
        &self,
        task: &Shared<TaskState>,
        effects: Effects,
        text: CallText,
        has_succeeded: bool,
    ) -> Waited<Effects> {
        let is_query = effects.intersects(Effects::SELECTS | Effects::CHANGES_ROWS);
        if !self.rules().has_one_result_at_a_time || !is_query || !has_succeeded || !self.is_watched_by_catalogue() {
            return Ok(Effects::empty());
        }
        let is_reported = self.handle().guard().is_some_and(|guard| guard.driver().reports_change());
        let is_expected = effects.intersects(Effects::CONFIGURES | Effects::SESSION);
        // Oracle's MySQL reports what a query has changed only with the answer to the next write.
        if !is_reported {
            self.settings.expects_report.update(|expects| {
                expects || effects.contains(Effects::SELECTS) && (is_expected || effects.contains(Effects::WRITES))
            });
        } else if !self.settings.expects_report.take() && !is_expected {
            return self.explain_report(task, text.sql().unwrap_or_default());
        }
        Ok(Effects::empty())
    }

    /// Gives it the task's settings now, if they change how SQL is quoted. The others travel with the next statement.
    #[inline]
    pub fn prepare_quoting_for(&self, task: &Shared<TaskState>) -> Waited<()> {
        if self.has_settings_of(task) { Ok(()) } else { self.send_quoting_of(task) }
    }

    #[cold]
    fn send_quoting_of(&self, task: &Shared<TaskState>) -> Waited<()> {
        if self.is_in_call() || !self.quotes_differently_for(task) {
            return Ok(());
        }
        self.run(task, Effects::USES_SETTINGS, CallText::Nothing, |_| true).map(drop)
    }

    /// Sends what must come before the task's call, and takes note of what that call will do.
    fn make_ready(&self, task: &Shared<TaskState>, effects: Effects, text: CallText) -> Waited<IdRiders> {
        // In a pool, the next statement closes prepared statements in its own round trip.
        let may_wait = effects.is_empty() && self.rules().has_pipelines && self.cache.is_some();
        if !may_wait && !self.closes_prepared_later() || self.unread.has_leftovers() {
            self.drain()?;
        }
        self.hand_over_to(task)?;
        let id_riders = self.hide_other_tasks(task, effects, text)?;
        self.update(|state| state.note(effects));
        if effects.contains(Effects::DROPS_PREPARED) {
            self.change_prepared(PreparedStatements::empty_cache);
            // Closing one that is gone would be an error. The reset that must follow closes those that are left.
            if self.holder.is_some() && !self.handle().is_behind_pooler() {
                self.update_prepared(PreparedStatements::take_garbage);
            }
        }
        if effects.contains(Effects::CHANGES_SCHEMA) {
            DriverHandle::note_schema_change();
            AcceptedTexts::note_migration();
        }
        Ok(id_riders)
    }
}

impl Connection {
    /// Runs `body` with the task's own insert id in place. Also says whether it has succeeded, or `None` if a rider has kept it from
    /// having any effect.
    fn call_for<T: DriverResult>(
        &self,
        task: &TaskState,
        effects: Effects,
        guard: &HandleGuard,
        mut riders: Option<&mut Riders>,
        is_carried: bool,
        body: impl FnOnce(&HandleGuard) -> T,
    ) -> (T, Option<bool>) {
        if effects.contains(Effects::RUNS) && effects.needs().is_empty() && Runtime::is_in_use() {
            guard.driver().identify();
        }
        guard.driver().set_client_id(task.client_id());
        if let Some(riders) = &mut riders {
            self.riders.set(Some(Box::new(std::mem::take(*riders))));
        }
        let result = if is_carried || riders.is_none() { body(guard) } else { self.with_riders(guard, || body(guard)) };
        self.note_result(task, effects, guard);
        let is_refused = riders.is_some_and(|riders| {
            *riders = *self.riders.take().unwrap_or_default();
            riders.failure.is_some()
        });
        let has_succeeded = (!is_refused).then(|| result.is_success());
        (result, has_succeeded)
    }

    #[inline]
    pub fn has_riders(&self) -> bool {
        let riders = self.riders.take();
        let has_any = riders.is_some();
        self.riders.set(riders);
        has_any
    }

    /// For a call that sends them itself.
    pub fn take_riders<T>(&self, send: impl FnOnce(&mut Riders) -> T) -> T {
        let mut riders = self.riders.take();
        let result = send(riders.as_deref_mut().unwrap_or(&mut Riders::default()));
        self.riders.set(riders);
        result
    }

    /// Makes a call of the stock driver's between the riders, unless one of those ahead fails.
    #[inline]
    pub fn with_riders<T: DriverResult>(&self, guard: &HandleGuard, call: impl FnOnce() -> T) -> T {
        let mut riders = self.riders.take();
        let may_run = riders.as_deref_mut().is_none_or(|riders| begin_riders(guard, riders));
        let result = if may_run { call() } else { T::FAILURE };
        if let Some(mut riders) = riders {
            end_riders(guard, &mut riders, result.is_success());
            self.riders.set(Some(riders));
        }
        result
    }
}

#[inline(never)]
fn begin_riders(guard: &HandleGuard, riders: &mut Riders) -> bool {
    engine::quietly(|| guard.driver().begin_riders(riders));
    riders.failure.is_none()
}

#[inline(never)]
fn end_riders(guard: &HandleGuard, riders: &mut Riders, has_succeeded: bool) {
    exception::set_aside(|| engine::quietly(|| guard.driver().end_riders(riders, has_succeeded)));
}
