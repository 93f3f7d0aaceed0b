//! Cleaning a PostgreSQL session for the next request, without waiting for the answer.

use std::ffi::CString;

use super::{connection::Pgsql, layout::libpq};
use crate::libraries::libpq::{IDLE, TUPLES_OK};
use crate::pdo::driver::contract::{DeferredReset, Outcome, ResetOutcome};
use crate::zend::symbol::text;

impl Pgsql {
    /// A stored function can leave state that no text shows, so whatever has run is followed by a reset.
    pub(super) fn send_reset(&self, deferred: &DeferredReset) -> Option<ResetOutcome> {
        if deferred.history.is_empty() && !deferred.has_state {
            return Some(ResetOutcome::Untouched);
        }
        let roll_back = if self.transaction_status() == IDLE { "" } else { "ROLLBACK;" };
        let startup = self.state.startup.borrow().clone().unwrap_or_default();
        let mut sql = format!("{roll_back}{};{startup}", self.reset_text(deferred.all_prepared)).into_bytes();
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
        let results = self.read_results()?;
        if self.finish_reset(results.get(1).map_or("", String::as_str))? || self.transaction_status() != IDLE {
            return Err("only a new login gives a clean session".into());
        }
        self.drop_notifications();
        Ok(())
    }

    /// The first value of each result that has rows.
    fn read_results(&self) -> Outcome<Vec<String>> {
        let (libpq, mut values) = (libpq(), Vec::new());
        // SAFETY: libpq is given its own connection, and each result is ours to free.
        unsafe {
            while let Some(result) = (libpq.PQgetResult)(self.server()).as_mut() {
                let status = (libpq.PQresultStatus)(result);
                if (libpq.PQntuples)(result) > 0 {
                    values.push(text((libpq.PQgetvalue)(result, 0, 0)));
                }
                (libpq.PQclear)(result);
                if status > TUPLES_OK {
                    return Err(self.error());
                }
            }
        }
        Ok(values)
    }
}
