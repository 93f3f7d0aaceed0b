//! Waiting for tasks to end.

use std::cell::Cell;

use super::{Runtime, Task, Wait, task::Join};
use crate::zend::{Exception, Result, Shared, Slot, exception};

/// How many later failures are chained to the first. A chain costs time by the square of its length.
pub(super) const CHAINED_FAILURES: usize = 100;

impl Join {
    fn is_over(&self) -> bool {
        self.next.get() == self.members.len() || self.first_thrown.as_ref().is_some_and(Slot::is_some)
    }

    /// Whether each member has returned, or shares the waiter's cancellation and first finishes a write or our clean-up after one. The
    /// scope waits for those anyway, and the waiter must learn how they end, as it would if it had done their work itself.
    fn may_yet_succeed(&self, waiter: &Task) -> bool {
        let is_finishing = |member: &Task| {
            (member.call.write.is_some() || member.is_shielded_by_us()) && member.is_cancelled_with(waiter)
        };
        self.members.iter().all(|member| if member.is_done() { !member.has_thrown() } else { is_finishing(member) })
    }

    fn advance(&self, runtime: &Runtime) {
        while let Some(member) = self.members.get(self.next.get()) {
            if !member.is_done() {
                return runtime.note_awaited(member);
            }
            self.next.update(|next| next + 1);
        }
    }
}

impl Task {
    /// The join hears of this task's end.
    pub(super) fn enlist(&self, join: &Shared<Join>) {
        let mut joins = self.joins.borrow_mut();
        if joins.len() == joins.capacity() {
            joins.retain(|join| join.waiter.is_some() || join.finish.is_some());
            let kept = joins.len();
            joins.reserve(kept);
        }
        joins.push(join.clone());
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    AllEnd,
    OneThrows,
    /// Even if the waiter is cancelled.
    AllEndRegardless,
}

impl Runtime {
    #[inline]
    pub fn join_one(&self, task: &Shared<Task>) -> Result<()> {
        if task.is_done() { Ok(()) } else { self.join_all(vec![task.clone()]) }
    }

    pub fn join_all(&self, tasks: Vec<Shared<Task>>) -> Result<()> {
        self.join(tasks, Until::AllEnd).map(drop)
    }

    /// Cancels the task, and waits for its end even if the caller is cancelled.
    pub fn cancel_and_join(&self, task: &Shared<Task>) -> Result<()> {
        self.cancel(task);
        self.join(vec![task.clone()], Until::AllEndRegardless).map(drop)
    }

    /// The first task to throw cancels and joins the rest. Its exception is thrown, with their failures chained to it.
    pub fn join_all_or_cancel(&self, tasks: &Shared<Vec<Shared<Task>>>) -> Result<()> {
        let thrown = tasks.iter().find(|task| task.has_thrown()).cloned();
        let thrown = if thrown.is_some() { thrown } else { self.join(tasks.to_vec(), Until::OneThrows)? };
        let Some(Err(first)) = thrown.map(|task| task.observe()) else { return Ok(()) };
        let current = self.current();
        let others: Vec<_> = tasks.iter().filter(|task| !task.is(&current) && !task.is(&self.main)).cloned().collect();
        others.iter().for_each(|task| self.cancel(task));
        let joined = if self.can_switch() { self.join(others, Until::AllEndRegardless) } else { Ok(None) };
        let interruption = exception::catch(joined).err();
        Err(combine(first, tasks.iter().filter_map(|task| task.take_failure()).chain(interruption)).throw())
    }

    pub(super) fn join(&self, members: Vec<Shared<Task>>, until: Until) -> Result<Option<Shared<Task>>> {
        let current = self.current();
        let first_thrown = (until == Until::OneThrows).then(Slot::default);
        let waiter = Some(current.clone()).into();
        let join = Shared::new(Join { waiter, members, next: Cell::new(0), first_thrown, finish: Slot::default() });
        join.members.iter().filter(|member| !member.is_done()).for_each(|member| member.enlist(&join));
        join.advance(self);
        let wait = if let [task] = &join.members[..] { Wait::Task(task.id) } else { Wait::Tasks(join.members.len()) };
        let mut outcome = Ok(());
        while outcome.is_ok() && !join.is_over() {
            let check = || {
                let gives_way =
                    until != Until::AllEndRegardless && current.is_cancelled() && !join.may_yet_succeed(&current);
                self.check_slowly(&current, gives_way)
            };
            outcome = check().and_then(|()| self.switch_away(&current, wait)).and_then(|()| check());
        }
        join.waiter.take();
        outcome.map(|()| join.first_thrown.as_ref().and_then(Slot::take))
    }

    #[inline]
    pub(super) fn notify_joins(&self, ended: &Shared<Task>) {
        if !ended.joins.borrow().is_empty() {
            self.advance_joins(ended);
        }
    }

    #[inline(never)]
    fn advance_joins(&self, ended: &Shared<Task>) {
        for join in ended.joins.take() {
            if let Some(finish) = join.finish.get() {
                finish.arrivals.borrow_mut().push_back(ended.clone());
                if let Some(stake) = finish.stake.as_ref().filter(|_| ended.has_thrown()) {
                    self.cancel_scope(stake);
                }
            }
            let Some(waiter) = join.waiter.get() else { continue };
            if let Some(first) = join.first_thrown.as_ref().filter(|first| ended.has_thrown() && !first.is_some()) {
                first.set(ended.clone());
            }
            join.advance(self);
            if join.is_over() {
                self.wake(&waiter);
            }
        }
    }
}

/// One exception that carries the others as previous ones. An exit wins over all.
pub(super) fn combine(first: Exception, others: impl IntoIterator<Item = Exception>) -> Exception {
    let mut chained = 0;
    others.into_iter().fold(first, |first, other| {
        if other.is_exit() {
            return other;
        }
        if chained < CHAINED_FAILURES {
            first.chain(other);
            chained += 1;
        }
        first
    })
}
