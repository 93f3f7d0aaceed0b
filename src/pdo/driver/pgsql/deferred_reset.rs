//! Cleaning a PostgreSQL session for the next request, without waiting for the answer.

use std::ffi::{CStr, CString};

use super::{connection::Pgsql, layout::libpq};
use crate::libraries::libpq::IDLE;
use crate::pdo::driver::contract::{DriverInfo, Outcome};
use crate::pdo::driver::session::{DeferredReset, ResetOutcome, Resumption};
use crate::sql::Effects;

impl Pgsql {
    /// A stored function can leave state that no text shows, so whatever has run is followed by a reset.
    pub(super) fn send_reset(&self, deferred: &DeferredReset) -> Outcome<ResetOutcome> {
        let has_state = deferred.has_state || deferred.has_settings;
        // A reset would reach another client's session. Ours has only what the script's SQL shows.
        if self.is_behind_pooler() && has_state {
            return Err("it is behind a pooler, and has a transaction or session state".into());
        }
        if self.is_behind_pooler() || !deferred.has_run && !has_state {
            return Ok(ResetOutcome::Untouched);
        }
        let roll_back = if self.transaction_status() == IDLE { "" } else { "ROLLBACK;" };
        // We cannot tell which of them the script has closed.
        let closing = Some(deferred.closing).filter(|_| !deferred.history.contains(Effects::DROPS_PREPARED));
        let mut sql = format!("{roll_back}{}", self.reset_text(deferred.history, closing)).into_bytes();
        let has_init = self.can_follow_reset(deferred.init);
        for statement in deferred.init.iter().filter(|_| has_init) {
            // A statement may end in a comment.
            sql.extend([b"\n;", &**statement].concat());
        }
        let sql = CString::new(sql).unwrap_or_default();
        self.state.unread_reset.set(Some(if has_init { Resumption::Ready } else { Resumption::LacksInit }));
        // SAFETY: libpq is given its own connection, and a C string.
        let is_sent = unsafe { (libpq().PQsendQuery)(self.server(), sql.as_ptr()) } == 1;
        let outcome = if closing.is_some() { ResetOutcome::KeptPrepared } else { ResetOutcome::LostPrepared };
        is_sent.then_some(outcome).ok_or_else(|| self.error())
    }

    /// Whether the init list means the same in one string with the reset. The server reads all of a string before it runs any, and
    /// prepared statements are closed only when the reset has listed them.
    fn can_follow_reset(&self, init: &[Box<[u8]>]) -> bool {
        let mentions = |word: &str| {
            init.iter().any(|sql| sql.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes())))
        };
        let reads_the_same = || {
            self.state.login_spelling.borrow().as_ref() == Some(&self.spelling())
                && !["encoding", "names", "conforming"].into_iter().any(mentions)
        };
        !mentions("prepare") && (init.iter().all(|sql| sql.is_ascii() && !sql.contains(&b'\\')) || reads_the_same())
    }

    /// The settings by which the server reads the bytes of SQL.
    pub(super) fn spelling(&self) -> (Option<CString>, bool) {
        (self.with_setting(c"client_encoding", CStr::to_owned), self.escapes_with_backslash())
    }

    pub(super) fn read_reset(&self) -> Outcome<Resumption> {
        let Some(found) = self.state.unread_reset.take() else {
            return Ok(if self.is_behind_pooler() { Resumption::LacksInit } else { Resumption::Ready });
        };
        let report = self.read_answers()?.into_iter().filter_map(|answer| answer.into_iter().next()).nth(1).flatten();
        if self.finish_reset(&String::from_utf8_lossy(&report.unwrap_or_default()))? {
            return Err("the database has a login trigger, which only a new login runs".into());
        }
        if self.transaction_status() != IDLE {
            return Err("it leaves a transaction open".into());
        }
        self.drop_notifications();
        Ok(found)
    }
}
