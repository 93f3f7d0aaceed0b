//! The source of both kinds of PDO pool: it connects, pings, resets and closes.

use std::rc::Rc;

use super::{
    init::Outfit,
    target::{Login, Target},
};
use crate::api::pool::{CacheCounts, KeptCounts, Observer, Pool, Source, Timings};
use crate::cooperate::{CHECK_TIMEOUT, PDO_EXCEPTION};
use crate::pdo::{
    connection::{Connection, Connections, StatementCache, Waited},
    driver::Refusal,
    ffi::ATTR_TIMEOUT,
    keep::{Keeping, Store},
    rules::{
        Ties,
        dsn::{self, Storage},
    },
};
use crate::pool::{Damage, Limits, MILLISECOND, Nanos, SECOND};
use crate::runtime::{Task, now, system};
use crate::zend::{Class, Exception, Result, Shared, Slot, Tracer, Value};

/// A connection that has just been used is not looked at again, and one that has been idle for long is pinged, because a
/// firewall may have dropped it without a word. In between, a look at its socket is enough.
const TRUSTED_FOR: Nanos = MILLISECOND / 5;
pub const PINGED_AFTER: Nanos = 5 * SECOND;
const LEASE_PINGED_AFTER: Nanos = SECOND / 2;
/// What PDO gives a connect, unless `ATTR_TIMEOUT` says otherwise.
const CONNECT_TIMEOUT: Nanos = 30 * SECOND;

pub struct Connector {
    pub target: Target,
    pub class: &'static Class,
    /// Whether it serves a pooled PDO, which resets only the connections that need it.
    pub is_transparent: bool,
    pub outfit: Shared<Outfit>,
    pub cache: StatementCache,
    keeping: Option<Rc<Keeping>>,
    /// Keeps an in-memory database alive while the pool is empty.
    anchor: Slot<Value>,
}

impl Connector {
    /// With a cache size, it serves a pooled PDO.
    pub fn new(target: Target, class: &'static Class, cache_size: Option<usize>) -> Shared<Self> {
        Connections::watch();
        let keeping = Keeping::new(&target, cache_size.is_some()).map(Rc::new);
        let schema = keeping.as_ref().map(|_| Store::with(|store| store.schema.clone())).unwrap_or_default();
        Shared::new(Self {
            keeping,
            outfit: Outfit::new(target.init.take()),
            target,
            class,
            is_transparent: cache_size.is_some(),
            cache: StatementCache::new(cache_size.unwrap_or_default(), schema),
            anchor: Slot::default(),
        })
    }

    /// A pool of its connections, and that pool's object.
    pub fn pool(this: &Shared<Self>, limits: Limits, health_interval: Nanos) -> (Shared<Pool>, Value) {
        let timings = Timings { check_timeout: CHECK_TIMEOUT, health_interval, ..Timings::default() };
        Pool::create(this.clone().unsize(|inner| inner), limits, timings)
    }

    pub fn keeps(&self) -> bool {
        self.keeping.is_some()
    }

    pub fn connect(&self, login: Login, name: Option<Value>) -> Waited<(Value, Shared<Connection>)> {
        let is_kept = name.is_some();
        let connect = || self.target.connect(self.class, login.clone(), name);
        let object = match self.target.kind().filter(|_| is_kept) {
            Some(kind) => kind.connecting_to_keep(connect),
            None => connect(),
        }?;
        let connection = Connections::of(&object).map_err(Refusal::throw)?;
        if dsn::storage(self.target.dsn()) == Storage::SharedMemory && !self.anchor.is_some() {
            self.anchor.set(self.target.connect(self.class, login, None)?);
        }
        connection
            .call_unseen(|wire| wire.driver().prepare_for_pool(is_kept))
            .inspect_err(|_| connection.retire(false))?;
        Ok((object, connection))
    }
}

impl Source for Connector {
    fn create(&self) -> Waited<Value> {
        let login = self.target.login()?;
        if let Some(keeping) = &self.keeping {
            return self.create_for_keeping(keeping, login);
        }
        let (object, connection) = self.connect(login, None)?;
        connection.set_up(self.outfit.clone(), false).inspect_err(|_| connection.retire(false))?;
        Ok(object)
    }

    fn birth(&self, object: &Value) -> Option<Nanos> {
        Connections::find(object)?.birth()
    }

    fn retire_kept(&self) {
        if let Some(keeping) = &self.keeping {
            keeping.retire_all(self.target.fixed_login().as_ref());
        }
    }

    fn kept_counts(&self) -> KeptCounts {
        Store::with(Store::counts)
    }

    fn needs_ping(&self, object: &Value) -> bool {
        let Some(connection) = Connections::find(object).filter(|connection| connection.is_usable()) else {
            return true;
        };
        let Some(socket) = connection.link().socket() else { return false };
        match now() - connection.last_used() {
            LEASE_PINGED_AFTER.. if !self.is_transparent => true,
            ..TRUSTED_FOR if self.is_transparent => false,
            PINGED_AFTER.. => true,
            // A server that has closed the connection has said so.
            _ => system::is_readable(socket, 0),
        }
    }

    fn ping(&self, object: &Value) -> Waited<bool> {
        Connections::find(object).map_or(Ok(false), |connection| connection.ping())
    }

    fn needs_reset(&self, object: &Value) -> bool {
        !self.is_transparent
            || Connections::find(object)
                .is_none_or(|connection| connection.ties().needs_reset() || connection.has_guests())
    }

    fn reset(&self, object: &Value) -> Waited<()> {
        let Some(connection) = Connections::find(object) else { return Ok(()) };
        connection.end_lease();
        connection.save_last_task()?;
        connection.reset()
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
            .target
            .option(ATTR_TIMEOUT)
            .and_then(|seconds| seconds.long().or_else(|| seconds.text().trim().parse().ok()));
        let limit = given
            .filter(|seconds| *seconds > 0)
            .map_or(CONNECT_TIMEOUT, |seconds| seconds.cast_unsigned().saturating_mul(SECOND));
        (!self.target.is_local() || self.outfit.has_init()).then_some(limit)
    }

    fn says_no_room(&self, failure: &Exception) -> bool {
        let info = if failure.value().is_a(&PDO_EXCEPTION) {
            failure.value().property(&PDO_EXCEPTION, "errorInfo")
        } else {
            Default::default()
        };
        let number = info.at(1).and_then(|number| number.long()).unwrap_or_default();
        self.target.kind().is_some_and(|kind| (kind.says_no_room)(number, &info.at(2).unwrap_or_default().text()))
    }

    fn conceal(&self, failure: &Exception) {
        failure.hide_arguments(|value| dsn::holds_password(&value.text()));
    }

    /// Rows to come can be read by any task.
    fn is_tied_to_holder(&self, object: &Value) -> bool {
        let ties = Connections::find(object).filter(|_| self.is_transparent).map(|connection| connection.ties());
        ties.is_some_and(|ties| ties.intersects(Ties::TRANSACTION | Ties::SESSION_STATE))
    }

    fn report_to(&self, observer: &Observer) {
        self.outfit.observer.set(observer.clone());
    }

    fn explain(&self, object: &Value) -> Vec<String> {
        Connections::find(object).map(|connection| connection.pins.explain()).unwrap_or_default()
    }

    fn note_settings(&self, limits: Limits, settings: Timings) {
        self.outfit.check_timeout.set(settings.check_timeout);
        if let Some(keeping) = &self.keeping {
            keeping.note_limits(limits, settings.check_timeout);
        }
    }

    fn damage(&self, object: &Value) -> Option<Damage> {
        let Some(connection) = Connections::find(object) else { return Some(Damage::Lost) };
        let is_beyond_reset = self.is_transparent && connection.record().is_beyond_reset(connection.rules());
        // A reset would find that out by itself.
        let has_died = || connection.has_died_unnoticed(TRUSTED_FOR) && !self.needs_reset(object);
        (connection.damage().or(is_beyond_reset.then_some(Damage::Unresettable)))
            .or_else(|| (self.is_transparent && has_died()).then_some(Damage::Lost))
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
        self.target.trace(tracer);
        self.outfit.trace(tracer);
    }

    fn clear(&self) {
        self.anchor.take();
        self.target.clear();
        self.outfit.clear();
    }
}
