//! mysqli.

mod calls;
mod iteration;
mod objects;
mod spare;

pub(super) use calls::{Mysqli, log_in, poll};
pub(super) use iteration::wrap_iteration;
pub(super) use objects::{LINK, RESULT, STATEMENT, WARNING, socket_of};
