//! What a wait does in a task that is cancelled: it throws, unless it is in a `finally` block. A task that goes on waiting
//! must let the others run, and is ended at last.

use super::{
    CANCELLED, Kind, Runtime, Task, Wait, now,
    task::{Cancellation, Scope},
};
use crate::pool::{Nanos, SECOND};
use crate::zend::{Exception, Result, Shared, engine, mistakes};

/// For how long the `finally` blocks of one cancellation may wait, in all.
const GRACE: Nanos = 5 * SECOND;
/// How often one cancellation is thrown in a way that the task can catch.
const MOST_THROWS: u32 = 100;

impl Cancellation {
    /// Whether the code that it has reached is being unwound past its `catch` blocks.
    pub(super) fn is_forced(&self) -> bool {
        self.throws.get() > MOST_THROWS
    }

    fn grace_end(&self) -> Nanos {
        self.grace_end.get().unwrap_or_else(|| now() + GRACE)
    }
}

impl Task {
    /// The innermost scope that decides whether it is cancelled.
    pub(super) fn deciding_scope(&self) -> Option<Shared<Scope>> {
        self.scopes().find(|scope| scope.is_shield || scope.cancelled.get() && !scope.spares_owner.get())
    }

    /// Shows the cancellation that is in force, and whether the task is cleaning up after it.
    fn with_cancellation<T>(&self, read: impl FnOnce(&Cancellation, bool) -> T) -> Option<T> {
        let scope = self.deciding_scope();
        let (cancellation, outermost) = match &scope {
            Some(scope) if !scope.is_shield => (&scope.cancellation, scope.frame),
            None if self.cancelled.get() => (&self.cancellation, 0),
            _ => return None,
        };
        let is_in_finally = cancellation.is_from_finally.get() || self.with_frames(|all| all.are_in_finally(outermost));
        Some(read(cancellation, is_in_finally && now() < cancellation.grace_end()))
    }

    /// Whether its waits throw `CancelledException`.
    #[inline]
    pub fn must_stop(&self) -> bool {
        self.is_cancelled() && self.with_cancellation(|_, is_cleaning_up| !is_cleaning_up) == Some(true)
    }

    /// When the time for its `finally` blocks is up, if it is in one.
    pub(super) fn grace_end(&self) -> Option<Nanos> {
        self.with_cancellation(|cancellation, is_cleaning_up| is_cleaning_up.then(|| cancellation.grace_end()))?
    }

    /// The exception that a wait has just thrown will not reach the script. A later wait throws again.
    pub fn postpone_cancellation(&self) {
        self.with_cancellation(|cancellation, _| cancellation.throws.update(|count| count.saturating_sub(1)));
    }
}

impl Runtime {
    /// The running task is cancelled, and waits.
    #[cold]
    pub(super) fn throw_cancellation(&self) -> Result<()> {
        let task = self.current();
        let count = |cancellation: &Cancellation, is_cleaning_up: bool| {
            if is_cleaning_up {
                self.begin_grace(&task, cancellation);
                return None;
            }
            cancellation.throws.update(|count| count.saturating_add(1));
            Some(cancellation.throws.get())
        };
        let Some(throws) = task.with_cancellation(count).flatten() else { return Ok(()) };
        if throws > 1 {
            self.try_to_switch(&task, Wait::Turn);
        }
        if throws <= MOST_THROWS {
            return Err(CANCELLED.throw(task.name() + " was cancelled"));
        }
        if throws == MOST_THROWS + 1 {
            let cause = format!("it has caught its cancellation {MOST_THROWS} times and gone on waiting");
            mistakes::write(&format!("{} is stopped, because {cause}. Let CancelledException pass", task.name()));
        }
        let ends_script = task.kind == Kind::Main && task.deciding_scope().is_none();
        if ends_script {
            engine::set_exit_status(255);
        }
        // A `finally` block can put an exception of its own in place of the first kind. The second runs no such block.
        let runs_finally = throws <= 2 * MOST_THROWS && !ends_script;
        Err(if runs_finally { Exception::graceful_exit() } else { Exception::exit() }.throw())
    }

    fn begin_grace(&self, task: &Shared<Task>, cancellation: &Cancellation) {
        if cancellation.timer.get().is_none() {
            let end = cancellation.grace_end();
            cancellation.grace_end.set(Some(end));
            cancellation.timer.set(self.wake_at(task, end));
        }
    }

    /// A `finally` block may need a task, in a scope that is cancelled. That task shares the block's time.
    #[cold]
    pub(super) fn share_grace(&self, child: &Task) {
        let parent = self.current();
        if let Some(end) = parent.grace_end().filter(|_| child.kind == Kind::User && !self.is_parking()) {
            parent.with_cancellation(|cancellation, _| self.begin_grace(&parent, cancellation));
            child.cancellation.is_from_finally.set(true);
            child.cancellation.grace_end.set(Some(end));
        }
    }
}
