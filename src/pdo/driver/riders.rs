//! Riders are statements of ours that travel in the same round trip as one of the script's, ahead of it or behind it.

use super::contract::Outcome;
use crate::pdo::rules::{Definition, Literal, Trigger};
use crate::sql::Effects;

/// The values of all the rows of an answer, one after another.
pub type Answer = Vec<Option<Vec<u8>>>;

pub struct Rider {
    /// One statement.
    pub sql: String,
    /// The script's statement must have no effect unless this has succeeded.
    pub is_vital: bool,
    /// `None` until it has succeeded.
    pub answer: Option<Answer>,
}

#[derive(Default)]
pub struct Riders {
    /// The script's set-up SQL, which has returned already. It comes first.
    pub postponed: Vec<Rider>,
    pub ahead: Vec<Rider>,
    /// That of the script's transaction, which has returned too. It comes after the others, which are no part of that transaction.
    pub begin: Option<Rider>,
    /// They run only if the script's statement succeeds. Only PostgreSQL has any.
    pub behind: Vec<Rider>,
    /// Those of the script's statement.
    pub effects: Effects,
    /// They must be in one transaction with it, as they must behind a pooler.
    pub shares_transaction: bool,
    /// The driver has begun that transaction, and will end it.
    pub(super) has_bracket: bool,
    /// A rider has failed, so the script's statement has had no effect.
    pub failure: Option<String>,
}

impl Rider {
    /// Adds one to the list, and returns its place there.
    pub fn add(list: &mut Vec<Self>, sql: impl Into<String>, is_vital: bool) -> usize {
        list.push(Self { sql: sql.into(), is_vital, answer: None });
        list.len() - 1
    }
}

impl Riders {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.postponed.is_empty() && self.ahead.is_empty() && self.begin.is_none() && self.behind.is_empty()
    }

    /// All that come before the script's statement, in their order.
    pub fn leading(&mut self) -> impl Iterator<Item = &mut Rider> {
        self.postponed.iter_mut().chain(&mut self.ahead).chain(&mut self.begin)
    }
}

#[derive(Clone)]
pub struct Assignment {
    pub name: Box<str>,
    /// `None` for what the login gave it.
    pub value: Option<Literal>,
    pub is_local: bool,
}

/// What the catalogue says of a database's stored code.
#[derive(Default)]
pub struct Listing {
    pub definitions: Vec<Definition>,
    /// SQL whose answer changes when the stored code does, and its answer now.
    pub question: String,
    pub version: Answer,
}

impl Listing {
    /// Each row has a name, a letter for its kind, and the code. One row has the version in place of code.
    pub(super) fn of(answer: &Answer, question: String) -> Self {
        let mut listing = Self { question, ..Self::default() };
        for row in answer.chunks_exact(3) {
            let trigger = match row[1].as_deref() {
                Some(b"c") => Trigger::Call,
                Some(b"u") => Trigger::Use,
                Some(b"w") => Trigger::Write,
                Some(b"l") => Trigger::Login,
                _ => {
                    listing.version = vec![row[2].clone()];
                    continue;
                }
            };
            let name = row[0].as_deref().unwrap_or_default().to_ascii_lowercase().into();
            listing.definitions.push(Definition { name, trigger, code: row[2].clone() });
        }
        listing
    }
}

/// Reading and applying settings, and sending riders. Those that give SQL send nothing.
pub trait SettingsControl {
    /// Runs SQL of ours, so that its failure leaves the script's transaction as it was.
    fn ask(&self, sql: &str) -> Outcome<Answer>;

    /// Comes before a call of the stock driver's, which must not be made if `riders` then has a failure.
    fn begin_riders(&self, riders: &mut Riders) {
        self.ask_in_turn(riders);
    }

    /// Gives each of the leading riders a round trip of its own.
    fn ask_in_turn(&self, riders: &mut Riders) {
        let ask = |rider: &mut Rider| match self.ask(&rider.sql) {
            Ok(answer) => rider.answer.replace(answer).and(None),
            Err(reason) => rider.is_vital.then_some(reason),
        };
        let failure = riders.leading().find_map(ask);
        riders.failure = failure;
    }

    /// Comes after that call.
    fn end_riders(&self, _riders: &mut Riders, _has_succeeded: bool) {}

    /// SQL whose answer has one value for each of those settings.
    fn reading(&self, names: &[&str]) -> String;

    /// Of such a value. `None` if it cannot be copied.
    fn literal(&self, name: &str, value: Option<&[u8]>) -> Option<Literal>;

    /// Reads one that is about to be set in a transaction, without the query that would give that transaction its snapshot.
    fn show(&self, _name: &str) -> Option<Literal> {
        None
    }

    /// What gives a setting the value that it has after a login, unless stored code runs then. `None` if nothing does.
    fn default_of(&self, _name: &str) -> Option<Literal> {
        None
    }

    /// The statements that make those assignments, in that order.
    fn applying(&self, assignments: &[Assignment]) -> Vec<String>;

    /// Whether that value changes how the client must quote and read SQL, so that it cannot wait for the next statement.
    fn changes_quoting(&self, _name: &str, _value: &str) -> bool {
        false
    }

    /// That SQL, or that value, has named the client's character set. `None` is the login's.
    fn note_charset(&self, _text: Option<&[u8]>) {}

    /// `None` for a database that has no stored code.
    fn list_code(&self) -> Option<Outcome<Listing>> {
        None
    }

    /// SQL after which the server reports each change of the session, if it can and does not yet.
    fn start_tracking(&self) -> Option<String> {
        None
    }
}

/// Whether the text can stand between quotes in any dialect and character set.
pub(super) fn is_plain(text: &[u8]) -> bool {
    text.iter().all(|byte| matches!(byte, b' '..=b'~') && !b"'\\`".contains(byte))
}

pub(super) fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn from_hex(digits: &[u8]) -> Option<Vec<u8>> {
    digits.chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}
