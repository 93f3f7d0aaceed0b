//! The pooled PDO. To PDO it is a handle of a driver of ours, which passes each call on to the calling task's connection.

mod calls;
mod commons;
mod construct;
mod convoys;
mod forwarding;
mod overlap;
mod recovery;
mod sandbox;
mod strangers;
mod task_use;
mod view;
mod whole;

pub use construct::construct_pooled;
pub use whole::{PooledPdo, abandon_leases};
