//! The one way in which channels, semaphores, locks, deferred values and signals keep tasks waiting.
//!
//! A task waits in one queue or in several, and the first queue to answer it is the only one that does. Queues are first in,
//! first out, and pass over a task whose wait is about to throw.

use std::cell::RefCell;

use super::{
    Answer, Runtime, Task, Wait, now,
    task::{QueueStatus, State},
};
use crate::pool::{NEVER, Nanos, Queue, Ticket};
use crate::zend::{Result, Shared, Value};

struct QueueEntry {
    task: Shared<Task>,
    /// Which of the task's queues this is.
    index: u32,
    /// The runtime's count of abandonments. The main script survives a fatal error, but its places must not.
    era: u32,
    /// A copy of what the task offers. It is dropped quietly, so that no PHP code runs while a queue changes.
    payload: Value,
}

#[derive(Default)]
pub struct WaitQueue(RefCell<Queue<QueueEntry>>);

impl Task {
    #[inline(always)]
    fn can_be_answered(&self) -> bool {
        self.queue_status.get() == QueueStatus::Waiting && (self.state.get() == State::Parked || self.will_resume())
    }

    /// Whether it has been woken, and its wait will not throw.
    pub fn will_resume(&self) -> bool {
        self.state.get() == State::Ready && !self.must_stop() && !self.raised.is_some()
    }

    /// Takes a grant away from a task that will not resume, which then has nothing to give back.
    pub fn lose_grant(&self) {
        self.queue_status.set(QueueStatus::Waiting);
    }
}

impl WaitQueue {
    /// How many tasks wait in it.
    pub fn len(&self) -> usize {
        self.0.borrow().iter().filter(|entry| entry.task.can_be_answered()).count()
    }

    /// Wakes the first task that can be answered, and returns it with its payload.
    #[inline(always)]
    pub fn answer(&self, runtime: &Runtime, answer: Answer) -> Option<(Shared<Task>, Value)> {
        loop {
            let (_, QueueEntry { task, index, era, payload }) = self.0.borrow_mut().pop()?;
            if task.can_be_answered() && era == runtime.abandonments() {
                task.queue_status.set(QueueStatus::Answered(index, answer));
                runtime.wake(&task);
                return Some((task, payload));
            }
            payload.drop_quietly();
        }
    }

    pub fn answer_all(&self, runtime: &Runtime, answer: Answer) {
        while let Some((_, payload)) = self.answer(runtime, answer) {
            payload.drop_quietly();
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// Parks the running task until it is answered. If it is interrupted after a grant, `give_back` passes that on.
    #[inline(always)]
    pub fn wait(&self, runtime: &Runtime, wait: Wait, payload: Value, give_back: impl FnOnce()) -> Result<Answer> {
        let task = runtime.current();
        let ticket = self.join(runtime, &task, 0, payload);
        let (queue_status, outcome) = runtime.wait_in_queue(&task, wait, NEVER);
        if let QueueStatus::Answered(_, answer) = queue_status {
            return outcome.inspect_err(|_| _ = (answer == Answer::Granted).then(give_back)).map(|()| answer);
        }
        self.leave(ticket);
        outcome.map(|()| Answer::Closed)
    }

    /// As `wait`, in that many queues. It says which has answered, or `None` if the deadline came first.
    pub fn wait_in_any<'a>(
        runtime: &Runtime,
        count: usize,
        queue_and_payload: impl Fn(usize) -> (&'a Self, Value),
        (wait, deadline): (Wait, Nanos),
        give_back: impl FnOnce(usize),
    ) -> Result<Option<(usize, Answer)>> {
        let task = runtime.current();
        let join = |index| {
            let (queue, payload) = queue_and_payload(index);
            queue.join(runtime, &task, index as u32, payload)
        };
        let tickets = Shared::new((0..count).map(join).collect::<Vec<_>>());
        let (queue_status, outcome) = runtime.wait_in_queue(&task, wait, deadline);
        for (index, ticket) in tickets.iter().enumerate() {
            let (queue, payload) = queue_and_payload(index);
            payload.drop_quietly();
            queue.leave(*ticket);
        }
        let QueueStatus::Answered(index, answer) = queue_status else { return outcome.map(|()| None) };
        if outcome.is_err() && answer == Answer::Granted {
            give_back(index as usize);
        }
        outcome.map(|()| Some((index as usize, answer)))
    }

    #[inline(always)]
    fn join(&self, runtime: &Runtime, task: &Shared<Task>, index: u32, payload: Value) -> Ticket {
        self.0.borrow_mut().push(QueueEntry { task: task.clone(), index, era: runtime.abandonments(), payload })
    }

    #[inline(never)]
    fn leave(&self, ticket: Ticket) {
        let entry = self.0.borrow_mut().remove(ticket);
        if let Some(entry) = entry {
            entry.payload.drop_quietly();
        }
    }
}

impl Runtime {
    /// A task whose payload has been taken must learn that, so its cancellation is left to its next wait.
    #[inline(always)]
    fn wait_in_queue(&self, task: &Shared<Task>, wait: Wait, deadline: Nanos) -> (QueueStatus, Result<()>) {
        task.queue_status.set(QueueStatus::Waiting);
        let timer = (deadline != NEVER).then(|| self.wake_at(task, deadline));
        let mut outcome = self.check(task);
        while outcome.is_ok() {
            outcome = self.switch_away(task, wait).and_then(|()| match task.queue_status.get() {
                QueueStatus::Answered(_, Answer::Taken) if !self.ending.is_near() => Ok(()),
                QueueStatus::Answered(_, Answer::Taken) => self.check_slowly(task, false),
                _ => self.check(task),
            });
            if task.queue_status.get() != QueueStatus::Waiting || deadline != NEVER && now() >= deadline {
                break;
            }
        }
        if let Some(timer) = timer {
            self.timers.clear(timer);
        }
        (task.queue_status.take(), outcome)
    }
}
