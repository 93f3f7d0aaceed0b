//! PostgreSQL, through libpq and pdo_pgsql.

mod attempts;
mod batch;
mod commands;
mod connection;
mod deferred_reset;
mod guard;
mod layout;
mod pipeline_mode;
mod pipelined_stmt;
pub mod pooler;
mod probe;
mod session;
mod settings;
mod statement;

pub use batch::PipelineBatch;
pub use connection::KIND;
pub use pipeline_mode::PipelineMode;
pub use pipelined_stmt::{BatchResult, PipelinedStmt};
