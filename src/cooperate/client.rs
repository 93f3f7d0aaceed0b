//! Calls on client objects. Tasks take turns on one connection, and a task keeps its turn through a transaction.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::{
    call::{self, pass_on},
    session::{
        Session,
        transaction::{self, Standing},
    },
};
use crate::runtime::{Attachment, Gate, OnInterrupt, Runtime, Task};
use crate::turn::Precedence;
use crate::zend::{
    Result, Shared, Slot, Value,
    exception::{self, ERROR},
    fiber::ScriptFiber,
    request_local,
    wrap::{WrappedCall, Wrapper},
};

/// The object of a method, or the first argument of a function.
pub(super) fn subject(call: &WrappedCall) -> Option<Value> {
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
    /// Whether a task that is spawned inside a transaction joins it. Such a client has `standing` and `awaits_reply`.
    const SHARES_TRANSACTIONS: bool = false;

    /// Throws unless the structs that this client mirrors are what it takes them for.
    fn check_layout() -> Result<()> {
        Ok(())
    }

    /// Whether calls must come through here even after the last task has ended.
    fn needs_care() -> bool {
        false
    }

    /// The object that a call is about.
    fn handle(call: &WrappedCall) -> Option<Value> {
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

    fn standing(_handle: &Value) -> Standing {
        Standing::Unknown
    }

    fn awaits_reply(_handle: &Value) -> Option<bool> {
        None
    }

    /// Whether it is engaged after a call, for a client whose `is_engaged` cannot tell.
    fn engages(_call: &WrappedCall, _handle: &Value, was_engaged: bool) -> bool {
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
    fn proceed(call: &WrappedCall, task: &Task, _handle: Option<&Value>) -> Result<()> {
        call::call(task, Self::ON_INTERRUPT, || call.proceed()).1
    }

    /// Runs a call that must not yield.
    fn block(call: &WrappedCall, _handle: Option<&Value>) -> Result<()> {
        pass_on(call)
    }

    /// A close that had to be put off has run, past every wrapper.
    fn closed_late() {}
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Act {
    Use,
    /// Reads the answer to an earlier call, so a cancelled task throws only if it has to wait.
    Collect,
    /// Goes ahead in a cancelled task.
    Undo,
    /// As `Undo`, and the same task's next call follows it directly.
    SetUp,
    /// Takes its turn, but does not yield.
    Block,
    Close,
}

type StateCheck = fn(&Value) -> Option<bool>;

pub(super) struct OnClient<C>(pub Act, pub C);

/// A connection that tasks are taking turns on.
#[derive(Default)]
struct SharedConnection {
    key: usize,
    gate: Gate,
    /// A call was interrupted, or the keeper has ended with the connection still engaged.
    left_engaged: Cell<bool>,
    is_set_up: Cell<bool>,
    /// Where the call under way runs.
    fiber: Cell<ScriptFiber>,
    /// The handles of the waiting tasks, through which the keeper can look at the connection when it parks.
    witnesses: RefCell<Vec<(Value, StateCheck)>>,
    /// Where the tasks inside a transaction take turns, while its owner keeps the turn here.
    inner: Slot<Shared<SharedConnection>>,
}

#[derive(Default)]
struct SharedConnections(RefCell<HashMap<usize, Shared<SharedConnection>>>);
request_local!(SharedConnections);

impl SharedConnection {
    fn of(key: usize) -> Shared<Self> {
        let new = || Shared::new(Self { key, ..Self::default() });
        SharedConnections::with(|all| all.0.borrow_mut().entry(key).or_insert_with(new).clone())
    }

    /// The handle's connection, if tasks are taking turns on it already.
    fn find<C: Client>(handle: &Value) -> Option<Shared<Self>> {
        SharedConnections::with_existing(|all| all.0.borrow().get(&C::connection(handle)?).cloned())?
    }

    fn keep(this: &Shared<Self>, task: &Shared<Task>) {
        if this.gate.keep(task) {
            task.attach(Shared::new(KeptTurn(this.clone(), task.id)).unsize(|inner| inner));
        }
    }

    fn forget_if_unused(&self) {
        if self.gate.is_unused() && !self.left_engaged.get() {
            SharedConnections::with(|all| {
                let mut all = all.0.borrow_mut();
                if all.get(&self.key).is_some_and(|known| known.is(self)) {
                    all.remove(&self.key);
                }
            });
        }
    }

    /// The gate lets a task in again, for the sake of callbacks. But a call that it has left in a suspended `Fiber` does not
    /// expect the connection to change under it.
    #[inline]
    fn refuse_suspended_fiber(&self, task: &Task, what: &str) -> Result<()> {
        if self.fiber.get().is_suspended() && self.gate.inside().is_some_and(|inside| inside.is(task)) {
            return Err(ERROR.throw(format!(
                "Cannot use {what}: a Fiber is suspended inside a call on it. Resume or destroy that Fiber first"
            )));
        }
        Ok(())
    }

    /// Waits for the turn, and lets its keeper see through `is_engaged` whether that is still needed.
    fn enter(
        &self,
        task: &Shared<Task>,
        precedence: Precedence,
        what: &'static str,
        witness: (Value, StateCheck),
    ) -> Result<()> {
        let address = witness.0.address();
        self.witnesses.borrow_mut().push(witness);
        let entered = self.gate.enter(task, precedence, what);
        let own = self.witnesses.borrow().iter().rposition(|(other, _)| other.address() == address);
        drop(own.map(|own| self.witnesses.borrow_mut().swap_remove(own)));
        entered
    }

    fn precedence(&self) -> Precedence {
        if self.is_set_up.get() { Precedence::Again } else { Precedence::InOrder }
    }

    fn has_moved<C: Client>(&self, call: &WrappedCall) -> bool {
        C::handle(call).as_ref().and_then(C::connection) != Some(self.key)
    }
}

/// A task's kept turn.
struct KeptTurn(Shared<SharedConnection>, u64);

impl Attachment for KeptTurn {
    /// Iterating or destroying a result can end the exchange without a call that we see.
    fn parked(&self) {
        let is_free =
            || self.0.witnesses.borrow().first().is_some_and(|(handle, is_engaged)| is_engaged(handle) == Some(false));
        if !self.is_spent() && self.0.gate.inside().is_none() && is_free() {
            self.0.gate.end_turn();
        }
    }

    fn is_engaged(&self) -> bool {
        !self.is_spent()
    }

    fn ended(&self) {
        if !self.is_spent() {
            self.0.left_engaged.set(true);
            self.0.gate.end_turn();
        }
    }

    fn is_spent(&self) -> bool {
        !self.0.gate.is_kept_by(self.1)
    }
}

impl<C: Client> Wrapper for OnClient<C> {
    fn is_idle(&self) -> bool {
        let follows_transactions = C::SHARES_TRANSACTIONS && matches!(self.0, Act::Use | Act::Undo);
        !follows_transactions && is_idle() && !C::needs_care() && !Session::are_any()
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        if is_idle() && !C::needs_care() {
            let handle = C::handle(call).unwrap_or_default();
            let key = Some(&handle).filter(|handle| handle.is_object()).and_then(C::connection);
            if key.into_iter().chain([handle.address()]).all(|key| Session::find(key).is_none()) {
                call.proceed();
                key.filter(|_| C::SHARES_TRANSACTIONS)
                    .inspect(|key| transaction::follow_alone(*key, C::standing(&handle)));
                return Ok(());
            }
        }
        while self.attempt(call)? == CallAttempt::Moved {}
        Ok(())
    }
}

/// A call that never reaches the server, but whose result depends on the settings, as escaping does. It waits for the turn only
/// if the connection has those of another task.
pub(super) struct Configured<C>(pub C);

impl<C: Client + Copy> Wrapper for Configured<C> {
    fn is_idle(&self) -> bool {
        !Session::are_any()
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        let session = C::handle(call).as_ref().and_then(C::connection).and_then(Session::find);
        if session.is_none_or(|session| session.settings.are_own()) {
            pass_on(call)
        } else {
            OnClient(Act::Collect, self.0).around(call)
        }
    }
}

#[derive(PartialEq)]
enum CallAttempt {
    Made,
    /// While the task waited for its turn, the handle got another connection or its transaction ended, so it is in the wrong queue.
    Moved,
}

impl<C: Client> OnClient<C> {
    fn attempt(&self, call: &WrappedCall) -> Result<CallAttempt> {
        C::check_layout()?;
        let (runtime, task, handle) = (Runtime::get(), Runtime::task(), C::handle(call));
        let run = || {
            if self.0 == Act::Use {
                runtime.check(&task)?;
            }
            if self.0 == Act::Block {
                C::block(call, handle.as_ref())?;
            } else {
                C::proceed(call, &task, handle.as_ref())?;
            }
            Ok(CallAttempt::Made)
        };
        let Some((handle, key)) = handle.as_ref().and_then(|handle| Some((handle, C::connection(handle)?))) else {
            return run();
        };
        let contended = SharedConnection::of(key);
        contended.refuse_suspended_fiber(&task, C::NAME)?;
        let take_turn = || take_turn::<C>(Some(call), &task, &contended, handle, run);
        let outcome = match self.0 {
            Act::Use | Act::Collect | Act::Block => take_turn(),
            Act::Undo | Act::SetUp => runtime.shield(take_turn),
            Act::Close => runtime.shield(|| close::<C>(call, &task, &contended, run)),
        };
        let has_changed_setting = Session::find(key).is_some_and(|session| session.settings.is_changing.get());
        contended.is_set_up.set(self.0 == Act::SetUp || has_changed_setting || C::is_set_up(handle));
        contended.forget_if_unused();
        outcome
    }
}

/// Takes the turn on a handle for work that is no wrapped call, or for a call that needs a second turn.
pub(super) fn in_turn<C: Client>(handle: &Value, work: impl Fn() -> Result<()>) -> Result<()> {
    C::check_layout()?;
    let task = Runtime::task();
    while let Some(contended) = C::connection(handle).map(SharedConnection::of) {
        contended.refuse_suspended_fiber(&task, C::NAME)?;
        let outcome = take_turn::<C>(None, &task, &contended, handle, || work().map(|()| CallAttempt::Made));
        contended.forget_if_unused();
        if outcome? == CallAttempt::Made {
            return Ok(());
        }
    }
    work()
}

fn take_turn<C: Client>(
    call: Option<&WrappedCall>,
    task: &Shared<Task>,
    contended: &Shared<SharedConnection>,
    handle: &Value,
    run: impl FnOnce() -> Result<CallAttempt>,
) -> Result<CallAttempt> {
    let SharedConnection { gate, left_engaged, .. } = &**contended;
    if gate.inside().is_none() {
        match C::is_engaged(handle) {
            // The main script began a transaction before there were tasks.
            Some(true) if gate.is_unused() && !left_engaged.get() => {
                SharedConnection::keep(contended, Runtime::get().main())
            }
            // The kept connection is gone, and a new one has its address.
            Some(false) => gate.end_turn(),
            _ => {}
        }
    }
    let is_inside = || {
        C::SHARES_TRANSACTIONS && transaction::owner_of_own(contended.key).is_some_and(|owner| gate.is_kept_by(owner))
    };
    if !is_inside() {
        return call_in_turn::<C>(call, task, contended, handle, contended.precedence(), run);
    }
    let inner = contended.inner.get().unwrap_or_else(|| Shared::new(SharedConnection::default()));
    contended.inner.set(inner.clone());
    if inner.gate.inside().is_none() {
        match (C::awaits_reply(handle), gate.holder()) {
            // The reply is to the call that has begun the transaction.
            (Some(true), Some(owner)) if inner.gate.is_unused() => SharedConnection::keep(&inner, &owner),
            (Some(false), _) => inner.gate.end_turn(),
            _ => {}
        }
    }
    inner.enter(task, contended.precedence(), C::NAME, (handle.clone(), C::awaits_reply))?;
    // This precedence does not wait for the turn that the owner keeps.
    let outcome = if is_inside() {
        call_in_turn::<C>(call, task, contended, handle, Precedence::Closing, run)
    } else {
        Ok(CallAttempt::Moved)
    };
    if is_inside() && C::awaits_reply(handle).unwrap_or_default() {
        SharedConnection::keep(&inner, &Runtime::task());
    } else {
        inner.gate.end_turn();
    }
    inner.gate.leave(task);
    outcome
}

fn call_in_turn<C: Client>(
    call: Option<&WrappedCall>,
    task: &Shared<Task>,
    contended: &Shared<SharedConnection>,
    handle: &Value,
    precedence: Precedence,
    run: impl FnOnce() -> Result<CallAttempt>,
) -> Result<CallAttempt> {
    let SharedConnection { gate, left_engaged, .. } = &**contended;
    contended.enter(task, precedence, C::NAME, (handle.clone(), C::is_engaged))?;
    if call.map_or_else(|| C::connection(handle) != Some(contended.key), |call| contended.has_moved::<C>(call)) {
        gate.leave(task);
        return Ok(CallAttempt::Moved);
    }
    let outer_fiber = contended.fiber.replace(ScriptFiber::current());
    let (rolled_back, waited) =
        if left_engaged.take() { call::call(task, C::ON_INTERRUPT, || C::roll_back(handle)) } else { (Ok(()), Ok(())) };
    let outcome = waited.and(rolled_back).and_then(|()| run());
    left_engaged.set(outcome.is_err() && C::RECONNECTS);
    contended.fiber.set(outer_fiber);
    let engages = || call.map_or(gate.is_kept(), |call| C::engages(call, handle, gate.is_kept()));
    let is_engaged = C::is_engaged(handle).unwrap_or_else(|| exception::set_aside(|| outcome.is_ok() && engages()));
    if is_engaged {
        // The call may have begun in a `Fiber` of another task.
        SharedConnection::keep(contended, &Runtime::task());
    } else {
        gate.end_turn();
    }
    gate.leave(task);
    outcome
}

/// Takes the turn from whoever keeps it, and ends what is open with `undo`.
pub(super) fn roll_back<C: Client>(handle: &Value, undo: fn(&Value) -> Result<()>) -> Result<()> {
    let Some(contended) = C::connection(handle).map(SharedConnection::of) else { return Ok(()) };
    let task = Runtime::task();
    contended.refuse_suspended_fiber(&task, C::NAME)?;
    let outcome = contended.gate.pass(&task, Precedence::Closing, C::NAME, || {
        transaction::note_rollback(contended.key);
        let (rolled_back, waited) = call::call(&task, C::ON_INTERRUPT, || undo(handle));
        contended.left_engaged.set(false);
        contended.gate.end_turn();
        waited.and(rolled_back)
    });
    contended.forget_if_unused();
    outcome
}

/// Whether a task keeps the turn on the handle's connection, or has ended with it.
pub(super) fn is_kept<C: Client>(handle: &Value) -> bool {
    SharedConnection::find::<C>(handle).is_some_and(|known| known.gate.is_kept() || known.left_engaged.get())
}

/// Wakes the task that is waiting on the connection with an error, and closes once that task has left.
fn close<C: Client>(
    call: &WrappedCall,
    task: &Shared<Task>,
    contended: &Shared<SharedConnection>,
    run: impl FnOnce() -> Result<CallAttempt>,
) -> Result<CallAttempt> {
    let runtime = Runtime::get();
    if let Some(inside) = contended.gate.inside().filter(|inside| !inside.is(task) && !inside.is_done()) {
        runtime.interrupt(
            &inside,
            &ERROR,
            format!("Another task closed {} while this one was waiting for it", C::NAME),
        );
        if !runtime.can_switch() {
            let (close, contended) = (call.postponed(), contended.clone());
            runtime.clean_up_later(move || {
                // Closing what has been closed meanwhile throws.
                drop(exception::catch(contended.gate.pass(&Runtime::task(), Precedence::Closing, C::NAME, close)));
                C::closed_late();
                contended.gate.end_turn();
                contended.forget_if_unused();
                Ok(())
            });
            call.set_result(true);
            return Ok(CallAttempt::Made);
        }
    }
    contended.gate.pass(task, Precedence::Closing, C::NAME, || {
        let outcome = if contended.has_moved::<C>(call) { Ok(CallAttempt::Moved) } else { run() };
        contended.left_engaged.set(false);
        contended.gate.end_turn();
        outcome
    })
}

/// The connection of a handle, if another task has its turn.
fn held_by_other<C: Client>(handle: &Value) -> Option<Shared<SharedConnection>> {
    SharedConnection::find::<C>(handle).filter(|contended| contended.gate.is_held_by_other(&Runtime::task()))
}

/// Whether a call on the handle's connection is under way, in any task.
pub(super) fn is_in_call<C: Client>(handle: &Value) -> bool {
    SharedConnection::find::<C>(handle).is_some_and(|contended| contended.gate.inside().is_some())
}

/// The handle has no connection yet, so a turn that is kept at its address was on an object that is gone.
pub(super) fn forget_turn<C: Client>(handle: &Value) {
    if let Some(contended) = SharedConnection::find::<C>(handle).filter(|contended| contended.gate.inside().is_none()) {
        contended.left_engaged.set(false);
        contended.gate.end_turn();
        contended.forget_if_unused();
    }
}

/// Has a task of its own do the work when the turn comes.
fn later_in_turn<C: Client>(contended: Shared<SharedConnection>, work: impl FnOnce() + 'static) {
    Runtime::get().clean_up_later(move || {
        contended.gate.pass(&Runtime::task(), Precedence::InOrder, C::NAME, || {
            work();
            Ok(())
        })?;
        contended.forget_if_unused();
        Ok(())
    });
}

/// For an object whose freeing talks to the server. While another task has the connection, it lives on until its turn.
pub(super) fn drop_in_turn<C: Client>(handle: Value) {
    if let Some(contended) = held_by_other::<C>(&handle).filter(|_| Runtime::is_in_use()) {
        later_in_turn::<C>(contended, || drop(handle));
    }
}

/// Closes one of several handles on a connection, which must interrupt nobody. `again` repeats the call, for code that
/// cannot wait.
pub(super) fn close_in_turn<C: Client>(
    client: C,
    call: &WrappedCall,
    handle: Value,
    again: fn(&Value) -> Result<Value>,
) -> Result<()> {
    let Some(contended) = held_by_other::<C>(&handle).filter(|_| !Runtime::get().can_switch()) else {
        return OnClient(Act::Undo, client).run(call);
    };
    // Closing what has been closed meanwhile throws.
    later_in_turn::<C>(contended, move || drop(exception::catch(again(&handle))));
    call.set_result(true);
    Ok(())
}

/// Whether calls can go straight to their extension.
#[inline]
pub(super) fn is_idle() -> bool {
    !Runtime::is_in_use() && SharedConnections::with_existing(|all| all.0.borrow().is_empty()) != Some(false)
}

/// After a fatal error. Whoever uses a connection next rolls back what a dead task has left open on it.
pub(super) fn abandon_turns() {
    for (key, former) in SharedConnections::with_existing(|all| all.0.take()).unwrap_or_default() {
        if former.left_engaged.get() || !former.gate.holder().is_some_and(|holder| holder.is(Runtime::get().main())) {
            SharedConnection::of(key).left_engaged.set(true);
        }
    }
}
