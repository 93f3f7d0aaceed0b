//! Settings as data. A task has a log of those that it has made or inherited, and a connection has one of those that were made
//! on it. Before a statement, the connection is given the difference.
//!
//! PostgreSQL undoes a setting with its transaction or savepoint, so an entry knows where it was made, and counts only while that
//! stands. A value is read from the server when another connection or task first needs it.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::BTreeMap,
    ops::Range,
    rc::Rc,
};

/// A value, as SQL that gives it.
pub type Literal = Rc<str>;

/// What has become of one transaction.
#[derive(Default)]
pub struct Fate {
    has_ended: Cell<bool>,
    /// The ticks whose work was rolled back.
    undone: RefCell<Vec<Range<u64>>>,
}

impl Fate {
    pub fn undo(&self, ticks: Range<u64>) {
        let mut undone = self.undone.borrow_mut();
        while undone.pop_if(|last| last.start >= ticks.start).is_some() {}
        undone.push(ticks);
    }

    pub fn end(&self, has_committed: bool) {
        self.has_ended.set(true);
        if !has_committed {
            self.undo(0..u64::MAX);
        }
    }
}

/// A transaction, and the tick at which its innermost savepoint was set or rolled back to.
pub type Place = Option<(Rc<Fate>, u64)>;

pub struct Setting {
    pub name: Box<str>,
    /// It is empty until it has been read. `None` is what the connection had before any task used it.
    pub value: OnceCell<Option<Literal>>,
    /// SQL that always gives this value, and so can stand for it in a key.
    pub source: OnceCell<Box<[u8]>>,
    pub is_local: bool,
    /// Somebody besides the task that made it may want the value.
    pub is_inherited: Cell<bool>,
    place: Place,
}

impl Setting {
    pub fn unread(name: &str, is_local: bool, place: Place) -> Rc<Self> {
        Rc::new(Self {
            name: name.into(),
            value: OnceCell::new(),
            source: OnceCell::new(),
            is_local,
            is_inherited: Cell::default(),
            place,
        })
    }

    pub fn known(name: &str, value: Option<Literal>, is_local: bool, place: Place) -> Rc<Self> {
        let setting = Self::unread(name, is_local, place);
        setting.value.get_or_init(|| value);
        setting
    }

    pub fn is_unread(&self) -> bool {
        self.value.get().is_none()
    }

    /// The same for two settings only if they have the same value.
    pub fn key(&self) -> Option<&[u8]> {
        let value = || self.value.get().map(|value| value.as_deref().unwrap_or_default().as_bytes());
        self.source.get().map(|source| &**source).or_else(value)
    }

    pub fn is_provisional(&self) -> bool {
        self.place.as_ref().is_some_and(|(fate, _)| !fate.has_ended.get())
    }

    fn stands(&self) -> bool {
        self.place.as_ref().is_none_or(|(fate, tick)| {
            !(self.is_local && fate.has_ended.get() || fate.undone.borrow().iter().any(|ticks| ticks.contains(tick)))
        })
    }

    /// Whether nothing can bring this value back once one of that name has been made there.
    pub fn is_replaced_by(&self, is_local: bool, place: &Place) -> bool {
        let Some((fate, tick)) = place.as_ref().filter(|(fate, _)| !fate.has_ended.get()) else { return !is_local };
        // A savepoint that was set later than the innermost one has been released.
        let is_same_place = self.place.as_ref().is_some_and(|(own, at)| Rc::ptr_eq(own, fate) && at >= tick);
        is_same_place && (self.is_local || !is_local)
    }
}

/// Whether the two stand for the same value. `None` is the original one.
fn agree(one: Option<&Rc<Setting>>, other: Option<&Rc<Setting>>) -> bool {
    let [first, second] = [one, other].map(|setting| setting.map_or(Some(None), |known| known.value.get().cloned()));
    one.zip(other).is_some_and(|(one, other)| Rc::ptr_eq(one, other)) || first.is_some() && first == second
}

/// A setting that a connection must be given.
pub struct Difference {
    pub name: Box<str>,
    pub is_local: bool,
    /// `None` for the original value.
    pub wanted: Option<Rc<Setting>>,
}

/// The oldest entry comes first. A copy is cheap, and no change of it reaches the others.
#[derive(Clone, Default)]
pub struct SettingLog(Option<Rc<[Rc<Setting>]>>);

impl SettingLog {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Rc<Setting>> {
        self.0.iter().flat_map(|all| all.iter()).filter(|setting| setting.stands())
    }

    /// The entry that counts for each name, with or without the local ones.
    pub fn in_force(&self, has_locals: bool) -> BTreeMap<&str, &Rc<Setting>> {
        let entries = self.entries().filter(|setting| has_locals || !setting.is_local);
        entries.map(|setting| (&*setting.name, setting)).collect()
    }

    /// With those entries added, and without the ones that can no longer count.
    pub fn with(&self, new: impl IntoIterator<Item = Rc<Setting>>) -> Self {
        let mut by_name = BTreeMap::<Box<str>, Vec<Rc<Setting>>>::new();
        for setting in self.entries().cloned().chain(new) {
            let earlier = by_name.entry(setting.name.clone()).or_default();
            earlier.retain(|former| !former.is_replaced_by(setting.is_local, &setting.place));
            if !earlier.is_empty() || setting.value.get() != Some(&None) {
                earlier.push(setting);
            }
        }
        Self::of(by_name.into_values().flatten())
    }

    #[inline]
    pub fn keeping(&self, is_kept: impl Fn(&Setting) -> bool) -> Self {
        if self.is_empty() {
            return Self::default();
        }
        Self::of(self.entries().filter(|setting| is_kept(setting)).cloned())
    }

    fn of(entries: impl Iterator<Item = Rc<Setting>>) -> Self {
        Self(Some(entries.collect::<Rc<[_]>>()).filter(|all| !all.is_empty()))
    }

    /// The same for two logs only if those of their settings that `matters` picks have the same values. `None` while one is unknown.
    #[inline]
    pub fn key(&self, matters: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
        let mut key = Vec::new();
        if !self.is_empty() {
            for (name, setting) in self.in_force(true).into_iter().filter(|(name, _)| matters(name)) {
                let value = setting.key()?;
                key.extend([name.as_bytes(), b"=", &value.len().to_ne_bytes(), value].concat());
            }
        }
        Some(key)
    }

    /// A copy for somebody else.
    #[inline]
    pub fn handed_down(&self) -> Self {
        self.entries().for_each(|setting| setting.is_inherited.set(true));
        self.clone()
    }

    /// Whether it is a copy of the other.
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// What a connection with this log must be given. A name that `may_stay` refuses is set only for the transaction. Without
    /// `has_locals`, nothing is set for the transaction.
    pub fn differences(&self, wanted: &Self, has_locals: bool, may_stay: impl Fn(&str) -> bool) -> Vec<Difference> {
        let [had_lasting, had, lasting, all] =
            [(self, false), (self, true), (wanted, false), (wanted, true)].map(|(log, locals)| log.in_force(locals));
        let mut found = Vec::new();
        for &name in had.keys().chain(all.keys().filter(|name| !had.contains_key(*name))) {
            let mut differ = |is_local, wanted: Option<&Rc<Setting>>| {
                found.push(Difference { name: name.into(), is_local, wanted: wanted.cloned() });
            };
            let (mut current, session) =
                (had.get(name).copied(), lasting.get(name).copied().filter(|_| may_stay(name)));
            if !agree(had_lasting.get(name).copied(), session) {
                differ(false, session);
                current = session;
            }
            if has_locals && !agree(current, all.get(name).copied()) {
                differ(true, all.get(name).copied());
            }
        }
        found
    }
}
