//! What a pool or a process knows of its connections' statement caches: their size and their counts.

use std::{cell::Cell, rc::Rc};

use super::{Connection, prepared::PreparedRef};
use crate::api::pool::CacheCounts;
use crate::zend::Shared;

#[derive(Default)]
pub struct StatementCache {
    size: usize,
    hits: Cell<u64>,
    misses: Cell<u64>,
    evictions: Cell<u64>,
}

impl StatementCache {
    pub fn new(size: usize) -> Self {
        Self { size, ..Self::default() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn counts(&self) -> CacheCounts {
        CacheCounts { hits: self.hits.get(), misses: self.misses.get(), evictions: self.evictions.get() }
    }

    fn count(&self, is_hit: bool, evictions: u64) {
        self.evictions.update(|count| count + evictions);
        if is_hit { &self.hits } else { &self.misses }.update(|count| count + 1);
    }

    /// For PostgreSQL, where the choice of a plan waits until the statement is sent.
    pub fn note_run(&self, connection: &Connection, sql: &[u8]) {
        let (is_known, evictions) = connection.update_prepared(|all_prepared| all_prepared.note_run(sql, self.size));
        self.count(is_known, evictions);
    }

    /// The size must not be zero.
    pub fn look_up(&self, connection: &Shared<Connection>, sql: &[u8]) -> Option<PreparedRef> {
        let found = connection.change_prepared(|all_prepared| all_prepared.look_up(sql, self.size));
        self.count(found.prepared.is_some(), found.evictions);
        found.prepared.map(|prepared| PreparedRef { connection: connection.clone(), prepared: Some(prepared) })
    }

    /// Makes it that connection's. A kept one may come from a pool with a larger cache.
    pub fn serve(self: &Rc<Self>, connection: &Connection) {
        connection.cache.set(self.clone());
        connection.change_prepared(|all_prepared| all_prepared.shrink_to(self.size));
    }

    pub fn insert(&self, sql: &[u8], prepared_ref: &PreparedRef) {
        if let Some(prepared) = prepared_ref.prepared {
            let evictions =
                prepared_ref.connection.change_prepared(|all_prepared| all_prepared.cache(sql, prepared, self.size));
            self.evictions.update(|count| count + evictions);
        }
    }
}
