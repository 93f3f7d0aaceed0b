//! The wrappers around PDO's own methods, and around those of single drivers.

use crate::pdo::{
    connection::Connections,
    ffi::{PDO, refuse_setting, throw},
    frameworks::Framework,
    keep::KeepStore,
    pool::PooledPdo,
    rules::{Method, effects_of_driver_method, options},
    statement::report_call,
};
use crate::sql::{Effects, needs_unused_database};
use crate::zend::{
    Result, Value, exception,
    wrap::{self, WrappedCall, Wrapper},
};

pub fn wrap_all() {
    let stock = PDO.ptr();
    wrap::methods(&PDO, |class, name| {
        Some(match name {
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
            b"__construct" | b"connect" | b"getAvailableDrivers" | b"ping" | b"resetSession" | b"getPool" => {
                return None;
            }
            _ if class == stock => return None,
            _ => &DriverMethod,
        })
    });
}

/// What a PDO without a pool reports for an option that we add.
fn default_of(attribute: i64) -> Value {
    match attribute {
        options::ENABLED | options::DEDICATED | options::SANDBOX => false.into(),
        options::MAX => options::DEFAULT_MAX.into(),
        options::INIT | options::CREDENTIALS => Value::null(),
        _ => 0_i64.into(),
    }
}

/// Whether the call has SQL that a kept connection could stand in the way of.
fn may_meet_kept(method: Method) -> bool {
    matches!(method, Method::Exec | Method::Query | Method::Prepare) && !KeepStore::with(KeepStore::is_empty)
}

impl Wrapper for Method {
    fn is_idle(&self) -> bool {
        match self {
            Self::GetAttribute | Self::SetAttribute => false,
            // The driver of a handle that we may keep leads these to us.
            Self::Exec | Self::Query | Self::Prepare => Connections::are_unwatched() && !may_meet_kept(*self),
            _ => Connections::are_all_stock(),
        }
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        let run = || report_call(call, dispatch(*self, call));
        if *self == Self::Begin { Framework::beginning(run) } else { run() }
    }
}

fn dispatch(method: Method, call: &WrappedCall) -> Result<()> {
    let this = call.args.this();
    if may_meet_kept(method) && call.args.get(0).and_then(|sql| sql.as_bytes()).is_some_and(needs_unused_database) {
        KeepStore::with(KeepStore::close_everything);
    }
    if let Some(pdo) = PooledPdo::of(&this) {
        return pdo.call(method, call);
    }
    let names_attribute = matches!(method, Method::GetAttribute | Method::SetAttribute);
    let attribute = call.args.get(0).filter(|_| names_attribute).and_then(|attribute| attribute.long());
    match attribute.zip(attribute.and_then(options::name_of)) {
        Some((attribute, _)) if method == Method::GetAttribute => {
            call.set_result(default_of(attribute));
            Ok(())
        }
        Some((options::SANDBOX, _)) => {
            Err(throw("IM001", "PDO::ATTR_POOL_SANDBOX needs a PDO that was made with PDO::ATTR_POOL_ENABLED"))
        }
        Some((_, name)) => Err(refuse_setting(name)),
        None if Connections::is_stock(&this) => {
            proceed_unwatched(call, attribute.filter(|_| method == Method::SetAttribute));
            Ok(())
        }
        None => {
            Connections::watch_if_due();
            Connections::if_supported(&this)?.map_or_else(
                || {
                    call.proceed();
                    Ok(())
                },
                |connection| super::plain::call(&connection, method, call),
            )
        }
    }
}

/// A later `resetSession()` must know what the attribute was that the call sets.
fn proceed_unwatched(call: &WrappedCall, attribute: Option<i64>) {
    match attribute.and_then(|attribute| Some((attribute, Connections::of(&call.args.this()).ok()?))) {
        Some((attribute, connection)) => {
            connection.attributes.changing(connection.handle(), attribute, || {
                call.proceed();
                call.result().is_true()
            });
        }
        None => call.proceed(),
    }
}

/// A method that only one driver has, such as `pgsqlCopyFromArray()` or `Pdo\Sqlite::createFunction()`.
pub struct DriverMethod;

impl Wrapper for DriverMethod {
    fn is_idle(&self) -> bool {
        Connections::are_all_stock()
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        let (this, effects) = (call.args.this(), effects_of_driver_method(call.args.function_name()));
        let outcome = match PooledPdo::of(&this) {
            Some(pdo) => pdo.call_driver_method(call, effects),
            None => {
                Connections::watch_if_due();
                let found = if Connections::is_stock(&this) { None } else { Connections::if_supported(&this)? };
                let Some(connection) = found else {
                    call.proceed();
                    return Ok(());
                };
                connection.hide_custom_settings(Effects::RUNS, b"")?;
                // A callback is the request's, so the connection cannot be kept.
                if effects.is_none() {
                    connection.withdraw_permit(|_| true);
                }
                super::plain::run(&connection, call, effects.unwrap_or_default())
            }
        };
        let outcome = report_call(call, outcome);
        // A notification that came just as the wait was interrupted must not be lost. The task's next wait throws again.
        if effects.is_some_and(|effects| effects.contains(Effects::ONLY_LISTENS)) && call.result().is_array() {
            exception::ignore(outcome);
            return exception::check();
        }
        outcome
    }
}
