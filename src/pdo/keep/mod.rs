//! `ATTR_POOL_KEEP`: handing a connection over to the process when its object goes, and taking it up again in a later request.
//!
//! What cleans the session is sent at once, so that its locks end with the request. The answer is read by the next one.

mod config;
mod store;

pub use config::Keeping;
pub use store::Store;

use std::rc::Rc;

use crate::pdo::{
    connection::{Connection, Connections, Waited},
    driver::{Handle, Parting, Renewal},
    ffi::{Code, PDO, STRINGIFY_FETCHES, is_core_attribute, own_name},
    pool::{Connector, Login, PINGED_AFTER},
    rules::{Plans, Record, Visit},
};
use crate::pool::Nanos;
use crate::runtime::{Runtime, TIMEOUT, now, system};
use crate::sql::Effects;
use crate::zend::{Class, Shared, Value, engine, exception};
use config::KeepLimits;
use store::{Kept, Key};

/// A pool's leave to keep one of its connections.
pub struct Ticket {
    config: Rc<Keeping>,
    key: Rc<Key>,
    born: Nanos,
}

/// A kept connection that is fit for use.
struct Resumed {
    object: Value,
    connection: Shared<Connection>,
    born: Nanos,
    has_init: bool,
}

impl Connector {
    /// One that the process has kept, or else a new one that it can keep.
    pub fn create_for_keeping(&self, keeping: &Rc<Keeping>, login: Login) -> Waited<Value> {
        let key = keeping.key(&login);
        let Resumed { object, connection, born, has_init } = match keeping.resume(&key, self.class)? {
            Some(resumed) => resumed,
            None => {
                let (object, connection) = self.connect(login, Some(own_name(Store::with(Store::new_number))))?;
                Resumed { object, connection, born: now(), has_init: false }
            }
        };
        self.cache.fit(&connection);
        let set_up = || {
            // The pooled PDO applies these itself, so only an init hook could tell.
            let is_needed =
                |attribute| !self.is_transparent || attribute == STRINGIFY_FETCHES || self.outfit.has_init_hook();
            for (attribute, value) in self.target.options() {
                if is_core_attribute(attribute) && is_needed(attribute) {
                    PDO.call_on(&object, "setAttribute", &[attribute.into(), value])?;
                }
            }
            connection.set_attribute_baseline();
            connection.set_up(self.outfit.clone(), has_init)
        };
        set_up().inspect_err(|_| connection.retire(false))?;
        connection.ticket.set(Ticket { config: keeping.clone(), key, born });
        Ok(object)
    }
}

impl Keeping {
    /// One that has been idle for longer than `PINGED_AFTER` is pinged. Those that are too old or dead are dropped unseen.
    fn resume(&self, key: &Key, class: &Class) -> Waited<Option<Resumed>> {
        let KeepLimits { max_lifetime, idle_timeout, .. } = self.limits.get();
        while let Some(kept) = Store::with(|store| store.take(key)) {
            let (age, idle) = (now() - kept.born, now() - kept.last_used);
            if age >= max_lifetime || idle >= idle_timeout {
                Store::with(|store| store.close(kept));
                continue;
            }
            let resumed = self.take_up(kept, class, idle >= PINGED_AFTER);
            Store::with(|store| store.count(matches!(resumed, Ok(Some(_)))));
            if !matches!(resumed, Ok(None)) {
                return resumed;
            }
            // What has ended this one without a word has probably ended the others, and each would take as long to find out.
            if idle >= PINGED_AFTER {
                Store::with(|store| store.close_all(|other| other == key));
            }
        }
        Ok(None)
    }

    fn take_up(&self, kept: Kept, class: &Class, must_ping: bool) -> Waited<Option<Resumed>> {
        let Kept { handle, plans, visit, born, .. } = kept;
        let (object, link) = handle.adopt(class)?;
        let connection = Connections::of_link(link);
        connection.update(Record::start_clean);
        let outcome =
            Runtime::get().timeout(self.limits.get().check_timeout, || connection.resume(plans, visit, must_ping));
        match exception::catch(outcome) {
            Ok(Some(has_init)) => return Ok(Some(Resumed { object, connection, born, has_init })),
            Err(interruption) if !interruption.value().is_a(&TIMEOUT) => _ = interruption.throw(),
            _ => {}
        }
        // It runs nothing of the script's that would have to be stopped.
        connection.is_pinging.set(true);
        connection.retire(false);
        exception::check().map(|()| None)
    }
}

impl Connection {
    /// When it was made, if that may have been in an earlier request.
    pub fn birth(&self) -> Option<Nanos> {
        self.ticket.peek(|ticket| ticket.born)
    }

    pub fn withdraw_ticket(&self, is_meant: impl Fn(&Key) -> bool) {
        if self.ticket.peek(|ticket| is_meant(&ticket.key)) == Some(true) {
            self.ticket.take();
        }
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
            && !self.unread.has_wanted()
            && !self.unread.has_leftovers()
            && !record.history().intersects(Effects::PERMANENT | Effects::HANGS_UP)
            && self.callbacks.get() == 0
            && self.attributes.can_be_restored_silently();
        is_sound
            && Store::with(|store| store.has_room(&ticket.key, ticket.config.most))
            && exception::set_aside(|| engine::quietly(|| self.store(ticket).is_some()))
    }

    fn store(&self, ticket: Ticket) -> Option<()> {
        let (wire, record) = (self.link().wire()?, self.record());
        self.lose_last_task();
        let (mut visit, history) = (self.visit.get(), record.history());
        let mut plans = self.update_plans(Plans::take_cached);
        let parting = Parting {
            history,
            has_state: ticket.config.has_hook
                || self.has_guests()
                || self.ties().needs_reset()
                || history.contains(Effects::REPORTED),
            has_id: visit.take_foreign_id(),
            init: &ticket.config.init,
            plans: &plans.handles(),
        };
        if !self.rules().answers_closing {
            self.close_plans();
        }
        self.attributes.restore_login(&wire);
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
    fn resume(&self, plans: Plans<Handle>, visit: Visit, must_ping: bool) -> Waited<Option<bool>> {
        self.update_plans(|own| *own = plans);
        self.is_pinging.set(true);
        let answer = self.call_unseen(|wire| wire.driver().read_parting());
        self.is_pinging.set(false);
        let Ok(has_init) = answer? else { return Ok(None) };
        self.visit.set(visit);
        // A server that has closed the connection has said so.
        let must_ping = must_ping || self.link().socket().is_some_and(|socket| system::is_readable(socket, 0));
        Ok((self.is_usable() && (!must_ping || self.ping()?)).then_some(has_init))
    }
}
