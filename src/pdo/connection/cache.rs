//! What a pool knows of its connections' statement caches: their size, their counts, and when they are out of date.

use std::{cell::Cell, rc::Rc};

use super::{channel::Channel, loan::Loan};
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

    /// Hits, misses and evictions.
    pub fn counts(&self) -> [u64; 3] {
        [&self.hits, &self.misses, &self.evictions].map(Cell::get)
    }

    pub fn note_schema_change(&self) {
        self.schema.update(|schema| schema + 1);
    }

    /// The size must not be zero.
    #[inline]
    pub fn look_up(&self, channel: &Shared<Channel>, sql: &[u8]) -> Option<Loan> {
        let found = channel.change_plans(|plans| plans.look_up(sql, self.size, self.schema.get()));
        self.evictions.update(|count| count + found.evictions);
        if found.plan.is_some() { &self.hits } else { &self.misses }.update(|count| count + 1);
        found.plan.map(|plan| Loan { channel: channel.clone(), plan: Some(plan) })
    }

    /// A kept connection may come from a pool with a larger cache.
    pub fn fit(&self, channel: &Channel) {
        channel.change_plans(|plans| plans.shrink_to(self.size));
    }

    pub fn insert(&self, sql: &[u8], loan: &Loan) {
        if let Some(plan) = loan.plan {
            let evictions = loan.channel.change_plans(|plans| plans.cache(sql, plan, self.size));
            self.evictions.update(|count| count + evictions);
        }
    }
}
