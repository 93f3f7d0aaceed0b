//! The source of both kinds of PDO pool: it connects, pings, resets and closes.

use std::rc::Rc;

use super::{
    connect_args::{ConnectArgs, Login},
    init::ConnectionInit,
};
use crate::api::pool::{CacheCounts, KeptCounts, Observer, Pool, Source, Timings};
use crate::cooperate::CHECK_TIMEOUT;
use crate::pdo::{
    connection::{Connection, Connections, StatementCache, Waited},
    driver::Refusal,
    ffi::ATTR_TIMEOUT,
    keep::{KeepConfig, KeepStore},
    rules::{
        PinReasons, Preparing,
        dsn::{self, Storage},
    },
};
use crate::pool::{Damage, Limits, MILLISECOND, Nanos, SECOND};
use crate::runtime::{Runtime, Task, now, system};
use crate::zend::{Class, Exception, Result, Shared, Slot, Tracer, Value};

/// A connection that has just been used is not looked at again, and one that has been idle for long is pinged, because a
/// firewall may have dropped it without a word. In between, a look at its socket is enough.
const TRUSTED_FOR: Nanos = MILLISECOND / 5;
pub const PINGED_AFTER: Nanos = 5 * SECOND;
const LEASE_PINGED_AFTER: Nanos = SECOND / 2;
/// What PDO gives a connect, unless `ATTR_TIMEOUT` says otherwise.
const CONNECT_TIMEOUT: Nanos = 30 * SECOND;

pub struct Connector {
    pub connect_args: ConnectArgs,
    pub class: &'static Class,

    pub init: Shared<ConnectionInit>,
    pub cache: Rc<StatementCache>,
    keep_config: Option<Rc<KeepConfig>>,
    /// Keeps an in-memory database alive while the pool is empty.
    anchor: Slot<Value>,
}

impl Connector {
    /// With a cache size, it serves a pooled PDO.
    pub fn new(connect_args: ConnectArgs, class: &'static Class, cache_size: Option<usize>) -> Shared<Self> {
        Connections::watch();
        let keep_config = KeepConfig::of_pool(&connect_args, cache_size).map(Rc::new);
        let catalogue = keep_config.as_ref().map(|config| config.catalogue()).unwrap_or_default();
        Shared::new(Self {
            keep_config,
            init: ConnectionInit::new(connect_args.init.take(), catalogue, cache_size.is_some()),
            connect_args,
            class,

            cache: StatementCache::new(cache_size.unwrap_or_default()).into(),
            anchor: Slot::default(),
        })
    }

    /// A pool of its connections, and that pool's object.
    pub fn pool(this: &Shared<Self>, limits: Limits, health_interval: Nanos) -> (Shared<Pool>, Value) {
        let timings = Timings { check_timeout: CHECK_TIMEOUT, health_interval, ..Timings::default() };
        Pool::create(this.clone().unsize(|inner| inner), limits, timings)
    }

    pub fn keeps(&self) -> bool {
        self.keep_config.is_some()
    }

    pub fn connect(&self, login: Login, name: Option<Value>) -> Waited<(Value, Shared<Connection>)> {
        let is_kept = name.is_some();
        let connect = || self.connect_args.connect(self.class, login.clone(), name);
        let object = match self.connect_args.kind().filter(|_| is_kept || self.init.is_transparent) {
            Some(kind) => kind.connecting_with_tracking(connect),
            None => connect(),
        }?;
        let connection = Connections::of(&object).map_err(Refusal::throw)?;
        if dsn::storage(self.connect_args.dsn()) == Storage::SharedMemory && !self.anchor.is_some() {
            self.anchor.set(self.connect_args.connect(self.class, login, None)?);
        }
        self.cache.serve(&connection);
        if !self.init.is_transparent && connection.rules().preparing == Preparing::OnServer {
            connection.handle().dbh().install_our_table();
        }
        connection
            .call_unseen(|guard| {
                guard.driver().prepare_for_pool(is_kept);
                if !is_kept && (self.cache.size() > 0 || !self.init.is_transparent) {
                    self.init.catalogue.look_for_pooler(&connection, guard);
                }
            })
            .inspect_err(|_| connection.retire(false))?;
        Ok((object, connection))
    }
}

impl Source for Connector {
    fn create(&self) -> Waited<Value> {
        let login = self.connect_args.login()?;
        let object = match &self.keep_config {
            Some(keep_config) => self.create_for_keeping(keep_config, login)?,
            None => {
                let (object, connection) = self.connect(login, None)?;
                connection.set_up(self.init.clone(), false).inspect_err(|_| connection.retire(false))?;
                object
            }
        };
        // The first statement would need this, and here no task's timeout interrupts it.
        let is_due = self.init.is_transparent && !self.connect_args.is_local() && Runtime::has_had_tasks();
        if let Some(connection) = Connections::find(&object).filter(|_| is_due) {
            connection.examine_now().inspect_err(|_| connection.retire(false))?;
        }
        Ok(object)
    }

    fn birth(&self, object: &Value) -> Option<Nanos> {
        Connections::find(object)?.birth()
    }

    fn retire_kept(&self) {
        if let Some(keep_config) = &self.keep_config {
            keep_config.retire_all(self.connect_args.fixed_login().as_ref());
        }
    }

    fn kept_counts(&self) -> KeptCounts {
        KeepStore::with(KeepStore::counts)
    }

    fn needs_ping(&self, object: &Value) -> bool {
        let Some(connection) = Connections::find(object).filter(|connection| connection.is_usable()) else {
            return true;
        };
        let Some(socket) = connection.handle().socket() else { return false };
        match now() - connection.last_used() {
            LEASE_PINGED_AFTER.. if !self.init.is_transparent => true,
            ..TRUSTED_FOR if self.init.is_transparent => false,
            PINGED_AFTER.. => true,
            // A server that has closed the connection has said so.
            _ => system::is_readable(socket, 0),
        }
    }

    fn ping(&self, object: &Value) -> Waited<bool> {
        Connections::find(object).map_or(Ok(false), |connection| connection.ping())
    }

    fn needs_reset(&self, object: &Value) -> bool {
        !self.init.is_transparent
            || Connections::find(object)
                .is_none_or(|connection| connection.pin_reasons().needs_reset() || connection.has_plain_sessions())
    }

    fn reset(&self, object: &Value) -> Waited<()> {
        let Some(connection) = Connections::find(object) else { return Ok(()) };
        connection.end_lease();
        connection.save_last_task()?;
        connection.reset()
    }

    fn send_reset(&self, object: &Value) -> bool {
        let is_leased = !self.init.is_transparent && !self.connect_args.is_local();
        Connections::find(object).filter(|_| is_leased).is_some_and(|connection| {
            connection.end_lease();
            connection.send_reset()
        })
    }

    fn is_resetting(&self, object: &Value) -> bool {
        !self.init.is_transparent && Connections::find(object).is_some_and(|connection| connection.is_resetting.get())
    }

    fn finish_reset(&self, object: &Value) -> Waited<()> {
        Connections::find(object).map_or(Ok(()), |connection| connection.exclusively(|| Ok(())))
    }

    fn close(&self, object: &Value) -> Result<Option<Shared<Task>>> {
        let Some(connection) = Connections::find(object) else { return Ok(None) };
        connection.retire(object.is_last_reference());
        Ok(connection.take_cancellation())
    }

    fn is_costly_to_interrupt(&self) -> bool {
        true
    }

    /// A database that is no server connects without waiting, so only its init hook could take long.
    fn background_limit(&self, _: bool) -> Option<Nanos> {
        let given = self
            .connect_args
            .option(ATTR_TIMEOUT)
            .and_then(|seconds| seconds.long().or_else(|| seconds.text().trim().parse().ok()));
        let limit = given
            .filter(|seconds| *seconds > 0)
            .map_or(CONNECT_TIMEOUT, |seconds| seconds.cast_unsigned().saturating_mul(SECOND));
        (!self.connect_args.is_local() || self.init.has_init()).then_some(limit)
    }

    fn says_no_room(&self, failure: &Exception) -> bool {
        self.connect_args.kind().is_some_and(|kind| kind.has_no_room(failure))
    }

    fn conceal(&self, failure: &Exception) {
        failure.hide_arguments(|value| dsn::holds_password(&value.text()));
    }

    /// Rows to come can be read by any task.
    fn is_tied_to_holder(&self, object: &Value) -> bool {
        let pin_reasons =
            Connections::find(object).filter(|_| self.init.is_transparent).map(|connection| connection.pin_reasons());
        pin_reasons.is_some_and(|pin_reasons| {
            pin_reasons.intersects(PinReasons::TRANSACTION | PinReasons::SESSION_STATE | PinReasons::SETTINGS)
        })
    }

    fn report_to(&self, observer: &Observer) {
        self.init.observer.set(observer.clone());
    }

    fn explain(&self, object: &Value) -> Vec<String> {
        Connections::find(object).map(|connection| connection.pin_origins.explain()).unwrap_or_default()
    }

    fn note_settings(&self, limits: Limits, settings: Timings) {
        self.init.check_timeout.set(settings.check_timeout);
        if let Some(keep_config) = &self.keep_config {
            keep_config.note_limits(limits, settings.check_timeout);
        }
    }

    fn damage(&self, object: &Value) -> Option<Damage> {
        let Some(connection) = Connections::find(object) else { return Some(Damage::Lost) };
        let is_beyond_reset = self.init.is_transparent && connection.state().is_beyond_reset(connection.rules());
        // A reset would find that out by itself.
        let has_died = || connection.has_died_unnoticed(TRUSTED_FOR) && !self.needs_reset(object);
        (connection.damage().or(is_beyond_reset.then_some(Damage::Unresettable)))
            .or_else(|| (self.init.is_transparent && has_died()).then_some(Damage::Lost))
    }

    fn disown(&self, object: &Value) {
        if let Some(connection) = Connections::find(object) {
            connection.disown();
        }
    }

    fn cache_counts(&self) -> CacheCounts {
        self.cache.counts()
    }

    fn trace(&self, tracer: &Tracer) {
        self.anchor.peek(|anchor| tracer.add(anchor));
        self.connect_args.trace(tracer);
        self.init.trace(tracer);
    }

    fn clear(&self) {
        self.anchor.take();
        self.connect_args.clear();
        self.init.clear();
    }
}
