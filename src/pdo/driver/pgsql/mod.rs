//! PostgreSQL, through libpq and pdo_pgsql.

mod commands;
mod connection;
mod flight;
mod greeting;
mod layout;
mod parting;
mod passenger;
mod pipe;
mod session;
mod statement;

pub use connection::KIND;
pub use flight::Flight;
pub use passenger::{Landing, Passenger};
pub use pipe::Pipe;
