//! Checking a connection, and making its session as new.

use super::{Connection, Waited};
use crate::pdo::{
    driver::Renewal,
    ffi::{Code, throw},
    pool::Outfit,
    rules::{Plans, Record, Ties},
};
use crate::zend::Shared;

impl Connection {
    pub fn ping(&self) -> Waited<bool> {
        self.exclusively(|| {
            self.forget_last_statement();
            if !self.is_usable() {
                return Ok(false);
            }
            self.is_pinging.set(true);
            let is_alive = self.call_unseen(|wire| wire.driver().ping());
            self.is_pinging.set(false);
            Ok(is_alive? && self.is_usable())
        })
    }

    /// Comes before a pool's reset. Whoever gives a connection back may not be the task that has its turn.
    pub fn end_lease(&self) {
        self.update(Record::end_epoch);
        self.end_plain_sessions();
    }

    /// Makes the session as it was after connecting, and sets it up again for its pool.
    pub fn reset(&self) -> Waited<()> {
        self.exclusively(|| {
            if self.is_in_call() {
                return Err(throw("HY000", "Cannot reset the session from inside one of its own statements"));
            }
            let history = self.update(Record::begin_reset);
            let plans = self.change_plans(Plans::keep_only_cached);
            self.link().dbh().swap_failed_query(None);
            self.drain()?;
            let is_demoted = self.command("reset the session", |wire| {
                self.unread.cut(Some(wire));
                if wire.driver().reset(history, &plans)? != Renewal::KeptPlans {
                    self.update_plans(Plans::forget);
                }
                self.attributes.restore(wire, |_| true);
                wire.dbh().forget_transaction();
                wire.dbh().set_code(Code::NO_ERROR);
                Ok(self.record().suspects_demotion() && wire.driver().confirms_demotion())
            })?;
            self.update(|record| record.end_reset(is_demoted));
            self.start_clean();
            Ok(())
        })?;
        self.outfit.get().map_or(Ok(()), |outfit| self.set_up(outfit, false))
    }

    /// The init hook uses the connection as it is, and not as the pool has it. `has_init` says that the init list has run already.
    pub fn set_up(&self, outfit: Shared<Outfit>, has_init: bool) -> Waited<()> {
        self.outfit.take();
        self.check_timeout.set(outfit.check_timeout.clone());
        let outcome = outfit.initialise(self, has_init);
        self.outfit.set(outfit);
        outcome
    }

    /// What has been done so far is the state that every user starts from.
    pub fn set_baseline(&self) {
        self.update(Record::set_baseline);
        self.attributes.set_baseline();
        self.start_clean();
    }

    /// The attributes that have been set so far are the ones that every user starts from.
    pub fn set_attribute_baseline(&self) {
        self.attributes.set_baseline();
        self.end_plain_sessions();
    }

    fn start_clean(&self) {
        self.link().dbh().swap_failed_query(None);
        self.forget_tasks();
        self.pins.note(Ties::empty());
        self.end_plain_sessions();
    }
}
