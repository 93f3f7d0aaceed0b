//! The one way in which channels, semaphores, locks, deferred values and signals keep tasks waiting.
//!
//! A task stands in one line or in several, and the first line to answer it is the only one that does. Lines are first in,
//! first out, and pass over a task whose wait is about to throw.

use std::cell::RefCell;

use super::{
    Answer, Runtime, Task, Wait, now,
    task::{Standing, State},
};
use crate::pool::{NEVER, Nanos, Queue, Ticket};
use crate::zend::{Result, Shared, Value};

struct Place {
    task: Shared<Task>,
    /// Which of the task's lines this is.
    index: u32,
    /// The runtime's count of abandonments. The main script survives a fatal error, but its places must not.
    era: u32,
    /// A copy of what the task offers. It is dropped quietly, so that no PHP code runs while a line changes.
    parcel: Value,
}

#[derive(Default)]
pub struct Line(RefCell<Queue<Place>>);

impl Task {
    #[inline(always)]
    fn can_be_answered(&self) -> bool {
        self.standing.get() == Standing::Waiting && (self.state.get() == State::Parked || self.will_resume())
    }

    /// Whether it has been woken, and its wait will not throw.
    pub fn will_resume(&self) -> bool {
        self.state.get() == State::Ready && !self.must_stop() && !self.raised.is_some()
    }

    /// Takes a grant away from a task that will not resume, which then has nothing to give back.
    pub fn lose_grant(&self) {
        self.standing.set(Standing::Waiting);
    }
}

impl Line {
    /// How many tasks stand in it.
    pub fn len(&self) -> usize {
        self.0.borrow().iter().filter(|place| place.task.can_be_answered()).count()
    }

    /// Wakes the first task that can be answered, and returns it with its parcel.
    #[inline(always)]
    pub fn answer(&self, runtime: &Runtime, answer: Answer) -> Option<(Shared<Task>, Value)> {
        loop {
            let (_, Place { task, index, era, parcel }) = self.0.borrow_mut().pop()?;
            if task.can_be_answered() && era == runtime.abandonments() {
                task.standing.set(Standing::Answered(index, answer));
                runtime.wake(&task);
                return Some((task, parcel));
            }
            parcel.drop_quietly();
        }
    }

    pub fn answer_all(&self, runtime: &Runtime, answer: Answer) {
        while let Some((_, parcel)) = self.answer(runtime, answer) {
            parcel.drop_quietly();
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// Parks the running task until it is answered. If it is interrupted after a grant, `give_back` passes that on.
    #[inline(always)]
    pub fn wait(&self, runtime: &Runtime, wait: Wait, parcel: Value, give_back: impl FnOnce()) -> Result<Answer> {
        let task = runtime.current();
        let ticket = self.join(runtime, &task, 0, parcel);
        let (standing, outcome) = runtime.stand(&task, wait, NEVER);
        if let Standing::Answered(_, answer) = standing {
            return outcome.inspect_err(|_| _ = (answer == Answer::Granted).then(give_back)).map(|()| answer);
        }
        self.leave(ticket);
        outcome.map(|()| Answer::Closed)
    }

    /// As `wait`, in that many lines. It says which has answered, or `None` if the deadline came first.
    pub fn wait_in_any<'a>(
        runtime: &Runtime,
        count: usize,
        line_and_parcel: impl Fn(usize) -> (&'a Self, Value),
        (wait, deadline): (Wait, Nanos),
        give_back: impl FnOnce(usize),
    ) -> Result<Option<(usize, Answer)>> {
        let task = runtime.current();
        let join = |index| {
            let (line, parcel) = line_and_parcel(index);
            line.join(runtime, &task, index as u32, parcel)
        };
        let tickets = Shared::new((0..count).map(join).collect::<Vec<_>>());
        let (standing, outcome) = runtime.stand(&task, wait, deadline);
        for (index, ticket) in tickets.iter().enumerate() {
            let (line, parcel) = line_and_parcel(index);
            parcel.drop_quietly();
            line.leave(*ticket);
        }
        let Standing::Answered(index, answer) = standing else { return outcome.map(|()| None) };
        if outcome.is_err() && answer == Answer::Granted {
            give_back(index as usize);
        }
        outcome.map(|()| Some((index as usize, answer)))
    }

    #[inline(always)]
    fn join(&self, runtime: &Runtime, task: &Shared<Task>, index: u32, parcel: Value) -> Ticket {
        self.0.borrow_mut().push(Place { task: task.clone(), index, era: runtime.abandonments(), parcel })
    }

    #[inline(never)]
    fn leave(&self, ticket: Ticket) {
        let place = self.0.borrow_mut().remove(ticket);
        if let Some(place) = place {
            place.parcel.drop_quietly();
        }
    }
}

impl Runtime {
    /// A task whose parcel has been taken must learn that, so its cancellation is left to its next wait.
    #[inline(always)]
    fn stand(&self, task: &Shared<Task>, wait: Wait, deadline: Nanos) -> (Standing, Result<()>) {
        task.standing.set(Standing::Waiting);
        let timer = (deadline != NEVER).then(|| self.wake_at(task, deadline));
        let mut outcome = self.check(task);
        while outcome.is_ok() {
            outcome = self.switch_away(task, wait).and_then(|()| match task.standing.get() {
                Standing::Answered(_, Answer::Taken) if !self.ending.is_near() => Ok(()),
                Standing::Answered(_, Answer::Taken) => self.check_slowly(task, false),
                _ => self.check(task),
            });
            if task.standing.get() != Standing::Waiting || deadline != NEVER && now() >= deadline {
                break;
            }
        }
        if let Some(timer) = timer {
            self.timers.clear(timer);
        }
        (task.standing.take(), outcome)
    }
}
