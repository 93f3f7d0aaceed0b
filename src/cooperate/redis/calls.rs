//! Calls on `Redis`, `RedisCluster` and `RedisSentinel`.

use super::{
    history::ClientHistory,
    settings,
    sharing::{self, LAYOUT, REDIS, SocketSharing},
    transactions::{self, is_queueing},
    watches,
};
use crate::cooperate::{
    call::{self, pass_on},
    client::{self, Act, Client, Configured, OnClient, close_in_turn, forget_turn, in_turn, is_idle, is_in_call},
    session,
};
use crate::runtime::{Runtime, Task};
use crate::zend::{
    Class, Result, Value, engine,
    exception::{self, ERROR},
    wrap::{WrappedCall, Wrapper},
};

static CLUSTER: Class = Class::named("RedisCluster");
static SENTINEL: Class = Class::named("RedisSentinel");
pub static CLASSES: [&Class; 3] = [&REDIS, &CLUSTER, &SENTINEL];

pub fn method(name: &[u8]) -> Option<&'static dyn Wrapper> {
    match name.to_ascii_lowercase().as_slice() {
        // These reach no server, and run no PHP code.
        b"getmode" => None,
        b"getoption" => Some(&Configured(Redis)),
        b"getlasterror" | b"clearlasterror" => Some(&settings::last_error),
        b"__construct" => Some(&construct),
        b"__destruct" => Some(&destruct),
        b"connect" | b"open" => Some(&connect),
        b"pconnect" | b"popen" => Some(&connect_persistently),
        b"close" => Some(&close),
        b"discard" | b"unwatch" => Some(&|call: &WrappedCall| watches::around(call, || command(Act::Undo, call))),
        b"watch" | b"multi" | b"exec" => Some(&|call: &WrappedCall| watches::around(call, || command(Act::Use, call))),
        b"pipeline" => Some(&|call: &WrappedCall| command(Act::Use, call)),
        _ => Some(&Command),
    }
}

fn command(act: Act, call: &WrappedCall) -> Result<()> {
    transactions::around(call, ClientHistory::are_any(), || OnClient(act, Redis).run(call))
}

struct Command;

impl Wrapper for Command {
    fn is_idle(&self) -> bool {
        OnClient(Act::Use, Redis).is_idle() && !transactions::are_any()
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        command(Act::Use, call)
    }
}

#[derive(Clone, Copy)]
pub struct Redis;

/// The group of a client that shares its socket. An integer stands for a group.
fn group(handle: &Value) -> Option<usize> {
    match sharing::of(handle) {
        Some(SocketSharing::Group(group)) => Some(group),
        _ => handle.long().map(|group| group as usize),
    }
}

/// phpredis 5 connects again without selecting the database.
fn select_again(redis: &Value) -> Result<()> {
    match exception::catch(redis.call_method("getDBNum", &[])).ok().filter(|database| database.long() > Some(0)) {
        Some(database) => redis.call_method("select", &[database]).map(drop),
        None => Ok(()),
    }
}

/// Makes a client that has lost its socket through another one connect again.
fn recover(redis: &Value) -> Result<()> {
    if !sharing::take_loss(redis) {
        return Ok(());
    }
    let was_queueing = is_queueing(redis);
    REDIS.call_on(redis, "close", &[])?;
    select_again(redis)?;
    if was_queueing {
        return Err(ERROR.throw(
            "The queued Redis commands are lost: another client has closed the persistent connection that they share",
        ));
    }
    Ok(())
}

pub fn refuse_unknown_sharing(client: &Value) -> Result<()> {
    if sharing::of(client) != Some(SocketSharing::Unknown) || !Runtime::is_in_use() {
        return Ok(());
    }
    if LAYOUT.differs() {
        return Err(LAYOUT.refuse());
    }
    Err(ERROR.throw(format!(
        "This persistent {} may share its sockets with other clients, so it cannot be used while tasks run. Set redis.pconnect.pooling_enabled=1",
        client.type_name()
    )))
}

impl Client for Redis {
    const NAME: &str = "a Redis connection";

    const RECONNECTS: bool = true;

    fn needs_care() -> bool {
        sharing::is_any() && Runtime::existing().is_some() || ClientHistory::are_any()
    }

    fn connection(handle: &Value) -> Option<usize> {
        group(handle).or(Some(handle.address()))
    }

    fn is_engaged(_: &Value) -> Option<bool> {
        None
    }

    fn engages(call: &WrappedCall, redis: &Value, was_engaged: bool) -> bool {
        match call.args.function_name() {
            b"watch" => call.result().is_truthy(),
            b"multi" | b"pipeline" | b"exec" | b"discard" | b"unwatch" | b"close" => is_queueing(redis),
            b"__destruct" => false,
            _ => was_engaged,
        }
    }

    fn roll_back(handle: &Value) -> Result<()> {
        let mut clients = group(handle).map_or_else(|| vec![handle.clone()], sharing::members);
        // Only the client that has begun a transaction can end it.
        let queueing = clients.iter().position(is_queueing);
        let own = clients.iter().position(|client| client.address() == handle.address());
        let Some(redis) = queueing.or(own).map(|index| clients.swap_remove(index)).or_else(|| clients.pop()) else {
            return Ok(());
        };
        // A connection that has failed has nothing left to undo. The task itself has not given its watch up.
        let watch = watches::take(&redis);
        drop(exception::catch(redis.call_method(if queueing.is_some() { "discard" } else { "unwatch" }, &[])));
        watch.into_iter().for_each(|watch| watches::put(&redis, watch));
        select_again(&redis)
    }

    fn proceed(call: &WrappedCall, task: &Task, redis: Option<&Value>) -> Result<()> {
        let send = || ClientHistory::following(call, || call::call(task, Self::ON_INTERRUPT, || call.proceed()).1);
        let proceed = || settings::around(call, &call.args.this(), send);
        let Some(redis) = redis.filter(|_| sharing::is_any()) else { return proceed() };
        if matches!(call.args.function_name(), b"connect" | b"open") {
            let outcome = proceed();
            note_connect(call, None);
            return outcome;
        }
        refuse_unknown_sharing(redis)?;
        let Some(group) = group(redis) else { return proceed() };
        recover(redis)?;
        let outcome = proceed();
        sharing::follow(group, redis);
        outcome
    }

    /// `pconnect()`, which checks the socket that it finds and may log in on it.
    fn block(call: &WrappedCall, _: Option<&Value>) -> Result<()> {
        match group_to_join(call)? {
            Some(group) => in_turn::<Self>(&group.into(), || join(call, Some(group))),
            None => join(call, None),
        }
    }
}

/// Whether a transaction, a pipeline or a watch is open.
pub fn is_unfinished(redis: &Value) -> bool {
    is_queueing(redis) || watches::exists(redis) || client::is_kept::<Redis>(redis)
}

/// Ends those for whichever task has begun them.
pub fn roll_back(redis: &Value) -> Result<()> {
    let was_queueing = is_queueing(redis);
    client::roll_back::<Redis>(redis, Redis::roll_back)?;
    transactions::forget(redis);
    // Discarding a pipeline tells the server nothing.
    if was_queueing && redis.is_a(&REDIS) {
        REDIS.call_on(redis, "unwatch", &[])?;
    }
    watches::forget(redis);
    Ok(())
}

/// A connect that fails leaves the client with its old socket or with none, so what is known of it still holds.
fn note_connect(call: &WrappedCall, group: Option<usize>) {
    if call.result().is_true() {
        sharing::set(&call.args.this(), group.map(SocketSharing::Group));
    }
}

fn forget_former_client(client: &Value) {
    if sharing::has_socket(client) {
        session::note_reopened(client.address())
    } else {
        session::note_opened(client.address())
    }
    transactions::forget(client);
    if client.is_a(&REDIS) && !sharing::has_socket(client) && group(client).is_none() {
        forget_turn::<Redis>(client);
    }
}

fn connect(call: &WrappedCall) -> Result<()> {
    forget_former_client(&call.args.this());
    let wrapper = OnClient(Act::Use, Redis);
    if !wrapper.is_idle() {
        return wrapper.around(call);
    }
    call.proceed();
    note_connect(call, None);
    Ok(())
}

/// Other tasks could find a persistent stream while it is still connecting, so this never yields.
fn connect_persistently(call: &WrappedCall) -> Result<()> {
    forget_former_client(&call.args.this());
    if is_idle() { join(call, group_to_join(call)?) } else { OnClient(Act::Block, Redis).around(call) }
}

/// Tells apart what phpredis does when it names a persistent stream: the address, and the id or else the timeout.
fn group_to_join(call: &WrappedCall) -> Result<Option<usize>> {
    let args = call.args;
    // In a thread-safe phpredis, `pconnect()` is `connect()`.
    if cfg!(php_zts) || !sharing::is_on() || args.count() == 0 {
        return Ok(None);
    }
    let address = args.string(0)?.text();
    let host = address.rsplit("://").next().unwrap_or_default();
    let port = args.given(1).map(|_| args.int(1)).transpose()?.filter(|port| *port > 0).unwrap_or(6379);
    let id = match args.given(3) {
        Some(_) => args.string(3)?.text(),
        None => format!("{:.6}", args.given(2).map(|_| args.float(2)).transpose()?.unwrap_or_default()),
    };
    Ok(Some(sharing::group_named(format!("{host}:{port}:{id}"))))
}

fn join(call: &WrappedCall, group: Option<usize>) -> Result<()> {
    call.proceed();
    note_connect(call, group);
    if let Some(group) = group.filter(|_| Runtime::existing().is_some()) {
        sharing::follow(group, &call.args.this());
    }
    Ok(())
}

fn close(call: &WrappedCall) -> Result<()> {
    let this = call.args.this();
    transactions::forget(&this);
    if group(&this).is_none() {
        return OnClient(Act::Close, Redis).run(call);
    }
    close_in_turn(Redis, call, Value::clone(&this), |redis| REDIS.call_on(redis, "close", &[]))
}

/// It discards a transaction, and a script can call it while the client is in use.
fn destruct(call: &WrappedCall) -> Result<()> {
    let this = call.args.this();
    session::forget(this.address());
    let is_contested = group(&this).is_some() || is_in_call::<Redis>(&this);
    if is_contested && is_queueing(&this) { OnClient(Act::Undo, Redis).run(call) } else { pass_on(call) }
}

/// Whether a constructor's arguments, or the settings that they name, ask for persistent connections.
fn asks_for_persistence(call: &WrappedCall) -> bool {
    let (args, this) = (call.args, call.args.this());
    let is_set = |value: &Value| value.is_truthy() || value.is_string();
    let has_option = |options: &Value| {
        ["persistent", "pconnect"].iter().any(|name| options.field(name).is_some_and(|value| is_set(&value)))
    };
    let has_setting = |name: &str| {
        let setting =
            engine::call_function("ini_get", &[name.into()]).and_then(|setting| exception::catch(setting).ok());
        args.get(0).is_some_and(|first| first.is_string()) && setting.is_some_and(|setting| setting.is_truthy())
    };
    let is_listed = if this.is_a(&CLUSTER) {
        args.get(4).is_some_and(Value::is_truthy) || has_setting("redis.clusters.persistent")
    } else if this.is_a(&SENTINEL) {
        args.get(3).is_some_and(is_set)
    } else {
        has_setting("redis.arrays.pconnect")
    };
    is_listed || (0..2).filter_map(|position| args.get(position)).any(|given| given.is_array() && has_option(given))
}

/// Only `pconnect()` shows which socket a client shares, so tasks cannot use one that its constructor has made persistent.
pub fn note_construction(call: &WrappedCall) -> Result<()> {
    let this = call.args.this();
    if call.args.count() > 0 && sharing::is_on() && asks_for_persistence(call) {
        sharing::set(&this, Some(SocketSharing::Unknown));
    } else if group(&this).is_none() || !sharing::has_socket(&this) {
        // New clients, this one or an array's, may get the addresses of old ones.
        sharing::set(&this, None);
    }
    refuse_unknown_sharing(&this)
}

fn construct(call: &WrappedCall) -> Result<()> {
    forget_former_client(&call.args.this());
    note_construction(call)?;
    // Without arguments it does nothing.
    if call.args.count() == 0 && call.args.this().is_a(&REDIS) {
        pass_on(call)
    } else {
        OnClient(Act::Use, Redis).run(call)
    }
}
