//! The socket of a client, and clients that share one. With `redis.pconnect.pooling_enabled=0`, phpredis gives one persistent
//! stream to every client with the same address and id, and frees it as soon as one of them drops the connection.

#![allow(unsafe_code)]

use std::{cell::RefCell, ffi::c_void};

use foldhash::HashMap;

use crate::cooperate::persistent;
use crate::libraries::layout::{Layout, assert_layout, fits};
use crate::zend::{Class, Value, engine, exception, request_local, sys};

pub static REDIS: Class = Class::named("Redis");
pub static REDIS_EXCEPTION: Class = Class::named("RedisException");

/// `redis_object`, up to the engine's part.
#[repr(C)]
struct Object {
    socket: *mut Socket,
}
assert_layout!("redis": Object is redis_object { socket: sock });

/// The start of `RedisSock`.
#[repr(C)]
struct Socket {
    stream: *mut c_void,
}
assert_layout!("redis": Socket is RedisSock { stream });

pub static LAYOUT: Layout = Layout::of("phpredis");

#[derive(Clone, Copy, PartialEq)]
pub enum SocketSharing {
    /// The clients of one socket have the same number. It is odd, so it is the address of no object.
    Group(usize),
    /// It may share sockets, but there is no telling with whom.
    Unknown,
}

struct Sharer {
    /// With the address and the class, this tells whether the object still exists.
    handle: u32,
    class: *mut sys::zend_class_entry,
    sharing: SocketSharing,
    /// Another client has dropped the socket, and this one has yet to hear of it.
    has_lost_socket: bool,
}

#[derive(Default)]
struct Sharers {
    by_address: RefCell<HashMap<usize, Sharer>>,
    groups: RefCell<HashMap<String, usize>>,
}
request_local!(Sharers);

impl Sharer {
    fn exists_at(&self, address: usize) -> bool {
        // SAFETY: the engine returns null or a live object.
        unsafe {
            let object = sys::ap_object_at(self.handle);
            object as usize == address && (*object).ce == self.class
        }
    }
}

pub fn is_on() -> bool {
    let name = "redis.pconnect.pooling_enabled";
    // SAFETY: it only reads the name.
    unsafe { sys::zend_ini_long(name.as_ptr().cast(), name.len(), 0) == 0 }
}

#[inline]
pub fn is_any() -> bool {
    Sharers::with_existing(|_| ()).is_some()
}

pub fn group_named(name: String) -> usize {
    Sharers::with(|sharers| {
        let mut groups = sharers.groups.borrow_mut();
        let next = groups.len() * 2 + 1;
        *groups.entry(name).or_insert(next)
    })
}

#[inline]
pub fn of(client: &Value) -> Option<SocketSharing> {
    let address = client.address();
    let find = |sharers: &Sharers| {
        Some(sharers.by_address.borrow().get(&address).filter(|sharer| sharer.exists_at(address))?.sharing)
    };
    Sharers::with_existing(find)?
}

/// Records what a client has just connected to. A group is only for a `Redis` that has its socket.
pub fn set(client: &Value, sharing: Option<SocketSharing>) {
    let Some(object) = client.object_ptr().filter(|_| sharing.is_some() || is_any()) else { return };
    let probe = || stream(client).is_some_and(persistent::is_listed);
    let sharing = sharing.map(|sharing| {
        if sharing == SocketSharing::Unknown || LAYOUT.matches(probe) { sharing } else { SocketSharing::Unknown }
    });
    // SAFETY: the value keeps the object alive.
    let (handle, class) = unsafe { ((*object).handle, (*object).ce) };
    Sharers::with(|sharers| {
        let mut all = sharers.by_address.borrow_mut();
        all.retain(|address, sharer| *address != client.address() && sharer.exists_at(*address));
        all.extend(
            sharing.map(|sharing| (client.address(), Sharer { handle, class, sharing, has_lost_socket: false })),
        );
    });
}

pub fn members(group: usize) -> Vec<Value> {
    Sharers::with(|sharers| {
        let all = sharers.by_address.borrow();
        let members = all
            .iter()
            .filter(|(address, sharer)| sharer.sharing == SocketSharing::Group(group) && sharer.exists_at(**address));
        // SAFETY: the objects exist.
        members.map(|(address, _)| unsafe { Value::share_object(*address as _) }).collect()
    })
}

pub fn has_socket(client: &Value) -> bool {
    socket(client).is_some()
}

fn socket(client: &Value) -> Option<*mut Socket> {
    let object = client.container::<Object>().filter(|_| client.is_a(&REDIS) && fits::<Object>(client))?;
    // SAFETY: the object is a `Redis` of the mirror's size, and the value keeps it alive.
    Some(unsafe { (*object).socket }).filter(|socket| !socket.is_null())
}

/// Zero while the socket is not connected.
fn stream(client: &Value) -> Option<usize> {
    // SAFETY: the client owns its socket.
    socket(client).map(|socket| unsafe { (*socket).stream } as usize)
}

/// Tells the connections that a client has had apart. A new stream may get the address of the last, but not its resource's number.
#[derive(Clone, Copy, PartialEq)]
pub struct Stream(usize, Option<i64>);

impl Stream {
    fn raw(client: &Value) -> Option<*mut sys::php_stream> {
        let address = stream(client).filter(|address| *address != 0)?;
        let is_open = || {
            let all = engine::call_function("get_resources", &[]).and_then(exception::ignore).unwrap_or_default();
            // SAFETY: each value keeps its resource alive.
            all.entries().any(
                |(_, resource)| unsafe { (*(resource.address() as *mut sys::zend_resource)).ptr } as usize == address,
            )
        };
        LAYOUT.matches(|| persistent::is_listed(address) || is_open()).then_some(address as *mut _)
    }

    /// `None` while it is not connected.
    pub fn of(client: &Value) -> Option<Self> {
        // SAFETY: the client owns its stream, whose resource is null if an earlier request has opened it.
        Self::raw(client)
            .map(|raw| Self(raw as usize, unsafe { (*raw).res.as_ref() }.map(|resource| resource.handle as _)))
    }

    pub fn check_layout() -> crate::zend::Result<()> {
        if LAYOUT.differs() { Err(LAYOUT.refuse()) } else { Ok(()) }
    }

    pub fn descriptor(client: &Value) -> Option<i32> {
        // SAFETY: as in `of`.
        let resource =
            unsafe { Value::share_resource(std::ptr::NonNull::new((*Self::raw(client)?).res)?.as_ptr().cast()) };
        resource.pollable_descriptor().map(|(descriptor, _)| descriptor)
    }

    /// Whether part of a reply has been received that nobody has read.
    pub fn has_unread(client: &Value) -> bool {
        // SAFETY: as in `of`.
        Self::raw(client).is_some_and(|raw| unsafe { (*raw).readpos != (*raw).writepos })
    }
}

/// After a call that may have dropped or replaced the group's stream, takes the old one away from the other members.
pub fn follow(group: usize, client: &Value) {
    let is_member = of(client) == Some(SocketSharing::Group(group));
    let own = is_member.then(|| stream(client)).flatten();
    // A stream that is not gone after all is found again by the member's next connect.
    let is_gone = |other| other != 0 && Some(other) != own;
    for member in members(group) {
        if let Some(socket) = socket(&member).filter(|_| stream(&member).is_some_and(is_gone)) {
            // SAFETY: the socket has just come from its object, and phpredis accepts one without a stream.
            unsafe { (*socket).stream = std::ptr::null_mut() };
            replace_loss(&member, true);
        }
    }
}

/// Whether the client has lost its socket through another since the last time that this was asked.
pub fn take_loss(client: &Value) -> bool {
    replace_loss(client, false)
}

fn replace_loss(client: &Value, has_lost: bool) -> bool {
    Sharers::with(|sharers| {
        let mut all = sharers.by_address.borrow_mut();
        all.get_mut(&client.address()).is_some_and(|sharer| std::mem::replace(&mut sharer.has_lost_socket, has_lost))
    })
}
