//! The methods that we add to PDO: `ping()`, `resetSession()` and `getPool()`.

#![deny(unsafe_code)]

use super::{
    connection::{Connection, Connections},
    plain,
    pooled::Pooled,
    raw::{Dbh, throw},
};
use crate::runtime::Runtime;
use crate::zend::{Args, Handler, Result, Shared, Thrown, Value, exception};

/// A subclass with `__call` received these names before we existed, and still does, unless it is pooled.
macro_rules! unless_magic {
    ($method:expr) => {
        crate::zend::handler!(unchecked |args: Args| match Pooled::of(&args.this()).is_none().then(|| args.forward_to_magic_call()).flatten() {
            Some(outcome) => outcome,
            None => args.check_count_and($method).map(Value::from),
        })
    };
}

pub fn methods() -> [(&'static str, Handler); 3] {
    [
        ("ping(): bool", unless_magic!(ping)),
        ("resetSession(): void", unless_magic!(reset_session)),
        (
            "getPool(): ?Async\\Pool",
            unless_magic!(|args: Args| Ok(Pooled::of(&args.this()).and_then(|pdo| pdo.pool_object()))),
        ),
    ]
}

pub fn unsupported_driver() -> Thrown {
    throw("IM001", "async_pool supports the drivers pgsql, mysql (built on mysqlnd) and sqlite, and no other")
}

fn connection(args: Args) -> Result<Shared<Connection>> {
    Connections::watch();
    Connection::of(&args.this()).ok_or_else(|| match Dbh::of(&args.this()).and_then(Dbh::driver_name) {
        Some(_) => unsupported_driver(),
        None => exception::ERROR.throw("PDO object is not initialized, constructor was not called"),
    })
}

fn ping(args: Args) -> Result<bool> {
    if let Some(pdo) = Pooled::of(&args.this()) {
        return pdo.session().ping();
    }
    let (connection, runtime) = (connection(args)?, Runtime::get());
    runtime.check(&runtime.current())?;
    connection.ping()
}

fn reset_session(args: Args) -> Result<()> {
    if let Some(pdo) = Pooled::of(&args.this()) {
        return pdo.session().reset();
    }
    let connection = connection(args)?;
    plain::take_turn(&connection, |_| {
        connection.reset()?;
        connection.connector.get().map_or(Ok(()), |connector| connector.initialise(&args.this(), &connection))
    })
}
