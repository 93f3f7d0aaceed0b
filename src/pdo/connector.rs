//! The source of both kinds of PDO pool: it connects, pings, resets and closes.

use std::cell::{Cell, RefCell};

use super::{
    attributes::{self, AUTOCOMMIT, DEFAULT_MAX, PERSISTENT, POOL_CREDENTIALS, POOL_ENABLED, POOL_INIT, Settings},
    connection::{Connection, Connections},
    dsn::{Dsn, Storage, holds_password},
    plan::{CacheCounts, Plan},
    raw::{Dbh, PDO, throw},
    sql::{Dialect, Effects},
};
use crate::api::{
    self,
    pool::{self, Damage, Pool, Source},
};
use crate::pool::{Limits, MILLISECOND, Nanos, SECOND};
use crate::runtime::{Runtime, TIMEOUT, Task, now, system};
use crate::zend::{Args, Array, Callable, Class, Result, Shared, Slot, Tracer, Value, exception, wrap::Recording};

pub const CHECK_TIMEOUT: Nanos = 5 * SECOND;
/// A connection that has just been used is not looked at again, and one that has been idle for long is pinged, because a
/// firewall may have dropped it without a word. In between, a look at its socket is enough.
const TRUSTED_FOR: Nanos = MILLISECOND / 5;
const PINGED_AFTER: Nanos = 5 * SECOND;
/// How long a new connection waits for the queries of dropped ones to be stopped, to keep the server within the maximum.
const CANCELLATION_GRACE: Nanos = 500 * MILLISECOND;

pub struct Connector {
    pub dsn: Dsn,
    user: Value,
    password: Value,
    class: &'static Class,
    /// Whether it serves a pooled PDO, which resets only the connections that need it.
    is_transparent: bool,
    pub options: Slot<Value>,
    init: Slot<Callable>,
    credentials: Slot<Callable>,
    /// Keeps an in-memory database alive while the pool is empty.
    anchor: Slot<Value>,
    cancellations: RefCell<Vec<Shared<Task>>>,
    pub cache_size: usize,
    counts: CacheCounts,
    /// Counts the statements that may have changed the schema.
    pub schema: Cell<u64>,
    /// What a pooled PDO has set for all its connections since it was constructed.
    pub defaults: Settings,
    pub version: Cell<u64>,
    pub callbacks: RefCell<Vec<Shared<Recording>>>,
    /// For a connection that it hands out as a plain PDO.
    this: Slot<Shared<Self>>,
}

/// The first four arguments of `Pool::pdo()` and of PDO's constructor.
pub struct Target {
    pub dsn: Dsn,
    user: Value,
    password: Value,
    pub options: Value,
    init: Option<Callable>,
    credentials: Option<Callable>,
}

impl Target {
    pub fn parse(args: Args, options: Value) -> Result<Self> {
        let hook = |attribute| {
            let Some(value) = options.at(attribute).filter(|value| !value.is_null()) else { return Ok(None) };
            let name = attributes::pool_attribute_name(attribute).unwrap_or_default();
            let refuse = |reason| {
                args.error(&exception::TYPE_ERROR, 3, &format!("must have a valid callback for PDO::{name}, {reason}"))
            };
            Callable::resolve(&value)?.map(Some).map_err(refuse)
        };
        let (dsn, user, password) =
            (Dsn::new(args.string(0)?), args.nullable(1, Args::string)?.into(), args.nullable(2, Args::string)?.into());
        Ok(Self { dsn, user, password, init: hook(POOL_INIT)?, credentials: hook(POOL_CREDENTIALS)?, options })
    }

    /// PDO takes any string that is not a number as the name of a persistent connection.
    pub fn is_persistent(&self) -> bool {
        self.options.at(PERSISTENT).is_some_and(|value| value.is_truthy())
    }

    /// With a cache size, it serves a pooled PDO.
    pub fn into_pool(
        self,
        class: &'static Class,
        cache_size: Option<usize>,
        limits: Limits,
        health_interval: Nanos,
    ) -> (Shared<Connector>, Shared<Pool>, Value) {
        Connections::watch();
        let connector = Shared::new(Connector {
            dsn: self.dsn,
            user: self.user,
            password: self.password,
            class,
            is_transparent: cache_size.is_some(),
            options: Some(self.options).into(),
            init: self.init.into(),
            credentials: self.credentials.into(),
            anchor: Slot::default(),
            cancellations: RefCell::default(),
            cache_size: cache_size.unwrap_or_default(),
            counts: CacheCounts::default(),
            schema: Cell::new(0),
            defaults: Settings::default(),
            version: Cell::new(1),
            callbacks: RefCell::default(),
            this: Slot::default(),
        });
        connector.this.set(connector.clone());
        let settings = pool::Settings { check_timeout: CHECK_TIMEOUT, health_interval, ..pool::Settings::default() };
        let (pool, object) = Pool::create(connector.clone().unsize(|inner| inner), limits, settings);
        (connector, pool, object)
    }
}

/// Keeps a DSN with a password out of the trace of whatever `body` throws.
pub fn hiding_password<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    exception::catch(body()).map_err(|exception| {
        exception.hide_arguments(holds_password);
        exception.throw()
    })
}

/// `Pool::pdo()`.
pub fn pool_of_connections(args: Args) -> Result<Value> {
    hiding_password(|| {
        let target = Target::parse(args, args.optional(3, Args::array)?.unwrap_or_default())?;
        let max = args.optional(4, api::count::<1>)?.unwrap_or(DEFAULT_MAX);
        if !PDO.exists() {
            return Err(exception::ERROR.throw("Async\\Pool::pdo() needs the PDO extension, which is not loaded"));
        }
        if target.is_persistent() {
            return Err(args.value_error(3, "must not set PDO::ATTR_PERSISTENT: all leases would share one session"));
        }
        if target.options.at(POOL_ENABLED).is_some_and(|value| value.is_truthy()) {
            return Err(
                args.value_error(3, "must not set PDO::ATTR_POOL_ENABLED: each connection would be a pool of its own")
            );
        }
        Ok(target.into_pool(&PDO, None, Limits::new(max), crate::pool::NEVER).2)
    })
}

fn connection_of(object: &Value) -> Option<Shared<Connection>> {
    Connection::find(Dbh::of(object)?)
}

impl Connector {
    fn connect(&self) -> Result<Value> {
        let (mut user, mut password) = (self.user.clone(), self.password.clone());
        if let Some(credentials) = self.credentials.get() {
            let pair = credentials.call(&[])?;
            let part = |index| pair.at(index).filter(|part| pair.count() == 2 && (part.is_string() || part.is_null()));
            let refuse = || {
                exception::TYPE_ERROR.throw("PDO::ATTR_POOL_CREDENTIALS must return a list of two values, the user and the password, each a string or null")
            };
            (user, password) = part(0).zip(part(1)).ok_or_else(refuse)?;
        }
        let mut options = Array::copy_of(&self.options.get().unwrap_or_default());
        attributes::POOL_ATTRIBUTES.iter().for_each(|(_, attribute)| options.remove(*attribute));
        let object = self.class.instantiate()?;
        hiding_password(|| object.call_method("__construct", &[self.dsn.0.clone(), user, password, options.into()]))?;
        Ok(object)
    }

    fn wait_for_cancellations(&self) -> Result<()> {
        let runtime = Runtime::get();
        self.cancellations.borrow_mut().retain(|task| !task.is_done());
        let pending = self.cancellations.borrow().clone();
        if pending.is_empty() || !runtime.can_switch() {
            return Ok(());
        }
        match exception::catch(runtime.timeout(CANCELLATION_GRACE, || runtime.join_all(pending))) {
            Err(interruption) if !interruption.value().is_a(&TIMEOUT) => Err(interruption.throw()),
            _ => Ok(()),
        }
    }

    /// What the init hook leaves is the state that every user starts from.
    pub fn initialise(&self, object: &Value, connection: &Connection) -> Result<()> {
        if let Some(init) = self.init.get() {
            connection.connector.take();
            init.call(std::slice::from_ref(object))?;
            if connection.in_transaction() {
                return Err(throw("25001", "PDO::ATTR_POOL_INIT must not leave a transaction open"));
            }
            let history = connection.history.get();
            if history.contains(Effects::MAKES_ID) {
                connection.command("clear the insert id", || connection.driver.clear_server_id(connection.dbh))?;
            }
            connection.baseline.set(history & Effects::SESSION);
            connection.attributes.forget();
            connection.start_clean();
        }
        Ok(drop(connection.connector.replace(self.this.get())))
    }

    /// Applies what has been set on the pooled PDO, and on top of it the settings of one task, given with its id.
    #[inline]
    pub fn bring_up_to_date(&self, connection: &Connection, own: Option<(u64, &Settings)>) -> Result<()> {
        let (state, own) = (&connection.attributes, own.filter(|(_, settings)| !settings.is_empty()));
        let version = (self.version.get(), own.map_or(0, |(id, _)| id + 1));
        if state.version.get() != version && (!self.defaults.is_empty() || own.is_some() || state.has_changes()) {
            let wanted = Settings::default();
            self.defaults
                .all()
                .into_iter()
                .chain(own.into_iter().flat_map(|(_, own)| own.all()))
                .for_each(|(attribute, value)| wanted.set(attribute, value));
            // Turning autocommit on would commit an open transaction, so that waits for a call after its end.
            let in_transaction = connection.in_transaction();
            let is_due = |attribute| !in_transaction || attribute != AUTOCOMMIT;
            connection.call_unseen(|| {
                state.restore(connection, |attribute| is_due(attribute) && wanted.get(attribute).is_none());
                for (attribute, value) in wanted.all().iter().filter(|(attribute, _)| is_due(*attribute)) {
                    state.set(connection, *attribute, value);
                }
            })?;
            state.version.set(if in_transaction { Default::default() } else { version });
        } else {
            state.version.set(version);
        }
        let next = || self.callbacks.borrow().get(state.callbacks.get()).cloned().zip(connection.object.get());
        while let Some((callback, object)) = next() {
            // SAFETY: it was recorded on a PDO of this driver.
            unsafe { callback.replay(&object) }?;
            state.callbacks.update(|count| count + 1);
        }
        Ok(())
    }

    pub fn cached_plan(&self, connection: &Connection, sql: &[u8]) -> Option<Shared<Plan>> {
        let (plans, dialect) = (&connection.plans, connection.driver.dialect());
        if plans.schema.replace(self.schema.get()) != self.schema.get() {
            plans.empty_cache(dialect);
        }
        plans.look_up(sql, dialect, self.cache_size, &self.counts)
    }

    pub fn cache_plan(&self, sql: &[u8], plan: Shared<Plan>) {
        plan.connection.plans.insert(sql, plan.clone(), self.cache_size, &self.counts);
    }
}

impl Source for Connector {
    fn create(&self) -> Result<Value> {
        self.wait_for_cancellations()?;
        let object = self.connect()?;
        let Some(connection) = Connection::of(&object) else { return Err(super::extras::unsupported_driver()) };
        if self.dsn.storage() == Storage::SharedMemory && !self.anchor.is_some() {
            self.anchor.set(self.connect()?);
        }
        self.initialise(&object, &connection).inspect_err(|_| connection.retire(false))?;
        Ok(object)
    }

    fn needs_ping(&self, object: &Value) -> bool {
        let Some(connection) = connection_of(object).filter(|connection| connection.is_usable()) else { return true };
        let Some(socket) = connection.driver.socket(connection.dbh) else { return false };
        match now() - connection.last_used.get() {
            _ if !self.is_transparent => true,
            ..TRUSTED_FOR => false,
            PINGED_AFTER.. => true,
            // A server that has closed the connection has said so.
            _ => system::is_readable(socket, 0),
        }
    }

    fn ping(&self, object: &Value) -> Result<bool> {
        connection_of(object).map_or(Ok(false), |connection| connection.ping())
    }

    fn needs_reset(&self, object: &Value) -> bool {
        !self.is_transparent
            || connection_of(object).is_none_or(|connection| {
                connection.history.get().contains(Effects::SESSION)
                    || connection.turn.has_guests()
                    || connection.may_be_demoted.get()
                    || connection.in_transaction()
                    || connection.is_busy()
                    || !connection.streams.borrow().is_empty()
            })
    }

    fn reset(&self, object: &Value) -> Result<()> {
        let Some(connection) = connection_of(object) else { return Ok(()) };
        // Whoever releases a connection may not be the task that began its transaction.
        connection.turn.clear(&connection);
        connection.visit.settle(&connection)?;
        connection.reset()?;
        self.initialise(object, &connection)
    }

    fn close(&self, object: &Value) -> Result<()> {
        if let Some(connection) = connection_of(object) {
            connection.retire(object.is_last_reference());
            self.cancellations.borrow_mut().extend(connection.cancellation.take());
        }
        Ok(())
    }

    fn damage(&self, object: &Value) -> Option<Damage> {
        let Some(connection) = connection_of(object) else { return Some(Damage::Lost) };
        let is_lasting = self.is_transparent
            && connection.driver.dialect() == Dialect::Sqlite
            && connection.history.get().contains(Effects::LASTING);
        connection.damage().or(is_lasting.then_some(Damage::Unresettable))
    }

    fn disown(&self, object: &Value) {
        connection_of(object).inspect(|connection| connection.disown());
    }

    fn cache_counts(&self) -> [u64; 3] {
        [&self.counts.hits, &self.counts.misses, &self.counts.evictions].map(Cell::get)
    }

    fn trace(&self, tracer: &Tracer) {
        [&self.options, &self.anchor].iter().for_each(|slot| _ = slot.peek(|value| tracer.add(value)));
        [&self.init, &self.credentials].iter().for_each(|slot| _ = slot.peek(|hook| tracer.add(hook.value())));
        self.defaults.trace(tracer);
        self.callbacks.try_borrow().iter().flat_map(|all| all.iter()).for_each(|callback| tracer.add(&callback.args));
    }

    fn clear(&self) {
        drop((
            self.options.take(),
            self.anchor.take(),
            self.init.take(),
            self.credentials.take(),
            self.callbacks.take(),
            self.this.take(),
        ));
        self.defaults.clear();
    }
}
