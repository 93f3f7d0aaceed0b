//! What a pool knows of its connections' statement caches: their size, their counts, and when they are out of date.

use std::{cell::Cell, rc::Rc};

use super::{Connection, prepared::PreparedRef};
use crate::api::pool::CacheCounts;
use crate::zend::Shared;

#[derive(Default)]
pub struct StatementCache {
    size: usize,
    /// Counts the statements that may have changed the schema.
    schema: Rc<Cell<u64>>,
    hits: Cell<u64>,
    misses: Cell<u64>,
    evictions: Cell<u64>,
}

impl StatementCache {
    pub fn new(size: usize, schema: Rc<Cell<u64>>) -> Self {
        Self { size, schema, ..Self::default() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn counts(&self) -> CacheCounts {
        CacheCounts { hits: self.hits.get(), misses: self.misses.get(), evictions: self.evictions.get() }
    }

    pub fn note_schema_change(&self) {
        self.schema.update(|schema| schema + 1);
    }

    /// The size must not be zero.
    pub fn look_up(&self, connection: &Shared<Connection>, sql: &[u8]) -> Option<PreparedRef> {
        let found = connection.change_prepared(|all_prepared| all_prepared.look_up(sql, self.size, self.schema.get()));
        self.evictions.update(|count| count + found.evictions);
        if found.prepared.is_some() { &self.hits } else { &self.misses }.update(|count| count + 1);
        found.prepared.map(|prepared| PreparedRef { connection: connection.clone(), prepared: Some(prepared) })
    }

    /// A kept connection may come from a pool with a larger cache.
    pub fn fit(&self, connection: &Connection) {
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
