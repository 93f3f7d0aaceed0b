//! A `PDOStatement`: SQL, bindings and a result, with a plan that its connection lends it.
//!
//! The stock driver's methods run only when they cannot disturb whoever is using the connection.

mod access;
mod adoption;
mod execution;
mod flying;
mod hooks;
mod lender;
mod preparing;
mod reading;
mod roaming;
mod turns;
mod whole;

pub use access::wrap_all;
pub use adoption::{adopt_made, adopt_unseen};
pub use lender::{Borrower, Held, Lender};
pub use preparing::prepare_roaming;
