//! Calls on PHP streams. One task may read a stream while another writes to it.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{
    busy::{self, Busy, User},
    call::{self, Waits, pass_on},
    persistent,
};
use crate::runtime::{Gate, Kind, OnInterrupt, Runtime, Subject, Task, system};
use crate::turn::Precedence;
use crate::zend::{
    Class, Result, Shared, Thrown, Value,
    exception::ERROR,
    request_local,
    wrap::{WrappedCall, Wrapper},
};

pub(super) static DIRECTORY: Class = Class::named("Directory");
pub(super) static FILE_OBJECT: Class = Class::named("SplFileObject");

const NAME: &str = "a stream";
const CLOSED: &str = "The stream was closed while this task was waiting for it";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    Write,
    /// Changes the stream, so it waits for both directions.
    Change,
    /// A read that leaves nothing half done when it is interrupted.
    Accept,
    /// Reads the first stream and writes the second.
    Copy,
    /// Reads the stream into a file, for whose lock it may wait.
    Drain,
    Lock,
    AskForEnd,
    /// Moves no data, but may run the code of a stream wrapper, so the stream must outlive it.
    Hold,
    Close,
}

/// A function whose argument at that position is a stream.
pub(super) struct OnStream(pub Use, pub usize);

/// The argument at that position, or the handle of the `Directory` whose method is called.
fn resource(call: &WrappedCall, position: usize) -> Option<Value> {
    let this = call.args.this();
    if this.is_object() { Some(this.property(&DIRECTORY, "handle")) } else { call.args.get(position).cloned() }
}

fn gates(busy: &Busy, usage: Use) -> impl Iterator<Item = &Gate> {
    let (reads, writes) = (!matches!(usage, Use::Write | Use::AskForEnd), matches!(usage, Use::Write | Use::Change));
    reads.then_some(&busy.reading).into_iter().chain(writes.then_some(&busy.writing))
}

fn with_gates(busy: &Busy, task: &Shared<Task>, usage: Use, body: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut entered = 0;
    // A reply may take several reads. The reader's turn ends when it writes, or when another task gets to run.
    let precedence =
        if usage == Use::Read && busy.reader.get() == Some(task.id) { Precedence::Again } else { Precedence::InOrder };
    let outcome = gates(busy, usage).try_for_each(|gate| gate.enter(task, precedence, NAME).map(|()| entered += 1));
    if outcome.is_ok() {
        busy.reader
            .update(|reader| if usage == Use::Read { Some(task.id) } else { reader.filter(|id| *id != task.id) });
    }
    let outcome = outcome.and_then(|()| body());
    gates(busy, usage).take(entered).for_each(|gate| gate.leave(task));
    outcome
}

/// A task that has ended may have left a `Fiber` inside a stream.
#[inline]
fn is_idle() -> bool {
    Runtime::with_existing(|runtime| runtime.is_active() || busy::is_any()) != Some(true)
}

impl Wrapper for OnStream {
    fn is_idle(&self) -> bool {
        is_idle()
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        let Self(usage, position) = *self;
        let Some(busy) = resource(call, position).as_ref().and_then(User::of) else { return pass_on(call) };
        let target = call.args.get(1).filter(|_| usage == Use::Copy).and_then(User::of);
        let task = Runtime::task();
        let transfer = || transfer(call, &task, usage, &busy, target.as_deref());
        match usage {
            Use::Close => close(call, busy),
            Use::Hold => pass_on(call),
            Use::Lock if !busy.is_plain() || busy.pipe().is_some() => pass_on(call),
            _ if busy.is_closing.get() => Err(ERROR.throw(CLOSED)),
            // Peeking would take the data away from under the reader's wait.
            Use::AskForEnd if busy.reading.is_held_by_other(&task) => {
                call.set_result(busy.has_ended());
                Ok(())
            }
            _ => with_gates(&busy, &task, usage, || match &target {
                Some(target) => with_gates(target, &task, Use::Write, transfer),
                None => transfer(),
            }),
        }
    }
}

/// As `OnStream`, for a function that scripts call in loops, and whose first argument is the stream.
pub(super) struct OnStreamOften(pub Use);

impl Wrapper for OnStreamOften {
    fn try_directly(&self, call: &WrappedCall) -> bool {
        if is_idle() {
            call.proceed();
            return true;
        }
        call.args.get(0).is_some_and(|resource| busy::on_plain_stream(resource, || call.proceed()))
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        OnStream(self.0, 0).around(call)
    }
}

/// The tasks that have written to a persistent socket, and may never read the reply.
struct Requests {
    /// The stream may be closed meanwhile, and its address used again. Its resource shows that.
    resource: Value,
    senders: Vec<Shared<Task>>,
}

/// By the address of the resource.
#[derive(Default)]
struct Senders(RefCell<HashMap<usize, Requests>>);

request_local!(Senders);

fn note_request(busy: &Busy, task: &Shared<Task>) {
    if task.kind == Kind::Main || busy.persistent_stream().is_none() {
        return;
    }
    Senders::with(|all| {
        let mut all = all.0.borrow_mut();
        let new = || Requests { resource: busy.resource.clone(), senders: Vec::new() };
        let senders = &mut all.entry(busy.resource.address()).or_insert_with(new).senders;
        senders.retain(|other| !other.is(task) && (!other.is_done() || other.was_dropped()));
        senders.push(task.clone());
    });
}

/// The next request must not find the reply that was meant for a task which this one has dropped.
pub(super) fn end_request() {
    for (_, Requests { resource, senders }) in Senders::with_existing(|all| all.0.take()).unwrap_or_default() {
        if senders.iter().any(|task| task.was_dropped()) {
            persistent::close_stream(&resource);
        }
    }
}

fn transfer(call: &WrappedCall, task: &Shared<Task>, usage: Use, busy: &Busy, target: Option<&Busy>) -> Result<()> {
    if busy.is_closing.get() || target.is_some_and(|target| target.is_closing.get()) {
        return Err(ERROR.throw(CLOSED));
    }
    let (socket, pipe) = (busy.socket_mode(), busy.pipe());
    let written_pipe = if usage == Use::Write { pipe } else { target.and_then(Busy::pipe) };
    let other_may_park = matches!(usage, Use::Lock | Use::Drain)
        || written_pipe.is_some()
        || target.is_some_and(|target| target.socket_mode().is_some());
    if busy.is_closed() || socket.is_none() && pipe.is_none() && !(other_may_park && busy.is_plain()) {
        return pass_on(call);
    }
    if usage == Use::Write {
        note_request(busy, task)
    } else {
        target.into_iter().for_each(|target| note_request(target, task))
    }
    let is_harmless = matches!(usage, Use::Accept | Use::Lock);
    let policy = if is_harmless { OnInterrupt::TimeOut } else { OnInterrupt::Sever };
    let outcome = call::call_on(written_pipe.map_or(Subject::Other, Subject::Pipe), task, policy, || {
        if let Some((address, true)) = socket {
            task.call.socket.set(address);
        }
        call.proceed();
    });
    if outcome.is_err() && !is_harmless {
        if socket.is_some() && !busy.reading.is_held_by_other(task) {
            busy.drop_input();
        }
        // The rest of a message that has been cut must reach nobody. The standard output and error stay open for logs.
        let result = call.result();
        let has_cut =
            usage == Use::Copy || result.as_bytes().map_or_else(|| result.is_truthy(), |bytes| !bytes.is_empty());
        for pipe in pipe.into_iter().chain(written_pipe).filter(|pipe| has_cut && !matches!(pipe, 1 | 2)) {
            system::disconnect_copy(pipe);
        }
    }
    outcome
}

fn interrupt_others(busy: &Busy) {
    let runtime = Runtime::get();
    for holder in gates(busy, Use::Change).filter_map(Gate::inside).filter(|holder| !holder.is(&runtime.current())) {
        runtime.interrupt(&holder, &ERROR, CLOSED.into());
    }
}

/// The resource closes at once. The stream goes when the tasks inside have woken and left.
fn close(call: &WrappedCall, busy: User) -> Result<()> {
    if !busy.has_other_users() {
        let may_have_child = busy.pipe().is_some();
        drop(busy);
        return if may_have_child { Waits::HARMLESS.run(call) } else { pass_on(call) };
    }
    interrupt_others(&busy);
    busy.close();
    call.set_result(true);
    Ok(())
}

#[cold]
fn still_in_use(action: &str) -> Thrown {
    ERROR.throw(format!("Cannot {action} while a callback, a suspended Fiber or a curl transfer is using the stream. Let that finish first"))
}

/// `pclose()`, `proc_close()` and the closing of a directory. The first two wait for a child, which may run until its pipes are
/// really closed. So the tasks inside must have left before the call.
pub(super) fn close_when_vacant(call: &WrappedCall) -> Result<()> {
    let may_have_child = matches!(call.args.function_name(), b"pclose" | b"proc_close");
    let close = || if may_have_child { Waits::HARMLESS.run(call) } else { pass_on(call) };
    let Some(given) = busy::is_any().then(|| resource(call, 0)).flatten() else { return close() };
    let streams: Vec<_> = busy::pipes_of(&given).iter().chain([&given]).filter_map(User::of_busy).collect();
    let task = Runtime::task();
    for busy in &streams {
        busy.is_closing.set(true);
        interrupt_others(busy);
    }
    let outcome = Runtime::get().shield(|| {
        streams.iter().try_for_each(|busy| {
            with_gates(busy, &task, Use::Change, || {
                if busy.has_other_users() { Err(still_in_use("close")) } else { Ok(()) }
            })
        })
    });
    for busy in streams {
        busy.is_closing.set(false);
    }
    outcome?;
    close()
}

/// `stream_filter_remove()`, which flushes the filter into its stream and frees it.
pub(super) fn remove_filter(call: &WrappedCall) -> Result<()> {
    let Some(busy) = call.args.get(0).filter(|_| !is_idle()).and_then(User::of_filtered) else { return pass_on(call) };
    let task = Runtime::task();
    if gates(&busy, Use::Change).filter_map(Gate::inside).any(|inside| inside.is(&task)) {
        return Err(still_in_use("remove a filter"));
    }
    with_gates(&busy, &task, Use::Change, || transfer(call, &task, Use::Change, &busy, None))
}

/// Other tasks could find a persistent stream while it is still connecting, and would free it. So this never yields.
pub(super) fn open_persistent(call: &WrappedCall) -> Result<()> {
    busy::reopening(|| call.proceed());
    Ok(())
}

/// `stream_socket_client()`.
pub(super) fn connect(call: &WrappedCall) -> Result<()> {
    const PERSISTENT: i64 = 1;
    let is_persistent =
        call.args.given(4).is_some_and(|flags| flags.long().is_none_or(|flags| flags & PERSISTENT != 0));
    if is_persistent { open_persistent(call) } else { Waits::SEVERING.run(call) }
}
