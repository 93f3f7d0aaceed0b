//! Saying who waits for what, and breaking a deadlock.

use std::fmt::Write;

use super::{
    CANCELLED, DEADLOCK, Kind, PoolReports, Runtime, Task, Wait,
    lock::Lock,
    signals,
    task::{Presence, State},
};
use crate::zend::{
    Site, Value,
    frames::{Frame, Frames},
};

/// A deadlock's message lists no more tasks than this, so that breaking one stays cheap.
const LISTED_IN_DEADLOCK: usize = 200;

/// Of a task's calls, the innermost this many are listed.
const LISTED_CALLS: usize = 30;
const LONGEST_SQL: usize = 500;

/// SQL on one line, and no more of it than helps.
pub fn abridge(sql: &Value) -> String {
    let text = sql.text().split_whitespace().collect::<Vec<_>>().join(" ");
    text.char_indices().nth(LONGEST_SQL).map_or_else(|| text.clone(), |(end, _)| format!("{}...", &text[..end]))
}

impl Task {
    pub fn name(&self) -> String {
        // Each cancellation builds one, and growing it would cost as much as writing it.
        let mut name = String::with_capacity(160);
        _ = write!(name, "Task #{}", self.id);
        if let Some(label) = self.label() {
            _ = write!(name, " \"{}\"", label.text().replace(char::is_control, " "));
        }
        _ = match self.kind {
            Kind::Main => name.write_str(" (the main script)"),
            Kind::User => write!(name, " (spawned at {})", self.site),
            Kind::Cleanup | Kind::Daemon => name.write_str(" (internal)"),
        };
        name
    }

    pub fn origin(&self) -> Option<String> {
        (self.kind == Kind::User).then(|| self.site.to_string())
    }

    /// What it does, to follow its name.
    pub fn activity(&self) -> String {
        match (self.state.get(), Lock::awaited_by(self)) {
            (State::Running, _) => "is running".to_owned(),
            (State::Parked, Some((what, holder))) if holder.is_done() => {
                format!("waits for {what}, which task #{} held when it ended", holder.id)
            }
            (State::Parked, Some((what, holder))) => format!("waits for {what}, which task #{} holds", holder.id),
            (State::Parked | State::Frozen, _) => format!("waits for {}", self.wait.get()),
            (State::Ready, _) => "is ready".to_owned(),
            (State::Done, _) if !self.has_thrown() => "has returned".to_owned(),
            (State::Done, _) if self.exception.is_some_and(|thrown| !thrown.value().is_a(&CANCELLED)) => {
                "has failed".to_owned()
            }
            (State::Done | State::Abandoned, _) => "was cancelled".to_owned(),
            (State::New | State::Deferred | State::Admitted, _) => "has not started".to_owned(),
        }
    }

    /// Leaves out the call of `dump()` itself, and a stack that never leaves the line which spawned the task.
    fn list_calls(&self, frames: Frames, text: &mut String) {
        let is_asking = |frame: &Frame| frame.function() == b"Async\\dump";
        let mut calls = frames.skip_while(is_asking);
        if self.state.get() == State::Running && !frames.take(1).any(|frame| is_asking(&frame)) {
            let _ = writeln!(text, "  at {}", Site::here());
        } else if calls.clone().filter_map(Frame::site).all(|(file, line)| self.site.is(file, line)) {
            return;
        }
        for call in calls.by_ref().take(LISTED_CALLS) {
            let _ = writeln!(text, "  in {call}");
        }
        if let left_out @ 1.. = calls.count() {
            let _ = writeln!(text, "  ... and {left_out} more calls");
        }
    }
}

impl Runtime {
    pub fn ask_about_pools_with(&self, reports: PoolReports) {
        self.pools.set(Some(reports));
    }

    pub fn dump(&self) -> String {
        self.describe(usize::MAX)
    }

    pub(super) fn describe_briefly(&self) -> String {
        self.describe(LISTED_IN_DEADLOCK)
    }

    /// Past the limit, only tasks that hold something are listed. With any limit, no stacks are.
    fn describe(&self, limit: usize) -> String {
        let mut holdings = self.pools.get().map(|pools| (pools.holdings)()).unwrap_or_default();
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
            let _ = writeln!(text, "{} {}", task.name(), task.activity());
            if let Some(sql) = task.with_frames(|mut frames| frames.next()?.sql()) {
                let _ = writeln!(text, "  SQL: {}", abridge(&sql));
            }
            while let Some((_, holding)) = holdings.next_if(|(id, _)| *id == task.id) {
                let _ = writeln!(text, "  holds {holding}");
            }
            if limit == usize::MAX {
                task.with_frames(|frames| task.list_calls(frames, &mut text));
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
        if self.start_one_more() || self.retire_main() {
            return true;
        }
        let tasks = self.all_tasks();
        let parked = || {
            tasks
                .iter()
                .rev()
                .filter(|task| task.state.get() == State::Parked && !matches!(task.wait.get(), Wait::Work))
        };
        let hopes_for_signal = |task: &Task| match task.wait.get() {
            _ if task.presence.get() == Presence::Idle => false,
            Wait::Time(_) => signals::are_any_handled() || signals::are_any_stopping(),
            Wait::News(_) => signals::are_any_handled(),
            wait => matches!(wait, Wait::Signal),
        };
        if parked().any(|task| hopes_for_signal(task)) {
            return false;
        }
        // A daemon that waits for work is not what holds the script up.
        let foreground = self.tasks_of(&[&self.root, &self.internal]);
        let is_daemon = |task: &Task| {
            task.presence.get() != Presence::Full
                || foreground.binary_search_by_key(&task.id, |other| other.id).is_err()
        };
        // The exception goes to the end of the chain of waits, from where it unwinds towards the main script.
        let distance = |task: &Task| match task.wait.get() {
            _ if is_daemon(task) => 3,
            Wait::Task(_) | Wait::Tasks(_) if task.kind == Kind::Main && self.ending.is_draining() => 4,
            Wait::Task(_) | Wait::Tasks(_) => 1 + u8::from(task.kind == Kind::Main),
            _ => 0,
        };
        let Some(victim) = parked().min_by_key(|task| distance(task)) else { return false };
        let message = format!("Deadlock: no task can run again.\n{}", self.describe_briefly());
        self.interrupt(victim, &DEADLOCK, message);
        true
    }
}
