//! Checking a connection, and making its session as new.

use super::{Connection, Waited};
use crate::pdo::{
    driver::{DeferredReset, ResetOutcome, Resumption},
    ffi::{Code, throw, throw_closed},
    pool::ConnectionInit,
    rules::{ConnectionState, PinReasons, PreparedStatements},
};
use crate::runtime::{now, system};
use crate::sql::Effects;
use crate::zend::{Shared, engine};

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

    /// Sends a reset, whose answer the next call reads first. False if the caller must wait for one, as it must where it may count on the
    /// end of a transaction or a lock.
    pub fn send_reset(&self) -> bool {
        let (Some(init), Some(guard)) = (self.init.get(), self.handle().guard()) else { return false };
        let (history, is_free) = (self.state().since_login(), self.gate.is_unused() && !self.is_in_call());
        let can_defer = is_free
            && self.is_usable()
            && !init.has_init_hook()
            && (self.pin_reasons() - PinReasons::SETTINGS).is_empty()
            && !history.contains(Effects::PERMANENT)
            && !self.unread.has_leftovers()
            && !self.handle().is_behind_pooler()
            && guard.driver().can_send_whole_reset(history)
            && self.attributes.can_be_restored_silently();
        let deferred = DeferredReset {
            history: history | Effects::DROPS_PREPARED,
            has_run: true,
            has_state: true,
            has_settings: !self.settings.is_empty(),
            undoing: None,
            has_prepared: false,
            init: &init.statements(),
            closing: &[],
        };
        if !can_defer || engine::quietly(|| guard.driver().send_deferred_reset(&deferred)).is_err() {
            return false;
        }
        self.drop_postponed();
        self.update(ConnectionState::end_epoch);
        self.update_prepared(PreparedStatements::lapse);
        self.attributes.restore(&guard, |_| true);
        guard.dbh().set_code(Code::NO_ERROR);
        self.settings.clear();
        self.start_clean();
        self.last_used.set(now());
        // There is nothing of the script's to stop on the server.
        self.is_pinging.set(true);
        self.is_resetting.set(true);
        true
    }

    /// Reads the answer to that reset. If it has failed, and a second one fails too, the connection is closed.
    #[cold]
    pub(super) fn finish_reset(&self) -> Waited<()> {
        self.is_resetting.set(false);
        let sent_at = self.last_used();
        let found = self.call_unseen(|guard| guard.driver().read_deferred_reset());
        self.is_pinging.set(false);
        let outcome = found.and_then(|found| match found {
            Ok(Some(found)) => {
                self.update(|state| state.end_reset(false));
                self.last_used.set(sent_at);
                self.start_clean();
                self.init.get().map_or(Ok(()), |init| self.set_up(init, found == Resumption::Ready))
            }
            Err(_) if self.is_usable() && !self.handle().socket().is_some_and(system::has_hung_up) => self.reset(),
            _ => Err(throw_closed(self.rules(), "The connection was lost in its reset")),
        });
        outcome.inspect_err(|_| self.end_session())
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
