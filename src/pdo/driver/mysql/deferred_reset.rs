//! Cleaning a MySQL session for the next request, without waiting for the answers.
//!
//! A reset drops the prepared statements. So a session that has some, and is not known to have state, only has its settings taken
//! back. Its locks are freed, and a probe looks for what stored code can leave without the server reporting it.

use std::cell::Cell;

use once_cell::sync::OnceCell;

use super::{connection::Mysql, login::LoginEffects, reprepare::LARGEST_REQUEST};
use crate::libraries::mysqlnd::{RawMysqlnd, connection_methods};
use crate::pdo::driver::contract::Outcome;
use crate::pdo::driver::session::{DeferredReset, ResetOutcome, Resumption, SessionControl};
use crate::sql::Effects;
use crate::zend::sys;

/// Lets the server report that a statement has changed the session, also from inside a function or a trigger.
const CLIENT_SESSION_TRACK: u32 = 1 << 23;
pub(super) const STATE_HAS_CHANGED: u32 = 1 << 14;

/// Each counts the user variables that have a value. Oracle's MySQL lists them only for a session that it monitors.
const MARIADB_VARIABLES: &str =
    "(SELECT COUNT(*) FROM information_schema.user_variables WHERE variable_value IS NOT NULL)";
const ORACLE_VARIABLES: &str = "(PS_CURRENT_THREAD_ID() IS NULL) + (SELECT COUNT(*) FROM performance_schema.user_variables_by_thread \
    WHERE thread_id = PS_CURRENT_THREAD_ID() AND variable_value IS NOT NULL)";

/// The request that finds state has to wait for the reset. Where there was some once, there is probably some each time.
const RESETS_AFTER_FINDING: u32 = 100;

/// What the last request has sent without waiting.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Unanswered {
    #[default]
    Nothing,
    /// That many statements which take settings back, and then the probe.
    Probe(usize),
    /// A reset and all that must follow it, in this many further requests.
    Reset(usize),
    /// Nothing has followed it yet. These are the effects that it was to undo.
    BareReset(Effects),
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

/// It holds for the next connect, which must reach mysqlnd before it first waits. Says whether it has been asked for already.
pub fn ask_for_tracking(is_wanted: bool) -> bool {
    // SAFETY: the table is static and writable, and our method has the signature of the one that it replaces.
    STOCK_FLAGS
        .get_or_init(|| unsafe { connection_methods()?.as_mut()?.get_updated_connect_flags.replace(connect_flags) });
    ASKS_FOR_TRACKING.replace(is_wanted)
}

impl Mysql {
    pub(super) fn send_cleaning(&self, deferred: &DeferredReset) -> Outcome<ResetOutcome> {
        let (client, state) = (self.client(), &self.state);
        if !deferred.has_run && !deferred.has_state && !deferred.has_settings {
            return Ok(ResetOutcome::Untouched);
        }
        let is_reset_due = state.resets_due.replace(state.resets_due.get().saturating_sub(1)) > 0;
        let is_plain = state.login.borrow().as_ref().is_some_and(|login| !login.hides_state);
        let may_probe = !deferred.has_state && !is_reset_due && is_plain && state.is_tracked.get();
        let fits = |size: usize| client.takes_several_requests(state) && size <= LARGEST_REQUEST;
        let undoing = deferred.undoing.as_ref().filter(|all| may_probe && fits(all.iter().map(String::len).sum()));
        if undoing.is_none() || deferred.has_settings {
            state.charset.take();
        }
        client.cork(true);
        let outcome = match undoing {
            Some(undoing) => self.send_probe(undoing),
            None => self.send_reset(deferred, fits),
        };
        client.cork(false);
        outcome
    }

    fn send_probe(&self, undoing: &[String]) -> Outcome<ResetOutcome> {
        let variables = if self.is_mariadb() { MARIADB_VARIABLES } else { ORACLE_VARIABLES };
        let probe = format!("SELECT {variables} LIMIT 1");
        // Its answer also brings what Oracle's MySQL has yet to report of the last queries.
        let first = "DO RELEASE_ALL_LOCKS(), LAST_INSERT_ID(0)";
        let all = [first].into_iter().chain(undoing.iter().map(|sql| &**sql)).chain([&*probe]);
        all.into_iter().try_for_each(|sql| self.client().send(sys::COM_QUERY, sql.as_bytes()))?;
        self.state.unanswered.set(Unanswered::Probe(undoing.len()));
        Ok(ResetOutcome::Cleaned)
    }

    /// `None` unless SQL that we know can follow a reset of a session with that history, and do what a login does.
    pub(super) fn repeatable_login(&self, history: Effects) -> Option<LoginEffects> {
        let can_restore = !history.contains(Effects::LASTING) || self.client().can_restore(&self.state);
        self.state.login.borrow().clone().filter(|login| !login.is_counted && can_restore)
    }

    fn send_reset(&self, deferred: &DeferredReset, fits: impl Fn(usize) -> bool) -> Outcome<ResetOutcome> {
        let (client, state, restores) = (self.client(), &self.state, deferred.history.contains(Effects::LASTING));
        state.is_tracked.set(deferred.has_prepared && state.is_direct());
        client.send(sys::COM_RESET_CONNECTION, b"")?;
        let script = self.repeatable_login(deferred.history).map(|login| {
            let mut script = client.login_script(state, &login, restores, self.commits_automatically());
            script.extend(deferred.init.iter().map(|sql| sql.to_vec()));
            script
        });
        let script = script.filter(|script| script.is_empty() || fits(script.iter().map(Vec::len).sum()));
        script.iter().flatten().try_for_each(|sql| client.send(sys::COM_QUERY, sql))?;
        state
            .unanswered
            .set(script.map_or(Unanswered::BareReset(deferred.history), |all| Unanswered::Reset(all.len())));
        Ok(ResetOutcome::LostPrepared)
    }

    pub(super) fn read_cleaning(&self) -> Outcome<Resumption> {
        let client = self.client();
        let next = || {
            client.expect_answer();
            client.read_answer()
        };
        match self.state.unanswered.take() {
            Unanswered::Nothing => Ok(Resumption::Ready),
            Unanswered::Reset(count) => {
                // Every answer is read, so that none is taken for that of a later request.
                (0..count)
                    .fold(client.read_reset(), |so_far, _| so_far.and(next().map(drop)))
                    .map(|()| Resumption::Ready)
            }
            Unanswered::BareReset(history)
                if history.contains(Effects::LASTING)
                    || self.state.is_counted()
                    || self.state.login.borrow().is_none() =>
            {
                client.read_reset()?;
                self.reset(history, None).map(|_| Resumption::LacksInit)
            }
            Unanswered::BareReset(_) => {
                client.read_reset()?;
                client.repeat_login(&self.state, false, self.commits_automatically()).map(|()| Resumption::LacksInit)
            }
            Unanswered::Probe(count) => {
                let is_unreported = next().map(|_| !client.reports(STATE_HAS_CHANGED));
                let failures = (0..count).filter(|_| next().is_err()).count();
                let found = next();
                if is_unreported == Ok(true) && failures == 0 && found == Ok(vec![Some(b"0".to_vec())]) {
                    return Ok(Resumption::Ready);
                }
                // A login that may not run the probe will not be allowed to later either.
                self.state.resets_due.set(if found.and(is_unreported).is_ok() {
                    RESETS_AFTER_FINDING
                } else {
                    u32::MAX
                });
                let history = if failures > 0 { Effects::LASTING } else { Effects::empty() };
                self.reset(history, None).map(|_| Resumption::LostPrepared)
            }
        }
    }
}
