//! Calling the driver: in turn, only while the connection is open, and closing it when a wait is interrupted.
//!
//! Whatever may wait for the server comes through `call_driver`, except for the connect, the reads in a shared pipeline, and
//! the rollback that PDO makes when it frees a handle.

use super::{Connection, Waited, task_state::TaskState};
use crate::api::pool::Observer;
use crate::cooperate::{self, CHECK_TIMEOUT, Writing};
use crate::pdo::{
    driver::Outcome,
    ffi::{DriverHandle, HandleGuard, throw, throw_closed},
    rules::{ConnectionState, Health, PreparedStatements},
};
use crate::pool::Nanos;
use crate::runtime::{Gate, OnInterrupt, Runtime, TIMEOUT, Task, now, system};
use crate::sql::{Effects, Stake};
use crate::turn::Precedence;
use crate::zend::{Exception, Result, Shared, Site, Thrown, engine, exception};

const NAME: &str = "a PDO connection";

/// What a call is about, which says whose sequences it may read.
#[derive(Clone, Copy)]
pub enum CallText<'a> {
    Nothing,
    Sql(&'a [u8]),
    Sequence(&'a [u8]),
}

/// What a call into a driver has returned.
pub trait DriverResult {
    fn is_success(&self) -> bool;
}

impl DriverResult for bool {
    fn is_success(&self) -> bool {
        *self
    }
}

impl<T> DriverResult for Option<T> {
    fn is_success(&self) -> bool {
        self.is_some()
    }
}

impl DriverResult for Result<bool> {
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
        if let (true, CallText::Sql(sql)) = (self.is_sandboxed(), text) {
            self.check_sandboxed_sql(sql)?;
        }
        let start = Observer::are_any().then(now);
        let run = || {
            self.make_ready(task, effects, text)?;
            self.call_driver(effects, |guard| self.call_for(task, effects, guard, body))
        };
        // The id of a write that has outlasted a cancellation is part of its answer.
        let outcome = if effects == Effects::READS_ID && Runtime::with(Runtime::must_stop) {
            self.shielded(run).and_then(|id| id.ok_or_else(|| throw_closed(self.rules(), "The server did not answer")))
        } else {
            run()
        };
        if let Some(start) = start {
            self.note_driver_time(now() - start, effects.contains(Effects::RUNS));
        }
        if self.is_sandboxed() && outcome.is_ok() && !effects.is_empty() && !self.is_in_call() {
            self.advance_sandbox()?;
        }
        outcome
    }

    /// Sends what must come before the task's call, and takes note of what that call will do.
    fn make_ready(&self, task: &Shared<TaskState>, effects: Effects, text: CallText) -> Waited<()> {
        if !effects.is_empty() {
            Runtime::with(|runtime| runtime.check(&runtime.current()))?;
        }
        // In a pool, the next statement closes prepared statements in its own round trip.
        let sends_nothing = effects.is_empty() && self.rules().has_pipelines && self.check_timeout.is_some();
        if !sends_nothing || self.unread.has_leftovers() {
            self.drain()?;
        }
        self.hand_over_to(task)?;
        self.hide_other_tasks(task, effects, text)?;
        self.update(|state| state.note(effects));
        if effects.contains(Effects::DROPS_PREPARED) {
            self.change_prepared(PreparedStatements::empty_cache);
        }
        if effects.contains(Effects::CHANGES_SCHEMA) {
            DriverHandle::note_schema_change();
        }
        Ok(())
    }
}

impl Connection {
    /// Runs `body` with the task's own insert id in place. Also says whether it has succeeded.
    fn call_for<T: DriverResult>(
        &self,
        task: &TaskState,
        effects: Effects,
        guard: &HandleGuard,
        body: impl FnOnce(&HandleGuard) -> T,
    ) -> (T, bool) {
        if effects.contains(Effects::RUNS) && effects.needs().is_empty() && Runtime::is_in_use() {
            guard.driver().identify();
        }
        guard.driver().set_client_id(task.client_id());
        let result = body(guard);
        self.note_result(task, effects, guard);
        let has_succeeded = result.is_success();
        (result, has_succeeded)
    }

    /// Makes a call with those effects, during which the task may park. `body` also says whether it is known to have succeeded.
    /// If a wait is interrupted, the connection is closed, unless the call only listens and so has no reply to hide.
    fn call_driver<T>(&self, effects: Effects, body: impl FnOnce(&HandleGuard) -> (T, bool)) -> Waited<T> {
        let guard = self.handle().guard().ok_or_else(|| self.refuse(Health::Freed))?;
        self.exclusively(|| {
            if self.is_shared.get() {
                return Err(throw("HY000", "The connection is serving the reads of other tasks"));
            }
            self.update(ConnectionState::begin_call).map_err(|health| self.refuse(health))?;
            let driver = guard.driver();
            driver.prepare_for_cancelling();
            let policy = match self.rules().cancels_by_socket {
                _ if effects.contains(Effects::ONLY_LISTENS) => OnInterrupt::TimeOut,
                true => OnInterrupt::Detach,
                false => OnInterrupt::Sever,
            };
            let (task, writing) = (Runtime::task(), self.begin_writing(effects));
            let run = || {
                driver.close_stale_streams();
                let outcome = body(&guard);
                if effects.contains(Effects::RUNS) {
                    let may_have_rolled_back = driver.may_have_rolled_back();
                    self.update(|state| state.transaction.may_have_rolled_back = may_have_rolled_back);
                }
                self.recover_sandbox(&guard);
                outcome
            };
            let (result, outcome) = match &writing {
                None => cooperate::call(&task, policy, || run().0),
                Some(writing) => writing.run(&task, policy, || {
                    let (result, has_succeeded) = run();
                    (result, writing.answer(has_succeeded, driver.status().is_lost, || driver.end_of_rows()))
                }),
            };
            self.end_call();
            // A request to stop that came late could still be remembered by the session, so a pool resets that.
            if writing.as_ref().is_some_and(Writing::was_asked_to_stop) {
                self.update(|state| state.note(Effects::HANGS_UP));
            }
            if writing.as_ref().map_or(outcome.is_err() && policy != OnInterrupt::TimeOut, Writing::was_cut) {
                self.interrupt(0);
            }
            if self.state().health() == Health::Dropped && !self.is_in_call() {
                self.hang_up();
            }
            outcome.map(|()| result)
        })
    }

    pub fn end_call(&self) {
        let status = self.status();
        self.last_used.set(now());
        self.update(|state| {
            state.end_call();
            state.observe(status, || {
                self.began_at.set(Site::here());
                Runtime::with(Runtime::tick)
            });
        });
    }

    /// A call that is no statement, such as the reading of rows.
    pub fn call<T>(&self, body: impl FnOnce(&HandleGuard) -> T) -> Waited<T> {
        self.call_driver(Effects::empty(), |guard| (body(guard), false))
    }

    /// A call of our own, which shows the script no warning and leaves its insert id alone.
    pub fn call_unseen<T>(&self, body: impl FnOnce(&HandleGuard) -> T) -> Waited<T> {
        let unseen = |guard: &HandleGuard| {
            let id = guard.driver().client_id();
            let result = engine::quietly(|| body(guard));
            if let Some(id) = id {
                guard.driver().set_client_id(id);
            }
            result
        };
        exception::set_aside(|| exception::catch(self.call(unseen))).map_err(Exception::throw)
    }

    /// As `call_unseen`, where a failure is an exception.
    pub fn command<T>(&self, purpose: &str, body: impl FnOnce(&HandleGuard) -> Outcome<T>) -> Waited<T> {
        self.call_unseen(body)?.map_err(|message| {
            throw(if self.is_usable() { "HY000" } else { "08006" }, &format!("Cannot {purpose}: {message}"))
        })
    }

    /// Runs `body` in the calling task's turn.
    pub fn exclusively<T>(&self, body: impl FnOnce() -> Waited<T>) -> Waited<T> {
        self.exclusively_with(Precedence::InOrder, body)
    }

    pub fn exclusively_with<T>(&self, precedence: Precedence, body: impl FnOnce() -> Waited<T>) -> Waited<T> {
        let task = Runtime::task();
        // With autocommit off, a task that came between two calls would begin a transaction that it does not know of.
        let belong_together = self.is_open() && !self.handle().dbh().commits_automatically();
        enter_gate(&self.gate, &task, if belong_together { Precedence::Again } else { precedence }, NAME)?;
        let outcome = body();
        self.gate.leave(&task);
        self.release_if_postponed();
        outcome
    }

    /// Runs work that cancellation must not stop, such as a rollback. On a silent network it gives `None`, and ends the
    /// session, which rolls back just as well.
    pub fn shielded<T>(&self, work: impl FnOnce() -> Waited<T>) -> Waited<Option<T>> {
        let (runtime, limit) = (Runtime::get(), self.patience());
        if !runtime.is_active() && !self.check_timeout.is_some() {
            return work().map(Some);
        }
        match exception::catch(runtime.shield(|| runtime.timeout(limit, work))) {
            Err(expiry) if expiry.value().is_a(&TIMEOUT) => {
                self.end_session();
                Ok(None)
            }
            outcome => outcome.map(Some).map_err(Exception::throw),
        }
    }

    /// `None` if cutting the connection in the middle of the next call would leave nothing in doubt.
    fn begin_writing(&self, effects: Effects) -> Option<Writing> {
        let unanswered = self.stake.get().filter(|_| self.handle().status().is_busy).map(Stake::later);
        let stake = unanswered.or_else(|| self.stake_of(effects).filter(|_| self.can_send()));
        self.stake.set(stake);
        // A plain PDO in a script without tasks behaves as in stock PHP.
        stake.filter(|_| self.check_timeout.is_some() || Runtime::is_in_use()).map(|stake| {
            let handle = self.handle().clone();
            let stop = move |socket| handle.guard().map_or(Ok(true), |guard| guard.driver().stop_query(socket));
            Writing::new(stake, self.patience(), self.handle().socket(), stop)
        })
    }

    /// A write to a server that has closed the connection already is not in doubt.
    fn can_send(&self) -> bool {
        self.is_usable() && !self.handle().socket().is_some_and(system::has_hung_up)
    }

    fn patience(&self) -> Nanos {
        self.check_timeout.peek(|limit| limit.get()).unwrap_or(CHECK_TIMEOUT)
    }

    pub fn note_driver_time(&self, took: Nanos, has_run: bool) {
        if let Some(observer) = self.init.get().and_then(|init| init.observer.get()) {
            observer.note_driver_time(took, has_run);
        }
    }

    #[cold]
    fn refuse(&self, health: Health) -> Thrown {
        let message = match health {
            Health::Interrupted => "The connection was closed, because a call on it was cancelled or timed out",
            Health::Inherited => "The connection belongs to the parent process",
            _ => "The connection was closed when its pool dropped it",
        };
        throw_closed(self.rules(), message)
    }
}

/// As `Gate::enter`, where a wait that would be in vain is a `PDOException`.
pub fn enter_gate(gate: &Gate, task: &Shared<Task>, precedence: Precedence, what: &'static str) -> Waited<()> {
    match gate.obstacle(what) {
        Some(obstacle) => Err(throw("HY000", &obstacle)),
        None => gate.enter(task, precedence, what),
    }
}
