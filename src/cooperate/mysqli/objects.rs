//! The way from mysqli's objects to mysqlnd's connections. The structs are those of `php_mysqli_structs.h`.

use std::{
    ffi::{c_uint, c_void},
    ptr,
};

use crate::libraries::{
    layout::{Layout, assert_layout, class_fits},
    mysqlnd::{Mysqlnd, RawMysqlnd, method},
};
use crate::zend::{Class, Result, Value, engine, exception, symbol, sys};

pub static LINK: Class = Class::named("mysqli");
pub static STATEMENT: Class = Class::named("mysqli_stmt");
pub static RESULT: Class = Class::named("mysqli_result");
pub static WARNING: Class = Class::named("mysqli_warning");

/// `mysqli_object`, up to the engine's part.
#[repr(C)]
struct Object {
    resource: *const Resource,
    properties: *const sys::HashTable,
}
assert_layout!("mysqli": Object is mysqli_object { resource: ptr });

/// `MYSQLI_RESOURCE`.
#[repr(C)]
struct Resource {
    /// A `Link`, a `StatementHandle`, or mysqlnd's result.
    inner: *const c_void,
    info: *const c_void,
    status: c_uint,
}
assert_layout!("mysqli": Resource is MYSQLI_RESOURCE { inner: ptr, status });

const INITIALIZED: c_uint = 1;
const VALID: c_uint = 2;

/// The start of `MY_MYSQL`.
#[repr(C)]
struct Link {
    client: *mut sys::MYSQLND,
}
assert_layout!("mysqli": Link is MY_MYSQL { client: mysql });

/// The start of `MY_STMT`.
#[repr(C)]
struct StatementHandle {
    statement: *const sys::MYSQLND_STMT,
}
assert_layout!("mysqli": StatementHandle is MY_STMT { statement: stmt });

static LAYOUT: Layout = Layout::of("mysqli");

#[inline]
pub fn check_layout() -> Result<()> {
    if LAYOUT.matches(probe) { Ok(()) } else { Err(LAYOUT.refuse()) }
}

/// Follows a new link to mysqlnd's structs, and takes each step only if the last one has led where it should.
fn probe() -> bool {
    let is_table = |table: *const c_void, name| symbol::find(name).is_none_or(|known| ptr::eq(known, table));
    let leads_to_mysqlnd = |link: Value| {
        // SAFETY: the object has the size of its mirror, and the status shows that the resource is one.
        unsafe {
            let resource =
                (*link.container::<Object>()?).resource.as_ref().filter(|resource| resource.status == INITIALIZED)?;
            let inner = resource.inner.cast::<Link>().cast_mut().as_mut()?;
            let client = inner.client.as_ref()?;
            if !is_table(client.m.cast(), c"mysqlnd_mysqlnd_conn_methods") {
                return None;
            }
            let data = client.data.as_ref()?;
            if !is_table(data.m.cast(), c"mysqlnd_mysqlnd_conn_data_methods") || data.state.state != sys::CONN_ALLOCED {
                return None;
            }
            // mysqli would close it, which mysqlnd's statistics count as the end of a connection. It allows for a link without one.
            let client = std::mem::take(&mut inner.client);
            method!(*(*client).m, dtor(client));
            Some(true)
        }
    };
    [&LINK, &STATEMENT, &RESULT].into_iter().all(class_fits::<Object>)
        && engine::call_function("mysqli_init", &[])
            .is_none_or(|link| exception::catch(link).ok().and_then(leads_to_mysqlnd) == Some(true))
}

/// # Safety
/// The handle must be one of mysqli's objects.
unsafe fn resource(handle: &Value) -> Option<&Resource> {
    // SAFETY: by the contract, and the layout is checked. The object owns its resource.
    LAYOUT.matches(probe).then(|| unsafe { (*handle.container::<Object>()?).resource.as_ref() })?
}

pub fn statement(handle: &Value) -> Option<*mut sys::MYSQLND_STMT_DATA> {
    let handle = Some(handle).filter(|handle| handle.is_a(&STATEMENT))?;
    // SAFETY: the object is a statement, and keeps mysqlnd's alive.
    let data = unsafe { resource(handle)?.inner.cast::<StatementHandle>().as_ref()?.statement.as_ref()?.data };
    (!data.is_null()).then_some(data)
}

pub fn connection(handle: &Value) -> Option<RawMysqlnd> {
    // SAFETY: the class says which of mysqlnd's structs the chain ends in, and each keeps its connection alive.
    let connection = unsafe {
        if handle.is_a(&LINK) {
            resource(handle)?.inner.cast::<Link>().as_ref()?.client.as_ref()?.data
        } else if handle.is_a(&STATEMENT) {
            (*statement(handle)?).conn
        } else if handle.is_a(&RESULT) {
            resource(handle)?.inner.cast::<sys::MYSQLND_RES>().as_ref().filter(|result| !result.unbuf.is_null())?.conn
        } else {
            return None;
        }
    };
    (!connection.is_null()).then_some(connection)
}

/// Shows the handle's connection to `read`, which must not close the handle.
pub fn with_connection<T>(handle: &Value, read: impl FnOnce(&Mysqlnd) -> T) -> Option<T> {
    // SAFETY: the object keeps its connection alive, and whoever closes it waits for the turn.
    connection(handle).map(|connection| read(unsafe { Mysqlnd::of(connection) }))
}

/// Whether this is a link that has never logged in. Until then mysqli refuses every call but those that do.
pub fn is_new_link(handle: &Value) -> bool {
    // SAFETY: the object is a link.
    handle.is_a(&LINK) && unsafe { resource(handle) }.is_none_or(|resource| resource.status != VALID)
}

pub fn socket_of(handle: &Value) -> Option<i32> {
    with_connection(handle, Mysqlnd::socket)?
}

#[derive(Clone, Copy)]
pub struct Status {
    pub is_in_transaction: bool,
    pub awaits_reply: bool,
    pub commits_by_itself: bool,
    pub escapes_with_backslash: bool,
}

/// That of the handle's connection.
pub fn status(handle: &Value) -> Option<Status> {
    with_connection(handle, |connection| Status {
        is_in_transaction: connection.in_transaction(),
        awaits_reply: connection.is_busy(),
        commits_by_itself: connection.reports(sys::SERVER_STATUS_AUTOCOMMIT),
        escapes_with_backslash: connection.escapes_with_backslash(),
    })
}
