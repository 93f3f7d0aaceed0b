//! What a database's functions, views, policies and triggers may do to the session of a statement that reaches them.

use foldhash::{HashMap, HashSet};

use crate::sql::{Dialect, Effects, NameUse, SessionChanges, changes_in_code, names_in};

/// What makes a piece of code run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Trigger {
    Call,
    /// Any use of a table or a view.
    Use,
    Write,
    /// Such code has the empty name.
    Login,
}

/// A name in lower case, and code that runs for it. `None` if the login may not read that. Any statement uses the empty name.
pub struct Definition {
    pub name: Box<[u8]>,
    pub trigger: Trigger,
    pub code: Option<Vec<u8>>,
}

/// The names in some SQL that lead to code.
#[derive(Default)]
pub struct Mentions {
    names: HashSet<(Trigger, Box<[u8]>)>,
    /// It had too many to list.
    has_all: bool,
}

impl Mentions {
    const MOST: usize = 100_000;

    pub fn add(&mut self, sql: &[u8], dialect: Dialect, backslashes: bool) {
        let (mut used, mut writes) = (Vec::<Box<[u8]>>::new(), false);
        names_in(sql, dialect, backslashes, |name, how| {
            writes |= matches!(
                name,
                b"insert" | b"update" | b"delete" | b"merge" | b"replace" | b"truncate" | b"copy" | b"load"
            );
            used.push(name.into());
            if how == NameUse::Called {
                self.names.insert((Trigger::Call, name.into()));
            }
        });
        self.names.extend(used.iter().filter(|_| writes).map(|name| (Trigger::Write, name.clone())));
        self.names.extend(used.into_iter().map(|name| (Trigger::Use, name)));
        if self.names.len() > Self::MOST {
            *self = Self { has_all: true, ..Self::default() };
        }
    }
}

#[derive(Default)]
pub struct StoredCode {
    /// The names for which any code runs.
    running: HashSet<(Trigger, Box<[u8]>)>,
    /// Only those that change something.
    changing: HashMap<(Trigger, Box<[u8]>), SessionChanges>,
}

impl StoredCode {
    pub fn new(definitions: &[Definition], dialect: Dialect) -> Self {
        let mut changing = HashMap::<_, SessionChanges>::default();
        let mut users = HashMap::<_, Vec<_>>::default();
        for Definition { name, trigger, code } in definitions {
            let unreadable = || SessionChanges { effects: Effects::UNCOPYABLE, ..SessionChanges::default() };
            let own = code.as_ref().map_or_else(unreadable, |code| changes_in_code(code, dialect));
            if !own.is_empty() {
                changing.entry((*trigger, name.clone())).or_default().include(&own);
            }
            let mut mentions = Mentions::default();
            mentions.add(code.as_deref().unwrap_or_default(), dialect, dialect == Dialect::Mysql);
            for (how, used) in mentions.names {
                // A write to a view is one to its tables.
                if (how, *trigger) == (Trigger::Use, Trigger::Use) {
                    users.entry((Trigger::Write, used.clone())).or_default().push((Trigger::Write, name));
                }
                users.entry((how, used)).or_default().push((*trigger, name));
            }
        }
        let mut due: Vec<_> = changing.keys().cloned().collect();
        while let Some(used) = due.pop() {
            let changes = changing[&used].clone();
            for &(trigger, name) in users.get(&used).into_iter().flatten() {
                if changing.entry((trigger, name.clone())).or_default().include(&changes) {
                    due.push((trigger, name.clone()));
                }
            }
        }
        let has_code = |one: &&Definition| one.code.as_ref().is_none_or(|code| !code.is_empty());
        Self {
            running: definitions.iter().filter(has_code).map(|one| (one.trigger, one.name.clone())).collect(),
            changing,
        }
    }

    pub fn is_reached_by(&self, mentions: &Mentions) -> bool {
        !self.running.is_disjoint(&mentions.names)
    }

    pub fn is_harmless(&self) -> bool {
        self.changing.keys().all(|(trigger, _)| *trigger == Trigger::Login)
    }

    pub fn may_set_at_login(&self, name: &str) -> bool {
        self.changing.get(&(Trigger::Login, Box::default())).is_some_and(|changes| changes.may_set(name))
    }

    /// Whether some code reads an id that an earlier statement has made.
    pub fn reads_ids(&self) -> bool {
        self.changing.values().any(|changes| changes.effects.contains(Effects::READS_ID))
    }

    pub fn changes_by(&self, mentions: &Mentions) -> SessionChanges {
        let mut all = SessionChanges::default();
        let nameless = (Trigger::Use, Box::default());
        let named = mentions.names.iter().chain([&nameless]).filter_map(|name| self.changing.get(name));
        for changes in named.chain(self.changing.values().filter(|_| mentions.has_all)) {
            all.include(changes);
        }
        all
    }
}
