//! The rules of PDO under tasks, with no PHP, no clock and no I/O: the caller passes facts in, and carries out the orders.
//!
//! The invariants, which `tests` checks on random programs against a model server:
//!
//! 1. While a call is under way, no other task enters its connection or its statement, even if its own task has ended.
//! 2. A reader gets all its rows, or an exception.
//! 3. The server's plans are exactly those cached, lent or waiting to be closed. Each is closed once, and used only in the
//!    epoch that made it.
//! 4. A connection goes idle only with no transaction, no session state and no rows that anybody can still read.
//! 5. Health never returns to open, so the reply to an interrupted call reaches nobody. A statement that may have run is
//!    not sent again.
//! 6. A task sees its own insert id and warnings, or gets an exception.

mod databases;
pub mod dsn;
mod method;
pub mod options;
mod plans;
mod record;
mod rows;
mod sharing;
mod tenure;
#[cfg(test)]
mod tests;
mod transaction;
mod typing;
mod visit;

pub use databases::{MYSQL, PGSQL, Preparing, Rules, SQLITE, ServerId};
pub use method::{Method, effects_of_driver_method};
pub use plans::{PlanId, Plans, Staleness};
pub use record::{Facts, Health, Record, Ties};
pub use rows::{Disposal, Ending, Rows, Surroundings};
pub use sharing::{Clash, Sharing};
pub use tenure::{Demand, Loss, Tenure};
pub use typing::{Bound, Retention, Shape, Tolerance, Typing, Verdict};
pub use visit::{Approach, Gone, Order, SavedId, Trail, Visit};
