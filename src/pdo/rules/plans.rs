//! One connection's plans. A plan is what the server has made of a statement's text, and `H` is the driver's name for one.
//!
//! The connection owns them and lends them to statements. The statement cache, statements that move between connections,
//! and destruction that sends nothing all rest on that.

use hashlink::LinkedHashMap;
use slab::Slab;

use super::{databases::Rules, typing::Typing};
use crate::sql::Effects;

/// A loop that assigns each new statement to the same variable needs two copies of a local plan.
const COPIES: usize = 2;

/// No two plans of a connection ever have the same one.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct PlanId {
    slot: usize,
    serial: u64,
}

/// What a failure says about a plan that was made earlier.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Staleness {
    Fresh,
    /// It may be the cause, but the statement may have run.
    Suspect,
    /// The server refused the plan before running it.
    Refused,
}

impl Staleness {
    pub fn allows_retry(self, rules: &Rules, in_transaction: bool) -> bool {
        self == Self::Refused && rules.goes_on_after_error(in_transaction)
    }
}

pub struct Lookup {
    /// It is lent to the caller.
    pub plan: Option<PlanId>,
    pub evictions: u64,
}

struct Plan<H> {
    serial: u64,
    handle: H,
    borrowers: usize,
    is_cached: bool,
    typing: Typing,
}

#[derive(Default)]
struct Entry {
    copies: [Option<PlanId>; COPIES],
    /// What the text was found to do, and whether a backslash was then an escape.
    effects: Option<(Effects, bool)>,
}

pub struct Plans<H> {
    rules: &'static Rules,
    all: Slab<Plan<H>>,
    made: u64,
    /// The least recently used comes first.
    cache: LinkedHashMap<Box<[u8]>, Entry>,
    garbage: Vec<H>,
    /// The pool's count of schema changes when the cache was last emptied.
    schema: u64,
}

impl<H> Plans<H> {
    pub fn new(rules: &'static Rules) -> Self {
        Self { rules, all: Slab::new(), made: 0, cache: LinkedHashMap::new(), garbage: Vec::new(), schema: 0 }
    }

    #[inline]
    fn get_mut(&mut self, id: PlanId) -> Option<&mut Plan<H>> {
        self.all.get_mut(id.slot).filter(|plan| plan.serial == id.serial)
    }

    /// `None` once the plan has been closed, or dropped by a reset.
    #[inline]
    pub fn handle(&self, id: PlanId) -> Option<&H> {
        self.all.get(id.slot).filter(|plan| plan.serial == id.serial).map(|plan| &plan.handle)
    }

    #[inline]
    pub fn typing(&mut self, id: PlanId) -> Option<&mut Typing> {
        self.get_mut(id).map(|plan| &mut plan.typing)
    }

    /// Takes charge of a new plan, which is lent to the statement that made it.
    pub fn adopt(&mut self, handle: H) -> PlanId {
        self.made += 1;
        let slot = self.all.insert(Plan {
            serial: self.made,
            handle,
            borrowers: 1,
            is_cached: false,
            typing: Typing::Unknown,
        });
        PlanId { slot, serial: self.made }
    }

    #[inline]
    pub fn give_back(&mut self, id: PlanId) {
        let Some(plan) = self.get_mut(id) else { return };
        plan.borrowers -= 1;
        if plan.borrowers == 0 && !plan.is_cached {
            self.close(id);
        }
    }

    /// No statement gets this plan again. One that has it on the server prepares again before it next runs.
    pub fn condemn(&mut self, id: PlanId) {
        let is_local = self.rules.has_local_plans();
        match self.get_mut(id) {
            Some(plan) if is_local && plan.borrowers > 0 => plan.is_cached = false,
            Some(_) => self.close(id),
            None => {}
        }
    }

    fn close(&mut self, id: PlanId) {
        self.garbage.push(self.all.remove(id.slot).handle);
    }

    /// On a miss, makes room for the plan to come. `size` is at least one.
    pub fn look_up(&mut self, sql: &[u8], size: usize, schema: u64) -> Lookup {
        if std::mem::replace(&mut self.schema, schema) != schema {
            self.empty_cache();
        }
        let Some(copies) = self.cache.to_back(sql).map(|entry| entry.copies) else {
            return Lookup { plan: None, evictions: self.shrink_to(size - 1) };
        };
        let is_shared = !self.rules.has_local_plans();
        for id in copies.into_iter().flatten() {
            if let Some(plan) = self.get_mut(id).filter(|plan| plan.is_cached && (is_shared || plan.borrowers == 0)) {
                plan.borrowers += 1;
                return Lookup { plan: Some(id), evictions: 0 };
            }
        }
        Lookup { plan: None, evictions: 0 }
    }

    /// Returns the number of evictions.
    pub fn cache(&mut self, sql: &[u8], id: PlanId, size: usize) -> u64 {
        let Some(plan) = self.get_mut(id) else { return 0 };
        plan.is_cached = true;
        let [newer, older] = self.cache.remove(sql).unwrap_or_default().copies;
        let (kept, replaced) = if self.rules.has_local_plans() { (newer, older) } else { (None, newer) };
        if let Some(replaced) = replaced {
            self.uncache(replaced);
        }
        self.cache.insert(sql.into(), Entry { copies: [Some(id), kept], effects: None });
        self.shrink_to(size)
    }

    fn uncache(&mut self, id: PlanId) {
        match self.get_mut(id) {
            Some(plan) if plan.borrowers > 0 => plan.is_cached = false,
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
                self.condemn(id);
            }
        }
        surplus as u64
    }

    /// The session is reset or over, and the server's plans have gone with it.
    pub fn forget(&mut self) {
        self.empty_cache();
        if !self.rules.has_local_plans() {
            self.all.clear();
            self.garbage.clear();
        }
    }

    /// A reset is about to drop every plan but those returned.
    pub fn keep_only_cached(&mut self) -> Vec<H>
    where
        H: Clone,
    {
        if !self.rules.reset_keeps_plans {
            self.forget();
            return Vec::new();
        }
        self.garbage.clear();
        self.all.retain(|_, plan| plan.is_cached);
        self.handles()
    }

    pub fn handles(&self) -> Vec<H>
    where
        H: Clone,
    {
        self.all.iter().map(|(_, plan)| plan.handle.clone()).collect()
    }

    /// The request is over. The cached plans leave with no borrowers, and the others stay to be closed.
    pub fn take_cached(&mut self) -> Self {
        let uncached: Vec<_> = self.all.iter().filter(|(_, plan)| !plan.is_cached).map(|(slot, _)| slot).collect();
        self.garbage.extend(uncached.into_iter().map(|slot| self.all.remove(slot).handle));
        self.all.iter_mut().for_each(|(_, plan)| plan.borrowers = 0);
        let (all, cache) = (std::mem::take(&mut self.all), std::mem::take(&mut self.cache));
        Self { all, cache, garbage: Vec::new(), ..*self }
    }

    /// The text of a cached plan is read only once.
    pub fn classify(&mut self, sql: &[u8], backslashes: bool) -> Effects {
        let Some(entry) = self.cache.get_mut(sql) else { return self.rules.classify(sql, backslashes) };
        let known = entry.effects.filter(|(_, then)| *then == backslashes).map(|(effects, _)| effects);
        let effects = known.unwrap_or_else(|| self.rules.classify(sql, backslashes));
        entry.effects = Some((effects, backslashes));
        effects
    }

    #[inline]
    pub fn has_garbage(&self) -> bool {
        !self.garbage.is_empty()
    }

    /// The plans that are to be closed. Those that must wait for a better moment come back through `postpone`.
    pub fn take_garbage(&mut self) -> Vec<H> {
        std::mem::take(&mut self.garbage)
    }

    pub fn postpone(&mut self, mut handles: Vec<H>) {
        self.garbage.append(&mut handles);
    }
}
