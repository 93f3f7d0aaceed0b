//! mysqli.

use std::{cell::RefCell, ffi::CString};

use foldhash::HashMap;
use once_cell::sync::OnceCell;

use super::{
    client::{Act, Client, OnClient, Turn, subject},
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

/// Whether the link has ever logged in. Until then mysqli refuses every call but those that do.
fn has_logged_in(link: &Value) -> bool {
    /// `MYSQLI_RESOURCE`, whose header is not installed.
    #[repr(C)]
    struct Resource {
        pointers: [usize; 2],
        status: u32,
    }
    const VALID: u32 = 2;
    // SAFETY: the struct around a link starts with a pointer to this, which may be null.
    link.container::<*const Resource>()
        .and_then(|object| unsafe { (*object).as_ref() })
        .is_some_and(|resource| resource.status == VALID)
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

    /// The constructors of statements and results are given their link.
    fn handle(call: &Wrapped) -> Option<Value> {
        let given = call.args.get(0).filter(|first| call.args.function_name() == b"__construct" && first.is_a(&LINK));
        given.cloned().or_else(|| subject(call))
    }

    /// Logging in may replace a link's connection, so until then the object stands for it.
    fn connection(handle: &Value) -> Option<usize> {
        if handle.is_a(&LINK) && !has_logged_in(handle) {
            return Some(handle.address());
        }
        connection(handle).map(|connection| connection as usize)
    }

    /// A statement or a result that has been closed no longer leads to its connection.
    fn is_engaged(handle: &Value) -> Option<bool> {
        let state = connection(handle).map(|connection| status(connection) != (false, false));
        state.or(handle.is_a(&LINK).then_some(false))
    }

    /// With autocommit off, another task's write would begin a transaction that it does not know of.
    fn is_set_up(handle: &Value) -> bool {
        // SAFETY: the object keeps its connection alive.
        connection(handle).is_some_and(|connection| unsafe {
            (*(*connection).upsert_status).server_status & sys::SERVER_STATUS_AUTOCOMMIT == 0
        })
    }

    fn proceed(call: &Wrapped, task: &Task, handle: Option<&Value>) -> Result<()> {
        DESTRUCT.get_or_init(take_over_destructors);
        let name = call.args.function_name();
        let connects = name.ends_with(b"connect") || name == b"__construct" && call.args.this().is_a(&LINK);
        // To other tasks, a link that is connecting again would look usable.
        if connects && handle.is_some_and(|link| link.is_a(&LINK) && has_logged_in(link)) {
            return Ok(call.proceed());
        }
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

/// Both classes have the engine's own destructor.
fn take_over_destructors() -> sys::zend_object_dtor_obj_t {
    [&LINK, &STATEMENT].map(|class| class.handlers()?.dtor_obj.replace(destruct))[0]
}

/// Freeing a link or a statement talks to the server. While another task has the connection, the object waits for its turn.
unsafe extern "C" fn destruct(object: *mut sys::zend_object) {
    // SAFETY: the engine passes a live object, and a destructor may keep it alive.
    let handle = unsafe {
        DESTRUCT.get().copied().flatten().inspect(|destruct| destruct(object));
        Value::share_object(object)
    };
    let Some(runtime) = Runtime::active() else { return };
    let Some(turn) = Mysqli::connection(&handle).and_then(Turn::find) else { return };
    if turn.turn.is_held_by_other(&runtime.current()) {
        runtime.clean_up_later(move || {
            let task = runtime.current();
            turn.turn.enter(runtime, &task, Mysqli::NAME)?;
            drop(handle);
            turn.turn.leave(runtime, &task);
            Ok(turn.forget_if_unused())
        });
    }
}
