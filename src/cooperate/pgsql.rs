//! The pg_* functions.

use std::ffi::{c_char, c_int, c_void};

use super::CancelKey;
use super::client::{Act, Client, OnClient};
use crate::runtime::{OnInterrupt, Runtime, Task};
use crate::zend::{
    Class, Result, Shared, Slot, Value, exception, request_local,
    symbol::library,
    sys,
    wrap::{Wrapped, Wrapper},
};

library!(Libpq {
    fn PQtransactionStatus(*const c_void) -> c_int;
    fn PQexec(*mut c_void, *const c_char) -> *mut c_void;
    fn PQsocket(*const c_void) -> c_int;
    fn PQclear(*mut c_void);
    fn PQstatus(*const c_void) -> c_int;
    fn PQfinish(*mut c_void);
});

const BAD: c_int = 1;
const ACTIVE: c_int = 1;
const IN_TRANSACTION: c_int = 2;
const IN_FAILED_TRANSACTION: c_int = 3;

static CONNECTION: Class = Class::named("PgSql\\Connection");
static LARGE_OBJECT: Class = Class::named("PgSql\\Lob");

/// The connection that calls without one use. This mirrors the extension's own record, which it does not export.
#[derive(Default)]
struct DefaultLink(Slot<Value>);
request_local!(DefaultLink);

pub(super) struct Pgsql;

fn status(handle: &Value) -> Option<c_int> {
    // SAFETY: the address is that of an open connection.
    Some(unsafe {
        (Libpq::get()?.PQtransactionStatus)(Pgsql::connection(handle).filter(|_| handle.is_a(&CONNECTION))? as _)
    })
}

pub(super) fn socket(handle: &Value) -> Option<c_int> {
    let connection = Pgsql::connection(Some(handle).filter(|handle| handle.is_a(&CONNECTION))?)?;
    // SAFETY: the address is that of an open connection.
    Some(unsafe { (Libpq::get()?.PQsocket)(connection as _) }).filter(|socket| *socket >= 0)
}

impl Client for Pgsql {
    const NAME: &str = "a PostgreSQL connection";

    fn handle(call: &Wrapped) -> Option<Value> {
        let given = call.args.get(0).filter(|first| first.is_a(&CONNECTION) || first.is_a(&LARGE_OBJECT));
        given.cloned().or_else(|| DefaultLink::existing()?.0.get())
    }

    fn connection(handle: &Value) -> Option<usize> {
        // SAFETY: both classes keep their `PGconn` first in the struct around the object.
        Some(unsafe { *handle.container::<usize>()? }).filter(|address| *address != 0)
    }

    fn is_engaged(handle: &Value) -> Option<bool> {
        handle
            .is_a(&CONNECTION)
            .then(|| matches!(status(handle), Some(ACTIVE | IN_TRANSACTION | IN_FAILED_TRANSACTION)))
    }

    fn proceed(call: &Wrapped, task: &Task, handle: Option<&Value>) -> Result<()> {
        // SAFETY: the address is that of an open connection.
        let key = handle
            .filter(|handle| handle.is_a(&CONNECTION))
            .and_then(Self::connection)
            .and_then(|connection| unsafe { CancelKey::of(connection as _) });
        let ((), outcome) = super::call(task, OnInterrupt::Detach, || call.proceed());
        if let (Some(socket), Some(key)) = (task.call.detached.take(), key) {
            exception::set_aside(|| key.send(Some(socket)).map(|wait| Runtime::get().clean_up_later(wait)))?;
        }
        outcome
    }

    fn roll_back(handle: &Value) -> Result<()> {
        if let (Some(IN_TRANSACTION | IN_FAILED_TRANSACTION), Some(libpq), Some(connection)) =
            (status(handle), Libpq::get(), Self::connection(handle))
        {
            // SAFETY: the connection is open, and this task has its turn.
            unsafe { (libpq.PQclear)((libpq.PQexec)(connection as _, c"ROLLBACK".as_ptr())) };
        }
        Ok(())
    }
}

/// `pg_connect()` and `pg_pconnect()`, which set the default connection. A persistent one is shared from the moment that
/// it starts to connect, so that must not yield.
pub(super) fn connect(call: &Wrapped) -> Result<()> {
    let outcome = if call.args.function_name() == b"pg_connect" {
        super::table::Waits::SEVERING.run(call)
    } else {
        Ok(call.proceed())
    };
    if call.result().is_a(&CONNECTION) {
        DefaultLink::get().0.set(call.result().clone());
    }
    outcome
}

pub(super) fn close(call: &Wrapped) -> Result<()> {
    if call.args.given(0).is_some_and(|given| !given.is_a(&CONNECTION)) {
        return Ok(call.proceed());
    }
    let closed = Pgsql::handle(call);
    let outcome = OnClient(Act::Close, Pgsql).run(call);
    if let Some(link) =
        DefaultLink::existing().filter(|link| link.0.peek(Value::address) == closed.as_ref().map(Value::address))
    {
        link.0.take();
    }
    outcome
}

pub fn forget_default_link() {
    DefaultLink::existing().inspect(|link| drop(link.0.take()));
}

struct DeadLink(*mut c_void);

impl Drop for DeadLink {
    fn drop(&mut self) {
        // SAFETY: the connection is ours, and the sweep comes after every object that refers to it.
        Libpq::get().inspect(|libpq| unsafe { (libpq.PQfinish)(self.0) });
    }
}

/// At the request's end the extension would raise a notice for a persistent link that an interruption has broken, and free
/// it under its objects.
pub fn drop_dead_persistent_links() {
    unsafe extern "C" fn is_dead(connection: *mut c_void) -> bool {
        // SAFETY: a resource of this kind holds a `PGconn`.
        Libpq::get().is_some_and(|libpq| unsafe { (libpq.PQstatus)(connection) } == BAD)
    }
    // SAFETY: the extension's destructor accepts a null connection, as libpq does.
    while let Some(link) = unsafe { sys::ap_take_persistent(c"pgsql link persistent".as_ptr(), Some(is_dead)).as_mut() }
    {
        std::mem::forget(Shared::new(DeadLink(link)));
    }
}
