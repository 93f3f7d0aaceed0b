//! Finding out what the stored code that a statement reaches does to the session.
//!
//! The catalogue is looked up once for a pool, when tasks first share it. Until then a connection only remembers its SQL. A rider
//! asks whether the code has changed: when a statement has a name that is new to us, and otherwise about once a second.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use foldhash::{HashMap, HashSet};

use super::{Connection, Waited, accepted::AcceptedTexts, run::CallText, task_state::TaskState};
use crate::pdo::{
    driver::{Answer, Rider, Riders},
    ffi::HandleGuard,
    rules::{Mentions, ServerId, StoredCode},
};
use crate::pool::{Nanos, SECOND};
use crate::runtime::{Runtime, now};
use crate::sql::{Dialect, Effects, NameUse, SessionChanges, is_built_in, names_in};
use crate::zend::{Shared, exception};

pub(super) const MAY_RUN_CODE: Effects = Effects::SELECTS.union(Effects::CHANGES_ROWS).union(Effects::WRITES);
/// The bounds on what is remembered: the number of texts and of names, and the bytes of one text.
const MOST_TEXTS: usize = 1024;
const MOST_NAMES: usize = 100_000;
const LONGEST_TEXT: usize = 8192;

thread_local! {
    /// Counts the statements of this process that may have changed stored code.
    static DEFINITIONS: Cell<u64> = const { Cell::new(0) };
}

/// What the stored code that some SQL reaches changes, if anything.
type Verdict = Option<Rc<SessionChanges>>;

/// What is known of one database. It holds nothing of a request's, so the process can keep it.
#[derive(Default)]
pub struct Catalogue {
    known: RefCell<Option<Rc<Known>>>,
    /// Until when others wait for the look-up that is under way.
    looking_until: Cell<Nanos>,
    is_behind_pooler: Cell<Option<bool>>,
    pub accepted: AcceptedTexts,
}

#[derive(Default)]
struct Known {
    /// `None` if the login may not read the catalogue.
    code: Option<StoredCode>,
    version: Answer,
    definitions: u64,
    /// SQL that gives the version.
    question: Rc<str>,
    reads_ids: bool,
    /// The names of all tables and functions, and those that have been asked about.
    names: RefCell<HashSet<Box<[u8]>>>,
    texts: RefCell<HashMap<Box<[u8]>, Verdict>>,
    next_question: Cell<Nanos>,
    interval: Nanos,
}

#[derive(Default)]
pub(super) struct Advice {
    pub changes: Rc<SessionChanges>,
    pub question: Option<Rc<str>>,
}

impl Catalogue {
    /// Asks the server, unless another connection of the pool has.
    pub fn look_for_pooler(&self, connection: &Connection, guard: &HandleGuard) {
        let is_behind = guard.driver().look_for_pooler(self.is_behind_pooler.get());
        self.is_behind_pooler.update(|found| connection.is_usable().then_some(is_behind).or(found));
    }
}

impl Connection {
    pub fn catalogue(&self) -> Rc<Catalogue> {
        self.catalogue.borrow_mut().get_or_insert_default().clone()
    }

    #[inline]
    fn known(&self) -> Option<Rc<Known>> {
        let catalogue = self.catalogue.borrow();
        catalogue.as_ref()?.known.borrow().clone().filter(|known| known.definitions == DEFINITIONS.get())
    }

    pub(super) fn forget_catalogue(&self) {
        self.catalogue().known.take();
    }

    pub fn look_for_pooler(&self, guard: &HandleGuard) {
        self.catalogue().look_for_pooler(self, guard);
    }

    /// Another connection of its pool may have found that out.
    #[inline]
    fn is_behind_pooler(&self) -> bool {
        let is_found =
            self.catalogue.borrow().as_ref().is_some_and(|catalogue| catalogue.is_behind_pooler.get() == Some(true));
        is_found && self.handle().guard().is_some_and(|guard| guard.driver().look_for_pooler(Some(true)))
            || self.handle().is_behind_pooler()
    }

    /// Whether the catalogue is known to have nothing to say of that SQL, as it has of most. `None` is for a call that runs no code.
    #[inline(always)]
    fn is_routine(&self, sql: Option<&[u8]>) -> bool {
        let catalogue = self.catalogue.borrow();
        let Some(catalogue) = catalogue.as_ref().filter(|catalogue| catalogue.is_behind_pooler.get() == Some(false))
        else {
            return false;
        };
        let known = catalogue.known.borrow();
        let Some(known) = known.as_ref().filter(|known| known.definitions == DEFINITIONS.get()) else { return false };
        let is_quiet = |sql: &[u8]| {
            !known.reads_ids
                && sql.len() <= LONGEST_TEXT
                && matches!(known.texts.borrow().get(sql), Some(None))
                && now() < known.next_question.get()
                && !(self.rules().has_one_result_at_a_time && self.handle().can_track())
        };
        self.unexamined.is_empty() && sql.is_none_or(is_quiet)
    }

    /// Whether a task may come after another with no reset between them.
    pub(super) fn is_watched_by_catalogue(&self) -> bool {
        self.holder.is_some() && Runtime::has_had_tasks()
    }

    /// `None` if the connection is in no state for it.
    #[cold]
    fn look_up(&self) -> Waited<Option<Rc<Known>>> {
        let (catalogue, runtime) = (self.catalogue(), Runtime::get());
        if runtime.can_switch() {
            let is_over = || (now() >= catalogue.looking_until.get()).then_some(());
            runtime.retry("another task's look-up of stored code", catalogue.looking_until.get(), is_over)?;
        }
        let status = self.status();
        if self.known().is_some() || status.is_lost || status.is_busy || self.handle().has_failed_transaction() {
            return Ok(self.known());
        }
        let (start, definitions) = (now(), DEFINITIONS.get());
        catalogue.looking_until.set(start + SECOND);
        let listing = self.drain().and_then(|()| {
            self.call_unseen(|guard| {
                self.look_for_pooler(guard);
                guard.driver().list_code()
            })
        });
        catalogue.looking_until.set(0);
        let (listing, interval) = (listing?.and_then(Result::ok), SECOND.max(100 * (now() - start)));
        let known = listing.map_or_else(Known::default, |listing| {
            let code = StoredCode::new(&listing.definitions, self.rules().dialect);
            Known {
                reads_ids: code.reads_ids(),
                code: Some(code),
                names: listing.definitions.into_iter().map(|one| one.name).collect::<HashSet<_>>().into(),
                version: listing.version,
                question: listing.question.into(),
                ..Known::default()
            }
        });
        let interval = if known.code.is_some() { interval } else { 60 * SECOND };
        let known = Rc::new(Known { definitions, interval, next_question: (now() + interval).into(), ..known });
        Ok(self.is_usable().then(|| catalogue.known.replace(Some(known.clone()))).map(|_| known))
    }

    /// What that SQL's stored code changes, and whether it has a name that is new.
    #[inline]
    fn advise(&self, known: &Known, sql: &[u8]) -> (Verdict, bool) {
        let cached = (sql.len() <= LONGEST_TEXT).then(|| known.texts.borrow().get(sql).cloned()).flatten();
        cached.map_or_else(|| self.advise_anew(known, sql), |changes| (changes, false))
    }

    #[inline(never)]
    fn advise_anew(&self, known: &Known, sql: &[u8]) -> (Verdict, bool) {
        let (dialect, backslashes, text) =
            (self.rules().dialect, self.handle().escapes_with_backslash(), self.handle().readable(sql));
        let (mut is_new, mut calls, mut names) = (false, false, known.names.borrow_mut());
        names_in(&text, dialect, backslashes, |name, how| {
            if how != NameUse::Other && (known.code.is_none() || !names.contains(name)) && !is_built_in(dialect, name) {
                calls |= how == NameUse::Called;
                is_new |= names.len() >= MOST_NAMES || names.insert(name.into());
            }
        });
        let changes = match &known.code {
            Some(code) if code.is_harmless() => None,
            Some(code) => {
                let mut mentions = Mentions::default();
                mentions.add(&text, dialect, backslashes);
                Some(code.changes_by(&mentions)).filter(|changes| !changes.is_empty())
            }
            None => calls.then(|| SessionChanges { effects: Effects::UNCOPYABLE, ..SessionChanges::default() }),
        };
        let changes = changes.map(Rc::new);
        self.note_advice(known, sql, changes.clone());
        (changes, is_new && known.code.is_some())
    }

    fn note_advice(&self, known: &Known, sql: &[u8], changes: Verdict) {
        let mut texts = known.texts.borrow_mut();
        if texts.len() >= MOST_TEXTS {
            texts.clear();
        }
        if sql.len() <= LONGEST_TEXT {
            texts.insert(sql.into(), changes);
        }
    }

    /// Whether that read reaches no code that changes anything. `None` until the catalogue has been looked up.
    pub fn runs_no_code(&self, sql: &[u8]) -> Option<bool> {
        let known = self.known()?;
        let (changes, is_new) = self.advise(&known, sql);
        // It is suspect until a statement has asked for the version.
        if is_new && changes.is_none() {
            known.next_question.set(0);
            self.note_advice(&known, sql, Some(Rc::default()));
        }
        Some(changes.is_none() && !is_new)
    }

    /// Whether that SQL may lead to any stored code. It looks the catalogue up if need be.
    #[cold]
    pub(super) fn may_reach_code(&self, sql: &[u8]) -> Waited<bool> {
        let mut mentions = Mentions::default();
        mentions.add(&self.handle().readable(sql), self.rules().dialect, self.handle().escapes_with_backslash());
        Ok(self.look_up()?.is_none_or(|known| known.code.as_ref().is_none_or(|code| code.is_reached_by(&mentions))))
    }

    /// The riders for a read in a shared pipeline.
    pub fn riders_for_sharing(&self) -> Riders {
        let mut riders = Riders::default();
        if let Some(known) =
            self.known().filter(|known| known.code.is_some() && (1..=now()).contains(&known.next_question.get()))
        {
            known.next_question.set(now() + known.interval);
            Rider::add(&mut riders.ahead, &*known.question, false);
        }
        riders
    }

    /// Forgets the catalogue unless it has that version, and says whether it has.
    pub fn confirm_code_version(&self, version: &Answer) -> bool {
        let is_current = self.known().is_some_and(|known| known.version == *version);
        if !is_current {
            self.forget_catalogue();
        }
        is_current
    }

    /// Whether a sequence's value must stay readable for its task, or else be forgotten.
    pub(super) fn has_hidden_id_readers(&self) -> bool {
        self.known().is_some_and(|known| known.reads_ids)
    }
}

impl Shared<Connection> {
    /// Comes before a call. `None` if that needs nothing.
    #[inline(always)]
    pub(super) fn consult_catalogue(
        &self,
        task: &Shared<TaskState>,
        effects: Effects,
        text: CallText,
    ) -> Waited<Option<Advice>> {
        let sql = text.sql().filter(|_| effects.intersects(MAY_RUN_CODE));
        let is_routine =
            self.rules().prepares_locally() || !effects.contains(Effects::DEFINES_CODE) && self.is_routine(sql);
        if is_routine { Ok(None) } else { self.consult_at_length(task, effects, sql) }
    }

    #[inline(never)]
    fn consult_at_length(
        &self,
        task: &Shared<TaskState>,
        effects: Effects,
        sql: Option<&[u8]>,
    ) -> Waited<Option<Advice>> {
        let is_behind_pooler = self.rules().has_pipelines && self.is_behind_pooler();
        let plain = || Ok(is_behind_pooler.then(Advice::default));
        if !effects.contains(Effects::RUNS) {
            return plain();
        }
        // It would hide a value that the unexamined SQL has made, or take that for the original one.
        let hides = effects.intersects(Effects::CONFIGURES | Effects::SETS_LOCALLY) && !self.unexamined.is_empty();
        // What was set before anybody watched has no default to return to, and a task that is alive now may want it.
        let is_irreversible = || Runtime::is_in_use() && self.state().history().contains(Effects::UNKNOWN);
        let is_shared = || {
            self.is_sandboxed()
                || hides
                || self.unexamined.has_heirs()
                || !self.is_private_to(Some(task))
                || is_irreversible()
        };
        let is_due = is_behind_pooler || self.is_watched_by_catalogue() || Runtime::has_had_tasks() && is_shared();
        // A look-up would replace what the statement is to read, or take the snapshot before a `LOCK` at the start of several statements.
        let may_lock_first = self.rules().dialect == Dialect::Pgsql && effects.contains(Effects::SEVERAL);
        let may_ask = effects.needs().is_empty()
            && !effects.intersects(Effects::READS_WARNINGS | Effects::ENDS | Effects::NAMES_SAVEPOINT)
            && !((effects.contains(Effects::OPENS) || may_lock_first) && self.in_transaction());
        let known = if is_due && may_ask && (sql.is_some() || hides || effects.contains(Effects::BEGINS)) {
            self.examine()?
        } else {
            self.known().filter(|_| is_due)
        };
        if effects.contains(Effects::DEFINES_CODE) {
            DEFINITIONS.set(DEFINITIONS.get() + 1);
        }
        let Some(sql) = sql else { return plain() };
        let Some(mut known) = known else {
            // Its code may change any of them.
            if may_ask && Runtime::has_had_tasks() && self.settings.has_unread_for_heirs() {
                self.read_settings()?;
            }
            self.remember(task, sql);
            return plain();
        };
        let (mut changes, mut is_new) = self.advise(&known, sql);
        // A rider's answer would come too late: what new code sets would have stayed on a session that other clients get.
        if is_new && is_behind_pooler && may_ask && !self.handle().has_failed_transaction() {
            is_new = false;
            if self.ask(&known.question)?.is_some_and(|version| !self.confirm_code_version(&version)) {
                known = self.examine()?.unwrap_or(known);
                changes = self.advise(&known, sql).0;
            }
        }
        let is_late = now() >= known.next_question.get();
        // What has kept the catalogue from us may have passed.
        if is_late && known.code.is_none() {
            self.forget_catalogue();
        }
        let asks_version = may_ask
            && known.code.is_some()
            && (is_new || is_late)
            && !effects.intersects(Effects::CHANGES_SCHEMA | Effects::OPENS)
            && effects.intersects(Effects::SELECTS | Effects::CHANGES_ROWS);
        if asks_version {
            known.next_question.set(now() + known.interval);
            self.remember(task, sql);
        }
        // The server cannot be told what a task has drawn, so that task keeps its session.
        if known.reads_ids
            && self.rules().server_id == ServerId::ReadOnly
            && effects.contains(Effects::MAKES_ID)
            && !is_behind_pooler
        {
            Rc::make_mut(changes.get_or_insert_default()).effects |= Effects::HIDDEN;
        }
        let needs_tracking =
            self.rules().has_one_result_at_a_time && self.is_watched_by_catalogue() && self.handle().can_track();
        let is_needed = changes.is_some() || asks_version || needs_tracking || self.handle().is_behind_pooler();
        Ok(is_needed.then(|| Advice {
            changes: changes.unwrap_or_default(),
            question: asks_version.then(|| known.question.clone()),
        }))
    }

    /// Looks the catalogue up if need be. What the SQL that has run before has changed becomes its task's.
    #[inline]
    fn examine(&self) -> Waited<Option<Rc<Known>>> {
        let known = self.known().map_or_else(|| self.look_up(), |known| Ok(Some(known)))?;
        if let Some(known) = known.as_ref().filter(|_| !self.unexamined.is_empty()) {
            self.examine_past(known.code.as_ref());
        }
        Ok(known)
    }

    /// The server has said that the statement has changed the session. It says that of most stored code, so this matters only
    /// where we know of none. Returns what that adds to the statement's effects.
    #[cold]
    pub(super) fn explain_report(&self, task: &Shared<TaskState>, sql: &[u8]) -> Waited<Effects> {
        let mut mentions = Mentions::default();
        mentions.add(&self.handle().readable(sql), self.rules().dialect, self.handle().escapes_with_backslash());
        let is_explained =
            || self.known().is_some_and(|known| known.code.as_ref().is_some_and(|code| code.is_reached_by(&mentions)));
        if !is_explained() {
            self.forget_catalogue();
            self.remember(task, sql);
            self.shielded(|| self.examine_now())?;
        }
        if is_explained() {
            return Ok(Effects::empty());
        }
        self.update(|state| state.note(Effects::UNCOPYABLE));
        let changes = Rc::new(SessionChanges { effects: Effects::UNCOPYABLE, ..SessionChanges::default() });
        self.known().inspect(|known| self.note_advice(known, sql, Some(changes)));
        Ok(Effects::UNCOPYABLE)
    }

    pub fn examine_now(&self) -> Waited<()> {
        self.examine().map(drop)
    }

    /// That is the answer of a rider ahead of the task's statement, which has been remembered.
    pub(super) fn note_code_version(&self, version: &Answer) -> Waited<()> {
        let Some(known) = self.known().filter(|_| self.confirm_code_version(version)) else {
            return exception::set_aside(|| self.shielded(|| self.examine_now()).map(drop));
        };
        // Another connection may have looked the catalogue up since the statement was judged.
        let is_judged = self.unexamined.has_only(|sql| known.texts.borrow().contains_key(sql));
        if is_judged {
            self.unexamined.clear()
        } else {
            self.examine_past(known.code.as_ref())
        }
        known.texts.borrow_mut().retain(|_, changes| changes.as_ref().is_none_or(|changes| !changes.is_empty()));
        Ok(())
    }
}
