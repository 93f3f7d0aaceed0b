//! `Pool::pdo()`: a pool that leases plain PDO objects.

use crate::api;
use crate::pdo::{
    ffi::PDO,
    pool::{ConnectArgs, Connector, hiding_password},
    rules::{
        dsn::{self, Storage},
        options,
    },
};
use crate::pool::{Limits, NEVER};
use crate::zend::{Args, Result, Value, exception};

pub fn pool_of_connections(args: Args) -> Result<Value> {
    hiding_password(|| {
        let connect_args = ConnectArgs::parse(args, args.optional(3, Args::array)?.unwrap_or_default())?;
        let max = args.optional(4, api::count::<1>)?.unwrap_or(options::DEFAULT_MAX);
        if !PDO.exists() {
            return Err(exception::ERROR.throw("Async\\Pool::pdo() needs the PDO extension, which is not loaded"));
        }
        if connect_args.is_persistent() {
            return Err(args.value_error(
                3,
                "must not set PDO::ATTR_PERSISTENT: all leases would share one session. Use PDO::ATTR_POOL_KEEP",
            ));
        }
        if connect_args.option(options::ENABLED).is_some_and(|value| value.is_truthy()) {
            let problem = "must not set PDO::ATTR_POOL_ENABLED: each connection would be a pool of its own";
            return Err(args.value_error(3, problem));
        }
        if connect_args.option(options::SANDBOX).is_some_and(|value| value.is_truthy()) {
            return Err(args.value_error(3, "must not set PDO::ATTR_POOL_SANDBOX, which only a pooled PDO has"));
        }
        if connect_args.option(options::PIPELINE).is_some_and(|value| value.is_truthy()) {
            return Err(args.value_error(3, "must not set PDO::ATTR_POOL_PIPELINE, which only a pooled PDO has"));
        }
        if max > 1 && dsn::storage(connect_args.dsn()) == Storage::Private {
            return Err(args.value_error(0, &format!("cannot be pooled. {}", dsn::PRIVATE_STORAGE)));
        }
        Ok(Connector::pool(&Connector::new(connect_args, &PDO, None), Limits::new(max), NEVER).1)
    })
}
