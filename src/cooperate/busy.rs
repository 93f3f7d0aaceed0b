//! Streams that some task is in a call on. Until the last has left, PHP only marks such a stream closed and does not free it.

#![allow(unsafe_code)]

use std::{
    cell::{Cell, OnceCell, RefCell},
    ffi::{CStr, c_int, c_void},
    ops::Deref,
    ptr::{self, NonNull},
};

use foldhash::HashMap;

use super::persistent;
use crate::runtime::Gate;
use crate::zend::{Shared, Value, pointers, request_local, sys};

pub(super) struct Busy {
    /// Empty once the protection has ended.
    stream: Cell<Option<NonNull<sys::php_stream>>>,
    /// Keeps the resource, which outlives the stream.
    pub resource: Value,
    users: Cell<usize>,
    pub reading: Gate,
    pub writing: Gate,
    /// The task that has read last, unless it has written since.
    pub reader: Cell<Option<u64>>,
    /// A task waits for the others to leave, so that it can close the stream itself.
    pub is_closing: Cell<bool>,
    busy_ops: OnceCell<Box<BusyOps>>,
}

#[derive(Default)]
struct Streams(RefCell<HashMap<usize, Shared<Busy>>>);
request_local!(Streams);

thread_local! {
    /// A stream that `on_plain_stream` protects, and which has no `Busy` yet.
    static BRIEFLY_USED: Cell<*mut sys::php_stream> = const { Cell::new(ptr::null_mut()) };
}

/// PHP does not free a stream that it believes to be in the middle of being freed.
const PROTECTED: u8 = 2;

/// One use of a busy stream, which lasts until this is dropped.
pub(super) struct User(Shared<Busy>);

impl User {
    fn new(busy: Shared<Busy>) -> Self {
        busy.users.update(|users| users + 1);
        Self(busy)
    }

    /// `None` unless the value is a stream that is busy already. It may have been closed.
    pub fn of_busy(resource: &Value) -> Option<Self> {
        let find = |streams: &Streams| streams.0.borrow().get(&resource.address()).cloned();
        Streams::with_existing(find)?.filter(|_| resource.is_resource()).map(Self::new)
    }

    /// `None` unless the value is an open stream.
    pub fn of(resource: &Value) -> Option<Self> {
        // SAFETY: the engine only reads the zval, and returns null or a live stream.
        let stream = unsafe { sys::ap_stream(resource.as_ptr()).as_mut() }?;
        let is_briefly_used = ptr::eq(stream, BRIEFLY_USED.get());
        if is_briefly_used {
            BRIEFLY_USED.take();
        } else if stream.in_free() != 0 {
            return Self::of_busy(resource);
        }
        stream.set_in_free(PROTECTED as _);
        let (reading, writing, reader, is_closing, busy_ops) = Default::default();
        let users = Cell::new(usize::from(is_briefly_used));
        let (stream, resource) = (Cell::new(Some(stream.into())), resource.clone());
        let busy = Shared::new(Busy { stream, resource, users, reading, writing, reader, is_closing, busy_ops });
        Streams::get().0.borrow_mut().insert(busy.resource.address(), busy.clone());
        Some(Self::new(busy))
    }

    /// Of the stream that a filter is on. A stream that is closed keeps its filters for as long as it is busy.
    pub fn of_filtered(filter: &Value) -> Option<Self> {
        // SAFETY: the engine only reads the zval.
        let stream = NonNull::new(unsafe { sys::ap_filtered_stream(filter.as_ptr()) })?;
        let find =
            |streams: &Streams| streams.0.borrow().values().find(|busy| busy.stream.get() == Some(stream)).cloned();
        if let Some(busy) = Streams::with_existing(find).flatten() {
            return Some(Self::new(busy));
        }
        // SAFETY: the stream is alive, and so are the resources on the list.
        let resource = unsafe {
            // A persistent stream outlives its resource, and goes on pointing to it.
            let own = if stream.as_ref().is_persistent() == 0 {
                stream.as_ref().res
            } else {
                let all = pointers::<sys::zend_resource>(&raw mut (*sys::executor()).regular_list);
                all.into_iter().find(|resource| (**resource).ptr == stream.as_ptr().cast())?
            };
            Value::share_resource(NonNull::new(own)?.as_ptr().cast())
        };
        Self::of(&resource)
    }
}

/// Runs a call that only an error handler could make wait, if that is its stream's kind. It counts as a user only once another comes.
#[inline(always)]
pub(super) fn on_plain_stream(resource: &Value, call: impl FnOnce()) -> bool {
    // SAFETY: the engine only reads the zval.
    let stream = unsafe { sys::ap_plain_stream(resource.as_ptr()) };
    BRIEFLY_USED.with(|used| {
        if stream.is_null() || !used.get().is_null() {
            return false;
        }
        used.set(stream);
        // SAFETY: the stream is alive, and this mark keeps it so.
        unsafe { (*stream).set_in_free(PROTECTED as _) };
        call();
        // SAFETY: as above. The frame of the call keeps the resource.
        let is_open = unsafe { !(*(resource.address() as *mut sys::zend_resource)).ptr.is_null() };
        if used.get() == stream && is_open {
            used.take();
            // SAFETY: as above.
            unsafe { (*stream).set_in_free(0) };
        } else {
            end_brief_use(resource, stream);
        }
        true
    })
}

#[cold]
fn end_brief_use(resource: &Value, stream: *mut sys::php_stream) {
    if BRIEFLY_USED.get() != stream {
        return drop(User::of_busy(resource).inspect(|user| user.users.update(|users| users - 1)));
    }
    BRIEFLY_USED.take();
    // SAFETY: the mark has kept the stream alive, and with its resource closed nothing else will free it.
    unsafe {
        (*stream).set_in_free(0);
        sys::ap_free_closed_stream(stream);
    }
}

impl Deref for User {
    type Target = Busy;

    fn deref(&self) -> &Busy {
        &self.0
    }
}

impl Drop for User {
    fn drop(&mut self) {
        self.users.update(|users| users - 1);
        if self.users.get() == 0 && self.stream.get().is_some() {
            Streams::get().0.borrow_mut().remove(&self.resource.address());
            self.unprotect();
        }
    }
}

impl Busy {
    /// `access` runs no PHP code.
    fn with_stream<T>(&self, access: impl FnOnce(&mut sys::php_stream) -> T) -> Option<T> {
        // SAFETY: the protection keeps the stream alive, and nothing else touches it during the access.
        self.stream.get().map(|mut stream| access(unsafe { stream.as_mut() }))
    }

    pub fn is_closed(&self) -> bool {
        // SAFETY: the engine only reads the zval.
        unsafe { sys::ap_stream(self.resource.as_ptr()) }.is_null()
    }

    fn unprotect(&self) {
        self.with_stream(|stream| {
            stream.set_in_free(0);
            if let Some(busy_ops) = self.busy_ops.get() {
                stream.ops = busy_ops.original;
            }
        });
        if let Some(stream) = self.stream.take().filter(|_| self.is_closed()) {
            // SAFETY: the protection has kept the stream alive, and with its resource closed nothing else will free it.
            unsafe { sys::ap_free_closed_stream(stream.as_ptr()) };
        }
    }

    fn label(&self) -> &'static [u8] {
        // SAFETY: a stream has operations, whose label is a static C string.
        self.with_stream(|stream| unsafe { CStr::from_ptr((*stream.ops).label) }.to_bytes()).unwrap_or_default()
    }

    /// The address of its socket, and whether that is in blocking mode. Other streams block, or wait inside PHP code.
    pub fn socket_mode(&self) -> Option<(usize, bool)> {
        let label = self.label();
        let is_socket = label.ends_with(b"_socket") || label == b"tcp_socket/ssl";
        let socket =
            self.with_stream(|stream| stream.abstract_.cast::<sys::php_netstream_data_t>()).filter(|_| is_socket)?;
        // SAFETY: the private data of every socket transport starts with this struct.
        Some((socket as usize, unsafe { socket.as_ref() }?.is_blocked as u8 != 0))
    }

    /// Its descriptor, if it is a pipe or a terminal.
    pub fn pipe(&self) -> Option<c_int> {
        // SAFETY: the engine only reads the stream.
        self.with_stream(|stream| unsafe { sys::ap_pipe_descriptor(stream) }).filter(|fd| *fd >= 0)
    }

    /// A file or memory, whose reads cannot reach the waits of some other library.
    pub fn is_plain(&self) -> bool {
        matches!(self.label(), b"STDIO" | b"MEMORY" | b"TEMP")
    }

    pub fn has_ended(&self) -> bool {
        self.with_stream(|stream| stream.eof()) != Some(0)
    }

    pub fn has_other_users(&self) -> bool {
        self.users.get() > 1
    }

    /// Closes the resource. The stream goes with its last user, and nobody can open it again meanwhile.
    pub fn close(&self) {
        // SAFETY: the value is a resource.
        unsafe { sys::zend_list_close(self.resource.address() as *mut _) };
        if let Some(stream) = self.persistent_stream() {
            // SAFETY: the protection keeps the stream alive when its entry goes.
            unsafe { sys::ap_unlist_stream(stream.as_ptr()) };
        }
    }

    pub fn persistent_stream(&self) -> Option<NonNull<sys::php_stream>> {
        self.stream.get().filter(|_| self.with_stream(|stream| stream.is_persistent() != 0) == Some(true))
    }

    /// What an interrupted read has buffered is part of a reply that nobody may read.
    pub fn drop_input(&self) {
        self.with_stream(|stream| {
            stream.readpos = stream.writepos;
            stream.set_eof(1);
        });
    }
}

/// The operations of a busy persistent socket, with another check for liveness. That of TLS reads what has arrived, and
/// the task that waits for it would never wake.
#[repr(C)]
struct BusyOps {
    operations: sys::php_stream_ops,
    original: *const sys::php_stream_ops,
}

unsafe extern "C" fn set_option(stream: *mut sys::php_stream, option: c_int, value: c_int, data: *mut c_void) -> c_int {
    const CHECK_LIVENESS: c_int = 12;
    const NOT_IMPLEMENTED: c_int = -2;
    // SAFETY: only a socket whose operations are a `BusyOps` has this function. The byte is ours.
    unsafe {
        if option != CHECK_LIVENESS {
            let original = (*(*(*stream).ops.cast::<BusyOps>()).original).set_option;
            return original.map_or(NOT_IMPLEMENTED, |original| original(stream, option, value, data));
        }
        let (socket, mut byte) = ((*(*stream).abstract_.cast::<sys::php_netstream_data_t>()).socket, 0_u8);
        let count = libc::recv(socket, (&raw mut byte).cast(), 1, libc::MSG_PEEK | libc::MSG_DONTWAIT);
        let is_alive = count > 0 || count < 0 && *libc::__errno_location() == libc::EAGAIN;
        if is_alive { 0 } else { -1 }
    }
}

fn persistent_sockets() -> Vec<Shared<Busy>> {
    let is_wanted = |busy: &&Shared<Busy>| busy.persistent_stream().is_some() && busy.socket_mode().is_some();
    Streams::with_existing(|streams| streams.0.borrow().values().filter(is_wanted).cloned().collect())
        .unwrap_or_default()
}

/// Runs a call that looks for a persistent socket, which may be a busy one.
pub(super) fn reopening(open: impl FnOnce()) {
    for busy in persistent_sockets() {
        busy.with_stream(|stream| {
            let busy_ops = busy.busy_ops.get_or_init(|| {
                // SAFETY: the operations are plain data.
                let stock = unsafe { ptr::read(stream.ops) };
                Box::new(BusyOps {
                    operations: sys::php_stream_ops { set_option: Some(set_option), ..stock },
                    original: stream.ops,
                })
            });
            stream.ops = ptr::from_ref::<BusyOps>(busy_ops).cast();
        });
    }
    open();
    // PHP has replaced those that it found dead, but could not close them.
    for busy in persistent_sockets() {
        if busy.stream.get().is_some_and(|stream| !persistent::is_listed(stream.as_ptr() as usize)) {
            busy.close();
        }
    }
}

/// The streams that `proc_close()` would close.
pub(super) fn pipes_of(process: &Value) -> Vec<Value> {
    let mut pipes = ptr::null_mut();
    // SAFETY: the engine points to that many pipes, each null or a resource that the process keeps alive.
    unsafe {
        let count = sys::ap_process_pipes(process.as_ptr(), &raw mut pipes) as usize;
        let all = (0..count).map(|index| *pipes.add(index)).filter(|pipe| !pipe.is_null());
        all.map(|pipe| Value::share_resource(pipe.cast())).collect()
    }
}

pub(super) fn is_any() -> bool {
    Streams::with_existing(|streams| !streams.0.borrow().is_empty()) == Some(true) || !BRIEFLY_USED.get().is_null()
}

pub(super) fn unprotect_all() {
    // SAFETY: the mark has kept the stream alive.
    unsafe { BRIEFLY_USED.take().as_mut() }.into_iter().for_each(|stream| stream.set_in_free(0));
    Streams::with_existing(|streams| streams.0.take()).into_iter().flatten().for_each(|(_, busy)| busy.unprotect());
}
