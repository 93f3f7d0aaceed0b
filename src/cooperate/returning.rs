//! What a pool of the script's own does with a client that comes back with a transaction or a reply open.

#[cfg(mysqlnd)]
use super::mysqli::{LINK, Mysqli};
use super::{
    client::{self, Client},
    pgsql::{self, PgClient},
    redis,
    session::{self, settings::Configurable},
};
use crate::zend::{Result, Value, engine, exception};

pub struct Returning {
    /// Asks no server.
    pub is_unfinished: fn(&Value) -> bool,
    pub roll_back: fn(&Value) -> Result<()>,
}

fn roll_back_link<C: Configurable>(link: &Value, undo: fn(&Value) -> Result<()>) -> Result<()> {
    client::roll_back::<C>(link, undo)?;
    if C::is_lost(link) {
        Err(exception::RUNTIME.throw(format!("Cannot roll back {}: it has been closed", C::NAME)))
    } else {
        Ok(())
    }
}

#[cfg(mysqlnd)]
const MYSQLI: Returning = Returning {
    is_unfinished: |link| Mysqli::is_engaged(link) == Some(true),
    roll_back: |link| roll_back_link::<Mysqli>(link, Mysqli::roll_back),
};

const PGSQL: Returning = Returning {
    is_unfinished: |link| PgClient::is_engaged(link) == Some(true),
    roll_back: |link| roll_back_link::<PgClient>(link, pgsql::drain_and_roll_back),
};

const REDIS: Returning = Returning { is_unfinished: redis::is_unfinished, roll_back: redis::roll_back };

/// Calls a function that the bridge has for Predis. Without the bridge, the result is null.
fn ask_bridge(function: &str, object: &Value) -> Result<Value> {
    let answer = engine::call_function(&format!("async\\bridge\\predis\\{function}"), std::slice::from_ref(object));
    answer.unwrap_or_else(|| Ok(Value::null()))
}

fn bridge_says(function: &str, object: &Value) -> bool {
    exception::set_aside(|| exception::ignore(ask_bridge(function, object))).is_some_and(|answer| answer.is_true())
}

const PREDIS: Returning = Returning {
    is_unfinished: |client| bridge_says("isunfinished", client),
    roll_back: |client| ask_bridge("rollback", client).map(drop),
};

impl Returning {
    pub fn of(object: &Value) -> Option<&'static Self> {
        #[cfg(mysqlnd)]
        if object.is_a(&LINK) {
            return Some(&MYSQLI);
        }
        if object.is_a(&pgsql::CONNECTION) {
            Some(&PGSQL)
        } else if redis::CLASSES[..2].iter().any(|class| object.is_a(class)) {
            Some(&REDIS)
        } else {
            bridge_says("isclient", object).then_some(&PREDIS)
        }
    }
}

/// The settings that a client has now are those that every task finds.
#[inline]
pub fn share_settings(object: &Value) {
    if object.is_a(&redis::REDIS) {
        return session::forget(object.address());
    }
    let connection = PgClient::connection(object);
    #[cfg(mysqlnd)]
    let connection = connection.or_else(|| Mysqli::connection(object));
    session::forget(connection.unwrap_or(object.address()));
    bridge_says("sharesettings", object);
}
