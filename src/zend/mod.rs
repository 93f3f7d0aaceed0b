//! Small safe wrappers over the engine.
//!
//! Two rules hold for all code above this folder. Any PHP call or allocation can end in a fatal error, which jumps over
//! Rust frames: so what must be freed lives in a [`Shared`]. And any PHP call, or the drop of a [`Value`], can re-enter
//! this extension: so no `RefCell` stays borrowed across one.

mod args;
mod array;
mod callable;
mod class;
mod declare;
pub mod engine;
pub mod error_handler;
pub mod exception;
pub mod fiber;
pub mod ini;
#[cfg(feature = "clickhouse")]
mod iterator;
mod object;
mod shared;
mod site;
pub mod symbol;
pub mod sys;
mod value;
pub mod wrap;

pub use args::Args;
pub use array::Array;
pub use callable::{Callable, Internal};
pub use class::Class;
pub(crate) use declare::handler;
pub use declare::{Declaration, Handler, function};
pub use exception::{Exception, Result, Thrown};
#[cfg(feature = "clickhouse")]
pub use iterator::Iterable;
pub use object::{Native, NativeClass, Tracer, WeakObject, clear_weak_references};
pub(crate) use shared::request_local;
pub use shared::{Room, Shared, Slot, at_sweep, is_sweeping, sweep};
pub use site::Site;
pub use value::Value;
