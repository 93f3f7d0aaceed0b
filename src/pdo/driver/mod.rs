//! What differs between pgsql, mysql and sqlite. These talk to the client libraries directly, so that nothing here changes
//! PDO's error state.
//!
//! PHP does not install the headers of its drivers, so each one's structs are written out here. Their offsets are asserted
//! against PHP's source, and what they hold is compared with the client library before they are used.

#![allow(unsafe_code)]

mod blank;
mod catalogue;
mod contract;
mod error_info;
#[cfg(mysqlnd)]
mod mysql;
mod packets;
mod pgsql;
mod riders;
mod session;
mod sqlite;
mod wire;

pub use catalogue::{DriverKind, Refusal};
pub use contract::{CancelWork, Driver, Outcome, PreparedName, StmtView, stock_attribute};
pub use pgsql::{BatchResult, PipelineBatch, PipelineMode, PipelinedStmt, pooler};
pub use riders::{Answer, Assignment, Rider, Riders};
pub use session::{DeferredReset, ResetOutcome, Resumption};
pub use sqlite::finalize;
pub use wire::{Replay, Reply, Wire};
