//! The classes and private properties of other projects that we recognise by name.
//!
//! They protect scripts that lack the bridge. A project that renames one disarms its check in silence, so the tests run each
//! against the real project.

use crate::zend::frames::{Frame, Frames};

pub const LARAVEL: &[u8] = b"Illuminate\\Database\\Connection";
pub const DOCTRINE: &[u8] = b"Doctrine\\DBAL\\Connection";
/// Where those two count their open transactions.
pub const COUNTS: [&str; 2] = ["transactions", "transactionNestingLevel"];
const REVOLT: &[u8] = b"Revolt\\EventLoop\\Internal\\AbstractDriver";
const REACT: &[u8] = b"React\\EventLoop\\StreamSelectLoop";

fn is_of(frame: Frame, wanted: &[u8]) -> bool {
    frame.class().is_some_and(|(class, _)| class == wanted)
}

/// Whether one of Revolt's own drivers has led to the running call.
pub fn is_run_by_revolt() -> bool {
    Frames::running(|mut frames| frames.any(|frame| is_of(frame, REVOLT)))
}

/// ReactPHP's loop has no way to be woken, and expects nobody to add a timer or a stream while it waits.
pub(super) fn is_called_by_react() -> bool {
    Frames::running(|mut frames| frames.nth(1).is_some_and(|frame| is_of(frame, REACT)))
}
