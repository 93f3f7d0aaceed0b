//! Cleaning a PostgreSQL session for the next request, without waiting for the answer.

use std::ffi::CString;

use super::{connection::Pgsql, layout::libpq};
use crate::libraries::libpq::IDLE;
use crate::pdo::driver::contract::{DeferredReset, Outcome, ResetOutcome};

impl Pgsql {
    /// A stored function can leave state that no text shows, so whatever has run is followed by a reset.
    pub(super) fn send_reset(&self, deferred: &DeferredReset) -> Option<ResetOutcome> {
        // A reset would reach another client's session. Ours has only what the script's SQL shows.
        if self.state.is_behind_pooler.get() {
            return (!deferred.has_state).then_some(ResetOutcome::Untouched);
        }
        if deferred.history.is_empty() && !deferred.has_state {
            return Some(ResetOutcome::Untouched);
        }
        let roll_back = if self.transaction_status() == IDLE { "" } else { "ROLLBACK;" };

        let mut sql = format!("{roll_back}{}", self.reset_text(deferred.all_prepared)).into_bytes();
        for statement in deferred.init {
            // A statement may end in a comment.
            sql.extend([b"\n;", &**statement].concat());
        }
        let sql = CString::new(sql).ok()?;
        self.state.has_unread_reset.set(true);
        // SAFETY: libpq is given its own connection, and a C string.
        (unsafe { (libpq().PQsendQuery)(self.server(), sql.as_ptr()) } == 1).then_some(ResetOutcome::KeptPrepared)
    }

    pub(super) fn read_reset(&self) -> Outcome {
        if !self.state.has_unread_reset.take() {
            return Ok(());
        }
        let report = self.read_answers()?.into_iter().filter_map(|answer| answer.into_iter().next()).nth(1).flatten();
        if self.finish_reset(&String::from_utf8_lossy(&report.unwrap_or_default()))?
            || self.transaction_status() != IDLE
        {
            return Err("only a new login gives a clean session".into());
        }
        self.drop_notifications();
        Ok(())
    }
}
