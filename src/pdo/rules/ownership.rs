//! A statement that tasks share has one set of bound values and one result. These rules say whose they are.

use foldhash::HashMap;

use crate::turn::{Party, Precedence};

/// What another task has done to the statement since this one did.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Conflict {
    Executed,
    Bound,
    Targeted,
}

/// Who last wrote a part of a statement, and the live tasks whose work that replaced.
struct Ownership<P> {
    owner: Option<P>,
    #[allow(clippy::box_collection, reason = "most statements are never shared, and stay small")]
    displaced: Option<Box<HashMap<u64, P>>>,
}

impl<P: Party> Ownership<P> {
    const NONE: Self = Self { owner: None, displaced: None };

    fn take(&mut self, party: &P) {
        if self.is_held_by(party) {
            return;
        }
        if let Some(former) = self.owner.replace(party.clone()).filter(|former| !former.has_ended()) {
            let displaced = self.displaced.get_or_insert_default();
            if displaced.len() == displaced.capacity() {
                displaced.retain(|_, party| !party.has_ended());
            }
            displaced.insert(former.id(), former);
        }
    }

    fn is_held_by(&self, party: &P) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.id() == party.id())
    }

    fn has_displaced(&self, party: &P) -> bool {
        self.displaced.as_ref().is_some_and(|all| all.contains_key(&party.id())) && !self.is_held_by(party)
    }

    /// The party starts afresh.
    fn forget_displaced(&mut self, party: &P) {
        if let Some(displaced) = &mut self.displaced {
            displaced.remove(&party.id());
        }
    }
}

pub struct StatementOwners<P> {
    results: Ownership<P>,
    bindings: Ownership<P>,
    /// Who has bound values and not yet executed them.
    unfinished: Ownership<P>,
    /// Who has named the variables or the object that a fetch writes to.
    targets: Ownership<P>,
    /// Whether nothing has been fetched since the results passed to another task.
    has_changed_hands: bool,
    /// Whether the last call on the statement was one that binds.
    is_binding: bool,
}

impl<P: Party> Default for StatementOwners<P> {
    fn default() -> Self {
        Self {
            results: Ownership::NONE,
            bindings: Ownership::NONE,
            unfinished: Ownership::NONE,
            targets: Ownership::NONE,
            has_changed_hands: false,
            is_binding: false,
        }
    }
}

impl<P: Party> StatementOwners<P> {
    /// A task goes to the back of the queue when it starts on an execution, not between its binding, executing and reading.
    pub fn precedence(&self, binds_or_executes: bool) -> Precedence {
        if binds_or_executes && !self.is_binding { Precedence::InOrder } else { Precedence::Again }
    }

    pub fn note_call(&mut self, is_binding: bool) {
        self.is_binding = is_binding;
    }

    pub fn claim_results(&mut self, party: &P) {
        self.has_changed_hands |= self.results.owner.is_some() && !self.results.is_held_by(party);
        self.results.take(party);
    }

    pub fn claim_bindings(&mut self, party: &P) {
        self.bindings.take(party);
    }

    pub fn read(&self, party: &P) -> Result<(), Conflict> {
        if self.results.has_displaced(party) { Err(Conflict::Executed) } else { Ok(()) }
    }

    /// Whether the statement's result, if it has had one, is that party's.
    pub fn is_own(&self, party: &P) -> bool {
        self.results.owner.is_none() || self.results.is_held_by(party)
    }

    pub fn claim_targets(&mut self, party: &P) {
        self.targets.take(party);
    }

    /// A row must not go to the targets of another task that has had a result of its own.
    pub fn fetch(&mut self, party: &P) -> Result<(), Conflict> {
        self.read(party)?;
        let is_rival = |owner: &P| owner.id() != party.id() && !owner.has_ended() && self.results.has_displaced(owner);
        if self.targets.has_displaced(party) || self.targets.owner.as_ref().is_some_and(is_rival) {
            return Err(Conflict::Targeted);
        }
        self.has_changed_hands = false;
        Ok(())
    }

    /// A lazy row shows the statement's current row, whoever has fetched it.
    pub fn read_lazily(&self, party: &P) -> Result<(), Conflict> {
        if self.has_changed_hands { Err(Conflict::Executed) } else { self.read(party) }
    }

    /// A task that has lost its earlier values must not add to another's.
    pub fn bind(&mut self, party: &P) -> Result<(), Conflict> {
        if self.unfinished.has_displaced(party) {
            self.unfinished.forget_displaced(party);
            return Err(Conflict::Bound);
        }
        self.unfinished.take(party);
        self.bindings.take(party);
        Ok(())
    }

    /// `brings_values` says that the call replaces all bound values.
    pub fn execute(&mut self, party: &P, brings_values: bool) -> Result<(), Conflict> {
        if brings_values {
            self.bindings.take(party);
            self.unfinished.take(party);
        }
        self.unfinished.forget_displaced(party);
        if self.bindings.has_displaced(party) {
            return Err(Conflict::Bound);
        }
        self.unfinished.owner = None;
        self.claim_results(party);
        Ok(())
    }
}
