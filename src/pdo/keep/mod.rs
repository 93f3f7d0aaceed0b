//! `ATTR_POOL_KEEP` and `async_pool.keep_pdo`: handing a connection over to the process when its object goes, and taking it up again in a later request.
//!
//! What cleans the session is sent at once, so that its locks end with the request. The answer is read by the next one.

mod config;
mod plain;
mod store;

pub use config::KeepConfig;
pub use plain::PlainKeeping;
pub use store::KeepStore;

use std::{cell::Cell, rc::Rc};

use crate::pdo::{
    connection::{Connection, Connections, Originals, Waited},
    driver::{DeferredReset, PreparedName, ResetOutcome, Resumption},
    ffi::{Code, DriverHandle, HandleGuard, KeptHandle, PDO, STRINGIFY_FETCHES, is_core_attribute, own_name},
    pool::{Connector, Login, PINGED_AFTER},
    rules::{ConnectionState, Handover, PinReasons, PreparedStatements},
};
use crate::pool::Nanos;
use crate::runtime::{Runtime, TIMEOUT, now, system};
use crate::sql::Effects;
use crate::zend::{Shared, Value, engine, exception};
use config::{KeepLimits, Keeper};
use store::{KeepKey, KeptConnection};

/// The leave to keep a connection.
pub struct KeepPermit {
    config: Rc<KeepConfig>,
    key: Rc<KeepKey>,
    pub born: Cell<Nanos>,
}

/// Gives a kept handle an object.
type Adopt<'a> = &'a dyn Fn(KeptHandle) -> Waited<(Value, Rc<DriverHandle>)>;

/// A kept connection that is fit for use.
struct Resumed {
    object: Value,
    connection: Shared<Connection>,
    born: Nanos,
    has_init: bool,
    originals: Originals,
}

impl Connector {
    /// One that the process has kept, or else a new one that it can keep.
    pub fn create_for_keeping(&self, keep_config: &Rc<KeepConfig>, login: Login) -> Waited<Value> {
        let key = keep_config.key(&login);
        let Resumed { object, connection, born, has_init, originals } =
            match keep_config.resume(&key, &|kept| kept.adopt(self.class))? {
                Some(resumed) => resumed,
                None => {
                    let (object, connection) =
                        self.connect(login, Some(own_name(KeepStore::with(KeepStore::new_number))))?;
                    Resumed { object, connection, born: now(), has_init: false, originals: Originals::default() }
                }
            };
        self.cache.serve(&connection);
        let set_up = || {
            // The pooled PDO applies these itself, so only an init hook could tell.
            let is_needed =
                |attribute| !self.init.is_transparent || attribute == STRINGIFY_FETCHES || self.init.has_init_hook();
            for (attribute, value) in self.connect_args.options() {
                if is_core_attribute(attribute) && is_needed(attribute) {
                    PDO.call_on(&object, "setAttribute", &[attribute.into(), value])?;
                }
            }
            connection.set_attribute_baseline();
            connection.set_up(self.init.clone(), has_init)
        };
        set_up().inspect_err(|_| connection.retire(false))?;
        connection.settings.originals.replace(originals);
        connection.permit.set(KeepPermit { config: keep_config.clone(), key, born: born.into() });
        Ok(object)
    }
}

impl KeepConfig {
    /// One that has been idle for longer than `PINGED_AFTER` is pinged. Those that are too old or dead are dropped unseen.
    fn resume(&self, key: &KeepKey, adopt: Adopt) -> Waited<Option<Resumed>> {
        let KeepLimits { max_lifetime, idle_timeout, .. } = self.limits.get();
        while let Some(kept) = KeepStore::with(|store| store.take(key)) {
            let (age, idle) = (now() - kept.born, now() - kept.last_used);
            if age >= max_lifetime || idle >= idle_timeout {
                KeepStore::with(|store| store.close(kept));
                continue;
            }
            let resumed = self.take_up(kept, adopt, idle >= PINGED_AFTER);
            KeepStore::with(|store| store.count(matches!(resumed, Ok(Some(_)))));
            if !matches!(resumed, Ok(None)) {
                return resumed;
            }
            // What has ended this one without a word has probably ended the others, and each would take as long to find out.
            if idle >= PINGED_AFTER {
                KeepStore::with(|store| store.close_all(|other| other == key));
            }
        }
        Ok(None)
    }

    fn take_up(&self, kept: KeptConnection, adopt: Adopt, must_ping: bool) -> Waited<Option<Resumed>> {
        let KeptConnection {
            handle: kept_handle,
            all_prepared,
            handover,
            originals,
            set_ups,
            custom_settings,
            is_reset_sent,
            born,
            ..
        } = kept;
        let (object, handle) = adopt(kept_handle)?;
        let connection = Connections::of_handle(handle);
        connection.update(ConnectionState::start_clean);
        (*connection.postponed.known.borrow_mut(), *connection.custom_settings.borrow_mut()) =
            (set_ups, custom_settings);
        let has_answer = connection.handle().socket().is_some_and(|socket| system::is_readable(socket, 0));
        let must_wait = must_ping || is_reset_sent != has_answer;
        // A server that has closed the connection has said so, unasked.
        let resume =
            || connection.resume(all_prepared, handover, is_reset_sent, must_ping || has_answer && !is_reset_sent);
        let outcome =
            if must_wait { Runtime::get().timeout(self.limits.get().check_timeout, resume) } else { resume() };
        match exception::catch(outcome) {
            Ok(Some(found)) => {
                let has_init = found == Resumption::Ready;
                let originals = if has_init { originals } else { Originals::default() };
                return Ok(Some(Resumed { object, connection, born, has_init, originals }));
            }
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
        self.permit.peek(|permit| permit.born.get())
    }

    pub fn withdraw_permit(&self, is_meant: impl Fn(&KeepKey) -> bool) {
        if self.permit.is_some_and(|permit| is_meant(&permit.key)) {
            self.permit.take();
        }
    }

    /// Its object is being freed. False if the connection is in any doubt, or there is no room for it.
    pub fn keep(&self) -> bool {
        let Some(permit) = self.permit.take() else { return false };
        let (state, status) = (self.state(), self.status());
        // There is no time to ask, and the others go to the same server.
        if state.suspects_demotion() {
            KeepStore::with(|store| store.close_all(|key| *key == *permit.key));
            return false;
        }
        let obstacle = if self.damage().is_some() || state.history().contains(Effects::HANGS_UP) {
            return false;
        } else if status.is_busy && !self.is_resetting.get() || self.unread.has_wanted() || self.unread.has_leftovers()
        {
            "it has rows that were not read"
        } else if state.history().contains(Effects::PERMANENT) {
            "it has state that no reset undoes, such as a random seed, a resource group or profiling"
        } else if self.callbacks.get() > 0 {
            "it has been given a callback"
        } else if !self.attributes.can_be_restored_silently() {
            "an attribute has changed that only the server can put back, such as PDO::ATTR_AUTOCOMMIT"
        } else {
            return KeepStore::with(|store| store.has_room(&permit.key, permit.config.most))
                && exception::set_aside(|| engine::quietly(|| self.store(permit).is_some()));
        };
        KeepStore::explain(obstacle).unwrap_or(false)
    }

    fn store(&self, permit: KeepPermit) -> Option<()> {
        let is_plain = permit.config.keeper == Keeper::PlainPdo;
        // The script may count on the locks being free, as they are once stock PDO has freed its object.
        if is_plain {
            self.roll_back_or_close();
        }
        let (guard, history) = (self.handle().guard().filter(|_| self.is_usable())?, self.state().since_login());
        self.end_postponed_transaction();
        self.lose_last_task();
        let mut handover = self.handover.get();
        let mut all_prepared = self.update_prepared(PreparedStatements::take_cached);
        let undoing = (permit.config.may_spare_reset && all_prepared.has_cached()).then(|| self.undoing_assignments());
        let is_answered = self.rules().answers_closing;
        let closing = if is_answered { self.update_prepared(PreparedStatements::take_garbage) } else { Vec::new() };
        let is_leased = self.has_plain_sessions() && !is_plain;
        let deferred = DeferredReset {
            history,
            has_run: self.state().may_have_changed(),
            has_state: (permit.config.has_hook || is_leased) && !self.handle().is_behind_pooler()
                || (self.pin_reasons() - PinReasons::SETTINGS).needs_reset()
                || history.contains(Effects::REPORTED),
            has_settings: !self.settings.is_empty(),
            undoing: undoing.flatten().map(|assignments| guard.driver().applying(&assignments)),
            has_prepared: !all_prepared.is_empty(),
            init: &permit.config.init,
            closing: &closing,
        };
        if !is_answered {
            self.close_prepared();
        }
        self.attributes.restore_login(&guard);
        let outcome = match self.is_resetting.take() {
            true => ResetOutcome::LostPrepared,
            false => guard.driver().send_deferred_reset(&deferred).map_err(|reason| self.explain(&reason)).ok()?,
        };
        if outcome != ResetOutcome::Untouched {
            handover = Handover::default();
        }
        if outcome == ResetOutcome::LostPrepared {
            all_prepared.lapse();
        }
        let is_reset = !matches!(outcome, ResetOutcome::Untouched | ResetOutcome::Cleaned);
        let originals = if is_reset { Originals::default() } else { self.settings.originals.take() };
        let dbh = guard.dbh();
        dbh.swap_failed_query(None);
        dbh.forget_transaction();
        dbh.set_code(Code::default());
        let kept = KeptConnection {
            key: permit.key,
            handle: guard.keep()?,
            all_prepared,
            handover,
            originals,
            set_ups: self.postponed.known.take(),
            custom_settings: self.custom_settings.take(),
            is_reset_sent: outcome != ResetOutcome::Untouched,
            born: permit.born.get(),
            last_used: now(),
        };
        KeepStore::with(|store| store.put(kept));
        Some(())
    }

    /// A connection that is lost is no fault of keeping.
    fn explain(&self, reason: &str) {
        if self.is_usable() && !self.handle().socket().is_some_and(system::has_hung_up) {
            KeepStore::explain::<()>(reason);
        }
    }

    /// Reads the answers to what `keep` has sent. `None` if the connection is of no use.
    fn resume(
        &self,
        all_prepared: PreparedStatements<PreparedName>,
        handover: Handover,
        is_reset_sent: bool,
        must_ping: bool,
    ) -> Waited<Option<Resumption>> {
        self.update_prepared(|own| *own = all_prepared);
        self.is_pinging.set(true);
        let read = |guard: &HandleGuard| guard.driver().read_deferred_reset();
        // With nothing to read, it does not wait.
        let answer = self
            .handle()
            .guard()
            .filter(|_| !is_reset_sent)
            .map_or_else(|| self.call_unseen(read), |guard| Ok(read(&guard)));
        self.is_pinging.set(false);
        let Ok(Some(found)) = answer?.map_err(|reason| self.explain(&format!("its reset fails: {reason}"))) else {
            return Ok(None);
        };
        if found == Resumption::LostPrepared {
            self.update_prepared(PreparedStatements::lapse);
        }
        self.handover.set(handover);
        let has_stirred =
            || is_reset_sent && self.handle().socket().is_some_and(|socket| system::is_readable(socket, 0));
        // What follows the answer may say the same.
        if !must_ping && has_stirred() {
            return Ok(None);
        }
        Ok((self.is_usable() && (!must_ping || self.ping()?)).then_some(found))
    }
}
