//! Telling a pool's observer of the query that a call has made.

use crate::api::pool::Observer;
use crate::cooperate::PDO_EXCEPTION;
use crate::pdo::{
    connection::running_sql,
    ffi::{PDO, STATEMENT},
    frameworks::Framework,
};
use crate::zend::{Exception, Result, Value, exception, wrap::WrappedCall};

/// Comes last in a method of `PDO` or `PDOStatement`.
pub fn report_call(call: &WrappedCall, outcome: Result<()>) -> Result<()> {
    if Observer::are_any() {
        Observer::conclude_query(|| (running_sql(), Exception::pending().or_else(|| silent_failure(call))));
        Observer::deliver();
    }
    // Nothing may wait after this.
    outcome.and_then(|()| Framework::check_connect())
}

/// Comes last in a step of `foreach` over a statement, whose iterator is not safe from PHP code. The event goes with the next.
pub fn report_step(sql: &[u8]) {
    if Observer::are_any() {
        Observer::conclude_query(|| (Some(Value::bytes(sql)), Exception::pending()));
    }
}

/// The exception that another error mode would have thrown.
fn silent_failure(call: &WrappedCall) -> Option<Exception> {
    let object = Some(call.args.this()).filter(|_| call.result().is_false())?;
    let class = if object.is_a(&PDO) { &PDO } else { &STATEMENT };
    let info = exception::ignore(class.call_on(&object, "errorInfo", &[]))?;
    let [state, _, message] = [0, 1, 2].map(|index| info.at(index).unwrap_or_default());
    let failure = PDO_EXCEPTION.exception(format!("SQLSTATE[{}]: {}", state.text(), message.text()));
    failure.set("code", state);
    failure.value().set_property(&PDO_EXCEPTION, "errorInfo", info);
    Some(failure)
}
