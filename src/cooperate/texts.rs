//! What mysqli and `pg_*` need in order to tell a write from a read, when the call that runs it does not show its SQL.

use std::cell::RefCell;

use foldhash::HashMap;
use hashlink::LinkedHashMap;

use crate::sql::{Dialect, Effects, Stake, classify};
use crate::zend::{Value, request_local};

/// A prepared statement: the address of its object or of its connection, and its name there.
type Key = (usize, Box<[u8]>);

/// How many prepared statements are remembered. We do not see them go, and a script may give each a new name.
const MOST_PREPARED: usize = 4096;
/// What SQL may do that we have not seen, or have forgotten.
const UNSEEN: Effects = Effects::RUNS.union(Effects::WRITES);

#[derive(Default)]
struct Texts {
    /// The least recently used comes first.
    prepared: RefCell<LinkedHashMap<Key, Effects>>,
    /// By connection, the writes whose answers have not all been read.
    unanswered: RefCell<HashMap<usize, Stake>>,
}

request_local!(Texts);

pub fn note_prepared(owner: usize, name: &[u8], effects: Effects) {
    Texts::with(|texts| {
        let mut prepared = texts.prepared.borrow_mut();
        prepared.insert((owner, name.into()), effects);
        if prepared.len() > MOST_PREPARED {
            prepared.pop_front();
        }
    });
}

pub fn prepared(owner: usize, name: &[u8]) -> Effects {
    Texts::with(|texts| texts.prepared.borrow_mut().to_back(&(owner, name.into())).copied()).unwrap_or(UNSEEN)
}

pub fn effects_of(sql: Option<&Value>, dialect: Dialect, backslashes: bool) -> Effects {
    sql.and_then(Value::as_bytes).map_or(UNSEEN, |sql| classify(sql, dialect, backslashes))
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
