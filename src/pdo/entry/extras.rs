//! The methods that we add to PDO: `ping()`, `resetSession()` and `getPool()`.

use crate::pdo::{
    connection::{Connection, Connections, Waited},
    driver::Refusal,
    pool::PooledPdo,
};
use crate::runtime::Runtime;
use crate::turn::Precedence;
use crate::zend::{Args, Handler, Result, Shared, Value};

/// A subclass with `__call` received these names before we existed, and still does, unless it is pooled.
macro_rules! unless_magic {
    ($method:expr) => {
        crate::zend::handler_of(|args: Args| {
            match PooledPdo::of(&args.this()).is_none().then(|| args.forward_to_magic_call()).flatten() {
                Some(outcome) => outcome,
                None => args.check_count_and($method).map(Value::from),
            }
        })
    };
}

pub fn methods() -> [(&'static str, Handler); 3] {
    [
        ("ping(): bool", unless_magic!(ping)),
        ("resetSession(): void", unless_magic!(reset_session)),
        ("getPool(): ?Async\\Pool", unless_magic!(get_pool)),
    ]
}

fn connection(args: Args) -> Result<Shared<Connection>> {
    Connections::watch();
    Connections::of(&args.this()).map_err(Refusal::throw)
}

fn ping(args: Args) -> Waited<bool> {
    if let Some(pdo) = PooledPdo::of(&args.this()) {
        return pdo.session().ping();
    }
    let (connection, runtime) = (connection(args)?, Runtime::get());
    runtime.check(&runtime.current())?;
    connection.ping()
}

fn reset_session(args: Args) -> Waited<()> {
    if let Some(pdo) = PooledPdo::of(&args.this()) {
        return pdo.session().reset();
    }
    let connection = connection(args)?;
    // A task that was spawned inside a transaction only leaves that.
    if let Some(own) =
        connection.plain_session(&Runtime::task()).filter(|own| own.state.is_guest() || own.state.is_excluded())
    {
        own.state.leave_level();
        return Ok(());
    }
    connection.take_turn(Precedence::InOrder, |_| connection.reset())
}

fn get_pool(args: Args) -> Result<Option<Value>> {
    Ok(PooledPdo::of(&args.this()).and_then(|pdo| pdo.pool_object.get()))
}
