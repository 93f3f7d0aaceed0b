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
    ffi::{PDO, serve_kept_handles, take_over_objects, wrap_constructors},
    keep::KeepStore,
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
    serve_kept_handles(plain::KEPT_HOOKS);
    wrap_constructors(construct::construct);
    methods::wrap_all();
    super::statement::wrap_all();
}

/// Those of this process, for `phpinfo()`.
pub fn kept_counters() -> [(&'static str, u64); 6] {
    let (kept, cache) = KeepStore::with(|store| (store.counts(), store.plain_cache().counts()));
    [
        ("Kept connections, idle", kept.idle),
        ("Kept connections, reused", kept.reused),
        ("Kept connections, dropped", kept.dropped),
        ("Kept statements, hits", cache.hits),
        ("Kept statements, misses", cache.misses),
        ("Kept statements, evictions", cache.evictions),
    ]
}
