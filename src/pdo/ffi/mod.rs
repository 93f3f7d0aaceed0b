//! Everything that touches C: PDO's structs, the client libraries, and the callbacks that PDO and the engine make. Each
//! callback goes upward through a trait.
//!
//! No type here can outlive the memory that it stands for. `Dbh`, `Stmt` and `Hooked` borrow from an object, and read and
//! write by value. A `Link` is revoked when PHP frees its handle. A `Part` is freed only once no call is inside it.
//! A method that may wait for the server needs a `Wire`, which keeps the handle alive.

#![allow(unsafe_code)]

mod constructor;
mod dbh;

mod errors;
mod hooked;
mod kept;
mod link;
mod objects;
mod part;
mod reading;
mod stand_in;
mod stmt;
mod wire;

pub use constructor::{Constructor, wrap_constructors};
pub use dbh::{
    ATTR_TIMEOUT, AUTOCOMMIT, CoreAttribute, Dbh, DbhKey, EMULATE_PREPARES, PDO, PERSISTENT, STATEMENT_CLASS,
    STRINGIFY_FETCHES, is_core_attribute, is_own_name, is_readable_attribute,
};
pub use errors::{Code, Failure, refuse_setting, throw, throw_closed};
pub use hooked::{Hooked, StatementHooks, Stock};
pub use kept::{KeptHandle, own_name, set_statement_class};
pub use link::Link;
pub use objects::{Farewell, ObjectHooks, take_over_objects};
pub use part::{Draft, Part};
pub use reading::{ReadingHooks, guard_iterators};
pub use stand_in::{Front, StandIn};
pub use stmt::{STATEMENT, Stmt, Variables};
pub use wire::{Callback, Wire};
