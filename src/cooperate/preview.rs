//! Finding out what a library call would wait for, without letting it wait.

use std::cell::RefCell;

use foldhash::HashMap;
use libc::pollfd;

use crate::pool::Nanos;
use crate::runtime::Runtime;
use crate::zend::request_local;

type PollArguments = (Vec<pollfd>, Nanos);

/// By task, because the call may first wait for its turn.
#[derive(Default)]
struct Previews(RefCell<HashMap<u64, Option<PollArguments>>>);
request_local!(Previews);

/// Inside the call, `poll()` returns at once. The second result is what it was last asked for.
pub(super) fn of<T>(call: impl FnOnce() -> T) -> (T, Option<PollArguments>) {
    let task = Runtime::task().id;
    Previews::with(|all| all.0.borrow_mut().insert(task, None));
    let result = call();
    (result, Previews::with(|all| all.0.borrow_mut().remove(&task)).flatten())
}

#[inline]
pub(super) fn is_under_way() -> bool {
    Previews::with_existing(|all| all.0.borrow().contains_key(&Runtime::task().id)) == Some(true)
}

pub(super) fn note(wanted: &[pollfd], limit: Nanos) {
    Previews::with(|all| all.0.borrow_mut().insert(Runtime::task().id, Some((wanted.to_vec(), limit))));
}
