//! What mysqli and `pg_*` need in order to tell a write from a read, when the call that runs it does not show its SQL.

#![forbid(unsafe_code)]

use std::cell::RefCell;

use foldhash::HashMap;

use crate::sql::{Dialect, Effects, Stake, classify};
use crate::zend::{Value, request_local};

/// A prepared statement: the address of its object or of its connection, and its name there.
type Key = (usize, Box<[u8]>);

#[derive(Default)]
struct Texts {
    prepared: RefCell<HashMap<Key, Value>>,
    /// By connection, the writes whose answers have not all been read.
    unanswered: RefCell<HashMap<usize, Stake>>,
}

request_local!(Texts);

pub fn note_prepared(owner: usize, name: &[u8], sql: &Value) {
    Texts::with(|texts| texts.prepared.borrow_mut().insert((owner, name.into()), sql.clone()));
}

pub fn prepared(owner: usize, name: &[u8]) -> Option<Value> {
    Texts::with(|texts| texts.prepared.borrow().get(&(owner, name.into())).cloned())
}

/// SQL that we have not seen counts as a write.
pub fn effects_of(sql: Option<&Value>, dialect: Dialect, backslashes: bool) -> Effects {
    sql.and_then(Value::as_bytes).map_or(Effects::RUNS | Effects::WRITES, |sql| classify(sql, dialect, backslashes))
}

/// What the connection still has to answer, after a call.
pub fn note_unanswered(connection: usize, stake: Option<Stake>) {
    match stake {
        Some(stake) => _ = Texts::with(|texts| texts.unanswered.borrow_mut().insert(connection, stake.later())),
        None => _ = Texts::with_existing(|texts| texts.unanswered.borrow_mut().remove(&connection)),
    }
}

pub fn unanswered(connection: usize) -> Option<Stake> {
    Texts::with_existing(|texts| texts.unanswered.borrow().get(&connection).copied())?
}

pub fn end_request() {
    Texts::with_existing(|texts| texts.prepared.take());
}
