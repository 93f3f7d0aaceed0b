//! Each task's database, options, login and last error on a client of phpredis.

use std::cell::Cell;

use super::{
    calls::{CLASSES, Redis},
    history::ClientHistory,
    sharing::{REDIS, REDIS_EXCEPTION},
    transactions::is_queueing,
};
use crate::cooperate::session::{Session, outcome::Place, settings::Configurable};
use crate::runtime::Runtime;
use crate::zend::{Result, Value, engine, exception, request_local, wrap::WrappedCall};

const DATABASE: &str = "database";
const LOGIN: &str = "login";
const OPTION: &str = "option ";
const READ_TIMEOUT: i64 = 3;
const SCAN: i64 = 4;

/// Goes past what a subclass has made of the method.
fn call_stock(client: &Value, method: &str, arguments: &[Value]) -> Result<Value> {
    CLASSES.into_iter().find(|class| client.is_a(class)).unwrap_or(&REDIS).call_on(client, method, arguments)
}

/// Takes a value as `getOption()` has given it. False if phpredis refuses.
pub fn restore_option(client: &Value, option: i64, value: &Value) -> Result<bool> {
    let set = |value: Value| call_stock(client, "setOption", &[option.into(), value]).map(|answer| !answer.is_false());
    match (option, value.long()) {
        // It is two switches, retrying and prefixing. Each is turned on by its bit, and off by 0 and by 3.
        (SCAN, Some(bits)) => Ok(set((bits & 1).into())? & set(if bits & 2 == 0 { 3_i64 } else { 2 }.into())?),
        // phpredis shows the default as zero, but takes a zero that is set later for no patience at all.
        (READ_TIMEOUT, _) if value.double() == Some(0.0) => {
            set(engine::call_function("ini_get", &["default_socket_timeout".into()]).transpose()?.unwrap_or_default())
        }
        _ => set(value.clone()),
    }
}

fn option_in(name: &str) -> Option<i64> {
    name.strip_prefix(OPTION)?.parse().ok()
}

impl Configurable for Redis {
    fn read(client: &Value, names: &[String]) -> Result<Option<Vec<Value>>> {
        let read = |name: &String| match option_in(name) {
            Some(option) => call_stock(client, "getOption", &[option.into()]),
            None if name == LOGIN => call_stock(client, "getAuth", &[]),
            None => Some(call_stock(client, "getDBNum", &[])?)
                .filter(|database| database.is_long())
                .ok_or_else(|| REDIS_EXCEPTION.throw("Redis server went away")),
        };
        names.iter().map(read).collect::<Result<_>>().map(Some)
    }

    fn write(client: &Value, name: &str, value: &Value) -> Result<bool> {
        let method = match option_in(name) {
            Some(option) => return restore_option(client, option, value),
            None if name == DATABASE => "select",
            // A connection cannot log out.
            None if !value.is_truthy() => return Ok(false),
            None => "auth",
        };
        // Inside `MULTI` it would be one of the queued commands.
        Ok(!is_queueing(client) && call_stock(client, method, std::slice::from_ref(value))?.is_true())
    }
}

/// phpredis keeps an error until it is cleared, and has no way to set one.
const LAST_ERROR: Place = Place {
    read: |client, left_out| {
        Some(stock_error(client)).filter(|error| !error.is_null()).or(left_out).unwrap_or_default()
    },
    put: |client, saved| {
        call_unwrapped(client, "clearLastError");
        saved.is_null()
    },
};

/// Reaches the error that the client itself has, past `last_error`.
fn call_unwrapped(client: &Value, method: &str) -> Value {
    Passing::with(|passing| passing.0.set(true));
    let answer = exception::set_aside(|| exception::ignore(call_stock(client, method, &[])));
    Passing::with(|passing| passing.0.set(false));
    answer.unwrap_or_default()
}

#[derive(Default)]
struct Passing(Cell<bool>);
request_local!(Passing);

fn stock_error(client: &Value) -> Value {
    call_unwrapped(client, "getLastError")
}

/// `getLastError()` and `clearLastError()`, which do not need the turn.
pub fn last_error(call: &WrappedCall) -> Result<()> {
    let client = call.args.this();
    match Session::find(client.address()).filter(|_| !Passing::with(|passing| passing.0.get())) {
        Some(session) if call.args.function_name() == b"clearLastError" => {
            session.outcome.replace(&LAST_ERROR, &client, Value::null());
            call.set_result(true);
        }
        session => {
            call.proceed();
            if let Some(own) = session.and_then(|session| session.outcome.hidden(&LAST_ERROR, &client)) {
                call.set_result(own);
            }
        }
    }
    Ok(())
}

/// The number in `rawCommand('select', …)`, of which phpredis takes no note.
fn raw_selection(call: &WrappedCall) -> Option<i64> {
    let is_raw = call.args.function_name().eq_ignore_ascii_case(b"rawcommand");
    call.args.get(0).filter(|_| is_raw)?.as_bytes().filter(|command| command.eq_ignore_ascii_case(b"select"))?;
    call.args.get(1).and_then(|number| number.long().or_else(|| number.text().parse().ok()))
}

fn changed_by(call: &WrappedCall) -> Option<String> {
    match call.args.function_name() {
        b"select" => Some(DATABASE.into()),
        b"auth" => Some(LOGIN.into()),
        b"setOption" => Some(format!("{OPTION}{}", call.args.get(0)?.long()?)),
        _ => raw_selection(call).map(|_| DATABASE.into()),
    }
}

/// Runs a command in the task's turn.
pub fn around(call: &WrappedCall, client: &Value, proceed: impl FnOnce() -> Result<()>) -> Result<()> {
    let (key, name, change) = (client.address(), call.args.function_name(), changed_by(call));
    let is_known = Session::find(key).is_some();
    let is_exempt =
        matches!(name, b"connect" | b"open" | b"close" | b"discard" | b"unwatch" | b"__construct" | b"__destruct");
    if is_exempt || !is_known && !Runtime::is_in_use() || !CLASSES[..2].iter().any(|class| client.is_a(class)) {
        return proceed();
    }
    // A pool lends a client without an error, and most borrowers neither make one nor change anything.
    if !is_known && change.is_none() && ClientHistory::exists(client) {
        let outcome = proceed();
        if (!call.result().is_truthy() || name == b"exec") && !stock_error(client).is_null() {
            Session::of(key).outcome.claim(Value::null());
        }
        return outcome;
    }
    Session::with(key, |session| {
        session.outcome.hand_over(&LAST_ERROR, client);
        session.settings.hand_over::<Redis>(client, change.as_slice(), true)?;
        proceed()?;
        if exception::check().is_err() {
            return Ok(());
        }
        if let Some(database) = raw_selection(call).filter(|_| call.result().is_truthy() && !call.result().is_object())
        {
            call_stock(client, "select", &[database.into()])?;
        }
        // If the server has gone, the task's next command says so.
        if change.is_some() {
            exception::ignore(session.settings.save_now::<Redis>(client));
        }
        Ok(())
    })
}
