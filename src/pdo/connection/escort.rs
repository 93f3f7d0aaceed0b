//! What travels with one call of a task's: the riders that it needs, and what their answers and the call itself have changed.
//!
//! Most calls need nothing, and have no `Escort`. A rider that fails must keep the statement behind it from taking effect, so on
//! PostgreSQL no Sync comes between them, and a `COMMIT` of our own keeps the settings if the statement fails.
//!
//! Settings take a round trip of their own if they change how strings are quoted, or if a value must be read: a new one after a `SET` on
//! MySQL or in a transaction, and on PostgreSQL the old one before a session's first `SET` of that name in a transaction. So they do where
//! no rider fits. On PostgreSQL that is a plain PDO, and SQL that has several statements, declares a cursor or makes other state. On MySQL it
//! is a write that is in a transaction or has several statements, and a connection that is compressed or goes through a proxy.

use std::rc::Rc;

use super::{
    Connection, Waited, handover::IdRiders, run::CallText, settings::MOST_SETTINGS, stored_code::Advice,
    task_state::TaskState,
};
use crate::pdo::{
    driver::{Answer, Assignment, Rider, Riders, pooler},
    ffi::{HandleGuard, throw},
    rules::{Literal, Place, Setting},
};
use crate::runtime::Runtime;
use crate::sql::{Charset, Dialect, Effects, SessionChanges, SettingChange, changes_in};
use crate::zend::Shared;

const MAY_CHANGE: Effects = Effects::CONFIGURES.union(Effects::SETS_LOCALLY).union(Effects::SESSION);
const NEEDS_SETTINGS: Effects = Effects::RUNS.union(Effects::READS_ID).union(Effects::USES_SETTINGS);

/// The numbers are places among the riders.
#[derive(Default)]
pub(super) struct Escort {
    /// Those of the statement and of the stored code that it reaches.
    pub effects: Effects,
    pub riders: Riders,
    pub changes: SessionChanges,
    /// SQL that asks whether the stored code has changed, if that is due.
    question: Option<Rc<str>>,
    version: Option<usize>,
    originals: Option<(usize, Vec<Box<str>>)>,
    assignments: Vec<(Assignment, Option<Literal>)>,
    new_values: Option<usize>,
    ids: Option<usize>,
    lent_id: Option<(usize, i128)>,
    overview: Option<usize>,
    was_in_transaction: bool,
    /// How SQL was quoted before the statement.
    pub spelling: (Charset, bool),
}

impl Escort {
    pub fn of(effects: Effects) -> Box<Self> {
        Box::new(Self { effects, ..Self::default() })
    }

    pub fn take_along(&mut self, IdRiders { lending, overview }: IdRiders) {
        self.lent_id = lending.map(|(id, sql)| (Rider::add(&mut self.riders.ahead, sql, false), id));
        self.overview = overview.map(|sql| Rider::add(&mut self.riders.ahead, sql, false));
    }

    fn ahead(&self, place: usize) -> Option<&Answer> {
        self.riders.ahead[place].answer.as_ref()
    }

    fn behind(&self, place: Option<usize>) -> Option<&Answer> {
        self.riders.behind[place?].answer.as_ref()
    }

    fn names(&self) -> Vec<Box<str>> {
        self.changes.settings.iter().map(|change| change.name.clone()).collect()
    }
}

impl Shared<Connection> {
    /// Comes before the handover.
    #[inline(always)]
    pub(super) fn escort_for(
        &self,
        task: &Shared<TaskState>,
        effects: Effects,
        text: CallText,
    ) -> Waited<Option<Box<Escort>>> {
        if !effects.intersects(NEEDS_SETTINGS | MAY_CHANGE) || effects.contains(Effects::ONLY_LISTENS) {
            return Ok(None);
        }
        let advice = self.consult_catalogue(task, effects, text)?;
        let is_simple = advice.is_none()
            && !effects.intersects(MAY_CHANGE)
            && self.has_settings_of(task)
            && task.temporaries.borrow().is_empty();
        if is_simple { Ok(None) } else { self.new_escort(task, effects, text, advice.unwrap_or_default()).map(Some) }
    }

    #[inline(never)]
    fn new_escort(&self, task: &TaskState, effects: Effects, text: CallText, advice: Advice) -> Waited<Box<Escort>> {
        let sql = self.handle().readable(text.sql().unwrap_or_default());
        let own = if effects.intersects(MAY_CHANGE | Effects::CHANGES_SCHEMA) { &*sql } else { b"" };
        let mut changes = changes_in(own, self.rules().dialect, self.handle().escapes_with_backslash());
        self.check_temporaries(task, &sql, &changes)?;
        if changes.effects.contains(Effects::OPAQUE)
            && !effects.contains(Effects::SESSION)
            && self.handle().is_behind_pooler()
        {
            return Err(throw(
                "0A000",
                "Behind a pooler, a setting with a computed name would reach other clients. Write the name, or bind it",
            ));
        }
        changes.include(&advice.changes);
        let known = self.wanted_by(task);
        if changes.resets_all {
            let is_reset = |name: &&str| {
                effects.contains(Effects::DROPS_PREPARED) || !["role", "session_authorization"].contains(name)
            };
            let settings = known
                .in_force(true)
                .into_keys()
                .filter(is_reset)
                .map(|name| SettingChange { name: name.into(), is_local: false });
            // It takes away what the pool's init option has set, too.
            let has_init = self.init.is_some_and(|init| init.has_init()) && !self.handle().is_behind_pooler();
            let effects = if has_init { Effects::UNCOPYABLE } else { Effects::empty() };
            changes.include(&SessionChanges { settings: settings.collect(), effects, ..SessionChanges::default() });
        }
        let in_force = known.in_force(true);
        let new = changes.settings.iter().filter(|change| !in_force.contains_key(&*change.name)).count();
        if in_force.len() + new > MOST_SETTINGS {
            changes.settings.retain(|change| in_force.contains_key(&*change.name));
            changes.effects |= Effects::UNCOPYABLE | Effects::LASTING;
        }
        let configures =
            if changes.settings.iter().any(|one| !one.is_local) { Effects::CONFIGURES } else { Effects::empty() };
        Ok(Box::new(Escort {
            effects: effects | changes.effects | configures,
            changes,
            question: advice.question,
            spelling: self.handle().spelling(),
            ..Escort::default()
        }))
    }

    /// Comes after the handover, and may wait.
    #[inline(never)]
    pub(super) fn add_riders(&self, escort: &mut Escort, task: &TaskState, text: CallText) -> Waited<()> {
        let (effects, handle) = (escort.effects, self.handle());
        (escort.was_in_transaction, escort.riders.effects) = (self.in_transaction(), effects);
        // The statement will fail, or end the transaction.
        let is_in_vain = !self.is_usable()
            || handle.has_failed_transaction()
            || effects.contains(Effects::ROLLS_BACK)
            || self.status().is_busy && self.rules().has_one_result_at_a_time;
        let Some(guard) = handle.guard().filter(|_| !is_in_vain) else {
            (escort.lent_id, escort.overview) = (None, None);
            escort.riders.ahead.clear();
            return Ok(());
        };
        if self.settings.has_unread() {
            self.read_before(&escort.changes.settings, effects)?;
        }
        escort.assignments = self.assignments_for(task, effects)?;
        let is_behind_pooler = handle.is_behind_pooler();
        // Without tasks, everybody will inherit the change.
        let may_be_undone =
            Runtime::has_had_tasks() || is_behind_pooler || self.rules().prepares_locally() || self.may_prepare_later();
        // A local one counts too, because it hides the original from a lasting one that follows.
        let changed = escort.changes.settings.iter().filter(|_| may_be_undone);
        let assigned = escort.assignments.iter().map(|(one, _)| &*one.name);
        let mut lacking = self.lacking_originals(changed.map(|one| &*one.name).chain(assigned));
        if self.spares_snapshot(effects) {
            let is_set = |name: &mut Box<str>| escort.changes.settings.iter().any(|one| one.name == *name);
            lacking.extract_if(.., is_set).try_for_each(|name| self.show_original(name))?;
        }
        if is_behind_pooler {
            // The riders behind the statement need these now.
            let is_lasting = |name: &mut Box<str>| {
                pooler::is_followed(name) || escort.changes.settings.iter().any(|one| one.name == *name)
            };
            let lasting: Vec<_> = lacking.extract_if(.., is_lasting).collect();
            if !lasting.is_empty() {
                let answer = self.ask(&self.reading(&lasting))?;
                self.note_originals(lasting, answer.as_ref());
            }
            self.add_modes(escort, task, text, &guard);
        }
        if !lacking.is_empty() {
            escort.originals = Some((Rider::add(&mut escort.riders.ahead, self.reading(&lacking), false), lacking));
        }
        if let Some(sql) = &escort.question {
            escort.version = Some(Rider::add(&mut escort.riders.ahead, &**sql, false));
        }
        if let Some(sql) = self.is_watched_by_catalogue().then(|| guard.driver().start_tracking()).flatten() {
            Rider::add(&mut escort.riders.ahead, sql, false);
        }
        let assignments: Vec<_> = escort.assignments.iter().map(|(one, _)| one.clone()).collect();
        for sql in guard.driver().applying(&assignments) {
            Rider::add(&mut escort.riders.ahead, sql, true);
        }
        let is_alone = !escort.was_in_transaction && !effects.contains(Effects::BEGINS);
        if is_alone
            && effects.contains(Effects::CONFIGURES)
            && !escort.changes.settings.is_empty()
            && self.rules().has_pipelines
            && (Runtime::has_had_tasks() || is_behind_pooler)
        {
            let reading = self.reading(&escort.names());
            escort.new_values = Some(Rider::add(&mut escort.riders.behind, reading, true));
        }
        if is_behind_pooler { self.add_pooler_riders(escort, &guard) } else { Ok(()) }
    }

    /// The defaults for a transaction must be in force before it begins, so behind a pooler they become its own modes.
    fn add_modes(&self, escort: &mut Escort, task: &TaskState, text: CallText, guard: &HandleGuard) {
        let (wanted, opens) = (self.wanted_by(task), escort.effects.contains(Effects::OPENS));
        let sql = String::from_utf8_lossy(text.sql().filter(|_| opens).unwrap_or_default()).to_lowercase();
        let mode = |(name, word): (&str, &str)| {
            let value = wanted.in_force(false).get(&*format!("default_{name}"))?.value.get()?.clone();
            (!escort.was_in_transaction
                && !sql.split_once(word).is_some_and(|(before, _)| word != "read" || !before.contains("level")))
            .then(|| Assignment { name: name.into(), value, is_local: true })
        };
        let modes = [
            ("transaction_isolation", "isolation"),
            ("transaction_read_only", "read"),
            ("transaction_deferrable", "deferrable"),
        ];
        let modes: Vec<_> = modes.into_iter().filter_map(mode).collect();
        let is_bare = opens && !escort.effects.contains(Effects::SEVERAL);
        for sql in guard.driver().applying(&modes) {
            Rider::add(if is_bare { &mut escort.riders.behind } else { &mut escort.riders.ahead }, sql, true);
        }
    }

    fn add_pooler_riders(&self, escort: &mut Escort, guard: &HandleGuard) -> Waited<()> {
        let effects = escort.effects;
        let staying = escort
            .changes
            .settings
            .iter()
            .filter(|one| escort.new_values.is_some() && !one.is_local && !pooler::is_followed(&one.name));
        let restore = |one: &SettingChange| Assignment {
            name: one.name.clone(),
            value: self.original(&one.name).flatten(),
            is_local: false,
        };
        for sql in guard.driver().applying(&staying.map(restore).collect::<Vec<_>>()) {
            Rider::add(&mut escort.riders.behind, sql, true);
        }
        let needs_transaction = !escort.riders.is_empty() && escort.assignments.iter().any(|(one, _)| one.is_local)
            || escort.changes.settings.iter().any(|one| !one.is_local && !pooler::is_followed(&one.name));
        if needs_transaction && effects.contains(Effects::IN_PARTS | Effects::SEVERAL) {
            let problem = "Behind a pooler, settings last for one transaction, and this SQL runs in several";
            return Err(throw("0A000", &format!("{problem}. Send its statements one by one")));
        }
        let draws = effects.contains(Effects::MAKES_ID)
            && effects.intersects(Effects::CHANGES_ROWS | Effects::SELECTS)
            && !effects.intersects(Effects::IN_PARTS | Effects::ENDS);
        let reads = effects.contains(Effects::READS_ID);
        if (draws || reads) && !self.has_cleared_ids.replace(escort.was_in_transaction) {
            Rider::add(&mut escort.riders.ahead, pooler::clearing_ids(reads), true);
        }
        if draws {
            escort.ids =
                pooler::READING_IDS.map(|sql| Rider::add(&mut escort.riders.behind, sql, true)).last().copied();
        }
        escort.riders.shares_transaction = needs_transaction || draws || reads;
        Ok(())
    }

    /// Comes after the call, and after its end of a transaction has been noted.
    #[inline(never)]
    pub(super) fn note_escort(
        &self,
        escort: &Escort,
        task: &Shared<TaskState>,
        text: CallText,
        has_succeeded: bool,
        assigned_in: Place,
    ) -> Waited<()> {
        if let Some((place, names)) = &escort.originals {
            self.note_originals(names.clone(), escort.ahead(*place));
        }
        if let Some((_, id)) = escort.lent_id.filter(|(place, _)| escort.ahead(*place).is_some()) {
            self.note_lent(id);
        }
        if let Some(Some(overview)) = escort.overview.and_then(|place| escort.ahead(place)?.first()) {
            self.handle().guard().inspect(|guard| guard.driver().note_overview(&String::from_utf8_lossy(overview)));
        }
        let (is_pgsql, is_pooler) = (self.rules().dialect == Dialect::Pgsql, self.handle().is_behind_pooler());
        let is_assigned = escort.riders.ahead.iter().all(|rider| !rider.is_vital || rider.answer.is_some());
        let is_undone = is_pgsql && !has_succeeded && !escort.was_in_transaction && (is_pooler || self.is_sandboxed());
        let entry = |(Assignment { name, value, is_local }, own): &(Assignment, Option<Literal>)| {
            self.note_assignment(name, value.as_deref());
            match is_assigned {
                true if is_undone || *is_local && assigned_in.is_none() => None,
                true => Some(Setting::known(name, own.clone(), *is_local, assigned_in.clone())),
                false => (!is_pgsql).then(|| Setting::unread(name, false, None)),
            }
        };
        if !escort.assignments.is_empty() {
            self.settings.add(escort.assignments.iter().filter_map(entry).collect::<Vec<_>>());
        }
        let is_atomic = !escort.effects.contains(Effects::SEVERAL)
            && (is_pgsql || !escort.effects.intersects(Effects::SELECTS | Effects::WRITES));
        if is_assigned && (has_succeeded || !is_atomic) && !escort.changes.settings.is_empty() {
            let values = self.literals(&escort.names(), escort.behind(escort.new_values));
            if escort.changes.settings.iter().any(|one| &*one.name == "character_set_client") {
                self.note_value("character_set_client", &String::from_utf8_lossy(text.sql().unwrap_or_default()));
            }
            let sql = text.sql().filter(|_| has_succeeded);
            sql.inspect(|sql| self.learn_set_up(escort, task, sql));
            self.note_changes(task, &escort.changes.settings, values, sql);
        }
        self.note_custom_settings(&escort.changes.settings, escort.changes.effects);
        self.note_temporaries(task, &escort.changes, has_succeeded);
        if let Some(Some(ids)) = escort.behind(escort.ids).and_then(|answer| answer.first()) {
            task.note_drawn(pooler::parse_ids(ids));
        }
        match escort.version.and_then(|place| escort.ahead(place)) {
            Some(version) => self.note_code_version(version),
            None => Ok(()),
        }
    }

    fn note_assignment(&self, name: &str, value: Option<&str>) {
        self.note_value(name, value.unwrap_or_default());
        if matches!(name, "database" | "role") && self.rules().dialect == Dialect::Mysql {
            self.update(|state| state.note(Effects::LASTING));
        }
    }
}
