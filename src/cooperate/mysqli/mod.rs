//! mysqli.

#![allow(unsafe_code)]

mod calls;
mod iteration;
mod objects;
mod outcome;
mod settings;
mod spare;
mod writes;

pub(super) use calls::{Mysqli, log_in, poll, prepare};
pub(super) use iteration::wrap_iteration;
pub(super) use objects::{LINK, RESULT, STATEMENT, WARNING, socket_of};
pub(super) use outcome::Getter;
