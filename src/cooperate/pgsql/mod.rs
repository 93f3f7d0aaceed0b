//! The pg_* functions.

#![allow(unsafe_code)]

mod calls;
mod connecting;
mod links;
mod outcome;
mod settings;

pub(super) use calls::{PgClient, drain_and_roll_back, forget_default_link, look_up_name, prepare};
pub(super) use connecting::{close, connect};
pub use links::drop_dead_persistent_links;
pub(super) use links::{CONNECTION, socket};
pub(super) use outcome::{last_error, last_notice};
