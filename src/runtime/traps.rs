//! What the script has asked to happen when a signal arrives.

use std::{
    cell::{Cell, RefCell},
    io::Write,
    mem::{Discriminant, discriminant},
};

use foldhash::HashMap;

use super::{
    Answer, Attachment, Runtime, Task, Wait,
    group::Group,
    signals::{self, Set},
    task::State,
    wait_queue::WaitQueue,
};
use crate::zend::{Result, Shared, Value, exception, request_local};

enum Effect {
    /// The signals that have arrived are kept until the task asks for them.
    Wake {
        arrived: Cell<Set>,
        /// Those of the waits that have returned.
        taken: Cell<Set>,
        queue: WaitQueue,
    },
    ShutDown(Group),
    Dump,
}

/// It lasts as long as its task, or its group.
struct Trap {
    task: Shared<Task>,
    set: Cell<Set>,
    effect: Effect,
}

/// By the id of the task and the kind of effect.
type Key = (u64, Discriminant<Effect>);

#[derive(Default)]
struct Traps {
    all: RefCell<HashMap<Key, Shared<Trap>>>,
    /// For each signal, and whether it shuts down, how many traps are set for it.
    counts: RefCell<HashMap<(u32, bool), usize>>,
}
request_local!(Traps);

/// In the order of their tasks.
fn all() -> Vec<Shared<Trap>> {
    let mut all: Vec<_> =
        Traps::with_existing(|traps| traps.all.borrow().values().cloned().collect()).unwrap_or_default();
    all.sort_by_key(|trap| trap.task.id);
    all
}

impl Trap {
    /// Claims the signals that it gains, and gives up those that no trap has any more. False if they cannot be claimed.
    fn change(&self, set: Set) -> bool {
        let (former, shuts_down) = (self.set.replace(set), matches!(self.effect, Effect::ShutDown(_)));
        let (mut claimed, mut stopping) = (0, 0);
        Traps::with(|traps| {
            let mut counts = traps.counts.borrow_mut();
            for signal in (0..Set::BITS).filter(|signal| (former ^ set) & 1 << signal != 0) {
                let count = counts.entry((signal, shuts_down)).or_default();
                *count = if set & 1 << signal == 0 { *count - 1 } else { *count + 1 };
            }
            for ((signal, shuts_down), _) in counts.iter().filter(|(_, count)| **count > 0) {
                claimed |= 1 << signal;
                stopping |= Set::from(*shuts_down) << signal;
            }
            if set == 0 && former != 0 {
                traps.all.borrow_mut().remove(&(self.task.id, discriminant(&self.effect)));
            }
        });
        signals::claim(claimed, stopping)
    }
}

/// Adds the signals to the task's trap with such an effect, or else to a new one.
fn set(task: &Shared<Task>, signals: Set, effect: Effect) -> Result<Shared<Trap>> {
    let key = (task.id, discriminant(&effect));
    let trap = Traps::with(|traps| traps.all.borrow().get(&key).cloned()).unwrap_or_else(|| {
        let trap = Shared::new(Trap { task: task.clone(), set: Cell::new(0), effect });
        task.attach(trap.clone().unsize(|inner| inner));
        Traps::with(|traps| traps.all.borrow_mut().insert(key, trap.clone()));
        trap
    });
    if trap.change(trap.set.get() | signals) {
        return Ok(trap);
    }
    trap.ended();
    Err(exception::ERROR.throw("Cannot take over signals, because another thread of this process has done so"))
}

/// A task that has got a signal is likely to ask again, so its trap stays. One that gives up its first wait is not.
pub fn wait_for(runtime: &Runtime, signals: Set) -> Result<i64> {
    let effect = Effect::Wake { arrived: Cell::new(0), taken: Cell::new(0), queue: WaitQueue::default() };
    let trap = set(&runtime.current(), signals, effect)?;
    let Effect::Wake { arrived, taken, queue } = &trap.effect else { unreachable!("the key says so") };
    while arrived.get() & signals == 0 {
        queue
            .wait(runtime, Wait::Signal, Value::null(), || ())
            .inspect_err(|_| _ = trap.change(taken.get() | arrived.get()))?;
    }
    let signal = (arrived.get() & signals).trailing_zeros();
    arrived.update(|set| set & !(1 << signal));
    taken.update(|set| set | signals);
    Ok(signal.into())
}

pub fn shut_down_on(runtime: &Runtime, signals: Set) -> Result<()> {
    let Some(group) = runtime.outermost_group() else {
        return Err(
            exception::LOGIC.throw("Async\\shutdownOn() must be called inside async(), which the signal then cancels")
        );
    };
    group.announce_end();
    let owner = group.owner().clone();
    set(&owner, signals, Effect::ShutDown(group)).map(drop)
}

pub fn dump_on(runtime: &Runtime, signals: Set) -> Result<()> {
    set(runtime.main(), signals, Effect::Dump).map(drop)
}

/// The engine calls this between two opcodes of whichever task is running, so it must not run PHP code.
pub extern "C" fn spring() {
    let pending = signals::take_pending();
    if pending == 0 {
        return;
    }
    for trap in all().iter().filter(|trap| trap.set.get() & pending != 0 && !trap.is_spent()) {
        let runtime = Runtime::get();
        match &trap.effect {
            Effect::Wake { arrived, queue, .. } => {
                arrived.update(|set| set | trap.set.get() & pending);
                queue.answer_all(&runtime, Answer::Granted);
            }
            Effect::ShutDown(group) => group.shut_down(&runtime),
            // There is nobody to tell if that fails.
            Effect::Dump => drop(std::io::stderr().write_all(runtime.dump().as_bytes())),
        }
    }
}

/// Other tasks are gone, after a fork or a fatal error.
pub fn forget_lost_tasks() {
    signals::take_pending();
    all().iter().filter(|trap| trap.is_spent()).for_each(|trap| trap.ended());
}

pub fn end_request() {
    Traps::with_existing(|traps| traps.all.take());
    signals::end_request();
}

impl Attachment for Trap {
    fn follows_switches(&self) -> bool {
        false
    }

    fn scope_ending(&self) {
        if self.is_spent() {
            self.ended();
        }
    }

    fn ended(&self) {
        self.change(0);
    }

    fn is_spent(&self) -> bool {
        let is_gone = self.task.is_done() || self.task.state.get() == State::Frozen;
        self.set.get() == 0
            || match &self.effect {
                Effect::Wake { .. } => is_gone,
                Effect::ShutDown(group) => is_gone || group.is_ending(),
                Effect::Dump => false,
            }
    }
}
