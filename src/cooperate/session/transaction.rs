//! The transaction on a mysqli or `pg_*` connection, and the tasks that were spawned inside it. Those take turns with the task
//! that has begun it, and cannot end it. After a commit they go on outside it, and after a rollback their statements throw.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::inherited::{Heritable, Inherited};
use crate::runtime::{Descent, Runtime};
use crate::sql::Effects;
use crate::zend::{Result, Shared, Slot, exception::ERROR, request_local};

/// What a connection says of itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Outside,
    Inside,
    /// Inside one that can only be rolled back.
    Failed,
    /// It does not tell, as while a reply is to come.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Committed,
    RolledBack,
    /// It has ended in the call of a descendant, and its owner has yet to learn that.
    Lost,
}

struct Transaction {
    owner: u64,
    state: Cell<State>,
    /// The last statement commits it, unless that fails.
    is_committing: Cell<bool>,
    has_failed_in_descendant: Cell<bool>,
    /// A write has begun it, because autocommit is off.
    is_implicit: bool,
}

impl Heritable for Option<Shared<Transaction>> {
    fn passes(&self, parent: u64, descent: Descent) -> bool {
        let binds = |transaction: &Shared<Transaction>| match transaction.state.get() {
            State::Open | State::Lost => true,
            State::Committed => false,
            State::RolledBack => transaction.owner != parent,
        };
        descent == Descent::Inside && self.as_ref().is_some_and(binds)
    }
}

#[derive(Default)]
struct Transactions {
    open: Slot<Shared<Transaction>>,
    own: Inherited<Option<Shared<Transaction>>>,
    /// The last one was implicit, and its task has ended without a commit.
    has_dropped_writes: Cell<bool>,
}

#[derive(Default)]
struct ByConnection(RefCell<HashMap<usize, Shared<Transactions>>>);
request_local!(ByConnection);

fn find(key: usize) -> Option<Shared<Transactions>> {
    ByConnection::with_existing(|all| all.0.borrow().get(&key).cloned())?
}

#[inline]
pub(super) fn forget(key: usize) {
    drop(ByConnection::with_existing(|all| all.0.borrow_mut().remove(&key)));
}

/// The owner of the open transaction, if the running task is inside that.
pub fn owner_of_own(key: usize) -> Option<u64> {
    find(key)?.own.get().filter(|own| own.state.get() == State::Open).map(|own| own.owner)
}

fn end(key: usize, state: State) {
    if let Some(open) = find(key).and_then(|all| all.open.take()) {
        open.state.set(state);
    }
}

/// The running task rolls it back on its owner's behalf, and is outside it from then on.
pub fn note_rollback(key: usize) {
    end(key, State::RolledBack);
    find(key).inspect(|all| all.own.set(None));
}

pub fn is_open(key: usize) -> bool {
    find(key).is_some_and(|all| all.open.is_some())
}

/// The connection is outside any, so one that is still on record was left open by a task that has ended.
pub(super) fn note_abandoned(key: usize) {
    if let Some(all) = find(key).filter(|all| all.open.is_some_and(|open| open.is_implicit)) {
        all.has_dropped_writes.set(true);
    }
    end(key, State::RolledBack);
}

fn begin(key: usize, effects: Effects) {
    let new = Shared::new(Transaction {
        owner: Runtime::with(Runtime::current_id),
        state: State::Open.into(),
        is_implicit: effects.contains(Effects::WRITES) && !effects.contains(Effects::BEGINS),
        is_committing: false.into(),
        has_failed_in_descendant: false.into(),
    });
    let fresh = || Shared::new(Transactions::default());
    let all = ByConnection::with(|all| all.0.borrow_mut().entry(key).or_insert_with(fresh).clone());
    all.open.set(new.clone());
    all.own.set(Some(new));
}

/// After a call of a script that has no tasks, but may spawn some inside the transaction.
pub fn follow_alone(key: usize, standing: Standing) {
    match standing {
        Standing::Outside => forget(key),
        Standing::Inside if !is_open(key) => begin(key, Effects::BEGINS),
        _ => {}
    }
}

/// Whether a statement ends the transaction. MySQL commits before it changes the schema or truncates a table.
fn ends(effects: Effects) -> bool {
    effects.intersects(Effects::COMMITS | Effects::ROLLS_BACK)
        || effects.contains(Effects::ESCAPES) && effects.intersects(Effects::CHANGES_SCHEMA | Effects::CHANGES_ROWS)
}

/// Throws unless the running task may send a statement with those effects.
pub(super) fn check(key: usize, standing: Standing, effects: Effects) -> Result<()> {
    let Some(all) = find(key).filter(|_| !effects.is_empty()) else { return Ok(()) };
    // Such a commit has nothing of its own to store, so it is meant for the writes of the tasks that it has waited for.
    let is_empty_commit =
        standing == Standing::Outside && effects.contains(Effects::COMMITS) && !effects.contains(Effects::BEGINS);
    if ends(effects) && all.has_dropped_writes.take() && is_empty_commit {
        return Err(ERROR.throw(
            "Cannot commit: with autocommit off, a task has written and ended, and its writes were rolled back. \
             Begin the transaction before you spawn the tasks",
        ));
    }
    let Some(own) = all.own.get() else { return Ok(()) };
    let (is_owner, rolls_back) =
        (own.owner == Runtime::with(Runtime::current_id), effects.contains(Effects::ROLLS_BACK));
    let problem = match own.state.get() {
        State::Open if !is_owner && (ends(effects) || effects.intersects(Effects::BEGINS | Effects::SAVEPOINT)) => {
            "This task was spawned inside a transaction, so it cannot begin or end one, or set a savepoint. \
             Leave that to the task that began it, or use another connection"
        }
        State::Open
            if standing == Standing::Failed
                && own.has_failed_in_descendant.get()
                && effects.contains(Effects::COMMITS) =>
        {
            "Cannot commit: a statement of a task that was spawned inside this transaction has failed. Roll it back"
        }
        State::Lost | State::RolledBack if !is_owner && !rolls_back => {
            "The transaction in which this task was spawned has been rolled back. \
             Start the task with Async\\request() or Async\\daemon() if it is to outlive that"
        }
        State::Lost if is_owner && rolls_back => {
            own.state.set(State::RolledBack);
            return Ok(());
        }
        State::Lost if is_owner => {
            "The transaction has ended in a call of a task that was spawned inside it. Roll it back"
        }
        _ => return Ok(()),
    };
    Err(ERROR.throw(problem))
}

/// After a call in the running task's turn.
pub(super) fn follow(key: usize, before: Standing, effects: Effects, after: Standing, has_failed: bool) {
    let Some(open) = find(key).and_then(|all| all.open.get()) else {
        if after == Standing::Inside && (before != Standing::Inside || !effects.is_empty()) {
            begin(key, effects);
        }
        return;
    };
    let is_owner = open.owner == Runtime::with(Runtime::current_id);
    if !effects.is_empty() {
        open.is_committing.set(before != Standing::Failed && ends(effects) && !effects.contains(Effects::ROLLS_BACK));
    }
    let has_committed = open.is_committing.get() && !has_failed;
    match after {
        Standing::Outside if !is_owner => end(key, State::Lost),
        Standing::Outside => end(key, if has_committed { State::Committed } else { State::RolledBack }),
        Standing::Inside if has_committed && effects.contains(Effects::BEGINS) => {
            end(key, State::Committed);
            begin(key, effects);
        }
        Standing::Failed if before != Standing::Failed => open.has_failed_in_descendant.set(!is_owner),
        _ => {}
    }
}
