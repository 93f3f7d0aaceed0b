//! The request's part of a connection: whose turn it is, whose visit, and which rows are still to come.

mod attributes;
mod cache;
mod channel;
mod disposal;
pub mod frameworks;
mod guests;
mod keeping;
mod loan;
mod pins;
mod pipeline;
mod registry;
mod reporting;
mod sandbox;
mod unread;
mod upkeep;
mod visits;
mod waiting;
mod whole;

pub use attributes::{AttributeValue, AttributeValues};
pub use cache::StatementCache;
pub use channel::Tenant;
pub use frameworks::{Begun, Framework};
pub use guests::Guest;
pub use loan::Loan;
pub use pipeline::Pipeline;
pub use registry::Connections;
pub use reporting::{report_call, report_step};
pub use sandbox::sandbox_is_lost;
pub use upkeep::report_lost_write;
pub use visits::{Subject, Visitor};
pub use waiting::{Waited, enter_gate};
pub use whole::{Connection, Setup, Ticket};
