//! PostgreSQL, through libpq and pdo_pgsql.

mod flight;
mod greeting;
mod handle;
mod layout;
mod parting;
mod passenger;
mod pipe;
mod session;
mod statement;
mod view;

pub use flight::Flight;
pub use layout::is_loaded;
pub use passenger::{Landing, Passenger};
pub use pipe::Pipe;
pub use view::Pgsql;
