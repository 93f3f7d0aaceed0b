//! Registers with PHP, and sends each call to the plain or the pooled PDO.

mod construct;
mod extras;
mod leases;
mod methods;
mod objects;
mod plain;

pub use leases::pool_of_connections;
pub use objects::{abandon_connections, leave_kept_to_parent};

use crate::api::pool::{Inspector, inspect_objects_with};
use crate::cooperate::Returning;
use crate::pdo::{
    connection::Connections,
    ffi::{PDO, take_over_objects, wrap_constructors},
    rules::options,
};

pub fn declare() {
    if PDO.resolve().is_null() {
        return;
    }
    PDO.extend(&extras::methods(), &options::ALL);
    crate::runtime::prepare_for_tasks_with(Connections::prepare_for_tasks);
    inspect_objects_with(Inspector {
        class: &PDO,
        returning: Returning {
            is_unfinished: |object| Connections::of(object).is_ok_and(|connection| connection.in_transaction()),
            roll_back: |object| {
                Connections::find(object).inspect(|connection| connection.roll_back_for_pool());
                Ok(())
            },
        },
        damage: |object| Connections::find(object)?.damage(),
        disown: |object| Connections::of(object).into_iter().for_each(|connection| connection.disown()),
    });
}

pub fn wrap_all() {
    take_over_objects(objects::HOOKS);
    wrap_constructors(construct::construct);
    methods::wrap_all();
    super::statement::wrap_all();
}
