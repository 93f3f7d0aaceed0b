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

/// What differs from one extension to the next.
pub(super) trait Client: Sync {
    /// Names the connection in messages.
    const NAME: &str;
    const ON_INTERRUPT: OnInterrupt = OnInterrupt::Sever;

    /// The object that a call is about.
    fn handle(call: &Wrapped) -> Option<Value> {
        let this = call.args.this();
        Some(if this.is_object() { Value::clone(&this) } else { call.args.get(0)?.clone() })
            .filter(|handle| handle.is_object())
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
    fn engages(_call: &Wrapped, _handle: &Value, _was_engaged: bool) -> bool {
        false
    }

    /// Undoes the transaction of a task that has ended.
    fn roll_back(_handle: &Value) -> Result<()> {
        Ok(())
    }

    fn after(_call: &Wrapped, _handle: Option<&Value>, _interrupted: bool) {}
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Act {
    Use,
    /// Goes ahead in a cancelled task.
    Undo,
    Close,
}

pub(super) struct OnClient<C>(pub Act, pub C);

#[derive(Default)]
pub(super) struct Turn {
    key: usize,
    /// Held for a call, and beyond it by `keeper`.
    pub(super) turn: Gate,
    /// Held for a call only.
    inside: Gate,
    keeper: Slot<Shared<Task>>,
    /// The keeper has ended with the connection still engaged.
    left_engaged: Cell<bool>,
}

#[derive(Default)]
struct Turns(RefCell<HashMap<usize, Shared<Turn>>>);
request_local!(Turns);

impl Turn {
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
        let runtime = Runtime::get();
        let task = runtime.current();
        let handle = C::handle(call);
        let run = || {
            if self.0 == Act::Use {
                runtime.check(&task)?;
            }
            let ((), outcome) = super::call(&task, C::ON_INTERRUPT, || call.proceed());
            C::after(call, handle.as_ref(), outcome.is_err());
            outcome
        };
        let Some((handle, turn)) = handle.as_ref().and_then(|handle| Some((handle, Turn::of(C::connection(handle)?))))
        else {
            return run();
        };
        let outcome = match self.0 {
            Act::Use => take_turn::<C>(call, runtime, &task, &turn, handle, run),
            Act::Undo => runtime.shield(|| take_turn::<C>(call, runtime, &task, &turn, handle, run)),
            Act::Close => runtime.shield(|| close::<C>(call, runtime, &task, &turn, run)),
        };
        turn.forget_if_unused();
        outcome
    }
}

fn take_turn<C: Client>(
    call: &Wrapped,
    runtime: &Runtime,
    task: &Shared<Task>,
    turn: &Shared<Turn>,
    handle: &Value,
    run: impl FnOnce() -> Result<()>,
) -> Result<()> {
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
    turn.turn.enter(runtime, task, C::NAME)?;
    let outcome = turn.inside.enter(runtime, task, C::NAME).and_then(|()| {
        let undone = if turn.left_engaged.take() {
            super::call(task, C::ON_INTERRUPT, || C::roll_back(handle))
        } else {
            (Ok(()), Ok(()))
        };
        let outcome = undone.1.and(undone.0).and_then(|()| run());
        turn.inside.leave(runtime, task);
        outcome
    });
    let engaged = C::is_engaged(handle)
        .unwrap_or_else(|| exception::set_aside(|| outcome.is_ok() && C::engages(call, handle, turn.keeper.is_some())));
    let kept = if engaged { Turn::keep(turn, runtime, task) } else { Ok(turn.let_go(runtime)) };
    turn.turn.leave(runtime, task);
    outcome.and(kept)
}

/// Wakes the task that is waiting on the connection with an error, and closes once that task has left.
fn close<C: Client>(
    call: &Wrapped,
    runtime: &Runtime,
    task: &Shared<Task>,
    turn: &Shared<Turn>,
    run: impl FnOnce() -> Result<()>,
) -> Result<()> {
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
            return Ok(call.set_result(true));
        }
    }
    turn.inside.enter(runtime, task, C::NAME)?;
    let outcome = run();
    turn.inside.leave(runtime, task);
    turn.left_engaged.set(false);
    turn.let_go(runtime);
    outcome
}

pub(super) fn forget_turns() {
    Turns::existing().map(|turns| turns.0.take());
}
