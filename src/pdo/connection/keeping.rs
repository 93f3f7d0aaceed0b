//! Handing a connection over to the process when its object goes, and taking it up again in a later request.
//!
//! What cleans the session is sent at once, so that its locks end with the request. The answer is read by the next one.

use super::{
    waiting::Waited,
    whole::{Connection, Ticket},
};
use crate::pdo::{
    backend::{Kept, Key, Store},
    driver::{Handle, Parting, Renewal},
    ffi::Code,
    rules::{Plans, Visit},
};
use crate::pool::Nanos;
use crate::runtime::{now, system};
use crate::sql::Effects;
use crate::zend::{engine, exception};

impl Connection {
    pub fn give_ticket(&self, ticket: Ticket) {
        self.ticket.set(ticket);
    }

    /// When it was made, if that may have been in an earlier request.
    pub fn birth(&self) -> Option<Nanos> {
        self.ticket.peek(|ticket| ticket.born)
    }

    pub fn withdraw_ticket(&self, is_meant: impl Fn(&Key) -> bool) {
        if self.ticket.peek(|ticket| is_meant(&ticket.key)) == Some(true) {
            self.ticket.take();
        }
    }

    /// A kept connection has turned out to be unfit. It runs nothing of the script's that would have to be stopped.
    pub fn drop_unused(&self) {
        self.is_pinging.set(true);
        self.retire(false);
    }

    /// Its object is being freed. False if the connection is in any doubt, or there is no room for it.
    pub fn keep(&self) -> bool {
        let Some(ticket) = self.ticket.take() else { return false };
        let (record, facts) = (self.record(), self.facts());
        // There is no time to ask, and the others go to the same server.
        if record.suspects_demotion() {
            Store::with(|store| store.close_all(|key| *key == *ticket.key));
            return false;
        }
        let is_sound = self.damage().is_none()
            && !facts.is_busy
            && !self.has_rows_to_come()
            && !self.unread.has_leftovers()
            && !record.history().intersects(Effects::PERMANENT | Effects::HANGS_UP)
            && self.callbacks() == 0
            && self.attributes().can_be_restored_silently();
        is_sound
            && Store::with(|store| store.has_room(&ticket.key, ticket.most))
            && exception::set_aside(|| engine::quietly(|| self.hand_over(ticket).is_some()))
    }

    fn hand_over(&self, ticket: Ticket) -> Option<()> {
        let (wire, record) = (self.link().wire()?, self.record());
        self.visits().lose();
        let (mut visit, history) = (self.visits().for_next_request(), record.history());
        let mut plans = self.update_plans(Plans::take_cached);
        let parting = Parting {
            history,
            has_state: ticket.has_hook
                || self.has_guests()
                || self.ties().needs_reset()
                || history.contains(Effects::REPORTED),
            has_id: visit.take_foreign_id(),
            init: &ticket.init,
            plans: &plans.handles(),
        };
        if !self.rules().answers_closing {
            self.close_plans();
        }
        self.attributes().restore_login(&wire);
        match wire.driver().send_parting(&parting)? {
            Renewal::Untouched => {}
            Renewal::KeptPlans => visit = Visit::default(),
            Renewal::LostPlans | Renewal::NewSession => {
                visit = Visit::default();
                plans.forget();
            }
        }
        let dbh = wire.dbh();
        dbh.swap_failed_query(None);
        dbh.forget_transaction();
        dbh.set_code(Code::default());
        let kept = Kept { key: ticket.key, handle: wire.keep()?, plans, visit, born: ticket.born, last_used: now() };
        Store::with(|store| store.put(kept));
        Some(())
    }

    /// Reads the answers to what `keep` has sent. `None` if the connection is of no use, and else whether its init list has run.
    pub fn resume(&self, plans: Plans<Handle>, visit: Visit, must_ping: bool) -> Waited<Option<bool>> {
        self.update_plans(|own| *own = plans);
        self.is_pinging.set(true);
        let answer = self.call_unseen(|wire| wire.driver().read_parting());
        self.is_pinging.set(false);
        let Ok(has_init) = answer? else { return Ok(None) };
        self.visits().resume(visit);
        // A server that has closed the connection has said so.
        let must_ping = must_ping || self.link().socket().is_some_and(|socket| system::is_readable(socket, 0));
        Ok((self.is_usable() && (!must_ping || self.ping()?)).then_some(has_init))
    }
}
