//! The pg_* functions.

#![allow(unsafe_code)]

mod calls;
mod connecting;
mod links;

pub(super) use calls::{PgClient, forget_default_link, look_up_name, prepare};
pub(super) use connecting::{close, connect};
pub use links::drop_dead_persistent_links;
pub(super) use links::socket;
