//! PDO on the stock drivers: shared between tasks, pooled with `Pool::pdo()`, or pooled transparently.
//!
//! The layers are `rules`, then `ffi` with `driver`, then the core, then `entry`. The core is all the rest, and its files may import
//! each other. `statement/execution.rs` has the path of a query, and `docs/architecture.md` explains the terms.

mod connection;
mod driver;
mod entry;
mod ffi;
mod frameworks;
mod keep;
mod pipeline;
mod pool;
mod rules;
mod sandbox;
mod statement;
mod transaction;

pub use entry::{abandon_connections, declare, kept_counters, leave_kept_to_parent, pool_of_connections, wrap_all};
