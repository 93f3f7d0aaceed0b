//! The insert id, the counts and the errors that a link or a statement shows, as properties and through functions.

use std::{
    ffi::{c_int, c_void},
    ptr,
};

use once_cell::sync::OnceCell;

use super::objects::{LINK, STATEMENT, connection, statement};
use crate::cooperate::{
    client::subject,
    session::{Session, outcome::Place},
};
use crate::zend::{
    Result, Value, sys,
    wrap::{WrappedCall, Wrapper},
};

pub const OF_LINK: Place = Place {
    read: |handle, _| read(connection(handle).unwrap_or_default(), ptr::null_mut()),
    put: |handle, saved| put(connection(handle).unwrap_or_default(), ptr::null_mut(), saved),
};

const OF_STATEMENT: Place = Place {
    read: |handle, _| read(ptr::null_mut(), statement(handle).unwrap_or_default()),
    put: |handle, saved| put(ptr::null_mut(), statement(handle).unwrap_or_default(), saved),
};

fn read(connection: *mut sys::MYSQLND_CONN_DATA, statement: *mut sys::MYSQLND_STMT_DATA) -> Value {
    let mut saved = Value::null();
    // SAFETY: each pointer is null, or has just come from its object.
    unsafe { sys::ap_read_mysqlnd_outcome(connection, statement, saved.as_mut_ptr()) };
    saved
}

fn put(connection: *mut sys::MYSQLND_CONN_DATA, statement: *mut sys::MYSQLND_STMT_DATA, saved: &Value) -> bool {
    // SAFETY: as in `read`, which has made the value.
    unsafe { sys::ap_put_mysqlnd_outcome(connection, statement, saved.as_ptr()) };
    true
}

/// What a statement has once for all tasks, in the order of its session's traces.
const PARTS: [&str; 3] = ["the parameters", "the result variables", "the rows"];
const ROWS: usize = 2;

/// A task that has never made that part itself means the one that is there.
fn check(session: &Session, part: usize) -> Result<()> {
    let trace = Some(&session.traces[part]).filter(|trace| trace.was_made());
    let what = || format!("{} of this statement", PARTS[part]);
    trace
        .filter(|trace| !trace.is_own())
        .map_or(Ok(()), |trace| trace.check(&what(), "Prepare a statement in each task"))
}

/// Runs a method of a statement, in the task's turn.
pub fn of_statement(call: &WrappedCall, method: &[u8], handle: &Value, run: impl FnOnce() -> Result<()>) -> Result<()> {
    let has_values = || (0..2).any(|position| call.args.get(position).is_some_and(|given| given.is_array()));
    let (uses, makes): (&[usize], &[usize]) = match method {
        b"bind_param" => (&[], &[0]),
        b"bind_result" => (&[], &[1]),
        b"execute" if has_values() => (&[], &[0, ROWS]),
        b"execute" => (&[0], &[ROWS]),
        b"fetch" => (&[1, ROWS], &[]),
        b"get_result" | b"store_result" | b"data_seek" => (&[ROWS], &[]),
        _ => (&[], &[]),
    };
    Session::with(handle.address(), |session| {
        // Its own rows are gone already, and those that are there are another task's.
        if method == b"free_result" && session.traces[ROWS].was_made() && !session.traces[ROWS].is_own() {
            return Ok(());
        }
        uses.iter().try_for_each(|part| check(session, *part))?;
        session.outcome.hand_over(&OF_STATEMENT, handle);
        makes.iter().for_each(|part| session.traces[*part].note_change(true));
        run()
    })
}

/// Runs code that reads a link or a statement. `name` is that of the property or the function.
fn showing_own<T>(handle: &Value, name: &[u8], look: impl FnOnce() -> T) -> Result<T> {
    let is_statement = handle.is_a(&STATEMENT);
    let key = if is_statement { Some(handle.address()) } else { connection(handle).map(|raw| raw as usize) };
    let Some(session) = key.and_then(Session::find) else { return Ok(look()) };
    if is_statement && name.ends_with(b"num_rows") {
        check(&session, ROWS)?;
    }
    Ok(session.outcome.showing(if is_statement { &OF_STATEMENT } else { &OF_LINK }, handle, look))
}

/// A function such as `mysqli_insert_id()`.
pub struct Getter;

impl Wrapper for Getter {
    fn is_idle(&self) -> bool {
        !Session::are_any()
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        showing_own(&subject(call).unwrap_or_default(), call.args.function_name(), || call.proceed())
    }
}

/// mysqli's own, which are the same for both classes.
type Readers = (sys::zend_object_read_property_t, sys::zend_object_has_property_t, sys::zend_object_get_debug_info_t);
static READERS: OnceCell<Readers> = OnceCell::new();

pub fn take_over_properties() {
    let swap = |handlers: &mut sys::zend_object_handlers| {
        let stock = (handlers.read_property, handlers.has_property, handlers.get_debug_info);
        // Another thread may call ours at once.
        READERS.get_or_init(|| stock);
        handlers.read_property = Some(read_property);
        handlers.has_property = Some(has_property);
        handlers.get_debug_info = Some(show);
    };
    // SAFETY: mysqli's tables are writable, and the three functions suit both classes.
    _ = [&LINK, &STATEMENT].map(|class| unsafe { class.swap_handlers(swap) });
}

/// Any other property may run the code of a subclass, which may wait.
const PROPERTIES: [&[u8]; 10] = [
    b"affected_rows",
    b"insert_id",
    b"errno",
    b"error",
    b"error_list",
    b"sqlstate",
    b"info",
    b"warning_count",
    b"field_count",
    b"num_rows",
];

/// # Safety
/// The object and the name must be alive.
unsafe fn reading<T>(
    object: *mut sys::zend_object,
    name: *mut sys::zend_string,
    read: impl FnOnce() -> T,
) -> Result<T> {
    // SAFETY: by the contract.
    let name = unsafe { Value::string_bytes(name) };
    if !Session::are_any() || !PROPERTIES.contains(&name) {
        return Ok(read());
    }
    // SAFETY: by the contract.
    showing_own(&unsafe { Value::share_object(object) }, name, read)
}

unsafe extern "C" fn read_property(
    object: *mut sys::zend_object,
    name: *mut sys::zend_string,
    kind: c_int,
    cache: *mut *mut c_void,
    scratch: *mut sys::zval,
) -> *mut sys::zval {
    // SAFETY: these are the engine's arguments, and it expects its null with an exception.
    unsafe {
        let value =
            READERS.wait().0.and_then(|stock| reading(object, name, || stock(object, name, kind, cache, scratch)).ok());
        value.unwrap_or(&raw mut (*sys::executor()).uninitialized_zval)
    }
}

unsafe extern "C" fn has_property(
    object: *mut sys::zend_object,
    name: *mut sys::zend_string,
    kind: c_int,
    cache: *mut *mut c_void,
) -> c_int {
    // SAFETY: these are the engine's arguments.
    unsafe {
        READERS.wait().1.and_then(|stock| reading(object, name, || stock(object, name, kind, cache)).ok()).unwrap_or(0)
    }
}

unsafe extern "C" fn show(object: *mut sys::zend_object, is_temporary: *mut c_int) -> *mut sys::HashTable {
    // SAFETY: these are the engine's arguments. mysqli's handler reads only its own properties.
    unsafe {
        let shown = |stock: unsafe extern "C" fn(_, _) -> _| {
            showing_own(&Value::share_object(object), b"", || stock(object, is_temporary)).ok()
        };
        READERS.wait().2.and_then(shown).unwrap_or_default()
    }
}
