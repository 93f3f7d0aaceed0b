//! One connection's prepared statements. Each is what the server has made of a statement's text, and `H` is the driver's name for one.
//!
//! The connection owns them and lends them to statements. The statement cache, statements that move between connections,
//! and destruction that sends nothing all rest on that.

use hashlink::LinkedHashMap;
use slab::Slab;

use super::{databases::Rules, param_types::ParamTypes};
use crate::sql::Effects;

/// A loop that assigns each new `PDOStatement` to the same variable needs two copies of a local prepared statement.
const COPIES: usize = 2;

/// No two prepared statements of a connection ever have the same one.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct PreparedId {
    slot: usize,
    serial: u64,
}

/// What a failure says about a prepared statement that was made earlier.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Staleness {
    Fresh,
    /// It may be the cause, but the statement may have run.
    Suspect,
    /// The server refused the prepared statement before running it.
    Refused,
}

impl Staleness {
    pub fn allows_retry(self, rules: &Rules, in_transaction: bool) -> bool {
        self == Self::Refused && rules.goes_on_after_error(in_transaction)
    }
}

pub struct Lookup {
    /// It is lent to the caller.
    pub prepared: Option<PreparedId>,
    pub evictions: u64,
}

struct PreparedStatement<H> {
    serial: u64,
    prepared_name: H,
    references: usize,
    is_cached: bool,
    param_types: ParamTypes,
}

#[derive(Default)]
struct Entry {
    copies: [Option<PreparedId>; COPIES],
    /// What the text was found to do, and whether a backslash was then an escape.
    effects: Option<(Effects, bool)>,
}

pub struct PreparedStatements<H> {
    rules: &'static Rules,
    all: Slab<PreparedStatement<H>>,
    made: u64,
    /// The least recently used comes first.
    cache: LinkedHashMap<Box<[u8]>, Entry>,
    garbage: Vec<H>,
    /// The pool's count of schema changes when the cache was last emptied.
    schema: u64,
}

impl<H> PreparedStatements<H> {
    pub fn new(rules: &'static Rules) -> Self {
        Self { rules, all: Slab::new(), made: 0, cache: LinkedHashMap::new(), garbage: Vec::new(), schema: 0 }
    }

    fn get_mut(&mut self, id: PreparedId) -> Option<&mut PreparedStatement<H>> {
        self.all.get_mut(id.slot).filter(|prepared| prepared.serial == id.serial)
    }

    /// `None` once the prepared statement has been closed, or dropped by a reset.
    pub fn prepared_name(&self, id: PreparedId) -> Option<&H> {
        self.all.get(id.slot).filter(|prepared| prepared.serial == id.serial).map(|prepared| &prepared.prepared_name)
    }

    pub fn param_types(&mut self, id: PreparedId) -> Option<&mut ParamTypes> {
        self.get_mut(id).map(|prepared| &mut prepared.param_types)
    }

    /// Takes charge of a new prepared statement, which is lent to the `PDOStatement` that made it.
    pub fn adopt(&mut self, prepared_name: H) -> PreparedId {
        self.made += 1;
        let slot = self.all.insert(PreparedStatement {
            serial: self.made,
            prepared_name,
            references: 1,
            is_cached: false,
            param_types: ParamTypes::Unknown,
        });
        PreparedId { slot, serial: self.made }
    }

    pub fn release(&mut self, id: PreparedId) {
        let Some(prepared) = self.get_mut(id) else { return };
        prepared.references -= 1;
        if prepared.references == 0 && !prepared.is_cached {
            self.close(id);
        }
    }

    /// No `PDOStatement` gets this prepared statement again. One that has it on the server prepares again before it next runs.
    pub fn invalidate(&mut self, id: PreparedId) {
        let is_local = self.rules.prepares_locally();
        match self.get_mut(id) {
            Some(prepared) if is_local && prepared.references > 0 => prepared.is_cached = false,
            Some(_) => self.close(id),
            None => {}
        }
    }

    fn close(&mut self, id: PreparedId) {
        self.garbage.push(self.all.remove(id.slot).prepared_name);
    }

    /// On a miss, makes room for the prepared statement to come. `size` is at least one.
    pub fn look_up(&mut self, sql: &[u8], size: usize, schema: u64) -> Lookup {
        if std::mem::replace(&mut self.schema, schema) != schema {
            self.empty_cache();
        }
        let Some(copies) = self.cache.to_back(sql).map(|entry| entry.copies) else {
            return Lookup { prepared: None, evictions: self.shrink_to(size - 1) };
        };
        let is_shared = !self.rules.prepares_locally();
        for id in copies.into_iter().flatten() {
            if let Some(prepared) =
                self.get_mut(id).filter(|prepared| prepared.is_cached && (is_shared || prepared.references == 0))
            {
                prepared.references += 1;
                return Lookup { prepared: Some(id), evictions: 0 };
            }
        }
        Lookup { prepared: None, evictions: 0 }
    }

    /// Returns the number of evictions.
    pub fn cache(&mut self, sql: &[u8], id: PreparedId, size: usize) -> u64 {
        let Some(prepared) = self.get_mut(id) else { return 0 };
        prepared.is_cached = true;
        let [newer, older] = self.cache.remove(sql).unwrap_or_default().copies;
        let (kept, replaced) = if self.rules.prepares_locally() { (newer, older) } else { (None, newer) };
        if let Some(replaced) = replaced {
            self.uncache(replaced);
        }
        self.cache.insert(sql.into(), Entry { copies: [Some(id), kept], effects: None });
        self.shrink_to(size)
    }

    fn uncache(&mut self, id: PreparedId) {
        match self.get_mut(id) {
            Some(prepared) if prepared.references > 0 => prepared.is_cached = false,
            Some(_) => self.close(id),
            None => {}
        }
    }

    pub fn empty_cache(&mut self) {
        self.shrink_to(0);
    }

    pub fn shrink_to(&mut self, size: usize) -> u64 {
        let surplus = self.cache.len().saturating_sub(size);
        for _ in 0..surplus {
            let copies = self.cache.pop_front().map(|(_, entry)| entry.copies).unwrap_or_default();
            for id in copies.into_iter().flatten() {
                self.invalidate(id);
            }
        }
        surplus as u64
    }

    /// The session is reset or over, and the server's prepared statements have gone with it.
    pub fn forget(&mut self) {
        self.empty_cache();
        if !self.rules.prepares_locally() {
            self.all.clear();
            self.garbage.clear();
        }
    }

    /// A reset is about to drop every prepared statement but those returned.
    pub fn keep_only_cached(&mut self) -> Vec<H>
    where
        H: Clone,
    {
        if !self.rules.reset_keeps_prepared {
            self.forget();
            return Vec::new();
        }
        self.garbage.clear();
        self.all.retain(|_, prepared| prepared.is_cached);
        self.prepared_names()
    }

    /// As `keep_only_cached`, where nothing drops the others.
    pub fn close_uncached(&mut self) -> Vec<H>
    where
        H: Clone,
    {
        let uncached: Vec<_> =
            self.all.iter().filter(|(_, prepared)| !prepared.is_cached).map(|(slot, _)| slot).collect();
        self.garbage.extend(uncached.into_iter().map(|slot| self.all.remove(slot).prepared_name));
        self.prepared_names()
    }

    pub fn prepared_names(&self) -> Vec<H>
    where
        H: Clone,
    {
        self.all.iter().map(|(_, prepared)| prepared.prepared_name.clone()).collect()
    }

    /// The request is over. The cached prepared statements leave with no references, and the others stay to be closed.
    pub fn take_cached(&mut self) -> Self
    where
        H: Clone,
    {
        self.close_uncached();
        self.all.iter_mut().for_each(|(_, prepared)| prepared.references = 0);
        let (all, cache) = (std::mem::take(&mut self.all), std::mem::take(&mut self.cache));
        Self { all, cache, garbage: Vec::new(), ..*self }
    }

    /// The text of a cached prepared statement is read only once.
    pub fn classify(&mut self, sql: &[u8], backslashes: bool) -> Effects {
        let Some(entry) = self.cache.get_mut(sql) else { return self.rules.classify(sql, backslashes) };
        let known = entry.effects.filter(|(_, then)| *then == backslashes).map(|(effects, _)| effects);
        let effects = known.unwrap_or_else(|| self.rules.classify(sql, backslashes));
        entry.effects = Some((effects, backslashes));
        effects
    }

    pub fn has_garbage(&self) -> bool {
        !self.garbage.is_empty()
    }

    /// The prepared statements that are to be closed. Those that must wait for a better moment come back through `postpone`.
    pub fn take_garbage(&mut self) -> Vec<H> {
        std::mem::take(&mut self.garbage)
    }

    pub fn postpone(&mut self, mut prepared_names: Vec<H>) {
        self.garbage.append(&mut prepared_names);
    }
}
