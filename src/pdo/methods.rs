//! The wrappers around PDO's own methods, which send each call to `plain` or `pooled`.

use std::cell::RefCell;

use super::{
    attributes::{self, PERSISTENT, POOL_ENABLED},
    connection::{Connection, Connections},
    objects, plain, pooled,
    raw::{Dbh, PDO, throw},
    sql::Effects,
};
use crate::cooperate;
use crate::runtime::{OnInterrupt, Runtime, Task};
use crate::zend::{
    Result, Shared, Value, exception, request_local,
    wrap::{self, Wrapped, Wrapper},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Exec,
    Query,
    Prepare,
    Quote,
    Begin,
    Commit,
    RollBack,
    InTransaction,
    LastInsertId,
    GetAttribute,
    SetAttribute,
    ErrorCode,
    ErrorInfo,
}

pub fn wrap_all() {
    let stock = PDO.ptr();
    wrap::methods(&PDO, |class, name| {
        Some(match name {
            b"__construct" | b"connect" => &construct,
            b"exec" => &Method::Exec,
            b"query" => &Method::Query,
            b"prepare" => &Method::Prepare,
            b"quote" => &Method::Quote,
            b"beginTransaction" => &Method::Begin,
            b"commit" => &Method::Commit,
            b"rollBack" => &Method::RollBack,
            b"inTransaction" => &Method::InTransaction,
            b"lastInsertId" => &Method::LastInsertId,
            b"getAttribute" => &Method::GetAttribute,
            b"setAttribute" => &Method::SetAttribute,
            b"errorCode" => &Method::ErrorCode,
            b"errorInfo" => &Method::ErrorInfo,
            b"getAvailableDrivers" | b"ping" | b"resetSession" | b"getPool" => return None,
            _ if class == stock => return None,
            _ => &DriverMethod,
        })
    });
}

impl Wrapper for Method {
    #[inline]
    fn is_idle(&self) -> bool {
        !matches!(self, Self::GetAttribute | Self::SetAttribute) && Connections::are_unwatched()
    }

    fn around(&self, call: &Wrapped) -> Result<()> {
        let this = call.args.this();
        if let Some(pdo) = pooled::Pooled::of(&this) {
            return pooled::call(&pdo, *self, call);
        }
        let attribute = call
            .args
            .get(0)
            .and_then(|attribute| attribute.long())
            .filter(|_| matches!(self, Self::GetAttribute | Self::SetAttribute));
        match attribute.and_then(|attribute| Some((attribute, attributes::pool_attribute_name(attribute)?))) {
            Some((attribute, _)) if *self == Self::GetAttribute => {
                return Ok(call.set_result(attributes::pool_default(attribute)));
            }
            Some((_, name)) => return Err(fixed_at_construction(name)),
            None => {}
        }
        if Connections::are_unwatched() {
            // A later `resetSession()` must know what the attribute was.
            let Some((connection, attribute)) = attribute
                .filter(|_| *self == Self::SetAttribute)
                .and_then(|attribute| Some((Connection::of(&this)?, attribute)))
            else {
                return Ok(call.proceed());
            };
            connection.attributes.changing(&connection, attribute, || {
                call.proceed();
                call.result().is_true()
            });
            return Ok(());
        }
        Connections::watch();
        Connection::of(&this).map_or_else(|| Ok(call.proceed()), |connection| plain::call(&connection, *self, call))
    }
}

pub fn fixed_at_construction(name: &str) -> crate::zend::Thrown {
    throw(
        "HY000",
        &format!(
            "PDO::{name} can only be set in the constructor. Use getPool()->configure() to change a pool's limits"
        ),
    )
}

/// A method that only one driver has, such as `pgsqlCopyFromArray()` or `Pdo\Sqlite::createFunction()`.
pub struct DriverMethod;

/// `None` for a method that registers a callback or an extension, which every connection of a pool must get.
fn effects_of(name: &[u8]) -> Option<Effects> {
    let name = name.to_ascii_lowercase();
    Some(match name.strip_prefix(b"pgsql").or_else(|| name.strip_prefix(b"sqlite")).unwrap_or(&name) {
        b"createfunction" | b"createaggregate" | b"createcollation" | b"loadextension" | b"setauthorizer"
        | b"setnoticecallback" => return None,
        b"getpid" | b"escapeidentifier" => Effects::empty(),
        b"getwarningcount" => Effects::AFTER_RUNS,
        b"getnotify" | b"lobcreate" | b"lobopen" | b"lobunlink" => Effects::RUNS,
        b"copyfromarray" | b"copyfromfile" | b"copytoarray" | b"copytofile" => Effects::RUNS | Effects::MAKES_ID,
        // Such as `openBlob()`, whose stream uses the connection behind our back.
        _ => Effects::UNKNOWN | Effects::LASTING,
    })
}

impl Wrapper for DriverMethod {
    fn is_idle(&self) -> bool {
        Connections::are_unwatched()
    }

    fn around(&self, call: &Wrapped) -> Result<()> {
        let (this, effects) = (call.args.this(), effects_of(call.args.function_name()));
        if let Some(pdo) = pooled::Pooled::of(&this) {
            return pooled::call_driver_method(&pdo, call, effects);
        }
        Connections::watch();
        Connection::of(&this)
            .map_or_else(|| Ok(call.proceed()), |connection| plain::run(&connection, call, effects.unwrap_or_default()))
    }
}

/// The handles whose constructor is waiting.
#[derive(Default)]
struct Connecting(RefCell<Vec<Dbh>>);
request_local!(Connecting);

/// `__construct()` and `PDO::connect()`.
fn construct(call: &Wrapped) -> Result<()> {
    objects::take_over_handlers();
    let (this, options) = (call.args.this(), call.args.get(3).cloned().unwrap_or_default());
    let is_set = |attribute| options.at(attribute).is_some_and(|value| value.is_truthy());
    let dbh = Dbh::of(&this);
    let former = dbh.and_then(Connection::find);
    let is_connecting =
        dbh.is_some_and(|dbh| Connecting::existing().is_some_and(|connecting| connecting.0.borrow().contains(&dbh)));
    let is_connected = dbh.is_some_and(|dbh| dbh.driver_name().is_some());
    if is_connecting
        || is_connected
            && (is_set(POOL_ENABLED) || !Connections::are_unwatched())
            && (former.is_some() || is_set(POOL_ENABLED) || dbh.is_some_and(pooled::is_pooled))
    {
        return Err(throw(
            "HY000",
            "Cannot call the constructor again on a PDO that is pooled, or that tasks have used",
        ));
    }
    former.inspect(|former| former.unregister());
    if is_set(POOL_ENABLED) {
        return while_connecting(dbh, || pooled::construct(call, options.clone()));
    }
    match Runtime::active() {
        Some(runtime) if is_set(PERSISTENT) => connect_persistently(call, &runtime.current())?,
        // To other tasks, a PDO that is connecting again would look usable.
        Some(runtime) if !is_connected => {
            while_connecting(dbh, || cooperate::call(&runtime.current(), OnInterrupt::Sever, || call.proceed()).1)?
        }
        _ => call.proceed(),
    }
    exception::check()?;
    Ok(note_connected(if dbh.is_some() { &this } else { call.result() }, &options))
}

fn while_connecting(dbh: Option<Dbh>, connect: impl FnOnce() -> Result<()>) -> Result<()> {
    let connecting = &Connecting::get().0;
    connecting.borrow_mut().extend(dbh);
    let outcome = connect();
    connecting.borrow_mut().retain(|other| Some(*other) != dbh);
    outcome
}

/// PDO checks the persistent connection that it finds, which another task may be in the middle of using, and does not
/// expect to be interrupted. So this waits until no other task has one, and then blocks.
fn connect_persistently(call: &Wrapped, task: &Task) -> Result<()> {
    let is_taken = |other: &Shared<Connection>| other.dbh.is_persistent() && other.gate.is_held_by_other(task);
    while let Some(other) = Connections::all().into_iter().find(is_taken) {
        other.exclusively(|| Ok(()))?;
    }
    Ok(call.proceed())
}

fn note_connected(object: &Value, options: &Value) {
    let Some(dbh) = Dbh::of(object).filter(|dbh| dbh.driver_name().is_some()) else { return };
    // PDO has reconnected a persistent connection that we had given up.
    Connection::find(dbh).filter(|known| !known.is_open()).inspect(|known| known.unregister());
    let is_watched = !Connections::are_unwatched();
    if let Some(connection) = (is_watched || options.count() > 0).then(|| Connection::of(object)).flatten() {
        connection.attributes.note_options(&connection, options);
        if is_watched && !dbh.is_persistent() {
            Connections::watch();
            connection.history.take();
        }
    }
}
