//! Cleaning a MySQL session for the next request, without waiting for the answers.

use std::cell::Cell;

use once_cell::sync::OnceCell;

use super::{connection::MysqlState, reprepare::LARGEST_REQUEST};
use crate::libraries::mysqlnd::{Mysqlnd, RawMysqlnd, connection_methods};
use crate::pdo::driver::contract::{DeferredReset, Outcome, ResetOutcome};
use crate::sql::Effects;
use crate::zend::sys;

/// Lets the server report that a statement has changed the session, also from inside a function or a trigger.
const CLIENT_SESSION_TRACK: u32 = 1 << 23;
pub(super) const STATE_HAS_CHANGED: u32 = 1 << 14;

/// What the last request has sent without waiting.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Unanswered {
    #[default]
    Nothing,
    Queries(usize),
    /// A reset and all that must follow it, in this many further requests.
    Reset(usize),
    BareReset,
}

thread_local! {
    static ASKS_FOR_TRACKING: Cell<bool> = const { Cell::new(false) };
}
static STOCK_FLAGS: OnceCell<sys::func_mysqlnd_conn_data__get_updated_connect_flags> = OnceCell::new();

unsafe extern "C" fn connect_flags(connection: RawMysqlnd, flags: u32) -> u32 {
    // SAFETY: these are mysqlnd's arguments for the stock method.
    let flags = STOCK_FLAGS.wait().map_or(flags, |stock| unsafe { stock(connection, flags) });
    if ASKS_FOR_TRACKING.take() { flags | CLIENT_SESSION_TRACK } else { flags }
}

/// It holds for the next connect, which must reach mysqlnd before it first waits.
pub fn ask_for_tracking(is_wanted: bool) {
    // SAFETY: the table is static and writable, and our method has the signature of the one that it replaces.
    STOCK_FLAGS
        .get_or_init(|| unsafe { connection_methods()?.as_mut()?.get_updated_connect_flags.replace(connect_flags) });
    ASKS_FOR_TRACKING.set(is_wanted);
}

impl Mysqlnd {
    /// `None` if only logging in again would do, or if the connection is lost.
    pub fn send_deferred_reset(
        &self,
        state: &MysqlState,
        deferred: &DeferredReset,
        commits_automatically: bool,
    ) -> Option<ResetOutcome> {
        if deferred.history.contains(Effects::LASTING) {
            return None;
        }
        if !deferred.has_state {
            if deferred.has_id {
                self.send(sys::COM_QUERY, b"DO LAST_INSERT_ID(0)").ok()?;
            }
            state.unanswered.set(Unanswered::Queries(deferred.has_id.into()));
            return Some(ResetOutcome::Untouched);
        }
        state.charset.take();
        self.send(sys::COM_RESET_CONNECTION, b"").ok()?;
        let known = state.login.borrow().clone().filter(|_| self.takes_several_requests(state));
        let script = known.map(|login| {
            let mut script = self.login_script(state, &login, commits_automatically);
            script.extend(deferred.init.iter().map(|sql| sql.to_vec()));
            script
        });
        let script = script.filter(|script| script.iter().map(Vec::len).sum::<usize>() <= LARGEST_REQUEST);
        for sql in script.iter().flatten() {
            self.send(sys::COM_QUERY, sql).ok()?;
        }
        state.unanswered.set(script.map_or(Unanswered::BareReset, |script| Unanswered::Reset(script.len())));
        Some(ResetOutcome::LostPrepared)
    }

    /// Says whether the init list is in force.
    pub fn read_deferred_reset(&self, state: &MysqlState, commits_automatically: bool) -> Outcome<bool> {
        let queries = match state.unanswered.take() {
            Unanswered::Nothing => 0,
            Unanswered::Queries(count) => count,
            Unanswered::Reset(count) => self.read_reset().map(|()| count)?,
            Unanswered::BareReset => {
                self.read_reset()?;
                return self.repeat_login(state, commits_automatically).map(|()| false);
            }
        };
        for _ in 0..queries {
            if self.takes_several_requests(state) {
                self.expect_answer();
            }
            self.read_rows()?;
        }
        // An error that has come unasked says that the server is closing the session.
        if self.has_read_all() { Ok(true) } else { Err("the server has ended the session".into()) }
    }
}
