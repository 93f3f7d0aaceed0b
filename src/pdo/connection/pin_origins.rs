//! Which calls have pinned a connection to its task, for `dump()`.

use std::cell::Cell;

use crate::pdo::rules::PinReasons;
use crate::runtime::abridge;
use crate::zend::{Site, Slot, Value, frames::Frames};

const CAUSES: [(PinReasons, &str); 3] = [
    (PinReasons::TRANSACTION, "a transaction"),
    (PinReasons::SESSION_STATE.union(PinReasons::SETTINGS), "session state"),
    (PinReasons::ROWS.union(PinReasons::REPLY), "unread rows"),
];

#[derive(Default)]
pub struct PinOrigins {
    known: Cell<PinReasons>,
    origins: [Slot<(Option<Value>, Site)>; CAUSES.len()],
}

/// The SQL of the running call of a method of PDO's, also where the script has not spelled it out.
pub fn running_sql() -> Option<Value> {
    Frames::running(|mut frames| {
        let call = frames.next()?;
        match call.function() {
            b"beginTransaction" => Some("BEGIN".into()),
            b"commit" => Some("COMMIT".into()),
            b"rollBack" => Some("ROLLBACK".into()),
            _ => call.sql(),
        }
    })
}

impl PinOrigins {
    /// The running call has left it pinned for those reasons.
    pub fn note(&self, reasons: PinReasons) {
        let known = self.known.replace(reasons);
        if !known.contains(reasons) {
            self.note_origins(known, reasons);
        }
    }

    #[inline(never)]
    fn note_origins(&self, known: PinReasons, reasons: PinReasons) {
        for ((cause, _), origin) in CAUSES.iter().zip(&self.origins) {
            if reasons.intersects(*cause) && !known.intersects(*cause) {
                origin.set((running_sql(), Site::here()));
            }
        }
    }

    pub fn explain(&self) -> Vec<String> {
        let present = CAUSES.iter().zip(&self.origins).filter(|((cause, _), _)| self.known.get().intersects(*cause));
        let explain = |what: &str, (sql, site): &(Option<Value>, Site)| {
            format!(
                "pinned by {what} since {site}{}",
                sql.as_ref().map(|sql| format!(": {}", abridge(sql))).unwrap_or_default()
            )
        };
        present.filter_map(|((_, what), origin)| origin.peek(|origin| explain(what, origin))).collect()
    }
}
