//! Calls on PHP streams. One task may read a stream while another writes to it.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use crate::runtime::{Gate, OnInterrupt, Runtime, Task};
use crate::zend::{
    Result, Shared, Value,
    exception::ERROR,
    request_local, sys,
    wrap::{Wrapped, Wrapper},
};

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
    AskForEnd,
    Close,
}

/// A function whose argument at that position is a stream.
pub(super) struct OnStream(pub Use, pub usize);

/// A stream that some task is in a call on. Until the last has left, PHP only marks it closed and does not free it.
struct Busy {
    stream: *mut sys::php_stream,
    /// Keeps the resource, which outlives the stream.
    resource: Value,
    users: Cell<usize>,
    reading: Gate,
    writing: Gate,
}

#[derive(Default)]
struct Streams(RefCell<HashMap<usize, Shared<Busy>>>);
request_local!(Streams);

/// PHP does not free a stream that it believes to be in the middle of being freed.
const PROTECTED: u8 = 2;

impl Busy {
    fn find(resource: &Value) -> Option<Shared<Self>> {
        Streams::existing()?.0.borrow().get(&resource.address()).filter(|_| resource.is_resource()).cloned()
    }

    /// `None` unless the value is an open stream.
    fn join(resource: &Value) -> Option<Shared<Self>> {
        // SAFETY: the engine only reads the zval.
        let stream = unsafe { sys::ap_stream(resource.as_ptr()).as_mut() }?;
        let busy = Self::find(resource).or_else(|| {
            (stream.in_free() == 0).then(|| stream.set_in_free(PROTECTED as _))?;
            let (reading, writing) = Default::default();
            let busy = Shared::new(Self { stream, resource: resource.clone(), users: Cell::new(0), reading, writing });
            Streams::get().0.borrow_mut().insert(resource.address(), busy.clone());
            Some(busy)
        })?;
        busy.users.update(|users| users + 1);
        Some(busy)
    }

    fn leave(&self) {
        self.users.update(|users| users.saturating_sub(1));
        if self.users.get() == 0 {
            let entry = Streams::get().0.borrow_mut().remove(&self.resource.address());
            entry.inspect(|entry| entry.unprotect());
        }
    }

    fn is_closed(&self) -> bool {
        // SAFETY: the engine only reads the zval.
        unsafe { sys::ap_stream(self.resource.as_ptr()) }.is_null()
    }

    fn unprotect(&self) {
        // SAFETY: the protection has kept the stream alive. If its resource is closed, nothing else will free it.
        unsafe {
            (*self.stream).set_in_free(0);
            if self.is_closed() {
                sys::ap_free_closed_stream(self.stream);
            }
        }
    }

    fn label(&self) -> &[u8] {
        // SAFETY: the stream is alive, and its label is a static C string.
        unsafe { std::ffi::CStr::from_ptr((*(*self.stream).ops).label) }.to_bytes()
    }

    /// Null unless this is a socket. Other streams block, or wait inside PHP code.
    fn socket(&self) -> *mut sys::php_netstream_data_t {
        let is_socket = self.label().ends_with(b"_socket") || self.label() == b"tcp_socket/ssl";
        // SAFETY: the stream is alive, and the private data of every socket transport starts with this struct.
        if is_socket { unsafe { (*self.stream).abstract_.cast() } } else { std::ptr::null_mut() }
    }

    /// A file or memory, whose reads cannot reach the waits of some other library.
    fn is_plain(&self) -> bool {
        matches!(self.label(), b"STDIO" | b"MEMORY" | b"TEMP")
    }

    fn gates(&self, usage: Use) -> impl Iterator<Item = &Gate> {
        let (reads, writes) =
            (!matches!(usage, Use::Write | Use::AskForEnd), matches!(usage, Use::Write | Use::Change));
        reads.then_some(&self.reading).into_iter().chain(writes.then_some(&self.writing))
    }

    fn with_gates(
        &self,
        runtime: &Runtime,
        task: &Shared<Task>,
        usage: Use,
        body: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut entered = 0;
        let outcome =
            self.gates(usage).try_for_each(|gate| gate.enter(runtime, task, "a stream").map(|()| entered += 1));
        let outcome = outcome.and_then(|()| body());
        self.gates(usage).take(entered).for_each(|gate| gate.leave(runtime, task));
        outcome
    }

    /// What an interrupted read has buffered is part of a reply that nobody may read.
    fn drop_input(&self) {
        // SAFETY: the stream is alive.
        unsafe {
            (*self.stream).readpos = (*self.stream).writepos;
            (*self.stream).set_eof(1);
        }
    }
}

impl Wrapper for OnStream {
    fn is_idle(&self) -> bool {
        Runtime::active().is_none()
    }

    fn around(&self, call: &Wrapped) -> Result<()> {
        let Self(usage, position) = *self;
        let Some(busy) = call.args.get(position).and_then(Busy::join) else { return Ok(call.proceed()) };
        let target = call.args.get(1).filter(|_| usage == Use::Copy).and_then(Busy::join);
        let runtime = Runtime::get();
        let task = runtime.current();
        let transfer = || transfer(call, &task, usage, &busy, target.as_deref());
        let outcome = match usage {
            Use::Close => return close(call, runtime, busy),
            // Peeking would take the data away from under the reader's wait.
            Use::AskForEnd if busy.reading.is_held_by_other(&task) => {
                // SAFETY: the stream is alive.
                Ok(call.set_result(unsafe { (*busy.stream).eof() } != 0))
            }
            _ => busy.with_gates(runtime, &task, usage, || match &target {
                Some(target) => target.with_gates(runtime, &task, Use::Write, transfer),
                None => transfer(),
            }),
        };
        target.inspect(|target| target.leave());
        busy.leave();
        outcome
    }
}

fn transfer(call: &Wrapped, task: &Task, usage: Use, busy: &Busy, target: Option<&Busy>) -> Result<()> {
    let socket = busy.socket();
    let target_may_park = target.is_some_and(|target| !target.socket().is_null()) && busy.is_plain();
    if busy.is_closed() || socket.is_null() && !target_may_park {
        return Ok(call.proceed());
    }
    let ((), outcome) =
        super::call(task, if usage == Use::Accept { OnInterrupt::TimeOut } else { OnInterrupt::Sever }, || {
            // SAFETY: the socket is null or belongs to a stream that is alive.
            if unsafe { socket.as_ref() }.is_some_and(|socket| socket.is_blocked as u8 != 0) {
                task.call.socket.set(socket as usize);
            }
            call.proceed();
        });
    if outcome.is_err() && !socket.is_null() && usage != Use::Accept && !busy.reading.is_held_by_other(task) {
        busy.drop_input();
    }
    outcome
}

/// The resource closes at once. The stream goes when the tasks inside have woken and left.
fn close(call: &Wrapped, runtime: &Runtime, busy: Shared<Busy>) -> Result<()> {
    let task = runtime.current();
    let inside: Vec<_> = busy.gates(Use::Change).filter_map(Gate::holder).filter(|holder| !holder.is(&task)).collect();
    if inside.is_empty() && busy.users.get() == 1 {
        busy.leave();
        return Ok(call.proceed());
    }
    for holder in &inside {
        runtime.interrupt(holder, &ERROR, "The stream was closed while this task was waiting for it".into());
    }
    // SAFETY: the value is a resource, and the protection keeps its stream.
    unsafe { sys::zend_list_close(busy.resource.address() as *mut _) };
    busy.leave();
    Ok(call.set_result(true))
}

/// Those of the values that are streams are not freed until `body` has returned, even if they are closed.
pub(super) fn protecting<T>(values: impl Iterator<Item = Value>, body: impl FnOnce() -> T) -> T {
    let streams: Vec<_> = values.filter_map(|value| Busy::join(&value)).collect();
    let result = body();
    streams.iter().for_each(|stream| stream.leave());
    result
}

/// A TLS stream counts as non-blocking for as long as one of its calls waits, and the first call to end makes the socket
/// blocking again. So each task puts back the mode that the script set before it parks, and its own after.
pub(super) fn while_parked<T>(socket: usize, park: impl FnOnce() -> T) -> T {
    let socket = socket as *mut sys::php_netstream_data_t;
    // SAFETY: the address is zero, or that of the socket of a protected stream.
    if unsafe { socket.as_ref() }.is_none_or(|socket| socket.is_blocked as u8 != 0) {
        return park();
    }
    // SAFETY: as above.
    unsafe { (*socket).is_blocked = true as _ };
    let result = park();
    // SAFETY: as above.
    unsafe {
        (*socket).is_blocked = false as _;
        sys::php_set_sock_blocking((*socket).socket, false as _);
    }
    result
}

pub(super) fn unprotect_all() {
    Streams::existing().map(|streams| streams.0.take()).into_iter().flatten().for_each(|(_, busy)| busy.unprotect());
}
