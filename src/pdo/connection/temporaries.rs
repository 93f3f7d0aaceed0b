//! The temporary tables of a task and its ancestors. On another connection, such a name could mean a permanent table.

use super::{Connection, task_state::TaskState};
use crate::pdo::ffi::{DbhKey, throw};
use crate::sql::{SessionChanges, names_in};
use crate::zend::Result;

#[derive(Clone)]
pub struct Temporary {
    name: Box<[u8]>,
    /// The connection and its epoch. `None` for the task that has made it, which keeps that connection for as long as it exists.
    session: Option<(DbhKey, u64)>,
}

impl TaskState {
    /// For a task that it spawns. `connection` is the one that it is pinned to.
    pub fn inherited_temporaries(&self, connection: Option<&Connection>) -> Vec<Temporary> {
        let session = connection.map(|connection| (connection.handle().key(), connection.epoch()));
        let inherit =
            |one: &Temporary| Some(Temporary { name: one.name.clone(), session: Some(one.session.or(session)?) });
        self.temporaries.borrow().iter().filter_map(inherit).collect()
    }
}

impl Connection {
    pub(super) fn check_temporaries(&self, task: &TaskState, sql: &[u8], changes: &SessionChanges) -> Result<()> {
        let (all, here, mut found) = (task.temporaries.borrow(), (self.handle().key(), self.epoch()), None);
        let is_elsewhere = |one: &&Temporary| {
            one.session.is_some_and(|session| session != here) && !changes.temporaries.contains(&one.name)
        };
        let elsewhere: Vec<_> = all.iter().filter(is_elsewhere).map(|one| &*one.name).collect();
        if !elsewhere.is_empty() {
            names_in(sql, self.rules().dialect, self.handle().escapes_with_backslash(), |name, _| {
                found = found.or(elsewhere.iter().find(|other| **other == name));
            });
        }
        found.map_or(Ok(()), |name| {
            let problem =
                format!("{} is a temporary table of a task that has spawned this one", String::from_utf8_lossy(name));
            Err(throw(
                "42000",
                &format!("{problem}, and is on another connection. Use it in that task, or inside its transaction"),
            ))
        })
    }

    pub(super) fn note_temporaries(&self, task: &TaskState, changes: &SessionChanges, has_succeeded: bool) {
        let mut all = task.temporaries.borrow_mut();
        all.retain(|one| {
            !(changes.temporaries.contains(&one.name) || has_succeeded && changes.dropped.contains(&one.name))
        });
        all.extend(changes.temporaries.iter().map(|name| Temporary { name: name.clone(), session: None }));
    }
}
