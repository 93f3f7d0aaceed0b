//! What each task finds on a client that tasks share: its own outcome of the last call, its own settings, and the transaction
//! that it was spawned in. A task starts with what its parent has, and what it changes stays with it and its descendants.
//!
//! A `Session` exists from the first call on a connection while tasks run, until the main script is alone again and finds all
//! of its own there. A task that has neither made nor inherited anything gets what the connection had before that first call.

pub mod inherited;
pub mod link;
pub mod outcome;
pub mod settings;
pub mod trace;
pub mod transaction;

use std::cell::RefCell;

use foldhash::HashMap;

use crate::runtime::Runtime;
use crate::zend::{Shared, request_local};

#[derive(Default)]
pub struct Session {
    pub outcome: outcome::Outcome,
    pub settings: settings::Settings,
    /// The client says what each stands for.
    pub traces: [trace::Trace; 3],
}

/// By the address of a connection, or of an object that has an outcome of its own.
#[derive(Default)]
struct Sessions(RefCell<HashMap<usize, Shared<Session>>>);
request_local!(Sessions);

impl Session {
    #[inline]
    pub fn are_any() -> bool {
        Sessions::with_existing(|all| !all.0.borrow().is_empty()) == Some(true)
    }

    #[inline]
    pub fn find(key: usize) -> Option<Shared<Self>> {
        Sessions::with_existing(|all| all.0.borrow().get(&key).cloned())?
    }

    pub fn of(key: usize) -> Shared<Self> {
        Sessions::with(|all| all.0.borrow_mut().entry(key).or_insert_with(|| Shared::new(Self::default())).clone())
    }

    /// Runs a call, in the task's turn.
    pub fn with<T>(key: usize, call: impl FnOnce(&Self) -> T) -> T {
        let session = Self::of(key);
        let result = call(&session);
        if !Runtime::is_in_use() && session.is_own() {
            Self::end(key);
        }
        result
    }

    fn is_own(&self) -> bool {
        self.outcome.is_in_place() && self.settings.are_own() && self.traces.iter().all(trace::Trace::is_own)
    }

    fn end(key: usize) {
        drop(Sessions::with_existing(|all| all.0.borrow_mut().remove(&key)));
    }
}

/// The sweep is too late for the arrays that they hold.
pub fn end_request() {
    Sessions::with_existing(|all| all.0.take());
    inherited::end_request();
}

/// The connection is gone, or what it has now is to be every task's.
#[inline]
pub fn forget(key: usize) {
    if Session::are_any() {
        Session::end(key);
    }
    transaction::forget(key);
}

/// The running task is about to connect a client anew, and may then set it up for all tasks that have changed nothing.
pub fn note_reopened(key: usize) {
    match Session::find(key) {
        Some(session) => session.settings.begin_set_up(),
        None => note_opened(key),
    }
}

/// The running task has opened a connection or made a statement, and may now set it up for all.
pub fn note_opened(key: usize) {
    forget(key);
    if Runtime::is_in_use() {
        let session = Session::of(key);
        session.settings.begin_set_up();
        session.outcome.begin_set_up();
    }
}
