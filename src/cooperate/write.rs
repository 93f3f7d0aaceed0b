//! A call whose write takes effect whether or not its answer is read. It returns if the write has happened, throws its
//! cancellation only if it has not, and otherwise says that the outcome is unknown.

use std::{cell::Cell, os::fd::RawFd};

use libc::pollfd;

use super::{call::call, caller::ParkableCall};
use crate::pool::{MILLISECOND, Nanos, SECOND};
use crate::runtime::{CANCELLED, OnInterrupt, Runtime, Task, Write, now, system};
use crate::sql::Stake;
use crate::zend::{
    Array, Class, Exception, Result, Shared, Thrown, Value,
    engine::ErrorHandling,
    exception::{self, RUNTIME},
};

pub static PDO_EXCEPTION: Class = Class::named("PDOException");
pub const IN_DOUBT: &str = "08007";
/// How long a ping, a reset, a rollback or the answer to an interrupted write may take, unless a pool says otherwise.
pub const CHECK_TIMEOUT: Nanos = 5 * SECOND;
/// A request that comes before its statement has started does nothing, so it is repeated.
const BETWEEN_STOPS: Nanos = 100 * MILLISECOND;

/// Throws a `PDOException`, or without PDO its parent class.
pub fn throw_sqlstate(state: &str, number: Option<i64>, message: &str) -> Thrown {
    let class = if PDO_EXCEPTION.exists() { &PDO_EXCEPTION } else { &RUNTIME };
    let exception = class.exception(format!("SQLSTATE[{state}]: {message}"));
    exception.set("code", state);
    if PDO_EXCEPTION.exists() {
        let info: Array = [state.into(), Value::from(number), message.into()].into_iter().collect();
        exception.value().set_property(&PDO_EXCEPTION, "errorInfo", info);
    }
    exception.throw()
}

/// What the client library has made of a call.
#[derive(Clone, Copy, PartialEq)]
pub enum WriteResult {
    Done,
    Refused,
    Lost,
    /// It has returned before the rows, among which the server reports that the statement has been stopped.
    StoppedAmongRows,
    /// It has returned before the rows, and the request to stop may still end them.
    Unfinished,
}

/// A call that is about to write.
pub struct Writing {
    write: Shared<Write>,
    stake: Stake,
    socket: Option<RawFd>,
    was_cut: Cell<bool>,
}

impl Writing {
    /// `stop` is as in `Write`. A database without a socket is in this process, and stops when its wait for a lock does.
    pub fn new(
        stake: Stake,
        patience: Nanos,
        socket: Option<RawFd>,
        stop: impl Fn(RawFd) -> Result<bool> + 'static,
    ) -> Self {
        let write = Shared::new(Write {
            patience: if socket.is_none() && stake == Stake::Write { 0 } else { patience },
            stop: (stake == Stake::Write && socket.is_some()).then(|| Box::new(stop) as _),
            deadline: Cell::default(),
            stopped_at: Cell::default(),
            has_stray_stop: Cell::default(),
            is_in_doubt: Cell::default(),
        });
        Self { write, stake, socket, was_cut: Cell::default() }
    }

    /// Whether a wait was interrupted before the answer had come, as in a `call` that fails.
    pub fn was_cut(&self) -> bool {
        self.was_cut.get()
    }

    /// Whether a request to stop may still be on its way. The socket is shut down then, so that it meets no later statement.
    pub fn has_stray_stop(&self) -> bool {
        self.write.has_stray_stop.get()
    }

    pub fn was_asked_to_stop(&self) -> bool {
        self.write.stopped_at.get().is_some()
    }

    /// A call that returns before its rows are read has not seen what a request to stop has done. `end_of_rows` says whether
    /// they end well, if their end has arrived.
    pub fn answer(
        &self,
        has_succeeded: bool,
        is_lost: bool,
        end_of_rows: impl FnOnce() -> Option<bool>,
    ) -> WriteResult {
        match (has_succeeded, is_lost) {
            (true, _) if !self.was_asked_to_stop() => WriteResult::Done,
            (true, _) => end_of_rows().map_or(WriteResult::Unfinished, |is_good| {
                if is_good { WriteResult::Done } else { WriteResult::StoppedAmongRows }
            }),
            (false, false) => WriteResult::Refused,
            (false, true) => WriteResult::Lost,
        }
    }

    /// As `call`.
    pub fn run<T>(&self, task: &Task, policy: OnInterrupt, body: impl FnOnce() -> (T, WriteResult)) -> (T, Result<()>) {
        let handling = ErrorHandling::current();
        let ((result, answer), outcome) = call(task, policy, || {
            task.call.write.set(self.write.clone());
            body()
        });
        handling.apply();
        let leaves_rows = matches!(answer, WriteResult::StoppedAmongRows | WriteResult::Unfinished);
        self.was_cut.set(outcome.is_err() || leaves_rows);
        if let Some(socket) =
            self.socket.filter(|_| leaves_rows || self.has_stray_stop() && answer != WriteResult::Lost)
        {
            system::sever(socket);
        }
        (result, self.conclude(task, answer, outcome))
    }

    fn conclude(&self, task: &Task, answer: WriteResult, outcome: Result<()>) -> Result<()> {
        if outcome.is_err() {
            let is_cancellation = Exception::pending().is_some_and(|pending| pending.value().is_a(&CANCELLED));
            let is_known = self.socket.is_none() && self.stake != Stake::Batch;
            return match answer {
                _ if !is_cancellation => outcome,
                WriteResult::Done => {
                    Exception::take();
                    task.postpone_cancellation();
                    Ok(())
                }
                _ if is_known => outcome,
                _ => Err(in_doubt("it was interrupted, and the server did not answer in time")),
            };
        }
        match answer {
            WriteResult::Lost => Err(in_doubt("the connection ended before the server had answered")),
            WriteResult::Done if self.write.is_in_doubt.get() => Err(in_doubt(
                "it was interrupted after the server had stored it, and before a replica had confirmed that",
            )),
            WriteResult::Unfinished => Err(in_doubt("it was interrupted while the server was sending its rows")),
            WriteResult::Done => Ok(()),
            WriteResult::Refused if !self.was_asked_to_stop() => Ok(()),
            WriteResult::Refused | WriteResult::StoppedAmongRows => {
                exception::ignore::<()>(exception::check());
                exception::check()?;
                Runtime::get().check(task)?;
                Err(CANCELLED.throw(task.name() + " was cancelled"))
            }
        }
    }
}

/// The message has none of the phrases for which frameworks send a statement again.
fn in_doubt(cause: &str) -> Thrown {
    let remedy = "Find out whether it is there before you repeat it";
    throw_sqlstate(IN_DOUBT, None, &format!("The outcome of this write is unknown: {cause}. {remedy}"))
}

impl ParkableCall {
    /// Runs a wait of the call. If that is a write and its task is cancelled, `go_on` waits instead, up to the time that it
    /// is given, and gives `None` if that has passed.
    pub(super) fn holding_out<T, S>(
        &self,
        state: &mut S,
        wait: impl FnOnce(&mut S) -> Result<T>,
        go_on: impl FnOnce(&mut S, &Write, Nanos) -> Result<Option<T>>,
    ) -> Result<T> {
        let Some(write) = self.task.call.write.get() else { return wait(state) };
        if write.deadline.get().is_none() {
            match exception::catch(wait(state)) {
                Err(thrown) if thrown.value().is_a(&CANCELLED) => self.task.postpone_cancellation(),
                outcome => return outcome.map_err(Exception::throw),
            }
        }
        let deadline = write.deadline.get().unwrap_or_else(|| now().saturating_add(write.patience));
        write.deadline.set(Some(deadline));
        self.runtime.shield(|| go_on(state, &write, deadline))?.ok_or_else(|| {
            let thrown = self.runtime.check(&self.task).err();
            thrown.unwrap_or_else(|| CANCELLED.throw(self.task.name() + " was cancelled"))
        })
    }

    /// As `Runtime::poll` with the deadline `own`, while the server is asked to stop.
    pub(super) fn await_answer(
        &self,
        descriptors: &mut [pollfd],
        own: Nanos,
        write: &Write,
        deadline: Nanos,
    ) -> Result<Option<i32>> {
        loop {
            match system::poll(descriptors, 0) {
                ready @ 1.. => return Ok(Some(ready)),
                _ if now() >= own => return Ok(Some(0)),
                _ if now() >= deadline => return Ok(None),
                _ => {}
            }
            let next_stop = write.stop.as_ref().map(|_| write.stopped_at.get().map_or(0, |last| last + BETWEEN_STOPS));
            match write.stop.as_ref().zip(descriptors.first()).filter(|_| next_stop <= Some(now())) {
                Some((stop, socket)) => {
                    // The warning about the stopped statement would tell the script nothing.
                    ErrorHandling::throwing().apply();
                    let stopped = self.runtime.timeout(deadline.saturating_sub(now()), || stop(socket.fd));
                    write.has_stray_stop.update(|had| had | (exception::ignore(stopped) != Some(true)));
                    write.stopped_at.set(Some(now()));
                    exception::check()?;
                }
                None => {
                    _ = self.runtime.poll(&self.task, descriptors, next_stop.unwrap_or(own).min(own).min(deadline))?
                }
            }
        }
    }
}
