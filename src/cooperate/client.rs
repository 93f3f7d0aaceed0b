//! Calls on client objects. Tasks take turns on one connection, and a task keeps its turn through a transaction.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use crate::runtime::{Attachment, Gate, OnInterrupt, Runtime, Task};
use crate::zend::{
    Result, Shared, Slot, Value,
    exception::{self, ERROR},
    request_local,
    wrap::{Wrapped, Wrapper},
};

/// The object of a method, or the first argument of a function.
pub(super) fn subject(call: &Wrapped) -> Option<Value> {
    let this = call.args.this();
    Some(if this.is_object() { Value::clone(&this) } else { call.args.get(0)?.clone() })
        .filter(|handle| handle.is_object())
}

/// What differs from one extension to the next.
pub(super) trait Client: Sync {
    /// Names the connection in messages.
    const NAME: &str;
    const ON_INTERRUPT: OnInterrupt = OnInterrupt::Sever;
    /// Whether it connects again by itself after an interrupted call.
    const RECONNECTS: bool = false;

    /// The object that a call is about.
    fn handle(call: &Wrapped) -> Option<Value> {
        subject(call)
    }

    /// Identifies the connection behind an object, if it uses one.
    fn connection(handle: &Value) -> Option<usize> {
        Some(handle.address())
    }

    /// Whether the connection is in a transaction or has a reply to come. `None` if only the calls made can tell.
    fn is_engaged(_handle: &Value) -> Option<bool> {
        Some(false)
    }

    /// Whether it is engaged after a call, for a client whose `is_engaged` cannot tell.
    fn engages(_call: &Wrapped, _handle: &Value, was_engaged: bool) -> bool {
        was_engaged
    }

    /// Whether the same task's next call must follow directly, whatever this one was.
    fn is_set_up(_handle: &Value) -> bool {
        false
    }

    /// Makes the connection as the next task expects it, after an interrupted call or the end of a task in a transaction.
    fn roll_back(_handle: &Value) -> Result<()> {
        Ok(())
    }

    /// Runs the call. A client may do something about an interruption.
    fn proceed(call: &Wrapped, task: &Task, _handle: Option<&Value>) -> Result<()> {
        super::call(task, Self::ON_INTERRUPT, || call.proceed()).1
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Act {
    Use,
    /// Goes ahead in a cancelled task.
    Undo,
    /// As `Undo`, and the same task's next call follows it directly.
    SetUp,
    /// Takes its turn, but does not yield.
    Block,
    Close,
}

type Probe = fn(&Value) -> Option<bool>;

pub(super) struct OnClient<C>(pub Act, pub C);

#[derive(Default)]
pub(super) struct Turn {
    key: usize,
    /// Held for a call, and beyond it by `keeper`.
    pub(super) turn: Gate,
    /// Held for a call only.
    inside: Gate,
    keeper: Slot<Shared<Task>>,
    /// A call was interrupted, or the keeper has ended with the connection still engaged.
    left_engaged: Cell<bool>,
    is_set_up: Cell<bool>,
    /// The handles of the waiting tasks, through which the keeper can look at the connection when it parks.
    witnesses: RefCell<Vec<(Value, Probe)>>,
}

#[derive(Default)]
struct Turns(RefCell<HashMap<usize, Shared<Turn>>>);
request_local!(Turns);

impl Turn {
    #[cfg(mysqlnd)]
    pub(super) fn find(key: usize) -> Option<Shared<Self>> {
        Turns::existing()?.0.borrow().get(&key).cloned()
    }

    fn of(key: usize) -> Shared<Self> {
        Turns::get().0.borrow_mut().entry(key).or_insert_with(|| Shared::new(Self { key, ..Self::default() })).clone()
    }

    fn keep(this: &Shared<Self>, runtime: &Runtime, task: &Shared<Task>) -> Result<()> {
        if !this.keeper.is_some() {
            this.turn.enter(runtime, task, "a connection")?;
            this.keeper.set(task.clone());
            task.attach(Shared::new(Kept(this.clone(), task.id)).unsize(|inner| inner));
        }
        Ok(())
    }

    fn let_go(&self, runtime: &Runtime) {
        self.keeper.take().inspect(|keeper| self.turn.leave(runtime, keeper));
    }

    pub(super) fn forget_if_unused(&self) {
        if self.turn.is_unused() && self.inside.is_unused() && !self.left_engaged.get() {
            let mut turns = Turns::get().0.borrow_mut();
            if turns.get(&self.key).is_some_and(|known| known.is(self)) {
                turns.remove(&self.key);
            }
        }
    }
}

struct Kept(Shared<Turn>, u64);

impl Attachment for Kept {
    /// Iterating or destroying a result can end the exchange without a call that we see.
    fn parked(&self) {
        let is_free =
            || self.0.witnesses.borrow().first().is_some_and(|(handle, is_engaged)| is_engaged(handle) == Some(false));
        if !self.is_spent() && self.0.inside.is_unused() && is_free() {
            self.0.let_go(Runtime::get());
        }
    }

    fn ended(&self) {
        if !self.is_spent() {
            self.0.left_engaged.set(true);
            self.0.let_go(Runtime::get());
        }
    }

    fn is_spent(&self) -> bool {
        self.0.keeper.peek(|keeper| keeper.id) != Some(self.1)
    }
}

impl<C: Client> Wrapper for OnClient<C> {
    fn is_idle(&self) -> bool {
        Runtime::active().is_none() && Turns::existing().is_none_or(|turns| turns.0.borrow().is_empty())
    }

    fn around(&self, call: &Wrapped) -> Result<()> {
        while self.attempt(call)? == Attempt::Moved {}
        Ok(())
    }
}

#[derive(PartialEq)]
enum Attempt {
    Made,
    /// While the task waited for its turn, the handle got another connection, which has a queue of its own.
    Moved,
}

impl<C: Client> OnClient<C> {
    fn attempt(&self, call: &Wrapped) -> Result<Attempt> {
        let runtime = Runtime::get();
        let task = runtime.current();
        let handle = C::handle(call);
        let run = || {
            if self.0 == Act::Use {
                runtime.check(&task)?;
            }
            let outcome =
                if self.0 == Act::Block { Ok(call.proceed()) } else { C::proceed(call, &task, handle.as_ref()) };
            outcome.map(|()| Attempt::Made)
        };
        let Some((handle, turn)) = handle.as_ref().and_then(|handle| Some((handle, Turn::of(C::connection(handle)?))))
        else {
            return run();
        };
        let outcome = match self.0 {
            Act::Use | Act::Block => take_turn::<C>(call, runtime, &task, &turn, handle, run),
            Act::Undo | Act::SetUp => runtime.shield(|| take_turn::<C>(call, runtime, &task, &turn, handle, run)),
            Act::Close => runtime.shield(|| close::<C>(call, runtime, &task, &turn, run)),
        };
        turn.is_set_up.set(self.0 == Act::SetUp || C::is_set_up(handle));
        turn.forget_if_unused();
        outcome
    }
}

fn has_moved<C: Client>(call: &Wrapped, turn: &Turn) -> bool {
    C::handle(call).as_ref().and_then(C::connection) != Some(turn.key)
}

fn take_turn<C: Client>(
    call: &Wrapped,
    runtime: &Runtime,
    task: &Shared<Task>,
    turn: &Shared<Turn>,
    handle: &Value,
    run: impl FnOnce() -> Result<Attempt>,
) -> Result<Attempt> {
    if turn.inside.is_unused() {
        match C::is_engaged(handle) {
            // The main script began a transaction before there were tasks.
            Some(true) if turn.turn.is_unused() && !turn.left_engaged.get() => {
                Turn::keep(turn, runtime, runtime.main())?
            }
            // The kept connection is gone, and a new one has its address.
            Some(false) => turn.let_go(runtime),
            _ => {}
        }
    }
    turn.witnesses.borrow_mut().push((handle.clone(), C::is_engaged));
    let entered =
        if turn.is_set_up.get() { Gate::enter_again } else { Gate::enter }(&turn.turn, runtime, task, C::NAME);
    let own = turn.witnesses.borrow().iter().rposition(|(other, _)| other.address() == handle.address());
    own.map(|own| turn.witnesses.borrow_mut().swap_remove(own));
    entered?;
    if has_moved::<C>(call, turn) {
        turn.turn.leave(runtime, task);
        return Ok(Attempt::Moved);
    }
    let outcome = turn.inside.enter(runtime, task, C::NAME).and_then(|()| {
        let undone = if turn.left_engaged.take() {
            super::call(task, C::ON_INTERRUPT, || C::roll_back(handle))
        } else {
            (Ok(()), Ok(()))
        };
        let outcome = undone.1.and(undone.0).and_then(|()| run());
        turn.left_engaged.set(outcome.is_err() && C::RECONNECTS);
        turn.inside.leave(runtime, task);
        outcome
    });
    let engaged = C::is_engaged(handle)
        .unwrap_or_else(|| exception::set_aside(|| outcome.is_ok() && C::engages(call, handle, turn.keeper.is_some())));
    let kept = if engaged { Turn::keep(turn, runtime, task) } else { Ok(turn.let_go(runtime)) };
    turn.turn.leave(runtime, task);
    outcome.and_then(|attempt| kept.map(|()| attempt))
}

/// Wakes the task that is waiting on the connection with an error, and closes once that task has left.
fn close<C: Client>(
    call: &Wrapped,
    runtime: &Runtime,
    task: &Shared<Task>,
    turn: &Shared<Turn>,
    run: impl FnOnce() -> Result<Attempt>,
) -> Result<Attempt> {
    if let Some(inside) = turn.inside.holder().filter(|inside| !inside.is(task)) {
        runtime.interrupt(
            &inside,
            &ERROR,
            format!("Another task closed {} while this one was waiting for it", C::NAME),
        );
        if !runtime.can_switch() {
            let (recording, this, turn) = (call.record(), Value::clone(&call.args.this()), turn.clone());
            runtime.clean_up_later(move || {
                let (runtime, task) = (Runtime::get(), Runtime::get().current());
                turn.inside.enter(runtime, &task, C::NAME)?;
                // SAFETY: this is the call's own object. Closing what has been closed meanwhile throws, which is dropped.
                drop(exception::catch(unsafe { recording.replay(&this) }));
                turn.inside.leave(runtime, &task);
                turn.let_go(runtime);
                Ok(turn.forget_if_unused())
            });
            call.set_result(true);
            return Ok(Attempt::Made);
        }
    }
    turn.inside.enter(runtime, task, C::NAME)?;
    let outcome = if has_moved::<C>(call, turn) { Ok(Attempt::Moved) } else { run() };
    turn.inside.leave(runtime, task);
    turn.left_engaged.set(false);
    turn.let_go(runtime);
    outcome
}

pub(super) fn forget_turns() {
    Turns::existing().map(|turns| turns.0.take());
}
