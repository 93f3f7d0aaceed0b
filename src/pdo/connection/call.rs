//! Calling the driver: in turn, only while the connection is open, and closing it when a wait is interrupted.
//!
//! Whatever may wait for the server comes through `call_driver`, except for the connect, the reads in a shared pipeline, and
//! the rollback that PDO makes when it frees a handle.

use super::{Connection, Waited};
use crate::cooperate::{self, CHECK_TIMEOUT, Writing};
use crate::pdo::{
    driver::Outcome,
    ffi::{HandleGuard, throw, throw_closed},
    rules::{ConnectionState, Health},
};
use crate::pool::Nanos;
use crate::runtime::{Gate, OnInterrupt, Runtime, TIMEOUT, Task, now, system};
use crate::sql::{Effects, Stake};
use crate::turn::Precedence;
use crate::zend::{Exception, Shared, Site, Thrown, engine, exception};

const NAME: &str = "a PDO connection";

impl Connection {
    /// Makes a call with those effects, during which the task may park. `body` also says whether it has succeeded, as `call_for` does.
    /// If a wait is interrupted, the connection is closed, unless the call only listens and so has no reply to hide.
    pub(super) fn call_driver<T>(
        &self,
        effects: Effects,
        body: impl FnOnce(&HandleGuard) -> (T, Option<bool>),
    ) -> Waited<T> {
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
                self.recover_transaction(&guard);
                outcome
            };
            let (result, outcome) = match &writing {
                None => cooperate::call(&task, policy, || run().0),
                Some(writing) => writing.run(&task, policy, || {
                    let (result, has_succeeded) = run();
                    (
                        result,
                        writing.answer(
                            has_succeeded == Some(true),
                            has_succeeded.is_some() && driver.status().is_lost,
                            || driver.end_of_rows(),
                        ),
                    )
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
        self.unconfirmed.take();
        self.send_set_ups()?;
        self.call_driver(Effects::empty(), |guard| (body(guard), Some(false)))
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
        self.exclusively_with(&Runtime::task(), Precedence::InOrder, body)
    }

    /// `task` is the calling one.
    pub fn exclusively_with<T>(
        &self,
        task: &Shared<Task>,
        precedence: Precedence,
        body: impl FnOnce() -> Waited<T>,
    ) -> Waited<T> {
        // With autocommit off, a task that came between two calls would begin a transaction that it does not know of.
        let belong_together = self.is_open() && !self.handle().dbh().commits_automatically();
        let precedence = if belong_together { Precedence::Again } else { precedence };
        // The task that has begun their transaction keeps the gate's turn for all members.
        enter_gate(&self.gate, task, if self.has_member(task) { Precedence::Closing } else { precedence }, NAME)?;
        let outcome = if self.is_resetting.get() { self.finish_reset() } else { Ok(()) }.and_then(|()| body());
        self.gate.leave(task);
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

    /// Runs work on a connection that another task may hold, so the caller's cancellation must not close it.
    pub(super) fn as_guest(&self, work: impl FnOnce() -> Waited<()>) -> Waited<()> {
        // The wait for the turn lasts as long as the holder's statement, so it comes before the shield and its limit.
        self.exclusively(|| self.shielded(work).map(drop))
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
            _ => "The connection was closed when its pool dropped it, or its set-up SQL failed",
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
