//! Calls on PostgreSQL's links, results and large objects.

use super::links::{self, CONNECTION, LARGE_OBJECT, LAYOUT, RESULT};
use crate::cooperate::{
    call::{self, pass_on},
    cancel::CancelKey,
    client::{Act, Client, OnClient},
};
use crate::runtime::{OnInterrupt, Runtime, Task};
use crate::zend::{
    Result, Slot, Value,
    exception::{self, ERROR},
    request_local,
    wrap::{Wrapped, Wrapper},
};

/// The connection that calls without one use. This mirrors the extension's own record, which it does not export.
#[derive(Default)]
pub struct DefaultLink(pub Slot<Value>);
request_local!(DefaultLink);

pub fn forget_default_link() {
    DefaultLink::with_existing(|link| link.0.take());
}

pub struct Pgsql;

impl Client for Pgsql {
    const NAME: &str = "a PostgreSQL connection";

    fn check_layout() -> Result<()> {
        if LAYOUT.differs() { Err(LAYOUT.refuse()) } else { Ok(()) }
    }

    fn handle(call: &Wrapped) -> Option<Value> {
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

    fn proceed(call: &Wrapped, task: &Task, handle: Option<&Value>) -> Result<()> {
        let _owner = handle.filter(|handle| !handle.is_a(&CONNECTION)).and_then(links::owner);
        if let Some(handle) = handle {
            links::claim_notices(handle);
        }
        // SAFETY: the address is that of an open connection.
        let key = handle.and_then(links::connection).and_then(|connection| unsafe { CancelKey::of(connection as _) });
        let ((), outcome) = call::call(task, OnInterrupt::Detach, || call.proceed());
        if let (Some(socket), Some(key)) = (task.call.detached.take(), key) {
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

/// `pg_field_type()` and `pg_field_table()`, which ask the server for a name unless the extension remembers it.
pub fn look_up_name(call: &Wrapped) -> Result<()> {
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
    OnClient(Act::Use, Pgsql).run(call)?;
    exception::check()?;
    if has_failed() && !LAYOUT.differs() && links::connection(result).is_none() {
        return Err(
            ERROR.throw("Cannot look up this name: the PostgreSQL connection of the result has already been closed")
        );
    }
    Ok(())
}
