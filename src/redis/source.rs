//! How a Redis pool looks after its clients.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::config::{Config, REDIS_EXCEPTION};
use crate::api::{
    self,
    pool::{Damage, Pool, Source, Timings},
};
use crate::cooperate::{Changes, ClientHistory, REDIS, Stream, are_equal, restore_option, share_settings};
use crate::pool::{Limits, MILLISECOND, Nanos, SECOND};
use crate::runtime::{Task, now, system};
use crate::zend::{Args, Callable, Exception, Result, Shared, Thrown, Value, engine, exception};

/// As for a pooled PDO: between these, a look at the socket is enough.
const TRUSTED_FOR: Nanos = MILLISECOND;
const PINGED_AFTER: Nanos = 5 * SECOND;
const DEFAULT_MAX: usize = 10;
const CONNECT_TIMEOUT: Nanos = 30 * SECOND;
/// The numbers of phpredis's options, but for one that only a cluster has.
const OPTIONS: [i64; 14] = [1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

struct ClientState {
    history: Shared<ClientHistory>,
    /// If phpredis has connected again, the server has gone in between.
    stream: Option<Stream>,
    options: Vec<(i64, Value)>,
    database: Value,
    last_used: Cell<Nanos>,
}

enum Connector {
    Config(Config),
    /// A framework's own function.
    Script(Callable),
}

struct Clients {
    connector: Connector,
    /// For a connect, in seconds. Zero if there is none.
    timeout: f64,
    /// By address.
    all: RefCell<HashMap<usize, Shared<ClientState>>>,
}

pub fn pool_of_clients(args: Args) -> Result<Value> {
    let config = Config::parse(args, &args.optional(0, Args::array)?.unwrap_or_default())?;
    make_pool(config.timeout, Connector::Config(config), args.optional(1, api::count::<1>)?.unwrap_or(DEFAULT_MAX))
}

/// `Async\Internal\redisPool()`.
pub fn pool_for_bridge(args: Args) -> Result<Value> {
    make_pool(args.float(1)?.max(0.0), Connector::Script(args.callable(0)?), DEFAULT_MAX)
}

fn make_pool(timeout: f64, connector: Connector, max: usize) -> Result<Value> {
    if !REDIS.exists() {
        return Err(
            exception::ERROR.throw("Async\\Pool::redis() needs the extension redis (phpredis), which is not loaded")
        );
    }
    let source = Shared::new(Clients { connector, timeout, all: RefCell::default() });
    Ok(Pool::create(
        source.unsize(|inner| inner),
        Limits::new(max),
        Timings { check_timeout: 5 * SECOND, ..Timings::default() },
    )
    .1)
}

/// For a method that only reads the object.
fn ask(object: &Value, method: &str, arguments: &[Value]) -> Value {
    exception::set_aside(|| exception::ignore(engine::quietly(|| object.call_method(method, arguments))))
        .unwrap_or_default()
}

fn command(object: &Value, method: &str, arguments: &[Value]) -> Result<()> {
    if object.call_method(method, arguments)?.is_false() { Err(refusal(method)) } else { Ok(()) }
}

fn refusal(method: &str) -> Thrown {
    REDIS_EXCEPTION.throw(format!("Cannot reset a Redis connection: {method}() has failed"))
}

impl Clients {
    fn find(&self, object: &Value) -> Option<Shared<ClientState>> {
        self.all.borrow().get(&object.address()).cloned()
    }

    fn forget(&self, object: &Value) {
        ClientHistory::end(object.address());
        let client = self.all.borrow_mut().remove(&object.address());
        drop(client);
    }
}

impl Source for Clients {
    fn create(&self) -> Result<Value> {
        let object = match &self.connector {
            Connector::Config(config) => config.connect()?,
            Connector::Script(connect) => connect.call(&[])?,
        };
        if !object.is_a(&REDIS) {
            return Err(exception::ERROR.throw(format!("A Redis pool cannot lend {}", object.type_name())));
        }
        share_settings(&object);
        let stream = Stream::of(&object);
        Stream::check_layout()?;
        let options = OPTIONS.into_iter().map(|option| (option, ask(&object, "getOption", &[option.into()]))).collect();
        let database = ask(&object, "getDbNum", &[]);
        let client =
            ClientState { history: ClientHistory::begin(&object), stream, options, database, last_used: now().into() };
        self.all.borrow_mut().insert(object.address(), Shared::new(client));
        Ok(object)
    }

    fn needs_ping(&self, object: &Value) -> bool {
        match self
            .find(object)
            .filter(|client| client.history.changes.get().is_empty())
            .map(|client| now() - client.last_used.get())
        {
            Some(..TRUSTED_FOR) => false,
            None | Some(PINGED_AFTER..) => true,
            Some(_) => Stream::descriptor(object).is_none_or(|socket| system::is_readable(socket, 0)),
        }
    }

    /// One that was changed while it was idle is of no use either.
    fn ping(&self, object: &Value) -> Result<bool> {
        let is_sound = || self.damage(object).is_none() && !self.needs_reset(object);
        Ok(is_sound() && object.call_method("ping", &[])?.is_truthy() && is_sound())
    }

    fn needs_reset(&self, object: &Value) -> bool {
        let Some(client) = self.find(object) else { return false };
        client.last_used.set(now());
        // What the client has is undone, whichever task has changed it.
        share_settings(object);
        !client.history.changes.get().is_empty() || !ask(object, "getLastError", &[]).is_null()
    }

    fn reset(&self, object: &Value) -> Result<()> {
        let Some(client) = self.find(object) else { return Ok(()) };
        let changes = client.history.changes.get();
        if ask(object, "getMode", &[]).is_truthy() {
            command(object, "discard", &[])?;
        }
        for (option, value) in client.options.iter().filter(|_| changes.contains(Changes::SETS_OPTIONS)) {
            if !are_equal(&ask(object, "getOption", &[(*option).into()]), value)
                && !restore_option(object, *option, value)?
            {
                return Err(refusal("setOption"));
            }
        }
        if changes.contains(Changes::WATCHES) {
            command(object, "unwatch", &[])?;
        }
        if changes.contains(Changes::SELECTS) {
            command(object, "select", std::slice::from_ref(&client.database))?;
        }
        share_settings(object);
        object.call_method("clearLastError", &[])?;
        client.history.changes.update(|changes| changes & (Changes::SPOILS | Changes::INTERRUPTED));
        Ok(())
    }

    /// Without a connection, phpredis would make one in order to close it.
    fn close(&self, object: &Value) -> Result<Option<Shared<Task>>> {
        self.forget(object);
        if Stream::of(object).is_some() {
            object.call_method("close", &[])?;
        }
        Ok(None)
    }

    fn is_costly_to_interrupt(&self) -> bool {
        true
    }

    fn background_limit(&self, _: bool) -> Option<Nanos> {
        Some(api::nanos(self.timeout).filter(|limit| *limit > 0).unwrap_or(CONNECT_TIMEOUT))
    }

    fn says_no_room(&self, failure: &Exception) -> bool {
        failure.get("message").text().contains("max number of clients reached")
    }

    fn damage(&self, object: &Value) -> Option<Damage> {
        let Some(client) = self.find(object) else { return Some(Damage::Lost) };
        match client.history.changes.get() {
            changes if changes.contains(Changes::INTERRUPTED) || client.history.calls.get() > 0 => {
                Some(Damage::Interrupted)
            }
            _ if Stream::of(object) != client.stream => Some(Damage::Lost),
            changes if changes.contains(Changes::SPOILS) || Stream::has_unread(object) => Some(Damage::Unresettable),
            _ => None,
        }
    }

    fn disown(&self, object: &Value) {
        self.forget(object);
        if let Some(socket) = Stream::descriptor(object) {
            system::disconnect_copy(socket);
        }
    }

    fn clear(&self) {
        self.all.take().into_keys().for_each(ClientHistory::end);
    }
}
