//! PDO's structs, and the callbacks that PDO and the engine make. Those go up to the core through `ProxyHooks`, `StatementHooks`
//! and three tables of functions, so that the core needs no `unsafe`.
//!
//! No type here can outlive the memory that it stands for. `Dbh`, `Stmt` and `WrappedStmt` borrow from an object, and read and
//! write by value. A `DriverHandle` is revoked when PHP frees its handle. A `DriverStmt` is freed only once no call is inside it.
//! A method that may wait for the server needs a `HandleGuard`, which keeps the handle alive.

#![allow(unsafe_code)]

mod constructor;
mod dbh;

mod driver_stmt;
mod errors;
mod handle;
mod handle_guard;
mod kept;
mod kept_driver;
mod objects;
mod proxy;
mod reading;
mod stmt;
mod wrapped_stmt;

pub use constructor::{Constructor, wrap_constructors};
pub use dbh::{
    ATTR_TIMEOUT, AUTOCOMMIT, CoreAttribute, Dbh, DbhKey, EMULATE_PREPARES, LASTING_ATTRIBUTES, PDO, PERSISTENT,
    SERVER_INFO, STATEMENT_CLASS, STRINGIFY_FETCHES, is_core_attribute, is_own_name, is_readable_attribute,
};
pub use driver_stmt::{DriverStmt, PendingStmt};
pub use errors::{Code, Failure, refuse_setting, throw, throw_closed};
pub use handle::DriverHandle;
pub use handle_guard::{Callback, HandleGuard};
pub use kept::{KeptHandle, own_name, set_statement_class};
pub use kept_driver::{KeptHooks, serve_kept_handles, stock_methods};
pub use objects::{CloseMode, ObjectHooks, take_over_objects};
pub use proxy::{ProxyDriver, ProxyHooks};
pub use reading::{ReadingHooks, guard_iterators};
pub use stmt::{STATEMENT, Stmt, Variables};
pub use wrapped_stmt::{StatementHooks, StockMethod, WrappedStmt};
