//! Which objects refer to which `PGconn`. The structs are those of `php_pgsql.h`.
//!
//! Results, large objects and socket streams hold a bare pointer, and persistent links share one. The extension tells none
//! of them when a connection or a link goes, so this file does.

use std::{
    cell::RefCell,
    ffi::{CStr, CString, c_char, c_int, c_void},
    ptr,
};

use crate::cooperate::{persistent, session};
use crate::libraries::{
    layout::{Layout, assert_layout, class_fits, fits},
    libpq::{ACTIVE, CONNECTION_BAD, IN_FAILED_TRANSACTION, IN_TRANSACTION, Libpq, TUPLES_OK},
};
use crate::runtime::Runtime;
use crate::sql::Charset;
use crate::zend::{Array, Class, Shared, Value, engine, exception, pointers, request_local, symbol, sys};

pub static CONNECTION: Class = Class::named("PgSql\\Connection");
pub static RESULT: Class = Class::named("PgSql\\Result");
pub static LARGE_OBJECT: Class = Class::named("PgSql\\Lob");

/// `pgsql_link_handle`, up to the engine's part.
#[repr(C)]
struct Link {
    connection: usize,
    hash: *const sys::zend_string,
    notices: *mut sys::HashTable,
    is_persistent: u8,
}
assert_layout!("pgsql": Link is pgsql_link_handle { connection: conn, notices, is_persistent: persistent });

/// `pgsql_result_handle`, likewise.
#[repr(C)]
struct ResultHandle {
    connection: usize,
    result: *mut c_void,
    row: c_int,
}
assert_layout!("pgsql": ResultHandle is pgsql_result_handle { connection: conn, result });

/// `pgLofp`, likewise.
#[repr(C)]
struct LargeObject {
    connection: usize,
    descriptor: c_int,
}
assert_layout!("pgsql": LargeObject is pgLofp { connection: conn });

/// It is probed with the first link, before which none of these objects exists.
pub static LAYOUT: Layout = Layout::of("pgsql");

fn probe(link: &Value) -> bool {
    let is_known_to_libpq = || {
        let Some(process) = engine::call_function("pg_get_pid", std::slice::from_ref(link)) else { return Some(true) };
        // SAFETY: the object has the size of its mirror, and is open.
        let own = unsafe { (Libpq::get()?.PQbackendPID)((*link.container::<Link>()?).connection as _) };
        Some(exception::catch(process).ok()?.long()? == i64::from(own))
    };
    fits::<Link>(link)
        && class_fits::<ResultHandle>(&RESULT)
        && class_fits::<LargeObject>(&LARGE_OBJECT)
        && is_known_to_libpq() == Some(true)
        // SAFETY: the object has the size of its mirror. Only padding follows the flag, so another could come before it.
        && link.container::<Link>().is_some_and(|link| unsafe { ((*link).is_persistent != 0) == persistent::is_listed((*link).connection) })
}

/// The open links, each with its `PGconn`. Freeing a link takes it off.
#[derive(Default)]
struct Links(RefCell<Vec<(*mut Link, usize)>>);
request_local!(Links);

fn links_on(connection: usize) -> Vec<*mut Link> {
    let select =
        |links: &Links| links.0.borrow().iter().filter(|(_, own)| *own == connection).map(|(link, _)| *link).collect();
    Links::with_existing(select).unwrap_or_default()
}

/// Records a link that a connect has returned. False if its layout is unknown.
pub fn note_opened(link: &Value) -> bool {
    let is_known = LAYOUT.matches(|| probe(link));
    let object = link.address();
    if let (Some(connection), Some(link)) = (connection(link), link.container())
        && !links_on(connection).contains(&link)
    {
        session::note_opened(object);
        if links_on(connection).is_empty() {
            session::note_opened(connection);
        }
        Links::with(|links| links.0.borrow_mut().push((link, connection)));
    }
    is_known
}

/// Follows up on each link that the extension has closed since the last call.
pub fn note_closed() {
    // SAFETY: a link on the list has not been freed.
    let is_closed = |(link, _): &mut (*mut Link, usize)| unsafe { (**link).connection == 0 };
    let closed = Links::with_existing(|links| links.0.borrow_mut().extract_if(.., is_closed).collect::<Vec<_>>());
    for (link, connection) in closed.into_iter().flatten() {
        // SAFETY: as above.
        if unsafe { (*link).is_persistent } != 0 && persistent::is_listed(connection) {
            // SAFETY: the connection is open, and the link is one of its own.
            unsafe { send_notices_to(connection, links_on(connection).pop()) };
        } else if Runtime::existing().is_some() {
            note_gone(connection);
        }
    }
}

/// The connection has been freed. What still refers to it now counts as closed.
pub fn note_gone(connection: usize) {
    session::forget(connection);
    Links::with_existing(|links| links.0.borrow_mut().retain(|(_, own)| *own != connection));
    let classes = [&CONNECTION, &RESULT, &LARGE_OBJECT].map(Class::ptr);
    // SAFETY: all three mirrors start with the connection, which is also all the private data of such a stream. The
    // extension and libpq accept a null one.
    unsafe {
        for handle in 1..(*sys::executor()).objects_store.top {
            let object = sys::ap_object_at(handle);
            if !object.is_null() && classes.contains(&(*object).ce) {
                let own = object.byte_sub((*(*object).handlers).offset as usize).cast::<usize>();
                if *own == connection {
                    *own = 0;
                }
            }
        }
        for resource in pointers::<sys::zend_resource>(&raw mut (*sys::executor()).regular_list) {
            if (*resource).type_ == sys::php_file_le_stream()
                && let Some(stream) = (*resource).ptr.cast::<sys::php_stream>().as_mut()
                && stream.abstract_ as usize == connection
                && CStr::from_ptr((*stream.ops).label) == c"PostgreSQL link"
            {
                stream.abstract_ = ptr::null_mut();
            }
        }
    }
}

/// The extension stores a connection's notices in the link that was opened last, even after that has been freed.
///
/// # Safety
/// The connection must be open, and the link one that is on it.
unsafe fn send_notices_to(connection: usize, link: Option<*mut Link>) {
    unsafe extern "C" fn ignore(_: *mut c_void, _: *const c_char) {}
    let Some(libpq) = Libpq::get() else { return };
    // SAFETY: by the contract. Without a processor, the call only returns the present one.
    unsafe {
        let present = (libpq.PQsetNoticeProcessor)(connection as _, None, ptr::null_mut());
        let processor = if link.is_some() { present } else { Some(ignore as _) };
        (libpq.PQsetNoticeProcessor)(connection as _, processor, link.unwrap_or_default().cast());
    }
}

/// The notices of the next query belong to the link that makes it.
pub fn claim_notices(handle: &Value) {
    if let Some(connection) = persistent_connection(handle) {
        // SAFETY: the handle is an open link on that connection.
        unsafe { send_notices_to(connection, handle.container()) }
    }
}

/// The `PGconn` of a link, a result or a large object, while it is open. An integer stands for a persistent connection.
pub fn connection(handle: &Value) -> Option<usize> {
    if handle.is_a(&CONNECTION) || handle.is_a(&RESULT) || handle.is_a(&LARGE_OBJECT) {
        // SAFETY: the layout is checked, and all three mirrors start with the connection.
        (!LAYOUT.differs()).then(|| Some(unsafe { *handle.container::<usize>()? }))?.filter(|address| *address != 0)
    } else {
        handle.long().map(|address| address as usize).filter(|address| persistent::is_listed(*address))
    }
}

fn persistent_connection(link: &Value) -> Option<usize> {
    let (connection, mirror) = (link.is_a(&CONNECTION).then(|| connection(link))??, link.container::<Link>()?);
    // SAFETY: the object is a link, and the layout is checked.
    (unsafe { (*mirror).is_persistent } != 0).then_some(connection)
}

/// Whether this is a link that shares its connection with another.
pub fn is_shared(link: &Value) -> bool {
    persistent_connection(link).is_some_and(|connection| links_on(connection).len() > 1)
}

/// The link whose freeing would close the connection of a result or a large object.
pub fn owner(handle: &Value) -> Option<Value> {
    let link = *links_on(connection(handle)?).first()?;
    // SAFETY: the link is open, so it is not being freed, and the engine's part follows its mirror.
    Some(unsafe { Value::share_object(link.add(1).cast()) })
}

/// Runs `body` while the result has no connection, so that the extension can answer only from its cache.
pub fn disconnected(result: &Value, body: impl FnOnce()) {
    let Some(rows) = result.container::<ResultHandle>().filter(|_| result.is_a(&RESULT) && !LAYOUT.differs()) else {
        return body();
    };
    // SAFETY: the object is a result, which the value keeps alive. libpq fails a query on a null connection.
    let connection = unsafe { ptr::replace(&raw mut (*rows).connection, 0) };
    body();
    // SAFETY: as above.
    unsafe { (*rows).connection = connection };
}

/// Whether a column of the result comes straight from a table.
pub fn has_table(result: &Value, column: i64) -> bool {
    let rows = result.container::<ResultHandle>().filter(|_| result.is_a(&RESULT) && !LAYOUT.differs());
    // SAFETY: the object is a result. libpq accepts a null one, and checks the number.
    rows.zip(Libpq::get()).is_some_and(|(rows, libpq)| unsafe { (libpq.PQftable)((*rows).result, column as _) } != 0)
}

pub fn status(handle: &Value) -> Option<c_int> {
    // SAFETY: the address is that of an open connection.
    Some(unsafe { (Libpq::get()?.PQtransactionStatus)(connection(handle)? as _) })
}

pub fn charset(handle: &Value) -> Charset {
    let Some((libpq, connection)) = Libpq::get().zip(connection(handle)) else { return Charset::default() };
    // SAFETY: the connection is open, and libpq returns null or a C string.
    let name = unsafe { symbol::copy((libpq.PQparameterStatus)(connection as _, c"client_encoding".as_ptr())) };
    Charset::named_in(name.unwrap_or_default().to_bytes())
}

/// Whether the connection is in a transaction or has a reply to come.
pub fn is_engaged(handle: &Value) -> bool {
    matches!(status(handle), Some(ACTIVE | IN_TRANSACTION | IN_FAILED_TRANSACTION))
}

/// The task must have the turn.
pub fn roll_back(handle: &Value) {
    if let (Some(IN_TRANSACTION | IN_FAILED_TRANSACTION), Some(libpq), Some(connection)) =
        (status(handle), Libpq::get(), connection(handle))
    {
        let _owner = owner(handle);
        // SAFETY: the connection is open, and its link cannot be freed meanwhile.
        unsafe { (libpq.PQclear)((libpq.PQexec)(connection as _, c"ROLLBACK".as_ptr())) };
    }
}

/// Runs a query of our own, in the task's turn. `None` if it fails.
pub fn first_column(handle: &Value, sql: &str) -> Option<Vec<String>> {
    let (libpq, connection, sql, _owner) = (Libpq::get()?, connection(handle)?, CString::new(sql).ok()?, owner(handle));
    // SAFETY: the connection is open, and its link cannot be freed meanwhile. libpq accepts a null result.
    unsafe {
        let result = (libpq.PQexec)(connection as _, sql.as_ptr());
        let values = (0..(libpq.PQntuples)(result)).map(|row| symbol::text((libpq.PQgetvalue)(result, row, 0)));
        let column = ((libpq.PQresultStatus)(result) == TUPLES_OK).then(|| values.collect());
        (libpq.PQclear)(result);
        column
    }
}

/// Throws away the replies that are to come. Until then libpq does not tell whether a transaction is open.
pub fn drain(handle: &Value) {
    if status(handle) == Some(ACTIVE) {
        first_column(handle, "");
    }
}

/// As `pg_last_error()` gives it.
pub fn last_error(handle: &Value) -> Value {
    // SAFETY: the address is that of an open connection, whose message is a C string.
    let message =
        |(libpq, connection): (&Libpq, usize)| unsafe { symbol::copy((libpq.PQerrorMessage)(connection as _)) };
    Value::bytes(Libpq::get().zip(connection(handle)).and_then(message).unwrap_or_default().to_bytes().trim_ascii_end())
}

/// Gives a link those notices, and returns its former ones. A link that has never had any keeps none.
pub fn swap_notices(link: &Value, notices: Array) -> Array {
    let mirror = link.container::<Link>().filter(|_| link.is_a(&CONNECTION) && !LAYOUT.differs());
    // SAFETY: the object is a link, and the layout is checked. Both tables are on the heap and have one owner.
    match mirror.map(|mirror| unsafe { (*mirror).notices }).filter(|own| !own.is_null()) {
        // SAFETY: as above.
        Some(own) => unsafe { ptr::swap(own, notices.table()) },
        None => return Array::new(),
    }
    notices
}

pub fn socket(handle: &Value) -> Option<c_int> {
    let connection = connection(Some(handle).filter(|handle| handle.is_a(&CONNECTION))?)?;
    // SAFETY: the address is that of an open connection.
    Some(unsafe { (Libpq::get()?.PQsocket)(connection as _) }).filter(|socket| *socket >= 0)
}

struct DeadLink(*mut c_void);

impl Drop for DeadLink {
    fn drop(&mut self) {
        if let Some(libpq) = Libpq::get() {
            // SAFETY: the connection is ours, and the sweep comes after every object that refers to it.
            unsafe { (libpq.PQfinish)(self.0) }
        }
    }
}

/// At the request's end the extension would raise a notice for a persistent link that an interruption has broken, and free
/// it under its objects.
pub fn drop_dead_persistent_links() {
    unsafe extern "C" fn is_dead(connection: *mut c_void) -> bool {
        // SAFETY: a resource of this kind holds a `PGconn`.
        Libpq::get().is_some_and(|libpq| unsafe { (libpq.PQstatus)(connection) } == CONNECTION_BAD)
    }
    // SAFETY: the extension's destructor accepts a null connection, as libpq does.
    while let Some(link) = unsafe { sys::ap_take_persistent(c"pgsql link persistent".as_ptr(), Some(is_dead)).as_mut() }
    {
        std::mem::forget(Shared::new(DeadLink(link)));
    }
}
