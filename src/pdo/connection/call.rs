//! Calling the driver: in turn, only while the connection is open, and closing it when a wait is interrupted.
//!
//! Whatever may wait for the server comes through `call_driver`, except for the reads in a shared pipeline and the rollback that
//! PDO makes when it frees a handle.

use super::{Connection, Waited, task_state::Visitor};
use crate::api::pool::Observer;
use crate::cooperate::{self, CHECK_TIMEOUT, Writing};
use crate::pdo::{
    driver::Outcome,
    ffi::{Link, Wire, throw, throw_closed},
    rules::{Health, Plans, Record},
};
use crate::pool::Nanos;
use crate::runtime::{Gate, OnInterrupt, Runtime, TIMEOUT, Task, now, system};
use crate::sql::{Effects, Stake};
use crate::turn::Precedence;
use crate::zend::{Exception, Result, Shared, Site, Thrown, engine, exception};

const NAME: &str = "a PDO connection";

/// What a call is about, which says whose sequences it may read.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Nothing,
    Sql(&'a [u8]),
    Sequence(&'a [u8]),
}

/// What a call into a driver has returned.
pub trait Reply {
    fn is_success(&self) -> bool;
}

impl Reply for bool {
    fn is_success(&self) -> bool {
        *self
    }
}

impl<T> Reply for Option<T> {
    fn is_success(&self) -> bool {
        self.is_some()
    }
}

impl Reply for Result<bool> {
    fn is_success(&self) -> bool {
        matches!(self, Ok(true))
    }
}

impl Shared<Connection> {
    /// Runs a call of the script's, so that it sees only what is its own task's. The task must have the connection.
    #[inline]
    pub fn run<T: Reply>(
        &self,
        task: &Shared<Visitor>,
        effects: Effects,
        subject: Subject,
        body: impl FnOnce(&Wire) -> T,
    ) -> Waited<T> {
        if let (true, Subject::Sql(sql)) = (self.is_sandboxed(), subject) {
            self.check_sandboxed_sql(sql)?;
        }
        let start = Observer::are_any().then(now);
        let run = || {
            self.make_ready(task, effects, subject)?;
            self.call_driver(effects, |wire| self.call_for(task, effects, wire, body))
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
    #[inline]
    fn make_ready(&self, task: &Shared<Visitor>, effects: Effects, subject: Subject) -> Waited<()> {
        if !effects.is_empty() {
            Runtime::with(|runtime| runtime.check(&runtime.current()))?;
        }
        // In a pool, the next statement closes plans in its own round trip.
        let sends_nothing = effects.is_empty() && self.rules().has_pipelines && self.check_timeout.is_some();
        if !sends_nothing || self.unread.has_leftovers() {
            self.drain()?;
        }
        self.hand_over_to(task)?;
        self.hide_other_tasks(task, effects, subject)?;
        self.update(|record| record.note(effects));
        if effects.contains(Effects::DROPS_PLANS) {
            self.change_plans(Plans::empty_cache);
        }
        if effects.contains(Effects::CHANGES_SCHEMA) {
            Link::note_schema_change();
        }
        Ok(())
    }
}

impl Connection {
    /// Runs `body` with the task's own insert id in place. Also says whether it has succeeded.
    #[inline]
    fn call_for<T: Reply>(
        &self,
        task: &Visitor,
        effects: Effects,
        wire: &Wire,
        body: impl FnOnce(&Wire) -> T,
    ) -> (T, bool) {
        if effects.contains(Effects::RUNS) && effects.needs().is_empty() && Runtime::is_in_use() {
            wire.driver().identify();
        }
        wire.driver().set_client_id(task.client_id());
        let result = body(wire);
        self.note_result(task, effects, wire);
        let has_succeeded = result.is_success();
        (result, has_succeeded)
    }

    /// Makes a call with those effects, during which the task may park. `body` also says whether it is known to have succeeded.
    /// If a wait is interrupted, the connection is closed, unless the call only listens and so has no reply to hide.
    #[inline]
    fn call_driver<T>(&self, effects: Effects, body: impl FnOnce(&Wire) -> (T, bool)) -> Waited<T> {
        let wire = self.link().wire().ok_or_else(|| self.refuse(Health::Freed))?;
        self.exclusively(|| {
            if self.is_shared.get() {
                return Err(throw("HY000", "The connection is serving the reads of other tasks"));
            }
            self.update(Record::begin_call).map_err(|health| self.refuse(health))?;
            let driver = wire.driver();
            driver.prepare_for_cancelling();
            let policy = match self.rules().cancels_by_socket {
                _ if effects.contains(Effects::ONLY_LISTENS) => OnInterrupt::TimeOut,
                true => OnInterrupt::Detach,
                false => OnInterrupt::Sever,
            };
            let (task, writing) = (Runtime::task(), self.begin_writing(effects));
            let run = || {
                driver.close_stale_streams();
                let outcome = body(&wire);
                if effects.contains(Effects::RUNS) {
                    let may_have_rolled_back = driver.may_have_rolled_back();
                    self.update(|record| record.transaction.may_have_rolled_back = may_have_rolled_back);
                }
                self.mend_sandbox(&wire);
                outcome
            };
            let (result, outcome) = match &writing {
                None => cooperate::call(&task, policy, || run().0),
                Some(writing) => writing.run(&task, policy, || {
                    let (result, has_succeeded) = run();
                    (result, writing.answer(has_succeeded, driver.facts().is_lost, || driver.end_of_rows()))
                }),
            };
            self.end_call();
            // A request to stop that came late could still be remembered by the session, so a pool resets that.
            if writing.as_ref().is_some_and(Writing::was_asked_to_stop) {
                self.update(|record| record.note(Effects::HANGS_UP));
            }
            if writing.as_ref().map_or(outcome.is_err() && policy != OnInterrupt::TimeOut, Writing::was_cut) {
                self.interrupt(0);
            }
            if self.record().health() == Health::Dropped && !self.is_in_call() {
                self.hang_up();
            }
            outcome.map(|()| result)
        })
    }

    #[inline]
    pub fn end_call(&self) {
        let facts = self.facts();
        self.last_used.set(now());
        self.update(|record| {
            record.end_call();
            record.observe(facts, || {
                self.began_at.set(Site::here());
                Runtime::with(Runtime::tick)
            });
        });
    }

    /// A call that is no statement, such as the reading of rows.
    #[inline]
    pub fn call<T>(&self, body: impl FnOnce(&Wire) -> T) -> Waited<T> {
        self.call_driver(Effects::empty(), |wire| (body(wire), false))
    }

    /// A call of our own, which shows the script no warning and leaves its insert id alone.
    pub fn call_unseen<T>(&self, body: impl FnOnce(&Wire) -> T) -> Waited<T> {
        let unseen = |wire: &Wire| {
            let id = wire.driver().client_id();
            let result = engine::quietly(|| body(wire));
            if let Some(id) = id {
                wire.driver().set_client_id(id);
            }
            result
        };
        exception::set_aside(|| exception::catch(self.call(unseen))).map_err(Exception::throw)
    }

    /// As `call_unseen`, where a failure is an exception.
    pub fn command<T>(&self, purpose: &str, body: impl FnOnce(&Wire) -> Outcome<T>) -> Waited<T> {
        self.call_unseen(body)?.map_err(|message| {
            throw(if self.is_usable() { "HY000" } else { "08006" }, &format!("Cannot {purpose}: {message}"))
        })
    }

    /// Runs `body` in the calling task's turn.
    #[inline]
    pub fn exclusively<T>(&self, body: impl FnOnce() -> Waited<T>) -> Waited<T> {
        self.exclusively_with(Precedence::InLine, body)
    }

    #[inline]
    pub fn exclusively_with<T>(&self, precedence: Precedence, body: impl FnOnce() -> Waited<T>) -> Waited<T> {
        let task = Runtime::task();
        // With autocommit off, a task that came between two calls would begin a transaction that it does not know of.
        let belong_together = self.is_open() && !self.link().dbh().commits_automatically();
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
    #[inline]
    fn begin_writing(&self, effects: Effects) -> Option<Writing> {
        let unanswered = self.stake.get().filter(|_| self.link().facts().is_busy).map(Stake::later);
        let stake = unanswered.or_else(|| self.stake_of(effects).filter(|_| self.can_send()));
        self.stake.set(stake);
        // A plain PDO in a script without tasks behaves as in stock PHP.
        stake.filter(|_| self.check_timeout.is_some() || Runtime::is_in_use()).map(|stake| {
            let link = self.link().clone();
            let stop = move |socket| link.wire().map_or(Ok(true), |wire| wire.driver().stop_query(socket));
            Writing::new(stake, self.patience(), self.link().socket(), stop)
        })
    }

    /// A write to a server that has closed the connection already is not in doubt.
    fn can_send(&self) -> bool {
        self.is_usable() && !self.link().socket().is_some_and(system::has_hung_up)
    }

    fn patience(&self) -> Nanos {
        self.check_timeout.peek(|limit| limit.get()).unwrap_or(CHECK_TIMEOUT)
    }

    pub fn note_driver_time(&self, took: Nanos, has_run: bool) {
        if let Some(observer) = self.outfit.get().and_then(|outfit| outfit.observer.get()) {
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
#[inline]
pub fn enter_gate(gate: &Gate, task: &Shared<Task>, precedence: Precedence, what: &'static str) -> Waited<()> {
    match gate.obstacle(what) {
        Some(obstacle) => Err(throw("HY000", &obstacle)),
        None => gate.enter(task, precedence, what),
    }
}
