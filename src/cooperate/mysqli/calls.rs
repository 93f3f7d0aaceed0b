//! Calls on mysqli's links, statements and results.

use once_cell::sync::OnceCell;
use std::ffi::CString;

use super::{
    objects::{self, LINK, STATEMENT, WARNING, connection, is_new_link, socket_of, status, with_connection},
    outcome, settings, spare, writes,
};
use crate::cooperate::{
    call::{self, pass_on},
    client::{Act, Client, OnClient, drop_in_turn, subject},
    session::{
        self,
        link::{self, Link},
        outcome::Place,
        transaction::Standing,
    },
    texts::{self, Text},
};
use crate::libraries::mysqlnd::method;
use crate::pool::{Nanos, SECOND};
use crate::runtime::{OnInterrupt, Runtime, Task, now};
use crate::sql::{Charset, Dialect, Effects};
use crate::zend::{
    Result, Value, engine, exception, ini, sys,
    wrap::{WrappedCall, Wrapper},
};

#[derive(Clone, Copy)]
pub struct Mysqli;

impl Client for Mysqli {
    const NAME: &str = "a mysqli connection";
    const SHARES_TRANSACTIONS: bool = true;

    fn check_layout() -> Result<()> {
        objects::check_layout()
    }

    /// The constructors of statements, results and warnings are given what they belong to.
    fn handle(call: &WrappedCall) -> Option<Value> {
        let is_owner = |first: &&Value| first.is_a(&LINK) || first.is_a(&STATEMENT) && call.args.this().is_a(&WARNING);
        let given = call.args.get(0).filter(|_| call.args.function_name() == b"__construct").filter(is_owner);
        given.cloned().or_else(|| subject(call))
    }

    /// Logging in may replace a link's connection, so until then the object stands for it.
    fn connection(handle: &Value) -> Option<usize> {
        if is_new_link(handle) {
            return Some(handle.address());
        }
        connection(handle).map(|connection| connection as usize)
    }

    /// A statement or a result that has been closed no longer leads to its connection.
    fn is_engaged(handle: &Value) -> Option<bool> {
        let state = status(handle).map(|status| status.is_in_transaction || status.awaits_reply);
        state.or(handle.is_a(&LINK).then_some(false))
    }

    /// After a deadlock the server has rolled back, which only its next success says.
    fn standing(handle: &Value) -> Standing {
        const DEADLOCK: u32 = 1213;
        match with_connection(handle, |own| own.in_transaction() && own.error_number() != DEADLOCK) {
            Some(true) => Standing::Inside,
            None if !handle.is_a(&LINK) => Standing::Unknown,
            _ => Standing::Outside,
        }
    }

    fn awaits_reply(handle: &Value) -> Option<bool> {
        status(handle).map(|status| status.awaits_reply)
    }

    /// With autocommit off, another task's write would begin a transaction that it does not know of.
    fn is_set_up(handle: &Value) -> bool {
        status(handle).is_some_and(|status| !status.commits_by_itself)
    }

    fn proceed(call: &WrappedCall, task: &Task, handle: Option<&Value>) -> Result<()> {
        DESTRUCT.get_or_init(take_over_handlers);
        let name = call.args.function_name();
        let connects = name.ends_with(b"connect") || name == b"__construct" && call.args.this().is_a(&LINK);
        let run = || {
            // To other tasks, a link that is connecting again would look usable.
            if connects && handle.is_some_and(|link| link.is_a(&LINK) && !is_new_link(link)) {
                return pass_on(call);
            }
            match handle
                .filter(|handle| !connects && !is_new_link(handle))
                .and_then(|handle| Some((handle, connection(handle)?)))
            {
                Some((handle, raw)) => on_connection(call, task, handle, raw as usize),
                None => writes::proceed(call, task, None, Effects::empty()),
            }
        };
        if connects { spare::without_those_in_use(run) } else { run() }
    }

    fn roll_back(handle: &Value) -> Result<()> {
        if let Some(connection) = connection(handle)
            && status(handle).is_some_and(|status| status.is_in_transaction)
        {
            // SAFETY: the connection is alive, and this task has its turn. One that cannot roll back is closed.
            unsafe {
                let methods = &*(*connection).m;
                if method!(methods, query(connection, c"ROLLBACK".as_ptr(), 8)) != sys::PASS {
                    method!(methods, send_close(connection));
                }
            }
        }
        Ok(())
    }
}

impl Link for Mysqli {
    const OUTCOME: Place = outcome::OF_LINK;
    const ID_REMEDY: &str = "Read the insert_id of the link, or run both statements in one transaction";

    fn has_failed(handle: &Value) -> bool {
        with_connection(handle, |own| own.has_succeeded()) != Some(true)
    }

    fn has_made_id(handle: &Value, text: &Text) -> bool {
        !Self::has_failed(handle) && (text.asks_for_id || with_connection(handle, |own| own.insert_id()) != Some(0))
    }
}

fn text_of(call: &WrappedCall, method: &[u8], handle: &Value) -> Text {
    match method {
        b"query" | b"real_query" | b"multi_query" | b"execute_query" => given_text(call, handle),
        b"execute" if handle.is_a(&STATEMENT) => texts::prepared(handle.address(), b""),
        b"commit" | b"autocommit" => Effects::COMMITS.into(),
        b"begin_transaction" => (Effects::COMMITS | Effects::BEGINS).into(),
        b"rollback" | b"change_user" => Effects::ROLLS_BACK.into(),
        b"savepoint" => Effects::SAVEPOINT.into(),
        b"get_warnings" if with_connection(handle, |own| own.has_warnings()) == Some(true) => {
            Effects::AFTER_RUNS.into()
        }
        _ => Text::default(),
    }
}

/// That of the first string among the arguments of a function or a method.
fn given_text(call: &WrappedCall, handle: &Value) -> Text {
    let sql = (0..2).find_map(|position| call.args.get(position).filter(|given| given.is_string()));
    let charset = with_connection(handle, |connection| Charset::named_in(connection.charset_name()));
    Text::of(
        sql,
        Dialect::Mysql,
        charset.unwrap_or_default(),
        status(handle).is_none_or(|status| status.escapes_with_backslash),
    )
}

fn on_connection(call: &WrappedCall, task: &Task, handle: &Value, key: usize) -> Result<()> {
    let name = call.args.function_name();
    let name = name.strip_prefix(b"mysqli_").unwrap_or(name);
    let method = name.strip_prefix(b"stmt_").unwrap_or(name);
    // What is read of the connection from here on must be the task's own.
    session::Session::of(key).outcome.hand_over(&Mysqli::OUTCOME, handle);
    let text = text_of(call, method, handle);
    let changes = settings::changed_by(method, &text).filter(|_| Mysqli::awaits_reply(handle) == Some(false));
    let run = || {
        link::run::<Mysqli>(key, handle, &text, changes.as_deref(), |_| {
            writes::proceed(call, task, Some(handle), text.effects)
        })
    };
    let outcome = if handle.is_a(&STATEMENT) { outcome::of_statement(call, method, handle, run) } else { run() };
    if handle.is_a(&LINK) && connection(handle).is_none() {
        session::forget(key);
    }
    outcome
}

/// The calls that prepare a statement, whose effects must be known even if that happens before there are tasks.
pub fn prepare(call: &WrappedCall) -> Result<()> {
    OnClient(Act::Use, Mysqli).run(call)?;
    let statement = [subject(call), Some(call.result())].into_iter().flatten().find(|made| made.is_a(&STATEMENT));
    if let Some(statement) = statement {
        if call.result().is_object() || call.args.function_name() == b"__construct" {
            session::note_opened(statement.address());
        }
        texts::note_prepared(statement.address(), b"", given_text(call, &statement));
    }
    Ok(())
}

/// The calls that take a password.
pub fn log_in(call: &WrappedCall) -> Result<()> {
    OnClient(Act::Use, Mysqli).run(call).and_then(|()| exception::check())?;
    let link = Mysqli::handle(call).unwrap_or_else(|| call.result());
    let Some(connection) = connection(&link).filter(|_| !call.result().is_false()) else { return Ok(()) };
    let skipped = usize::from(call.args.get(0).is_some_and(|first| first.is_a(&LINK)));
    let is_new = !call.args.function_name().ends_with(b"change_user");
    if is_new {
        session::note_opened(connection as usize);
    }
    let given = call.args.given(skipped + 1 + usize::from(is_new));
    let password = given.cloned().or_else(|| engine::call_function("ini_get", &["mysqli.default_pw".into()])?.ok());
    let password = CString::new(password.as_ref().and_then(Value::as_bytes).unwrap_or_default());
    writes::note_login(connection, password.unwrap_or_default());
    Ok(())
}

/// `mysqli_poll()` keeps pointers into its arguments while it waits. So the wait comes first, and the call has no time left.
pub fn poll(call: &WrappedCall) -> Result<()> {
    let awaited = |(_, link): (Value, Value)| {
        status(&link).filter(|status| status.awaits_reply)?;
        Some(libc::pollfd { fd: socket_of(&link)?, events: libc::POLLIN, revents: 0 })
    };
    let number = |position| Nanos::try_from(call.args.get(position).map_or(Some(0), |number| number.long())?).ok();
    let (Some(runtime), Some(links), Some(seconds), Some(micros)) =
        (Runtime::active().filter(|_| ini::yields()), call.args.get(0).cloned(), number(3), number(4))
    else {
        return pass_on(call);
    };
    let mut sockets: Vec<_> = links.entries().filter_map(awaited).collect();
    let (task, limit) =
        (runtime.current(), seconds.saturating_mul(SECOND).saturating_add(micros.saturating_mul(1_000)));
    if limit > 0 && !sockets.is_empty() {
        call::call(&task, OnInterrupt::TimeOut, || runtime.poll(&task, &mut sockets, now().saturating_add(limit))).0?;
        (3..call.args.count()).for_each(|position| call.args.replace_int(position, 0));
    }
    pass_on(call)
}

static DESTRUCT: OnceCell<sys::zend_object_dtor_obj_t> = OnceCell::new();

/// Both classes have the engine's own destructor.
fn take_over_handlers() -> sys::zend_object_dtor_obj_t {
    outcome::take_over_properties();
    // SAFETY: mysqli's tables are writable, and `destruct` suits both classes.
    [&LINK, &STATEMENT].map(|class| unsafe { class.swap_handlers(|handlers| handlers.dtor_obj.replace(destruct)) }?)[0]
}

/// Freeing a link or a statement talks to the server. While another task has the connection, the object waits for its turn.
unsafe extern "C" fn destruct(object: *mut sys::zend_object) {
    // SAFETY: the engine passes a live object, and a destructor may keep it alive.
    let handle = unsafe {
        if let Some(Some(original)) = DESTRUCT.get() {
            original(object);
        }
        Value::share_object(object)
    };
    session::forget(handle.address());
    // SAFETY: the object keeps its connection alive.
    if let Some(last) = connection(&handle).filter(|raw| unsafe { (**raw).refcount } == 1) {
        session::forget(last as usize);
    }
    drop_in_turn::<Mysqli>(handle);
}
