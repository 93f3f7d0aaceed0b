//! The functions of the sockets extension. One task may read a socket while another writes to it.

#![allow(unsafe_code)]

use std::{cell::RefCell, ffi::c_int};

use foldhash::HashMap;
use libc::{POLLIN, POLLOUT, POLLPRI, pollfd};

use super::call::{self, pass_on};
use crate::libraries::layout::assert_layout;
use crate::pool::{NEVER, Nanos, SECOND};
use crate::runtime::{Gate, OnInterrupt, Runtime, Subject, now, system};
use crate::turn::Precedence;
use crate::zend::{
    Class, Result, Shared, Value, ini, request_local,
    wrap::{WrappedCall, Wrapper},
};

static SOCKET: Class = Class::named("Socket");

/// By a socket's address and a direction.
#[derive(Default)]
struct Gates(RefCell<HashMap<(usize, i16), Shared<Gate>>>);
request_local!(Gates);

/// `None` for any other value, and for a socket that is closed.
fn descriptor(socket: &Value) -> Option<c_int> {
    /// The start of `php_socket`, which is a public struct.
    #[repr(C)]
    struct Socket {
        descriptor: c_int,
    }
    assert_layout!("sockets": Socket is php_socket { descriptor: bsd_socket });
    let mirror = socket.container::<Socket>().filter(|_| socket.is_a(&SOCKET))?;
    // SAFETY: the object is a socket.
    Some(unsafe { (*mirror).descriptor }).filter(|fd| *fd >= 0)
}

/// A function that waits for those events on its first argument.
pub(super) struct OnSocket(i16);

impl OnSocket {
    pub const READING: Self = Self(POLLIN);
    pub const WRITING: Self = Self(POLLOUT);
}

impl Wrapper for OnSocket {
    fn is_idle(&self) -> bool {
        !Runtime::is_in_use()
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        let (socket, task) = (call.args.get(0).cloned().unwrap_or_default(), Runtime::task());
        let key = (socket.address(), self.0);
        let gate =
            Gates::with(|all| all.0.borrow_mut().entry(key).or_insert_with(|| Shared::new(Gate::default())).clone());
        let outcome = gate.pass(&task, Precedence::InOrder, "a socket", || {
            let subject = Subject::Socket(descriptor(&socket).unwrap_or(-1));
            call::call_on(subject, &task, OnInterrupt::Fail, || call.proceed())
        });
        if gate.is_unused() {
            Gates::with(|all| all.0.borrow_mut().remove(&key));
        }
        outcome
    }
}

/// `poll()` always reports a hang-up and an error, which `select()` counts only for some sets.
fn is_selected(socket: &pollfd) -> bool {
    let also = match socket.events {
        POLLIN => libc::POLLHUP | libc::POLLERR,
        POLLOUT => libc::POLLERR,
        _ => 0,
    };
    socket.revents & (socket.events | also | libc::POLLNVAL) != 0
}

/// `socket_select()`. It expects its arrays and their sockets to stay as they are, so the task waits before the call.
pub(super) fn select(call: &WrappedCall) -> Result<()> {
    let number = |position| {
        call.args
            .given(position)
            .map_or(Some(0), |value| value.long().or_else(|| value.double().map(|number| number as i64)))
            .and_then(|number| Nanos::try_from(number).ok())
    };
    let limit = number(3)
        .zip(number(4))
        .map(|(seconds, micros)| seconds.saturating_mul(SECOND).saturating_add(micros.saturating_mul(1_000)));
    let Some((runtime, limit)) = Runtime::active().zip(limit).filter(|_| ini::yields() && call.args.count() > 3) else {
        return pass_on(call);
    };
    let deadline = if call.args.given(3).is_none() { NEVER } else { now().saturating_add(limit) };
    super::imports::ensure();
    loop {
        let sets = [POLLIN, POLLOUT, POLLPRI].into_iter().enumerate();
        let sockets = sets.flat_map(|(position, events)| {
            call.args.value(position).entries().map(move |(_, socket)| (socket, events))
        });
        let wanted: Option<Vec<_>> =
            sockets.map(|(socket, events)| Some(pollfd { fd: descriptor(&socket)?, events, revents: 0 })).collect();
        // The function itself says what is wrong with its arguments.
        let Some(mut wanted) = wanted.filter(|wanted| !wanted.is_empty()) else { return pass_on(call) };
        system::poll(&mut wanted, 0);
        if wanted.iter().any(is_selected) {
            return pass_on(call);
        }
        wanted.retain(|socket| socket.revents == 0);
        if now() >= deadline {
            call.args.replace_int(3, 0);
            call.args.replace_int(4, 0);
            return pass_on(call);
        }
        runtime.watch(&runtime.current(), &mut wanted, deadline)?;
    }
}
