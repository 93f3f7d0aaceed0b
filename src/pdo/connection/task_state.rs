//! What one task has of its own on one PDO object, whether that is plain or pooled.

use std::cell::{Cell, RefCell};

use super::{Connection, Membership, Waited, handover::refuse_missing, temporaries::Temporary};
use crate::pdo::{
    driver::pooler,
    ffi::{Code, DbhKey, Failure},
    rules::{Handover, Missing, SavedId, SettingLog, TaskResults},
    transaction::TransactionOwner,
};
use crate::runtime::Descent;
use crate::zend::{Result, Shared, Slot, Value};

#[derive(Default)]
pub struct TaskState {
    /// The error of its last call. While the handle of a pooled PDO shows that, this is the code that it has displaced there.
    pub code: Cell<Code>,
    /// The details of that error.
    pub failure: Slot<Failure>,
    /// Its insert id and row count.
    pub(super) results: Cell<TaskResults>,
    pub transaction_owner: TransactionOwner,
    /// The connection on which it was the last to run something.
    pub(super) last_on: Slot<Shared<Connection>>,
    pub settings: RefCell<SettingLog>,
    pub temporaries: RefCell<Vec<Temporary>>,
    /// Behind a pooler, what it has drawn from each sequence, by the sequence's number.
    drawn: RefCell<Vec<(u32, i128)>>,
    /// Where it belongs on a connection that tasks share, and how many calls it is inside.
    pub membership: Slot<Shared<Membership>>,
    pub(super) calls: Cell<u32>,
    /// Its task has ended, so nothing needs saving.
    is_gone: Cell<bool>,
}

impl TaskState {
    pub fn client_id(&self) -> i64 {
        self.results.get().client_id
    }

    /// For a task that it spawns. Local ones belong to the transaction.
    pub fn inherited_settings(&self, descent: Descent) -> SettingLog {
        let own = self.settings.borrow();
        if own.is_empty() || descent == Descent::Inside {
            own.handed_down()
        } else {
            own.keeping(|one| !one.is_local).handed_down()
        }
    }

    pub(super) fn note_drawn(&self, (last, drawn): (Option<SavedId>, Vec<(u32, i128)>)) {
        let Some(last) = last else { return };
        let mut results = self.results.get();
        results.save_id(last);
        self.results.set(results);
        self.drawn.replace(drawn);
    }

    /// The calls that it is inside will never return.
    pub fn forget_calls(&self) {
        self.calls.set(0);
    }

    pub fn is_gone(&self) -> bool {
        self.is_gone.get()
    }

    pub fn leave(&self) {
        self.is_gone.set(true);
    }

    /// The address of the PDO object of the connection that it last used.
    pub fn last_object_address(&self) -> Option<usize> {
        self.last_on.peek(|last| last.handle().object_address())?
    }

    pub fn last_connection(&self) -> Option<DbhKey> {
        self.last_on.peek(|last| last.handle().key())
    }

    /// Whether its id is on a connection that it may not get back.
    pub fn has_id_on_server(&self) -> bool {
        self.last_on.is_some_and(|last| last.holds_id())
    }

    /// `lastInsertId()` where only the server knows it, for a task that has changed connections since it made one. `None`
    /// if the task's next connection can answer.
    pub fn saved_id(&self) -> Waited<Option<Value>> {
        let Some(saved) = self.results.get().saved_id() else { return Ok(None) };
        let mut newer = None;
        if let Some(last) = self.last_on.get().filter(|last| last.holds_id()) {
            let is_still_ours = || last.was_last_used_by(self) && last.handover.get().holds_own_id(last.rules());
            newer = last.exclusively(|| if is_still_ours() { last.read_id() } else { Ok(None) })?;
        }
        text_of(newer.map(SavedId::Known).or(self.results.get().saved_id()).unwrap_or(saved)).map(Some)
    }

    pub fn forget_ids(&self) {
        if let Some(last) = self.last_on.get() {
            last.end_run(Handover::end);
        }
        let mut results = self.results.get();
        results.forget_ids();
        self.drawn.take();
        self.results.set(results);
    }
}

impl Connection {
    /// `lastInsertId()` of a sequence, where the session that has drawn from it may be gone. `None` if the server can answer.
    pub fn drawn_id(&self, task: &TaskState, name: &Value) -> Waited<Option<Value>> {
        if !self.handle().is_behind_pooler()
            || self.in_transaction() && self.has_cleared_ids.get() && self.was_last_used_by(task)
        {
            return Ok(None);
        }
        let answer = self.ask(&pooler::finding_sequence(name.as_bytes().unwrap_or_default()))?;
        let number = answer.and_then(|answer| str::from_utf8(answer.first()?.as_ref()?).ok()?.parse().ok());
        let id =
            number.and_then(|number| task.drawn.borrow().iter().find(|(other, _)| *other == number).map(|(_, id)| *id));
        text_of(id.map_or(SavedId::Lost, SavedId::Known)).map(Some)
    }
}

fn text_of(id: SavedId) -> Result<Value> {
    match id {
        SavedId::Known(id) => Ok(id.to_string().as_str().into()),
        SavedId::Lost => Err(refuse_missing(Missing::Id)),
    }
}
