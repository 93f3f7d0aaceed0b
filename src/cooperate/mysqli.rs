//! mysqli.

use std::{cell::RefCell, ffi::CString};

use foldhash::HashMap;
use once_cell::sync::OnceCell;

use super::{
    client::{Act, Client, OnClient, Turn},
    mysqlnd::{Connection, Kill, socket},
};
use crate::pool::{Nanos, SECOND};
use crate::runtime::{OnInterrupt, Runtime, Task, now};
use crate::zend::{
    Class, Result, Value, engine, exception, ini, request_local, sys,
    wrap::{Wrapped, Wrapper},
};

pub(super) static LINK: Class = Class::named("mysqli");
pub(super) static STATEMENT: Class = Class::named("mysqli_stmt");
pub(super) static RESULT: Class = Class::named("mysqli_result");

pub(super) struct Mysqli;

fn connection(handle: &Value) -> Option<Connection> {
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

pub(super) fn socket_of(handle: &Value) -> Option<i32> {
    // SAFETY: the object keeps its connection alive.
    unsafe { socket(connection(handle)?) }
}

/// Whether it is in a transaction, and whether it has a reply to come.
fn status(connection: Connection) -> (bool, bool) {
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

    fn proceed(call: &Wrapped, task: &Task, handle: Option<&Value>) -> Result<()> {
        super::call(task, Self::ON_INTERRUPT, || call.proceed()).1.inspect_err(|_| _ = handle.and_then(stop_on_server))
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

/// By connection, for stopping its query on the server.
#[derive(Default)]
struct Passwords(RefCell<HashMap<Connection, CString>>);
request_local!(Passwords);

/// The calls that take a password.
pub(super) fn log_in(call: &Wrapped) -> Result<()> {
    OnClient(Act::Use, Mysqli).run(call).and_then(|()| exception::check())?;
    let link = Mysqli::handle(call).unwrap_or_else(|| call.result().clone());
    let Some(connection) = connection(&link).filter(|_| !call.result().is_false()) else { return Ok(()) };
    let skipped = usize::from(call.args.get(0).is_some_and(|first| first.is_a(&LINK)));
    let given = call.args.given(skipped + if call.args.function_name().ends_with(b"change_user") { 1 } else { 2 });
    let password = given.cloned().or_else(|| engine::call_function("ini_get", &["mysqli.default_pw".into()])?.ok());
    let password = CString::new(password.as_ref().and_then(Value::as_bytes).unwrap_or_default());
    Ok(drop(Passwords::get().0.borrow_mut().insert(connection, password.unwrap_or_default())))
}

fn stop_on_server(handle: &Value) -> Option<()> {
    // SAFETY: the object keeps its connection alive. The name of the user is set once it has logged in.
    let connection = connection(handle).filter(|connection| unsafe { !(**connection).username.s.is_null() })?;
    let password = Passwords::existing()?.0.borrow().get(&connection).cloned()?;
    // SAFETY: as above.
    let kill = unsafe { Kill::of(connection, Some(password)) };
    Some(Runtime::get().clean_up_later(|| kill.carry_out()))
}

/// `mysqli_poll()` keeps pointers into its arguments while it waits. So the wait comes first, and the call has no time left.
pub(super) fn poll(call: &Wrapped) -> Result<()> {
    let awaited = |(_, link): (Value, Value)| {
        connection(&link).filter(|connection| status(*connection).1)?;
        Some(libc::pollfd { fd: socket_of(&link)?, events: libc::POLLIN, revents: 0 })
    };
    let number = |position| Nanos::try_from(call.args.get(position).map_or(Some(0), |number| number.long())?).ok();
    let (Some(runtime), Some(links), Some(seconds), Some(micros)) =
        (Runtime::active().filter(|_| ini::yields()), call.args.get(0).cloned(), number(3), number(4))
    else {
        return Ok(call.proceed());
    };
    let mut sockets: Vec<_> = links.entries().filter_map(awaited).collect();
    let (task, limit) =
        (runtime.current(), seconds.saturating_mul(SECOND).saturating_add(micros.saturating_mul(1_000)));
    if limit > 0 && !sockets.is_empty() {
        super::call(&task, OnInterrupt::TimeOut, || runtime.poll(&task, &mut sockets, now().saturating_add(limit))).0?;
        (3..call.args.count()).for_each(|position| call.args.replace_int(position, 0));
    }
    Ok(call.proceed())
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
