//! Calls on PostgreSQL's links, results and large objects.

use super::links::{self, CONNECTION, LARGE_OBJECT, LAYOUT, RESULT};
use crate::cooperate::{
    call::{self, pass_on},
    cancel::CancelKey,
    client::{Act, Client, OnClient},
    texts,
    write::{CHECK_TIMEOUT, Writing},
};
use crate::libraries::libpq::{ACTIVE, IDLE, IN_FAILED_TRANSACTION};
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

pub struct PgClient;

impl Client for PgClient {
    const NAME: &str = "a PostgreSQL connection";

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

    fn proceed(call: &WrappedCall, task: &Task, handle: Option<&Value>) -> Result<()> {
        let _owner = handle.filter(|handle| !handle.is_a(&CONNECTION)).and_then(links::owner);
        if let Some(handle) = handle {
            links::claim_notices(handle);
        }
        // SAFETY: the address is that of an open connection.
        let key = handle.and_then(links::connection).and_then(|connection| unsafe { CancelKey::of(connection as _) });
        let link = handle.and_then(|handle| Some((handle, links::connection(handle)?)));
        let stake = link.and_then(|(handle, connection)| stake_of(call, handle, connection));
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

    fn roll_back(handle: &Value) -> Result<()> {
        links::roll_back(handle);
        Ok(())
    }

    fn closed_late() {
        links::note_closed();
    }
}

/// The arguments that follow the connection, which some functions allow to be left out.
fn argument<'a>(call: &'a WrappedCall, position: usize) -> Option<&'a Value> {
    call.args.get(position + usize::from(call.args.get(0)?.is_a(&CONNECTION)))
}

fn stake_of(call: &WrappedCall, handle: &Value, connection: usize) -> Option<Stake> {
    let (status, socket) = (links::status(handle)?, links::socket(handle)?);
    let classify = |sql| texts::effects_of(sql, Dialect::Pgsql, false);
    let effects = match &call.args.function_name()[b"pg_".len()..] {
        b"query" | b"exec" | b"query_params" | b"send_query" | b"send_query_params" => classify(argument(call, 0)),
        b"execute" | b"send_execute" => texts::prepared(connection, argument(call, 0)?.as_bytes().unwrap_or_default()),
        b"insert" | b"update" | b"delete" | b"copy_from" | b"change_password" | b"lo_create" | b"lo_unlink"
        | b"locreate" | b"lounlink" => Effects::WRITES,
        b"cancel_query" | b"connection_reset" => return None,
        _ => Effects::empty(),
    };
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
    let connection = PgClient::handle(call).as_ref().and_then(links::connection).filter(|_| call.result().is_truthy());
    if let Some((connection, name)) = connection.zip(argument(call, 0).and_then(Value::as_bytes)) {
        texts::note_prepared(connection, name, texts::effects_of(argument(call, 1), Dialect::Pgsql, false));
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
