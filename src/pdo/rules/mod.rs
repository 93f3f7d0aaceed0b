//! The rules of PDO under tasks, with no PHP, no clock and no I/O: the caller passes facts in, and carries out the steps that
//! they ask for.
//!
//! The invariants, which `tests` checks on random programs against a model server:
//!
//! 1. While a call is under way, no other task enters its connection or its statement, even if its own task has ended.
//! 2. A reader gets all its rows, or an exception.
//! 3. The server's prepared statements are exactly those cached, lent or waiting to be closed. Each is closed once, and used only in the
//!    epoch that made it.
//! 4. A connection goes idle only with no transaction, no session state and no rows that anybody can still read.
//! 5. Health never returns to open, so the reply to an interrupted call reaches nobody. A statement that may have run is
//!    not sent again.
//! 6. A task sees its own insert id and warnings, or gets an exception.

mod connection_state;
mod databases;
pub mod dsn;
mod explain;
mod handover;
mod lease;
mod method;
pub mod options;
mod ownership;
mod param_types;
mod plans;
mod prepared;
mod rows;
mod settings;
mod stored_code;
#[cfg(test)]
mod tests;
mod transaction;

pub use connection_state::{ConnectionState, DriverStatus, Health, PinReasons};
pub use databases::{MYSQL, PGSQL, Preparing, Rules, SQLITE, ServerId};
pub use explain::{Explanation, TableName, UniqueKey};
pub use handover::{Handover, HandoverStep, HandoverSteps, Missing, SavedId, TaskResults};
pub use lease::{Demand, LeaseState, Loss};
pub use method::{Method, effects_of_driver_method};
pub use ownership::{Conflict, StatementOwners};
pub use param_types::{Bound, ParamTypes, Shape, Suitability};
pub use plans::{Approval, Attempt, Fingerprint, Verdict};
pub use prepared::{PreparedId, PreparedStatements, Staleness};
pub use rows::{CallOutcome, ConnectionUse, Disposal, Rows};

pub use settings::{Difference, Fate, Literal, Place, Setting, SettingLog};
pub use stored_code::{Definition, Mentions, StoredCode, Trigger};
