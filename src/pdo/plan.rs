//! Plans: what the server has made of a statement's text. The connection owns them and lends them to statements. The
//! statement cache, statements that move between connections, and destruction that sends nothing all rest on that.

use std::cell::{Cell, RefCell};

use hashlink::LinkedHashMap;

use super::{
    connection::{Connection, Health},
    driver::Handle,
    sql::{self, Dialect, Effects},
};
use crate::zend::{Shared, Slot, engine, exception, is_sweeping};

/// A SQLite plan holds its statement's rows, so it serves one statement at a time. A loop that assigns each new statement
/// to the same variable needs two.
const COPIES: usize = 2;
type Copies = Vec<Shared<Plan>>;

pub struct Plan {
    pub connection: Shared<Connection>,
    epoch: u64,
    handle: Slot<Handle>,
    /// What its text was found to do, and whether a backslash was then an escape.
    effects: Cell<Option<(Effects, bool)>>,
}

impl Plan {
    pub fn new(connection: &Shared<Connection>, epoch: u64, handle: Handle) -> Shared<Self> {
        Shared::new(Self {
            connection: connection.clone(),
            epoch,
            handle: Some(handle).into(),
            effects: Cell::new(None),
        })
    }

    #[inline]
    pub fn is_valid(&self) -> bool {
        self.handle.is_some() && self.epoch == self.connection.epoch.get() && self.connection.is_open()
    }

    pub fn handle(&self) -> Option<Handle> {
        self.handle.get()
    }

    /// A statement that still has this plan prepares again before it next runs.
    pub fn close(&self) {
        let connection = &self.connection;
        let dialect = connection.driver.dialect();
        // A reset has dropped the server's plans already.
        let Some(handle) =
            self.handle.take().filter(|_| dialect == Dialect::Sqlite || self.epoch == connection.epoch.get())
        else {
            return;
        };
        connection.plans.garbage.borrow_mut().push(handle);
        // Only PostgreSQL answers, so only there closing must wait for the next call.
        if dialect != Dialect::Pgsql && !connection.is_in_call() {
            exception::set_aside(|| engine::quietly(|| connection.plans.close_garbage(connection)));
        }
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        if !is_sweeping() {
            self.close();
        }
    }
}

#[derive(Default)]
pub struct CacheCounts {
    pub hits: Cell<u64>,
    pub misses: Cell<u64>,
    pub evictions: Cell<u64>,
}

/// A connection's cached plans, the least recently used first, and those that are yet to be closed.
#[derive(Default)]
pub struct Plans {
    cache: RefCell<LinkedHashMap<Box<[u8]>, Copies>>,
    garbage: RefCell<Vec<Handle>>,
    /// The pool's count of schema changes when the cache was last emptied.
    pub schema: Cell<u64>,
}

impl Plans {
    #[inline]
    pub fn has_garbage(&self) -> bool {
        !self.garbage.borrow().is_empty()
    }

    pub fn close_garbage(&self, connection: &Connection) {
        let mut handles = self.garbage.take();
        if connection.health.get() != Health::Inherited {
            connection.driver.close(connection.is_open().then_some(connection.dbh), &mut handles);
            self.garbage.borrow_mut().append(&mut handles);
        }
    }

    /// The session's plans are gone.
    pub fn forget(&self, connection: &Connection) {
        self.cache.take();
        if connection.driver.dialect() != Dialect::Sqlite {
            self.garbage.take();
        }
    }

    /// The text of a cached plan is read only once.
    pub fn classify(&self, sql: &[u8], dialect: Dialect, backslashes: bool) -> Effects {
        let cache = self.cache.borrow();
        let known = cache.get(sql).and_then(|plans| plans.first()).map(|plan| &plan.effects);
        match known.and_then(Cell::get) {
            Some((effects, then)) if then == backslashes => effects,
            _ => {
                let effects = sql::classify(sql, dialect, backslashes);
                known.inspect(|known| known.set(Some((effects, backslashes))));
                effects
            }
        }
    }

    /// On a miss, makes room for the plan to come.
    pub fn look_up(&self, sql: &[u8], dialect: Dialect, size: usize, counts: &CacheCounts) -> Option<Shared<Plan>> {
        let is_free = |plan: &&Shared<Plan>| plan.is_valid() && (dialect != Dialect::Sqlite || plan.is_unique());
        let (is_known, found) = self
            .cache
            .borrow_mut()
            .to_back(sql)
            .map_or((false, None), |plans| (true, plans.iter().find(is_free).cloned()));
        if found.is_some() { &counts.hits } else { &counts.misses }.update(|count| count + 1);
        if !is_known {
            self.shrink_to(size - 1, dialect, counts);
        }
        found
    }

    pub fn insert(&self, sql: &[u8], plan: Shared<Plan>, size: usize, counts: &CacheCounts) {
        let dialect = plan.connection.driver.dialect();
        let mut plans = self.cache.borrow_mut().remove(sql).unwrap_or_default();
        plans.truncate(if dialect == Dialect::Sqlite { COPIES - 1 } else { 0 });
        plans.insert(0, plan);
        self.cache.borrow_mut().insert(sql.into(), plans);
        self.shrink_to(size, dialect, counts);
    }

    pub fn empty_cache(&self, dialect: Dialect) {
        self.shrink_to(0, dialect, &CacheCounts::default());
    }

    fn shrink_to(&self, size: usize, dialect: Dialect, counts: &CacheCounts) {
        let oldest = || Some(self.cache.borrow_mut()).filter(|cache| cache.len() > size)?.pop_front();
        while let Some((_, plans)) = oldest() {
            counts.evictions.update(|count| count + 1);
            plans.iter().filter(|_| dialect != Dialect::Sqlite).for_each(|plan| plan.close());
        }
    }
}
