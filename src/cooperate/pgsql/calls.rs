//! Calls on PostgreSQL's links, results and large objects.

use super::{
    links::{self, CONNECTION, LARGE_OBJECT, LAYOUT, RESULT},
    outcome,
    settings::ROLE,
};
use crate::cooperate::{
    call::{self, pass_on},
    cancel::CancelKey,
    client::{Act, Client, OnClient},
    session::{
        self, Session,
        link::{self, Link},
        outcome::Place,
        transaction::{self, Standing},
    },
    texts::{self, Text},
    write::{CHECK_TIMEOUT, Writing},
};
use crate::libraries::libpq::{ACTIVE, IDLE, IN_FAILED_TRANSACTION, IN_TRANSACTION};
use crate::runtime::{OnInterrupt, Runtime, Task, system};
use crate::sql::{Dialect, Effects, Stake, Transaction};
use crate::zend::{
    Result, Slot, Value,
    exception::{self, ERROR},
    request_local,
    wrap::{WrappedCall, Wrapper},
};

/// The connection that calls without one use. This mirrors the extension's own record, which it does not export.
#[derive(Default)]
pub struct DefaultLink(pub Slot<Value>);
request_local!(DefaultLink);

pub fn forget_default_link() {
    DefaultLink::with_existing(|link| link.0.take());
}

#[derive(Clone, Copy)]
pub struct PgClient;

impl Client for PgClient {
    const NAME: &str = "a PostgreSQL connection";
    const SHARES_TRANSACTIONS: bool = true;

    fn check_layout() -> Result<()> {
        if LAYOUT.differs() { Err(LAYOUT.refuse()) } else { Ok(()) }
    }

    fn handle(call: &WrappedCall) -> Option<Value> {
        let given = call
            .args
            .get(0)
            .filter(|first| first.is_a(&CONNECTION) || first.is_a(&LARGE_OBJECT) || first.is_a(&RESULT));
        given.cloned().or_else(|| DefaultLink::with_existing(|link| link.0.get())?)
    }

    fn connection(handle: &Value) -> Option<usize> {
        links::connection(handle)
    }

    fn is_engaged(handle: &Value) -> Option<bool> {
        Some(links::is_engaged(handle))
    }

    fn standing(handle: &Value) -> Standing {
        match links::status(handle) {
            Some(ACTIVE) => Standing::Unknown,
            Some(IN_TRANSACTION) => Standing::Inside,
            Some(IN_FAILED_TRANSACTION) => Standing::Failed,
            _ => Standing::Outside,
        }
    }

    fn awaits_reply(handle: &Value) -> Option<bool> {
        Some(links::status(handle) == Some(ACTIVE))
    }

    fn proceed(call: &WrappedCall, task: &Task, handle: Option<&Value>) -> Result<()> {
        let _owner = handle.filter(|handle| !handle.is_a(&CONNECTION)).and_then(links::owner);
        if let Some(handle) = handle {
            links::claim_notices(handle);
        }
        let Some((handle, connection)) = handle.and_then(|handle| Some((handle, links::connection(handle)?))) else {
            return send(call, task, None, Effects::empty());
        };
        let text = text_of(call, handle, connection);
        let changes = changed_by(call, &text);
        let run = || {
            link::run::<Self>(connection, handle, &text, changes.as_deref(), |session| {
                if changes.is_some() && !is_local(call) {
                    session.outcome.note_replaced();
                }
                if name_of(call).ends_with(b"prepare") && argument(call, 0).and_then(Value::as_bytes) == Some(b"") {
                    session.settings.is_changing.set(true);
                }
                send(call, task, Some(handle), text.effects)
            })
        };
        if !handle.is_a(&CONNECTION) {
            return run();
        }
        let outcome = Session::with(handle.address(), |session| {
            session.outcome.hand_over(&outcome::NOTICES, handle);
            run()
        });
        if links::connection(handle).is_none() {
            session::forget(handle.address());
        }
        outcome
    }

    fn roll_back(handle: &Value) -> Result<()> {
        if links::connection(handle).is_some_and(transaction::is_open) {
            links::drain(handle);
        }
        links::roll_back(handle);
        Ok(())
    }

    fn closed_late() {
        links::note_closed();
    }
}

/// For a link that goes back to a pool, where no reply is of use to the next task.
pub fn drain_and_roll_back(link: &Value) -> Result<()> {
    links::drain(link);
    PgClient::roll_back(link)
}

impl Link for PgClient {
    const OUTCOME: Place = outcome::ERROR;
    const ID_REMEDY: &str = "Use RETURNING, or run both statements in one transaction";

    fn has_failed(handle: &Value) -> bool {
        links::last_error(handle).is_truthy()
    }

    fn has_made_id(handle: &Value, text: &Text) -> bool {
        text.asks_for_id && !Self::has_failed(handle)
    }
}

/// Runs a call so that its query can be stopped, and the outcome of its write is known.
fn send(call: &WrappedCall, task: &Task, handle: Option<&Value>, effects: Effects) -> Result<()> {
    // SAFETY: the address is that of an open connection.
    let key = handle.and_then(links::connection).and_then(|connection| unsafe { CancelKey::of(connection as _) });
    let link = handle.and_then(|handle| Some((handle, links::connection(handle)?)));
    let stake = link.and_then(|(handle, connection)| stake_of(call, handle, connection, effects));
    let outcome = match link.zip(stake) {
        None => call::call(task, OnInterrupt::Detach, || call.proceed()).1,
        Some(((handle, connection), stake)) => {
            // SAFETY: this is called only while the call waits on that connection.
            let stop = move |socket| unsafe { CancelKey::stop_query(connection as _, socket) };
            let writing = Writing::new(stake, CHECK_TIMEOUT, links::socket(handle), stop);
            let body = || {
                call.proceed();
                let is_lost = links::status(handle).is_some_and(|status| status > IN_FAILED_TRANSACTION);
                // `pg_get_result()` returns an error as a result.
                let is_error = call.result().is_false() || is_lost && call.args.function_name() == b"pg_get_result";
                ((), writing.answer(!is_error && exception::check().is_ok(), is_lost, || Some(true)))
            };
            writing.run(task, OnInterrupt::Detach, body).1
        }
    };
    if let Some((handle, connection)) = link {
        texts::note_unanswered(connection, stake.filter(|_| links::status(handle) == Some(ACTIVE)));
    }
    if let (Some(socket), Some(key)) = (task.call.detached.take(), key.filter(|_| stake != Some(Stake::Commit))) {
        Runtime::get().clean_up_later(key.send(Some(socket)));
    }
    outcome
}

/// The arguments that follow the connection, which some functions allow to be left out.
fn argument<'a>(call: &'a WrappedCall, position: usize) -> Option<&'a Value> {
    call.args.get(position + usize::from(call.args.get(0)?.is_a(&CONNECTION)))
}

fn name_of<'a>(call: &'a WrappedCall) -> &'a [u8] {
    &call.args.function_name()[b"pg_".len()..]
}

fn given_text(call: &WrappedCall, position: usize, handle: &Value) -> Text {
    Text::of(argument(call, position), Dialect::Pgsql, links::charset(handle), false)
}

fn text_of(call: &WrappedCall, handle: &Value, connection: usize) -> Text {
    match name_of(call) {
        b"query" | b"exec" | b"query_params" | b"send_query" | b"send_query_params" => given_text(call, 0, handle),
        b"execute" | b"send_execute" => {
            let name = argument(call, 0).and_then(Value::as_bytes).unwrap_or_default();
            Text { is_unnamed: name.is_empty(), ..texts::prepared(connection, name) }
        }
        // Its settings are read now, because that would replace an unnamed statement.
        b"prepare" | b"send_prepare" => Text { settings: given_text(call, 1, handle).settings, ..Effects::RUNS.into() },
        b"insert" | b"copy_from" => Text { asks_for_id: true, ..(Effects::WRITES | Effects::MAKES_ID).into() },
        b"update" | b"delete" => (Effects::WRITES | Effects::MAKES_ID).into(),
        b"change_password" | b"lo_create" | b"lo_unlink" | b"locreate" | b"lounlink" => Effects::WRITES.into(),
        b"connection_reset" => Effects::ROLLS_BACK.into(),
        _ => Text::default(),
    }
}

/// Whether it depends on the settings, and sends nothing.
fn is_local(call: &WrappedCall) -> bool {
    name_of(call).starts_with(b"escape_")
        || matches!(name_of(call), b"client_encoding" | b"clientencoding" | b"parameter_status")
}

/// The settings that a call may change. `None` for one that only goes on with an exchange, or ends it.
fn changed_by(call: &WrappedCall, text: &Text) -> Option<Vec<String>> {
    let given = |name: &str| {
        let value = argument(call, 1)?.at(name.strip_prefix('$')?.parse::<i64>().ok()? - 1)?;
        Some(String::from_utf8_lossy(value.as_bytes()?).to_ascii_lowercase())
    };
    match name_of(call) {
        b"get_result" | b"get_notify" | b"consume_input" | b"flush" | b"connection_busy" | b"cancel_query"
        | b"close" => None,
        b"put_line" | b"end_copy" | b"put_copy_data" | b"put_copy_end" | b"connect_poll" | b"set_chunked_rows_size" => {
            None
        }
        // Any name makes the others be read again afterwards.
        b"connection_reset" => Some(vec![ROLE.into()]),
        b"set_client_encoding" | b"setclientencoding" => Some(vec!["client_encoding".into()]),
        _ => Some(text.settings.iter().map(|name| given(name).unwrap_or_else(|| name.to_string())).collect()),
    }
}

fn stake_of(call: &WrappedCall, handle: &Value, connection: usize, effects: Effects) -> Option<Stake> {
    let (status, socket) = (links::status(handle)?, links::socket(handle)?);
    if matches!(name_of(call), b"cancel_query" | b"connection_reset") {
        return None;
    }
    let stake = |is_open| effects.stake(|| Transaction::of(is_open, false));
    match status {
        // While a result is unread, libpq does not tell whether a transaction is open.
        ACTIVE if !effects.is_empty() => stake(false).or(stake(true)),
        ACTIVE => texts::unanswered(connection),
        _ => stake(status != IDLE).filter(|_| !system::has_hung_up(socket)),
    }
}

/// `pg_prepare()` and `pg_send_prepare()`, whose effects must be known even if they run before there are tasks.
pub fn prepare(call: &WrappedCall) -> Result<()> {
    OnClient(Act::Use, PgClient).run(call)?;
    if let Some(handle) = PgClient::handle(call).filter(|_| call.result().is_truthy())
        && let Some((connection, name)) = links::connection(&handle).zip(argument(call, 0).and_then(Value::as_bytes))
    {
        texts::note_prepared(connection, name, given_text(call, 1, &handle));
    }
    Ok(())
}

/// `pg_field_type()` and `pg_field_table()`, which ask the server for a name unless the extension remembers it.
pub fn look_up_name(call: &WrappedCall) -> Result<()> {
    let Some(result) = call.args.get(0).filter(|first| first.is_a(&RESULT) && Runtime::existing().is_some()) else {
        return pass_on(call);
    };
    let column = call.args.get(1).and_then(|column| column.long());
    let has_failed = || {
        let answer = call.result();
        answer.as_bytes() == Some(b"")
            || answer.is_false() && column.is_none_or(|column| links::has_table(result, column))
    };
    // Converting other arguments may run an error handler, which must not find the result without its connection.
    if column.is_some() && call.args.get(2).is_none_or(|flag| flag.is_bool()) && !LAYOUT.differs() {
        links::disconnected(result, || call.proceed());
        exception::check()?;
        if !has_failed() {
            return Ok(());
        }
    }
    OnClient(Act::Use, PgClient).run(call)?;
    exception::check()?;
    if has_failed() && !LAYOUT.differs() && links::connection(result).is_none() {
        return Err(
            ERROR.throw("Cannot look up this name: the PostgreSQL connection of the result has already been closed")
        );
    }
    Ok(())
}
