//! PDO on the stock drivers: shared between tasks, pooled with `Pool::pdo()`, or pooled transparently.
//!
//! `methods` and `statement` stand between the script and PDO. `plain` and `pooled` decide which connection a task uses and
//! when. `connection`, `visit` and `plan` keep one physical connection safe, and `driver` speaks to the client libraries.

mod attributes;
mod connection;
mod connector;
mod driver;
mod dsn;
mod extras;
mod methods;
mod objects;
mod plain;
mod plan;
mod pooled;
mod raw;
mod sql;
mod statement;
mod visit;

use connection::{Connection, Connections};
pub use connector::pool_of_connections;

use crate::api::pool::{Inspector, inspect_objects_with};
use crate::runtime::Runtime;
use crate::zend::Value;

pub fn declare() {
    if raw::PDO.resolve().is_null() {
        return;
    }
    raw::PDO.extend(&extras::methods(), &attributes::POOL_ATTRIBUTES);
    let damage = |object: &Value| Connection::find(raw::Dbh::of(object)?)?.damage();
    inspect_objects_with(Inspector {
        class: &raw::PDO,
        damage,
        disown: |object| _ = Connection::of(object).inspect(|connection| connection.disown()),
    });
}

pub fn wrap_all() {
    methods::wrap_all();
    statement::wrap_all();
}

/// The other tasks are gone: after a fatal error, or in the child of a fork.
pub fn abandon_connections(forked: bool) {
    pooled::abandon_sessions();
    for connection in Connections::all() {
        let was_anothers = connection.gate.is_held_by_other(&Runtime::get().current());
        let was_deserted = connection.turn.is_deserted() || connection.is_in_call();
        if forked && (was_anothers || was_deserted) {
            connection.disown();
        } else if !forked && (was_deserted || connection.connector.is_some()) {
            connection.abandon();
        }
    }
}
