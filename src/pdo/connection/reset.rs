//! Checking a connection, and making its session as new.

use super::{Connection, Waited};
use crate::pdo::{
    driver::ResetOutcome,
    ffi::{Code, throw},
    pool::ConnectionInit,
    rules::{ConnectionState, PinReasons, PreparedStatements},
};
use crate::sql::Effects;
use crate::zend::Shared;

impl Connection {
    pub fn ping(&self) -> Waited<bool> {
        self.exclusively(|| {
            self.forget_last_statement();
            if !self.is_usable() {
                return Ok(false);
            }
            self.is_pinging.set(true);
            let is_alive = self.call_unseen(|guard| guard.driver().ping());
            self.is_pinging.set(false);
            Ok(is_alive? && self.is_usable())
        })
    }

    /// Comes before a pool's reset. Whoever gives a connection back may not be the task that has its turn.
    pub fn end_lease(&self) {
        self.update(ConnectionState::end_epoch);
        self.end_plain_sessions();
    }

    /// Makes the session as it was after connecting, and sets it up again for its pool.
    pub fn reset(&self) -> Waited<()> {
        self.exclusively(|| {
            if self.is_in_call() {
                return Err(throw("HY000", "Cannot reset the session from inside one of its own statements"));
            }
            self.drop_postponed();
            let history = self.update(ConnectionState::begin_reset);
            if self.rules().has_pipelines && !self.handle().has_failed_transaction() {
                self.call_unseen(|guard| self.look_for_pooler(guard))?;
            }
            // Behind a pooler nothing is reset, so prepared statements are closed one by one. It keeps some settings for its client.
            let is_behind_pooler = self.handle().is_behind_pooler();
            let history =
                if is_behind_pooler && !self.settings.is_empty() { history | Effects::SESSION } else { history };
            let closing = if is_behind_pooler {
                self.change_prepared(PreparedStatements::close_uncached);
                None
            } else {
                self.change_prepared(PreparedStatements::keep_only_cached)
            };
            self.handle().dbh().swap_failed_query(None);
            self.drain()?;
            let is_demoted = self.command("reset the session", |guard| {
                self.unread.cut(Some(guard));
                if guard.driver().reset(history, closing.as_deref())? != ResetOutcome::KeptPrepared {
                    self.update_prepared(PreparedStatements::lapse);
                }
                self.attributes.restore(guard, |_| true);
                guard.dbh().forget_transaction();
                guard.dbh().set_code(Code::NO_ERROR);
                Ok(self.state().suspects_demotion() && guard.driver().confirms_demotion())
            })?;
            self.update(|state| state.end_reset(is_demoted));
            // SQLite's pragmas stay. On a leased connection they become everybody's.
            if self.rules().resets_everything || !self.init.is_some_and(|init| init.is_transparent) {
                self.settings.clear();
            }
            self.start_clean();
            Ok(())
        })?;
        self.init.get().map_or(Ok(()), |init| self.set_up(init, false))
    }

    /// The init hook uses the connection as it is, and not as the pool has it. `has_init` says that the init list has run already.
    pub fn set_up(&self, init: Shared<ConnectionInit>, has_init: bool) -> Waited<()> {
        self.init.take();
        self.check_timeout.set(init.check_timeout.clone());
        self.catalogue.replace(Some(init.catalogue.clone()));
        let outcome = init.initialise(self, has_init);
        self.init.set(init);
        outcome
    }

    /// What has been done so far is the state that every user starts from.
    pub fn set_baseline(&self) {
        self.update(|state| state.set_baseline(self.handle().is_behind_pooler()));
        self.settings.set_baseline(self.handle().is_behind_pooler());
        self.attributes.set_baseline();
        self.start_clean();
    }

    /// The attributes that have been set so far are the ones that every user starts from.
    pub fn set_attribute_baseline(&self) {
        self.attributes.set_baseline();
        self.end_plain_sessions();
    }

    fn start_clean(&self) {
        self.handle().dbh().swap_failed_query(None);
        self.forget_tasks();
        self.unexamined.clear();
        self.pin_origins.note(PinReasons::empty());
        self.end_plain_sessions();
    }
}
