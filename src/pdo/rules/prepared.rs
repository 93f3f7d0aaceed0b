//! One connection's prepared statements. Each is what the server has made of a statement's text, and `H` is the driver's name for one.
//!
//! The connection owns them and lends them to statements. The statement cache, statements that move between connections,
//! and destruction that sends nothing all rest on that.

use hashlink::LinkedHashMap;
use slab::Slab;

use super::{
    databases::{Preparing, Rules},
    param_types::ParamTypes,
    plans::{Attempt, PlanState, Verdict},
};
use crate::sql::Effects;

/// A loop that assigns each new `PDOStatement` to the same variable needs two copies of a local prepared statement.
const COPIES: usize = 2;

/// What the server holds for a statement grows with its text and its parameters. These bound the `weight` of one, and of all.
const HEAVIEST: usize = 64 * 1024;
const MOST_WEIGHT: usize = 512 * 1024;

fn weight(sql: &[u8]) -> usize {
    sql.len() + 32 * sql.iter().filter(|byte| matches!(byte, b'?' | b':')).count()
}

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

impl PreparedId {
    fn find<H>(self, all: &Slab<PreparedStatement<H>>) -> Option<&PreparedStatement<H>> {
        all.get(self.slot).filter(|prepared| prepared.serial == self.serial)
    }
}

#[derive(Default)]
struct Entry {
    /// On PostgreSQL they are the plan and its guard.
    copies: [Option<PreparedId>; COPIES],
    plan: PlanState,
    /// What the text was found to do, and whether a backslash was then an escape.
    effects: Option<(Effects, bool)>,
}

pub struct PreparedStatements<H> {
    rules: &'static Rules,
    all: Slab<PreparedStatement<H>>,
    made: u64,
    /// A reset has dropped those up to this serial number from the server. Their names are still enough to prepare each again in the
    /// round trip of an execution.
    lapsed_until: u64,
    /// No more references than this are out. With none, the end of a request need not look at any prepared statement.
    lent: usize,
    /// The least recently used comes first.
    cache: LinkedHashMap<Box<[u8]>, Entry>,
    garbage: Vec<H>,
    /// That of the cached texts.
    weight: usize,
    /// The most entries that the server is likely to allow.
    ceiling: usize,
}

impl<H> PreparedStatements<H> {
    pub fn new(rules: &'static Rules) -> Self {
        Self {
            rules,
            all: Slab::new(),
            made: 0,
            lapsed_until: 0,
            lent: 0,
            cache: LinkedHashMap::new(),
            garbage: Vec::new(),
            weight: 0,
            ceiling: usize::MAX,
        }
    }

    fn get_mut(&mut self, id: PreparedId) -> Option<&mut PreparedStatement<H>> {
        self.all.get_mut(id.slot).filter(|prepared| prepared.serial == id.serial)
    }

    /// `None` once the prepared statement has been closed, or a reset has ended its user's hold on it.
    pub fn prepared_name(&self, id: PreparedId) -> Option<&H> {
        id.find(&self.all).map(|prepared| &prepared.prepared_name)
    }

    pub fn param_types(&mut self, id: PreparedId) -> Option<&mut ParamTypes> {
        self.get_mut(id).map(|prepared| &mut prepared.param_types)
    }

    pub fn has_lapsed(&self, id: PreparedId) -> bool {
        id.serial <= self.lapsed_until && id.find(&self.all).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Whether a reset would drop any that the cache has.
    pub fn has_cached(&self) -> bool {
        self.made > self.lapsed_until
            && self.all.iter().any(|(_, prepared)| prepared.is_cached && prepared.serial > self.lapsed_until)
    }

    /// Takes charge of a new prepared statement, which is lent to the `PDOStatement` that made it.
    pub fn adopt(&mut self, prepared_name: H) -> PreparedId {
        (self.made, self.lent) = (self.made + 1, self.lent + 1);
        let slot = self.all.insert(PreparedStatement {
            serial: self.made,
            prepared_name,
            references: 1,
            is_cached: false,
            param_types: ParamTypes::default(),
        });
        PreparedId { slot, serial: self.made }
    }

    pub fn release(&mut self, id: PreparedId) {
        let Some(prepared) = self.get_mut(id) else { return };
        prepared.references -= 1;
        if prepared.references == 0 && !prepared.is_cached {
            self.close(id);
        }
        self.lent -= 1;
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
        let prepared = self.all.remove(id.slot);
        self.garbage.extend((id.serial > self.lapsed_until).then_some(prepared.prepared_name));
    }

    /// On a miss, makes room for the prepared statement to come. `size` is at least one.
    pub fn look_up(&mut self, sql: &[u8], size: usize) -> Lookup {
        let Some(copies) = self.cache.to_back(sql).map(|entry| entry.copies) else {
            return Lookup {
                prepared: None,
                evictions: if weight(sql) > HEAVIEST { 0 } else { self.shrink_to(size - 1) },
            };
        };
        let is_shared = !self.rules.prepares_locally();
        for id in copies.into_iter().flatten() {
            if let Some(prepared) =
                self.get_mut(id).filter(|prepared| prepared.is_cached && (is_shared || prepared.references == 0))
            {
                prepared.references += 1;
                self.lent += 1;
                return Lookup { prepared: Some(id), evictions: 0 };
            }
        }
        Lookup { prepared: None, evictions: 0 }
    }

    /// The text's entry, which becomes the most recently used. `None` for one that is too heavy.
    fn enter(&mut self, sql: &[u8]) -> Option<&mut Entry> {
        if !self.cache.contains_key(sql) {
            self.weight += Some(weight(sql)).filter(|weight| *weight <= HEAVIEST)?;
            self.cache.insert(sql.into(), Entry::default());
        }
        self.cache.to_back(sql)
    }

    /// Returns the number of evictions.
    pub fn cache(&mut self, sql: &[u8], id: PreparedId, size: usize) -> u64 {
        let is_local = self.rules.prepares_locally();
        let Some(entry) = self.get_mut(id).is_some().then(|| self.enter(sql)).flatten() else { return 0 };
        let [newer, older] = entry.copies;
        let (kept, replaced) = if is_local { (newer, older) } else { (None, newer) };
        entry.copies = [Some(id), kept];
        self.all[id.slot].is_cached = true;
        if let Some(replaced) = replaced {
            self.uncache(replaced);
        }
        self.shrink_to(size)
    }

    /// Notes a run of a PostgreSQL statement. Says whether its text was known, and returns the number of evictions.
    pub fn note_run(&mut self, sql: &[u8], size: usize) -> (bool, u64) {
        if self.cache.to_back(sql).is_some() {
            return (true, 0);
        }
        self.enter(sql);
        (false, self.shrink_to(size))
    }

    /// How to send that PostgreSQL query now. `transaction` is the tick at which the open one began.
    pub fn attempt(&mut self, sql: &[u8], transaction: Option<u64>) -> Attempt<H>
    where
        H: Clone,
    {
        let Some(Entry { copies, plan, .. }) = self.cache.get_mut(sql) else { return Attempt::Unnamed };
        let name = |id: Option<PreparedId>| Some(id?.find(&self.all)?.prepared_name.clone());
        plan.attempt(transaction, || name(copies[0]).zip(name(copies[1])))
    }

    /// Takes in what has come of that attempt. Other tasks may have changed the cache meanwhile.
    pub fn settle(&mut self, sql: &[u8], attempt: &Attempt<H>, verdict: Verdict<H>, transaction: Option<u64>) {
        let mut entry = self.cache.get_mut(sql);
        let dropped = match (verdict, attempt, &mut entry) {
            (Verdict::Approved(approval), _, Some(entry)) if !entry.plan.is_kept() => {
                return entry.plan.approve(approval);
            }
            (Verdict::Prepared { plan, guard, fingerprint }, Attempt::Prepare(approval), Some(entry)) => {
                entry.plan.keep(approval, fingerprint, transaction);
                let ids = [plan, guard].map(|name| self.adopt(name));
                for id in ids {
                    self.all[id.slot].is_cached = true;
                    self.release(id);
                }
                self.cache
                    .get_mut(sql)
                    .map(|entry| std::mem::replace(&mut entry.copies, ids.map(Some)))
                    .unwrap_or_default()
            }
            (Verdict::Prepared { plan, guard, .. }, ..) => return self.garbage.extend([plan, guard]),
            (Verdict::Stale, _, Some(entry)) if entry.plan.is_kept() || matches!(attempt, Attempt::Prepare(_)) => {
                entry.plan.lose();
                std::mem::take(&mut entry.copies)
            }
            _ => return,
        };
        dropped.into_iter().flatten().for_each(|id| self.invalidate(id));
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

    /// The server has refused another prepared statement. Says whether there were any to give up.
    pub fn give_up(&mut self) -> bool {
        let had_any = self.has_cached();
        if had_any {
            self.ceiling = (self.cache.len() / 2).max(1);
            self.empty_cache();
        }
        had_any
    }

    pub fn shrink_to(&mut self, size: usize) -> u64 {
        let mut evictions = 0;
        while (self.cache.len() > size.min(self.ceiling) || self.weight > MOST_WEIGHT)
            && let Some((sql, entry)) = self.cache.pop_front()
        {
            (self.weight, evictions) = (self.weight - weight(&sql), evictions + 1);
            entry.copies.into_iter().flatten().for_each(|id| self.invalidate(id));
        }
        evictions
    }

    /// The session is reset or over, and the server's prepared statements have gone with it.
    pub fn forget(&mut self) {
        self.empty_cache();
        if !self.rules.prepares_locally() {
            self.all.clear();
            self.garbage.clear();
        }
    }

    /// A reset has dropped them all, or is about to. No `PDOStatement` keeps its hold on one that lapses.
    pub fn lapse(&mut self) {
        if self.rules.preparing != Preparing::OnServer {
            return self.forget();
        }
        self.garbage.clear();
        if std::mem::take(&mut self.lent) > 0 {
            self.all.retain(|_, prepared| prepared.is_cached);
            for id in self.cache.values_mut().flat_map(|entry| &mut entry.copies).flatten() {
                if let Some(prepared) = self.all.get_mut(id.slot).filter(|prepared| prepared.serial == id.serial) {
                    self.made += 1;
                    (prepared.serial, id.serial, prepared.references) = (self.made, self.made, 0);
                }
            }
        }
        self.lapsed_until = self.made;
    }

    /// Comes before a reset. Returns those that it is to close, or `None` if it may drop all.
    pub fn keep_only_cached(&mut self) -> Option<Vec<H>> {
        if !self.rules.reset_keeps_prepared {
            self.lapse();
            return None;
        }
        self.close_uncached();
        Some(self.take_garbage()).filter(|_| !self.all.is_empty())
    }

    pub fn close_uncached(&mut self) {
        if self.lent > 0 {
            let uncached = self.all.iter().filter(|(_, prepared)| !prepared.is_cached);
            let ids: Vec<_> = uncached.map(|(slot, prepared)| PreparedId { slot, serial: prepared.serial }).collect();
            ids.into_iter().for_each(|id| self.close(id));
        }
    }

    /// The request is over. The cached prepared statements leave with no references, and the others stay to be closed.
    pub fn take_cached(&mut self) -> Self {
        self.close_uncached();
        if std::mem::take(&mut self.lent) > 0 {
            self.all.iter_mut().for_each(|(_, prepared)| prepared.references = 0);
        }
        let (all, cache) = (std::mem::take(&mut self.all), std::mem::take(&mut self.cache));
        Self { all, cache, garbage: Vec::new(), weight: std::mem::take(&mut self.weight), ..*self }
    }

    /// The text of a cached prepared statement is read only once.
    pub fn classify(&mut self, sql: &[u8], backslashes: bool) -> Effects {
        let Some(entry) = (sql.len() <= HEAVIEST).then(|| self.cache.get_mut(sql)).flatten() else {
            return self.rules.classify(sql, backslashes);
        };
        let known = entry.effects.filter(|(_, then)| *then == backslashes).map(|(effects, _)| effects);
        let effects = known.unwrap_or_else(|| self.rules.classify(sql, backslashes));
        entry.effects = Some((effects, backslashes));
        effects
    }

    /// Remembers that of a text that has no prepared statement, while the cache has none at all.
    pub fn note_effects(&mut self, sql: &[u8], effects: (Effects, bool), size: usize) {
        if self.all.is_empty()
            && let Some(entry) = self.enter(sql)
        {
            entry.effects = Some(effects);
            self.shrink_to(size);
        }
    }

    pub fn garbage(&self) -> &[H] {
        &self.garbage
    }

    /// The prepared statements that are to be closed. Those that must wait for a better moment come back through `postpone`.
    pub fn take_garbage(&mut self) -> Vec<H> {
        std::mem::take(&mut self.garbage)
    }

    pub fn postpone(&mut self, mut prepared_names: Vec<H>) {
        self.garbage.append(&mut prepared_names);
    }
}
