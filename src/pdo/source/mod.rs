//! Where both kinds of PDO pool get their connections, and how those are looked after.

mod connector;
mod keeping;
mod leases;
mod outfit;
mod target;

pub use connector::Connector;
pub use leases::pool_of_connections;
pub use target::{Target, hiding_password, number};
