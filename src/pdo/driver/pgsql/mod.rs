//! PostgreSQL, through libpq and pdo_pgsql.

mod batch;
mod commands;
mod connection;
mod deferred_reset;
mod layout;
mod pipeline_mode;
mod pipelined_stmt;
mod session;
mod startup;
mod statement;

pub use batch::PipelineBatch;
pub use connection::KIND;
pub use pipeline_mode::PipelineMode;
pub use pipelined_stmt::{BatchResult, PipelinedStmt};
