//! Small safe wrappers over the engine.
//!
//! Two rules hold for all code above this folder. Any PHP call or allocation can end in a fatal error, which jumps over
//! Rust frames: so what must be freed lives in a [`Shared`]. And any PHP call, or the drop of a [`Value`], can re-enter
//! this extension: so no `RefCell` stays borrowed across one.

#![allow(unsafe_code)]

mod args;
mod array;
mod call;
mod callable;
mod callers;
mod class;
#[cfg(feature = "clickhouse")]
mod date;
mod declare;
pub mod engine;
pub mod error_handler;
pub mod exception;
pub mod fiber;
pub mod frames;
mod handlers;
pub mod ini;
mod internal;
mod iterator;
mod iterator_hook;
mod keys;
pub mod loading;
pub mod mistakes;
mod object;
mod output;
mod property;
mod record;
pub mod recursion;
mod search;
mod settings;
mod shared;
mod site;
pub mod stack;
pub mod symbol;
pub mod sys;
mod table;
mod thrown;
mod value;
mod versions;
pub mod wrap;

pub use args::Args;
pub use array::Array;
pub use callable::Callable;
pub use callers::visit_callers;
pub use class::Class;
pub(crate) use declare::handler;
pub use declare::{Declaration, Handler, function, handler_of, take_object_or_string};
pub use exception::Exception;
pub use handlers::{HandlerKind, ScriptHandler};
pub use internal::Internal;
pub use iterator::Iterable;
pub use iterator_hook::{IteratorHook, RawIterator};
pub use object::{Native, NativeClass, Tracer, WeakObject, clear_weak_references};
pub use output::Buffers;
pub use property::{Declared, Property, PropertyValue};
pub use record::{Field, Record};
pub use search::Search;
pub use settings::Setting;
pub use shared::{Local, Room, Shared, Slot, is_sweeping, sweep};
pub(crate) use shared::{process_local, request_local};
pub use site::Site;
pub use table::pointers;
pub use thrown::{Result, Thrown};
pub use value::Value;
pub use versions::{Copying, Version, Versioned, collect_late_cycles, push_pruning};
