//! The MySQL statements that the script has prepared, and that the server is to prepare only with their first execution.
//!
//! A prepared statement keeps the database and the SQL mode that it was made under. We can bring back the settings that we have read
//! from the script's SQL, and no others. So these statements are prepared before SQL runs that we cannot read.

use std::cell::RefCell;

use super::{Connection, TaskState, Waited, run::CallText};
use crate::pdo::ffi::DriverStmt;
use crate::sql::{Dialect, Effects, changes_plans};
use crate::zend::{Shared, engine};

const MOST: usize = 64;

/// With the key of the settings that it is meant for.
type Entry = (Shared<DriverStmt>, Option<Vec<u8>>);

#[derive(Default)]
pub struct Deferred(RefCell<Vec<Entry>>);

impl Deferred {
    pub fn has_room(&self) -> bool {
        let mut all = self.0.borrow_mut();
        all.retain(|(statement, _)| statement.is_deferred());
        all.len() < MOST
    }

    pub fn add(&self, statement: &Shared<DriverStmt>, settings_key: Option<Vec<u8>>) {
        self.0.borrow_mut().push((statement.clone(), settings_key));
    }

    #[inline]
    pub(super) fn remove(&self, statement: &DriverStmt) {
        self.0.borrow_mut().retain(|(other, _)| !std::ptr::eq(&raw const **other, statement));
    }
}

impl Shared<Connection> {
    /// One that the server refuses stays deferred, and its execution reports that.
    #[cold]
    pub(super) fn prepare_deferred(&self, task: &Shared<TaskState>) -> Waited<()> {
        let key = task.settings.borrow().key(|name| changes_plans(Dialect::Mysql, name));
        let is_due = |(statement, own): &&Entry| statement.is_deferred() && key.is_some() && *own == key;
        let due: Vec<_> =
            self.deferred.0.borrow().iter().filter(is_due).map(|(statement, _)| statement.clone()).collect();
        if due.is_empty() || self.status().is_busy {
            return Ok(());
        }
        self.run(task, Effects::USES_SETTINGS, CallText::Nothing, |guard| {
            engine::quietly(|| due.iter().for_each(|statement| _ = statement.reprepare(guard, false)));
            true
        })
        .map(drop)
    }
}
