//! Saying who waits for what, and breaking a deadlock.

use std::fmt::{self, Write};

use super::{DEADLOCK, Kind, Runtime, Task, now, task::State};
use crate::pool::{NEVER, Nanos, seconds};
use crate::zend::{Value, engine};

/// A deadlock's message lists no more tasks than this, so that breaking one stays cheap.
const LISTED_IN_DEADLOCK: usize = 200;

/// Lists what tasks hold, as pairs of a task's id and a description.
pub type Holdings = fn() -> Vec<(u64, String)>;

#[derive(Clone, Copy, Default)]
pub enum Wait {
    #[default]
    Turn,
    Time(Nanos),
    Task(u64),
    Tasks(usize),
    Pool(u64),
    /// The handle, and the task that has it.
    Gate(&'static str, u64),
    Socket(i32),
    Thread(&'static str),
    /// A daemon between two rounds.
    Work,
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Turn => out.write_str("its turn"),
            Self::Time(NEVER) => out.write_str("a delay with no end"),
            Self::Time(deadline) => write!(out, "a delay ({:.3} s left)", seconds(deadline.saturating_sub(now()))),
            Self::Task(id) => write!(out, "task #{id}"),
            Self::Tasks(count) => write!(out, "{count} tasks"),
            Self::Pool(id) => write!(out, "an object from pool #{id}"),
            Self::Gate(what, id) => write!(out, "its turn on {what}, which task #{id} is using"),
            Self::Socket(fd) => write!(out, "a socket (descriptor {fd})"),
            Self::Thread(what) => out.write_str(what),
            Self::Work => out.write_str("its next round"),
        }
    }
}

impl Task {
    pub fn name(&self) -> String {
        match self.kind {
            Kind::Main => format!("Task #{} (the main script)", self.id),
            Kind::User => format!("Task #{} (spawned at {})", self.id, self.site),
            Kind::Cleanup | Kind::Daemon => format!("Task #{} (internal)", self.id),
        }
    }
}

impl Runtime {
    pub fn describe_holdings_with(&self, holdings: Holdings) {
        self.holdings.set(Some(holdings));
    }

    pub fn dump(&self) -> String {
        self.describe(usize::MAX)
    }

    /// Past the limit, only tasks that hold something are listed.
    fn describe(&self, limit: usize) -> String {
        let mut holdings = self.holdings.get().map(|list| list()).unwrap_or_default();
        holdings.sort_by_key(|(id, _)| *id);
        let (mut text, mut left_out) = (String::new(), 0);
        let mut holdings = holdings.iter().peekable();
        let mut ownerless = Vec::new();
        for (index, task) in self.all_tasks().iter().enumerate() {
            ownerless.extend(std::iter::from_fn(|| holdings.next_if(|(id, _)| *id < task.id)));
            if index >= limit && holdings.peek().is_none_or(|(id, _)| *id != task.id) {
                left_out += 1;
                continue;
            }
            let state = match task.state.get() {
                State::Running => "is running".to_owned(),
                State::Parked | State::Frozen => format!("waits for {}", task.wait.get()),
                State::Ready => "is ready".to_owned(),
                _ => "has not started".to_owned(),
            };
            let _ = writeln!(text, "{} {state}", task.name());
            while let Some((_, holding)) = holdings.next_if(|(id, _)| *id == task.id) {
                let _ = writeln!(text, "  holds {holding}");
            }
        }
        for (id, holding) in ownerless.into_iter().chain(holdings) {
            let _ = writeln!(text, "Task #{id} has ended without releasing {holding}");
        }
        if left_out > 0 {
            let _ = writeln!(text, "... and {left_out} more tasks");
        }
        text
    }

    /// No task is ready, and no timer or socket can change that. False if a signal still can.
    #[cold]
    pub(super) fn break_stall(&self) -> bool {
        if self.start_one_more() || self.ending.retire_main(self) {
            return true;
        }
        let tasks = self.all_tasks();
        let parked = || {
            tasks
                .iter()
                .rev()
                .filter(|task| task.state.get() == State::Parked && !matches!(task.wait.get(), Wait::Work))
        };
        if parked().any(|task| matches!(task.wait.get(), Wait::Time(_))) && handles_signals() {
            return false;
        }
        // The exception goes to the end of the chain of waits, from where it unwinds towards the main script.
        let distance = |task: &Task| match task.wait.get() {
            Wait::Task(_) | Wait::Tasks(_) => 1 + u8::from(task.kind == Kind::Main),
            _ => 0,
        };
        let Some(victim) = parked().min_by_key(|task| distance(task)) else { return false };
        let message = format!("Deadlock: no task can run again.\n{}", self.describe(LISTED_IN_DEADLOCK));
        self.interrupt(victim, &DEADLOCK, message);
        true
    }
}

fn handles_signals() -> bool {
    let handler = |signal: i64| engine::call_function("pcntl_signal_get_handler", &[Value::from(signal)]);
    (1..32).any(|signal| handler(signal).is_some_and(|handler| handler.is_ok_and(|handler| !handler.is_long())))
}
