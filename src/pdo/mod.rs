//! PDO on the stock drivers: shared between tasks, pooled with `Pool::pdo()`, or pooled transparently.
//!
//! Each folder imports only from those before it: `state`, `ffi`, `backend`, `connection`, `statement`, `plain`, `source`,
//! `pooled`, `entry`. Only `ffi` may use `unsafe`. `docs/architecture.md` explains the terms.

mod backend;
mod connection;
mod driver;
mod entry;
mod ffi;
mod plain;
mod pooled;
mod rules;
mod source;
mod statement;

pub use entry::{abandon_connections, declare, leave_kept_to_parent, wrap_all};
pub use source::pool_of_connections;
