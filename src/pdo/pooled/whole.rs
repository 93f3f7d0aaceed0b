//! A pooled PDO, and the way from it to the calling task's use of it.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{
    commons::Commons,
    task_use::{TaskUse, TaskUses},
};
use crate::api::pool::Observer;
use crate::pdo::{
    connection::{Connection, StatementCache},
    ffi::{Dbh, DbhKey, Front},
    statement::{Borrower, Lender},
};
use crate::pool::Reason;
use crate::runtime::Runtime;
use crate::zend::{Shared, Slot, Value, request_local};

pub struct PooledPdo {
    pub(super) commons: Shared<Commons>,
    /// Empty once PHP has freed the PDO.
    pub(super) this: Slot<Shared<Self>>,
    uses: TaskUses,
    latest: Slot<Shared<TaskUse>>,
}

#[derive(Default)]
struct PooledPdos(RefCell<HashMap<DbhKey, TaskUses>>);
request_local!(PooledPdos);

impl PooledPdo {
    /// False if the handle has a driver already.
    pub(super) fn install(commons: Shared<Commons>, dbh: Dbh) -> bool {
        let uses = Shared::new(RefCell::default());
        let pdo = Shared::new(Self { commons, this: Slot::default(), uses, latest: Slot::default() });
        let is_installed = Front::install(&pdo.commons.front, dbh, pdo.clone().unsize(|inner| inner));
        if is_installed {
            pdo.this.set(pdo.clone());
            PooledPdos::with(|all| all.0.borrow_mut().insert(dbh.key(), pdo.uses.clone()));
        }
        is_installed
    }

    #[inline]
    pub fn of(object: &Value) -> Option<Shared<Self>> {
        Self::of_handle(Dbh::of(object)?)
    }

    #[inline]
    pub fn of_handle(dbh: Dbh) -> Option<Shared<Self>> {
        Front::stand_in_of(dbh)
    }

    pub fn pool_object(&self) -> Option<Value> {
        self.commons.pool_object.get()
    }

    /// The calling task's use, which the handle shows from now on.
    #[inline]
    pub fn task_use(&self) -> Shared<TaskUse> {
        let id = Runtime::with(Runtime::current_id);
        let found = if self.commons.pool.observer().is_set() && Observer::is_running() {
            self.observers_use(id)
        } else {
            self.latest.get().filter(|latest| latest.task == id).unwrap_or_else(|| self.find_use(id))
        };
        self.commons.show(&found.view);
        found
    }

    #[inline(never)]
    fn find_use(&self, id: u64) -> Shared<TaskUse> {
        let known = self.uses.borrow().get(&id).cloned();
        let found = known.unwrap_or_else(|| TaskUse::start(self.commons.clone(), &self.uses, id));
        self.latest.set(found.clone());
        found
    }

    /// An observer counts as a task of its own, so that it leaves the transaction, the insert id and the error of its task alone.
    #[cold]
    fn observers_use(&self, task: u64) -> Shared<TaskUse> {
        let id = task | 1 << 62;
        let known = self.uses.borrow().get(&id).cloned();
        known.unwrap_or_else(|| {
            let new = TaskUse::start(self.commons.clone(), &self.uses, id);
            Observer::end_with_it(new.clone().unsize(|inner| inner));
            new
        })
    }

    /// PHP is about to free the PDO. What its tasks have left open is rolled back.
    pub fn close(&self) {
        self.commons.change_over(None);
        let pool = self.commons.pool_object.take();
        for task_use in self.uses.take().values() {
            task_use.dissolve(pool.as_ref().is_some_and(Value::is_last_reference));
        }
        self.commons.close_sandbox(Some(Reason::Closed));
        let entry = PooledPdos::with(|all| all.0.borrow_mut().remove(&self.commons.dbh().key()));
        drop((entry, self.latest.take(), self.this.take(), pool));
    }
}

impl Lender for PooledPdo {
    fn borrower(&self) -> Shared<dyn Borrower> {
        self.task_use().unsize(|inner| inner)
    }

    fn held(&self) -> Option<Shared<Connection>> {
        self.uses.borrow().get(&Runtime::with(Runtime::current_id))?.held()
    }

    fn dbh(&self) -> Dbh<'_> {
        self.commons.dbh()
    }

    fn cache(&self) -> &StatementCache {
        self.commons.connector.cache()
    }

    #[inline]
    fn pipelines(&self) -> bool {
        self.commons.pipelines()
    }
}

/// After a fatal error, or in the child of a fork. Returns the connections that the main script goes on with.
pub fn abandon_leases(is_forked: bool) -> Vec<Shared<Connection>> {
    let uses =
        |all: &PooledPdos| all.0.borrow().values().flat_map(|uses| uses.borrow().clone().into_values()).collect();
    let uses: Vec<_> = PooledPdos::with(uses);
    let mut spared = Vec::new();
    for task_use in uses {
        let own = task_use.connection_to_spare().filter(|_| !is_forked && task_use.task == Runtime::get().main().id);
        task_use.abandon(own.is_some());
        spared.extend(own);
    }
    spared
}
