//! mysqli.

use once_cell::sync::OnceCell;

use super::client::{Client, Turn};
use crate::runtime::Runtime;
use crate::zend::{Class, Result, Value, sys, wrap::Wrapped};

pub(super) static LINK: Class = Class::named("mysqli");
pub(super) static STATEMENT: Class = Class::named("mysqli_stmt");
pub(super) static RESULT: Class = Class::named("mysqli_result");

pub(super) struct Mysqli;

fn connection(handle: &Value) -> Option<*mut sys::MYSQLND_CONN_DATA> {
    let first = |address: *mut ()| {
        // SAFETY: each struct on the way from a mysqli object to mysqlnd's starts with the pointer to the next.
        (!address.is_null()).then(|| unsafe { *address.cast::<*mut ()>() }).filter(|next| !next.is_null())
    };
    let inner = || first(first(handle.container::<()>()?)?);
    // SAFETY: the class says which of mysqlnd's structs the chain ends in, and each keeps its connection alive.
    let connection = unsafe {
        if handle.is_a(&LINK) {
            (*first(inner()?)?.cast::<sys::MYSQLND>()).data
        } else if handle.is_a(&STATEMENT) {
            (*first(inner()?)?.cast::<sys::MYSQLND_STMT>()).data.as_ref()?.conn
        } else if handle.is_a(&RESULT) {
            Some(&*inner()?.cast::<sys::MYSQLND_RES>()).filter(|result| !result.unbuf.is_null())?.conn
        } else {
            return None;
        }
    };
    (!connection.is_null()).then_some(connection)
}

/// The socket of a mysqlnd connection, while it has one.
///
/// # Safety
/// The connection must be alive.
pub unsafe fn socket(connection: *mut sys::MYSQLND_CONN_DATA) -> Option<i32> {
    // SAFETY: mysqlnd's stream is null or a socket stream, whose private data starts with this struct.
    let socket = unsafe {
        (*(*(*(*connection).vio).data).stream.as_ref()?.abstract_.cast::<sys::php_netstream_data_t>()).socket
    };
    (socket >= 0).then_some(socket)
}

pub(super) fn socket_of(handle: &Value) -> Option<i32> {
    // SAFETY: the object keeps its connection alive.
    unsafe { socket(connection(handle)?) }
}

/// Whether it is in a transaction, and whether it has a reply to come.
fn status(connection: *mut sys::MYSQLND_CONN_DATA) -> (bool, bool) {
    // SAFETY: the connection is alive.
    let (state, flags) = unsafe { ((*connection).state.state, (*(*connection).upsert_status).server_status) };
    let is_open = !matches!(state, sys::CONN_ALLOCED | sys::CONN_QUIT_SENT);
    (is_open && flags & sys::SERVER_STATUS_IN_TRANS != 0, is_open && state != sys::CONN_READY)
}

impl Client for Mysqli {
    const NAME: &str = "a mysqli connection";

    fn connection(handle: &Value) -> Option<usize> {
        connection(handle).map(|connection| connection as usize)
    }

    fn is_engaged(handle: &Value) -> Option<bool> {
        Some(connection(handle).is_some_and(|connection| status(connection) != (false, false)))
    }

    fn roll_back(handle: &Value) -> Result<()> {
        if let Some(connection) = connection(handle).filter(|connection| status(*connection).0) {
            // SAFETY: the connection is alive, and this task has its turn. One that cannot roll back is closed.
            unsafe {
                let methods = &*(*connection).m;
                if methods.query.is_none_or(|query| query(connection, c"ROLLBACK".as_ptr(), 8) != sys::PASS) {
                    methods.send_close.inspect(|close| _ = close(connection));
                }
            }
        }
        Ok(())
    }

    fn after(call: &Wrapped, handle: Option<&Value>) {
        if let Some(statement) = handle.into_iter().chain([call.result()]).find(|value| value.is_a(&STATEMENT)) {
            // SAFETY: mysqli's table of handlers is writable, and the replacement calls what it replaces.
            DESTRUCT.get_or_init(|| unsafe {
                (*(*statement.object_ptr().unwrap_or_default()).handlers.cast_mut()).dtor_obj.replace(destruct)
            });
        }
    }
}

static DESTRUCT: OnceCell<sys::zend_object_dtor_obj_t> = OnceCell::new();

/// Freeing a statement talks to the server. While another task has the connection, the statement waits for its turn.
unsafe extern "C" fn destruct(object: *mut sys::zend_object) {
    // SAFETY: the engine passes a live object, and a destructor may keep it alive.
    let statement = unsafe {
        DESTRUCT.get().copied().flatten().inspect(|destruct| destruct(object));
        Value::share_object(object)
    };
    let Some(runtime) = Runtime::active().filter(|_| statement.is_a(&STATEMENT)) else { return };
    let Some(turn) = Mysqli::connection(&statement).and_then(Turn::find) else { return };
    if turn.turn.is_held_by_other(&runtime.current()) {
        runtime.clean_up_later(move || {
            let task = runtime.current();
            turn.turn.enter(runtime, &task, Mysqli::NAME)?;
            drop(statement);
            turn.turn.leave(runtime, &task);
            Ok(turn.forget_if_unused())
        });
    }
}
