//! What mysqli and `pg_*` know of the SQL that a call runs, also when the call does not show it.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use hashlink::LinkedHashMap;

use crate::sql::{Charset, Dialect, Effects, Stake, asks_for_id, classify, settings_named_in};
use crate::zend::{Value, request_local};

/// A prepared statement: the address of its object or of its connection, and its name there.
type Key = (usize, Box<[u8]>);

/// How many prepared statements are remembered. We do not see them go, and a script may give each a new name.
const MOST_PREPARED: usize = 4096;
/// What SQL may do that we have not seen, or have forgotten.
const UNSEEN: Effects = Effects::RUNS.union(Effects::WRITES);

#[derive(Clone, Default)]
pub struct Text {
    pub effects: Effects,
    /// Those that it may change.
    pub settings: Vec<Box<str>>,
    /// It reads the insert id that the server remembers, as `LAST_INSERT_ID()` does only without an argument.
    pub reads_id: bool,
    /// It has a word that asks for a new one.
    pub asks_for_id: bool,
    /// It runs PostgreSQL's unnamed prepared statement, which any other statement replaces.
    pub is_unnamed: bool,
}

impl From<Effects> for Text {
    fn from(effects: Effects) -> Self {
        Self { effects, ..Self::default() }
    }
}

impl Text {
    pub fn of(sql: Option<&Value>, dialect: Dialect, charset: Charset, backslashes: bool) -> Self {
        let Some(sql) = sql.and_then(Value::as_bytes) else { return UNSEEN.into() };
        let sql = &*charset.mask(sql);
        let mut text = Self::from(classify(sql, dialect, backslashes));
        if text.effects.intersects(Effects::SESSION | Effects::CONFIGURES) {
            text.settings = settings_named_in(sql, dialect, backslashes);
        }
        text.reads_id = text.effects.contains(Effects::READS_ID);
        if dialect == Dialect::Pgsql {
            text.asks_for_id = text.may_make_id() && asks_for_id(sql, dialect, backslashes);
        } else if text.reads_id {
            text.asks_for_id = asks_for_id(sql, dialect, backslashes);
            text.reads_id = !text.asks_for_id;
        }
        text
    }

    pub fn may_make_id(&self) -> bool {
        self.effects.contains(Effects::MAKES_ID) && (!self.reads_id || self.effects.contains(Effects::WRITES))
    }
}

#[derive(Default)]
struct Texts {
    /// The least recently used comes first.
    prepared: RefCell<LinkedHashMap<Key, Text>>,
    has_forgotten: Cell<bool>,
    /// By connection, the writes whose answers have not all been read.
    unanswered: RefCell<HashMap<usize, Stake>>,
}

request_local!(Texts);

pub fn note_prepared(owner: usize, name: &[u8], text: Text) {
    Texts::with(|texts| {
        let mut prepared = texts.prepared.borrow_mut();
        prepared.insert((owner, name.into()), text);
        if prepared.len() > MOST_PREPARED {
            prepared.pop_front();
            texts.has_forgotten.set(true);
        }
    });
}

/// One that may have been forgotten may also commit in parts, so it is never stopped halfway.
pub fn prepared(owner: usize, name: &[u8]) -> Text {
    Texts::with(|texts| {
        let unknown = if texts.has_forgotten.get() { UNSEEN | Effects::ESCAPES | Effects::IN_PARTS } else { UNSEEN };
        texts.prepared.borrow_mut().to_back(&(owner, name.into())).cloned().unwrap_or_else(|| unknown.into())
    })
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
