//! Giving a connection the settings of the task that is about to use it, and reading those that a task has made.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use foldhash::HashMap;

use super::{Connection, Connections, Waited, stored_code::MAY_RUN_CODE, task_state::TaskState};
use crate::pdo::{
    driver::{Answer, Assignment, pooler},
    ffi::{HandleGuard, throw},
    rules::{Difference, Fate, Literal, PinReasons, Place, Setting, SettingLog},
};
use crate::runtime::Runtime;
use crate::sql::{Dialect, Effects, SettingChange, changes_in, sets_constants};
use crate::zend::{Shared, Slot, Thrown, exception};

/// With more settings than this, a task keeps its connection instead.
pub(super) const MOST_SETTINGS: usize = 256;
/// A longer one would fill the keys of the cache, so the value is read instead.
const LONGEST_SOURCE: usize = 1024;

/// What each setting was before any task changed it. `None` if that cannot be assigned again.
pub type Originals = HashMap<Box<str>, Option<Literal>>;

#[derive(Default)]
pub struct Settings {
    pub(super) log: RefCell<SettingLog>,
    /// A task's log that it is known to agree with, and whether a transaction was open then.
    agreed: RefCell<Option<(SettingLog, bool)>>,
    pub originals: RefCell<Originals>,
    /// Behind a pooler, those of the pool's init option, which each transaction is given.
    base: RefCell<SettingLog>,
    /// That of the open transaction, once it has a setting.
    fate: RefCell<Option<Rc<Fate>>>,
    /// The task that has made the unread ones.
    maker: Slot<Shared<TaskState>>,
    /// A task of ours is about to read them.
    is_read_due: Cell<bool>,
    /// A report of a change may still come for a statement whose changes we know.
    pub(super) expects_report: Cell<bool>,
}

impl Settings {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.log.borrow().is_empty()
    }

    /// Whether a task without settings needs nothing on it.
    pub fn is_untouched(&self) -> bool {
        self.log.borrow().entries().next().is_none() && self.base.borrow().is_empty()
    }

    pub(super) fn is_in_transaction(&self) -> bool {
        self.fate.borrow().is_some()
    }

    pub(super) fn add(&self, new: impl IntoIterator<Item = Rc<Setting>>) {
        self.log.replace_with(|log| log.with(new));
        self.agreed.take();
    }

    pub(super) fn undo_since(&self, tick: u64) {
        self.fate.borrow().iter().for_each(|fate| fate.undo(tick..Runtime::with(Runtime::tick)));
        self.agreed.take();
    }

    /// Where the transaction is only a savepoint, the server keeps its local settings.
    pub(super) fn end_transaction(&self, has_committed: bool, is_savepoint: bool) {
        let Some(fate) = self.fate.take() else { return };
        let log = self.log.borrow().clone();
        let staying = log.entries().filter(|setting| setting.is_local && has_committed && is_savepoint);
        let unknown: Vec<_> = staying.map(|setting| Setting::unread(&setting.name, false, None)).collect();
        fate.end(has_committed);
        self.add(unknown);
    }

    /// The lasting ones of the open transaction must be read again, whatever becomes of that.
    pub(super) fn forget_provisional(&self, task: &Shared<TaskState>) {
        let log = self.log.borrow().clone();
        let unknown: Vec<_> = log
            .entries()
            .filter(|one| one.is_provisional() && !one.is_local)
            .map(|one| Setting::unread(&one.name, false, None))
            .collect();
        if unknown.is_empty() {
            return;
        }
        task.settings.replace_with(|own| own.with(unknown.iter().cloned()));
        self.add(unknown);
        self.maker.set(task.clone());
    }

    /// Whether it has values that a task may want, and that nobody has read.
    #[inline(always)]
    pub fn has_unread(&self) -> bool {
        !self.is_empty() && self.finds_unread()
    }

    #[inline(never)]
    fn finds_unread(&self) -> bool {
        self.log.borrow().entries().any(|setting| self.is_wanted(setting))
    }

    pub(super) fn has_unread_for_heirs(&self) -> bool {
        self.log.borrow().entries().any(|setting| setting.is_unread() && setting.is_inherited.get())
    }

    fn is_wanted(&self, setting: &Rc<Setting>) -> bool {
        let has = |maker: &Shared<TaskState>| {
            !maker.is_gone() && maker.settings.borrow().entries().any(|own| Rc::ptr_eq(own, setting))
        };
        setting.is_unread() && (setting.is_inherited.get() || self.maker.is_some_and(has))
    }

    /// The session is as it was before any task used it.
    pub(super) fn clear(&self) {
        drop((self.log.take(), self.agreed.take(), self.originals.take(), self.maker.take(), self.base.take()));
    }

    /// What has been set so far is what every task starts from.
    pub(super) fn set_baseline(&self, is_behind_pooler: bool) {
        let made = self.maker.peek(|maker| maker.settings.borrow().keeping(|one| !pooler::is_followed(&one.name)));
        self.clear();
        self.base.replace(made.filter(|_| is_behind_pooler).unwrap_or_default());
    }
}

#[cold]
fn refuse(name: &str, problem: &str) -> Thrown {
    throw("HY000", &format!("Cannot give this task its own value of the setting {name}: {problem}"))
}

impl Connection {
    /// Whether it is known to have that task's settings.
    #[inline(always)]
    pub fn has_settings_of(&self, task: &TaskState) -> bool {
        task.settings.borrow().is_empty() && self.settings.is_empty() && self.settings.base.borrow().is_empty()
            || self.has_agreed_with(task)
    }

    #[inline(never)]
    fn has_agreed_with(&self, task: &TaskState) -> bool {
        let is_agreed = |(log, was_open): &(SettingLog, bool)| {
            log.is(&task.settings.borrow()) && *was_open == self.in_transaction()
        };
        self.settings.agreed.borrow().as_ref().is_some_and(is_agreed)
    }

    pub(super) fn wanted_by(&self, task: &TaskState) -> SettingLog {
        let (base, own) = (self.settings.base.borrow(), task.settings.borrow());
        if base.is_empty() { own.clone() } else { base.with(own.entries().cloned()) }
    }

    /// For a statement with those effects.
    fn differences(&self, task: &TaskState, effects: Effects) -> Vec<Difference> {
        let (is_behind_pooler, is_open) = (self.handle().is_behind_pooler(), self.in_transaction());
        let is_too_early = effects.contains(Effects::OPENS) && !effects.contains(Effects::SEVERAL);
        let (wanted, has_locals) = (self.wanted_by(task), (is_open || is_behind_pooler) && !is_too_early);
        let found = self
            .settings
            .log
            .borrow()
            .differences(&wanted, has_locals, |name| !is_behind_pooler || pooler::is_followed(name));
        if found.is_empty() && !is_too_early {
            self.settings.agreed.replace(Some((task.settings.borrow().clone(), is_open)));
        }
        found
    }

    pub(super) fn lacks_settings_of(&self, task: &TaskState) -> bool {
        !self.has_settings_of(task) && !self.differences(task, Effects::empty()).is_empty()
    }

    /// `None` if it is not known. The inner one is `None` for what the login gave it.
    pub(super) fn original(&self, name: &str) -> Option<Option<Literal>> {
        let known = self.settings.originals.borrow().get(name).cloned();
        known.map_or_else(|| self.resets_to_original().then_some(None), |value| value.map(Some))
    }

    /// Whether `RESET` undoes a setting, because nothing but a task has changed any since the login.
    fn resets_to_original(&self) -> bool {
        self.init.is_some_and(|init| !init.has_init())
            && self.handle().guard().is_some_and(|guard| guard.driver().remembers_login())
    }

    /// Those among the names whose original value is still in force, and will be needed.
    pub(super) fn lacking_originals<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<Box<str>> {
        let (log, originals) = (self.settings.log.borrow(), self.settings.originals.borrow());
        let changed = log.in_force(true);
        let lacks =
            |name: &&str| !self.resets_to_original() && !originals.contains_key(*name) && !changed.contains_key(name);
        names.filter(lacks).map(Into::into).collect()
    }

    pub(super) fn note_originals(&self, names: Vec<Box<str>>, answer: Option<&Answer>) {
        let values = self.literals(&names, answer);
        self.settings.originals.borrow_mut().extend(names.into_iter().zip(values).filter(|_| answer.is_some()));
    }

    /// Whether a statement with those effects leaves its transaction free to choose an isolation level and to take its snapshot later.
    /// A query of ours before it would not.
    pub(super) fn spares_snapshot(&self, effects: Effects) -> bool {
        self.rules().dialect == Dialect::Pgsql
            && self.in_transaction()
            && !self.state().transaction.is_postponed
            && !effects.intersects(MAY_RUN_CODE)
    }

    /// Reads one that such a statement is about to set.
    fn show(&self, name: &str) -> Waited<Option<Literal>> {
        self.drain()?;
        self.call_unseen(|guard| guard.driver().show(name))
    }

    pub(super) fn show_original(&self, name: Box<str>) -> Waited<()> {
        let value = self.show(&name)?;
        self.settings.originals.borrow_mut().extend(value.map(|value| (name, Some(value))));
        Ok(())
    }

    /// Stored code has changed those before anybody could read them. Unless something else may have set them, they had their defaults.
    pub(super) fn assume_defaults<'a>(&self, names: impl Iterator<Item = &'a str>) {
        let may_differ = self.init.is_some_and(|init| init.has_init())
            || self.handle().is_behind_pooler()
            || self.state().history().contains(Effects::UNKNOWN);
        let Some(guard) = self.handle().guard().filter(|_| !may_differ) else { return };
        let with_default = |name: Box<str>| guard.driver().default_of(&name).map(|value| (name, Some(value)));
        let defaults: Vec<_> = self.lacking_originals(names).into_iter().filter_map(with_default).collect();
        self.settings.originals.borrow_mut().extend(defaults);
    }

    pub(super) fn reading(&self, names: &[Box<str>]) -> String {
        let names: Vec<_> = names.iter().map(|name| &**name).collect();
        self.handle().guard().map(|guard| guard.driver().reading(&names)).unwrap_or_default()
    }

    /// `None` for each that cannot be copied.
    pub(super) fn literals(&self, names: &[Box<str>], answer: Option<&Answer>) -> Vec<Option<Literal>> {
        let (guard, answer) = (self.handle().guard(), answer.filter(|answer| answer.len() == names.len()));
        let literal = |place: usize| guard.as_ref()?.driver().literal(&names[place], answer?[place].as_deref());
        (0..names.len()).map(literal).collect()
    }

    pub(super) fn ask(&self, sql: &str) -> Waited<Option<Answer>> {
        self.drain()?;
        self.forget_results();
        self.call_unseen(|guard| guard.driver().ask(sql).ok())
    }

    /// Reads the values that tasks have set and nobody has read, as far as the server gives them.
    pub fn read_settings(&self) -> Waited<()> {
        self.exclusively(|| {
            let log = self.settings.log.borrow().clone();
            let unread: Vec<_> = log.in_force(true).into_values().filter(|one| self.settings.is_wanted(one)).collect();
            let is_ready = self.is_usable() && !self.is_shared.get() && !self.handle().has_failed_transaction();
            if unread.is_empty() || !is_ready || self.pin_reasons().contains(PinReasons::REPLY) {
                return Ok(());
            }
            let names: Vec<_> = unread.iter().map(|setting| setting.name.clone()).collect();
            let answer = self.ask(&self.reading(&names))?;
            for (setting, value) in unread.into_iter().zip(self.literals(&names, answer.as_ref())) {
                match value {
                    Some(value) => {
                        self.note_value(&setting.name, &value);
                        setting.value.get_or_init(|| Some(value));
                    }
                    None if self.is_usable() && !setting.is_inherited.get() => self.give_up(setting),
                    None => {}
                }
            }
            Ok(())
        })
    }

    /// The value stays on this connection, and so does its task.
    fn give_up(&self, setting: &Setting) {
        let is_other = |other: &Setting| other.name != setting.name;
        self.settings.maker.peek(|maker| maker.settings.replace_with(|log| log.keeping(is_other)));
        self.settings.log.replace_with(|log| log.keeping(is_other));
        self.update(|state| state.note(Effects::UNCOPYABLE | Effects::LASTING));
    }

    /// The pool's init list has that statement. The next reset must undo it.
    pub fn note_set_up(&self, sql: &[u8], effects: Effects) {
        let changes = changes_in(sql, self.rules().dialect, self.handle().escapes_with_backslash());
        if changes.settings.iter().any(|one| &*one.name == "character_set_client") {
            self.note_value("character_set_client", &String::from_utf8_lossy(sql));
        }
        self.update(|state| state.note(effects | Effects::SESSION));
    }

    pub(super) fn note_value(&self, name: &str, value: &str) {
        if name == "character_set_client" {
            self.handle().guard().inspect(|guard| guard.driver().note_charset(Some(value.as_bytes())));
        }
    }

    /// Where a setting that is made now stands or falls.
    pub(super) fn place(&self) -> Place {
        let is_provisional = self.rules().error_aborts_transaction && self.in_transaction();
        is_provisional.then(|| (self.settings.fate.borrow_mut().get_or_insert_default().clone(), self.levels.tick()))
    }

    /// Comes before a task's statement that may make those changes. Reads the values that they would hide.
    pub(super) fn read_before(&self, changes: &[SettingChange], effects: Effects) -> Waited<()> {
        let log = self.settings.log.borrow().clone();
        let (in_force, place) = (log.in_force(true), self.place());
        let hidden_by = |change: &SettingChange| {
            in_force.get(&*change.name).filter(|former| {
                let is_replaced = former.is_replaced_by(change.is_local, &place) && !effects.contains(Effects::SEVERAL);
                former.is_unread() && (former.is_inherited.get() || !is_replaced)
            })
        };
        for former in changes.iter().filter_map(hidden_by) {
            match if self.spares_snapshot(effects) { self.show(&former.name)? } else { None } {
                Some(value) => _ = former.value.get_or_init(|| Some(value)),
                None => return self.read_settings(),
            }
        }
        Ok(())
    }

    /// Comes after that statement. `values` are the new ones, if they have come with its answer.
    pub(super) fn note_changes(
        &self,
        task: &Shared<TaskState>,
        changes: &[SettingChange],
        values: Vec<Option<Literal>>,
        sql: Option<&[u8]>,
    ) {
        let source = sql.and_then(|sql| self.source_of(task, changes, sql));
        let (place, mut values) = (self.place(), values.into_iter());
        let is_gone = |name: &str| self.handle().is_behind_pooler() && place.is_none() && !pooler::is_followed(name);
        let entry = |change: &SettingChange| match values.next().flatten() {
            _ if change.is_local && place.is_none() && !self.is_sandboxed() => None,
            Some(value) => Some(Setting::known(&change.name, Some(value), change.is_local, place.clone())),
            None => (!is_gone(&change.name))
                .then(|| Setting::unread(&change.name, change.is_local && place.is_some(), place.clone())),
        };
        let made: Vec<_> = changes.iter().filter_map(entry).collect();
        if let Some(source) = source {
            made.iter().for_each(|one| _ = one.source.set(source.clone()));
        }
        self.settings.add(made.iter().filter(|setting| !is_gone(&setting.name)).cloned());
        task.settings.replace_with(|log| log.with(made));
        self.settings.maker.set(task.clone());
    }

    /// What stands for the values that the task's SQL has just given those settings, if it always gives them.
    fn source_of(&self, task: &TaskState, changes: &[SettingChange], sql: &[u8]) -> Option<Box<[u8]>> {
        let (handle, is_set) = (self.handle(), |name: &str| changes.iter().any(|change| &*change.name == name));
        (sql.len() <= LONGEST_SOURCE).then_some(())?;
        let reads =
            sets_constants(&handle.readable(sql), self.rules().dialect, handle.escapes_with_backslash(), is_set)?;
        let former = if reads { task.settings.borrow().key(is_set)? } else { Vec::new() };
        // No value begins with a zero.
        Some([b"\0", sql, b"\0", &former].concat().into_boxed_slice()).filter(|source| source.len() <= LONGEST_SOURCE)
    }

    /// The task has made those at some time, perhaps before the open transaction, whose rollback would then leave them in force.
    pub(super) fn note_earlier_changes(&self, task: &Shared<TaskState>, changes: &[SettingChange]) {
        if self.place().is_some() && !self.handle().is_behind_pooler() {
            let lasting = changes.iter().filter(|change| !change.is_local);
            let unread: Vec<_> = lasting.map(|change| Setting::unread(&change.name, false, None)).collect();
            task.settings.replace_with(|log| log.with(unread.iter().cloned()));
            self.settings.add(unread);
        }
        self.note_changes(task, changes, Vec::new(), None);
    }

    /// What gives it the task's settings, for a statement with those effects, and the entries that will then be in force.
    pub(super) fn assignments_for(
        &self,
        task: &TaskState,
        effects: Effects,
    ) -> Waited<Vec<(Assignment, Option<Literal>)>> {
        let mut differences = self.differences(task, effects);
        if differences.is_empty() {
            return Ok(Vec::new());
        }
        self.send_set_ups()?;
        if self.settings.has_unread() {
            self.read_settings()?;
        }
        for wanted in differences.iter().filter_map(|one| one.wanted.as_ref()).filter(|wanted| wanted.is_unread()) {
            let has_it =
                |other: &Shared<Self>| other.settings.log.borrow().entries().any(|one| Rc::ptr_eq(one, wanted));
            if let Some(source) = Connections::all().into_iter().find(has_it) {
                source.as_guest(|| source.read_settings())?;
            }
        }
        differences = self.differences(task, effects);
        // The user resets the role, and either may lack the right to make the other settings.
        let (wanted, is_pgsql) = (self.wanted_by(task), self.rules().dialect == Dialect::Pgsql);
        for is_local in [false, true] {
            let (role, names) = (
                wanted.in_force(is_local).get("role").copied().cloned(),
                differences.iter().filter(|one| one.is_local == is_local),
            );
            let names: Vec<_> = names.map(|one| &*one.name).collect();
            let is_needed = names.contains(&"session_authorization")
                || names.iter().any(|name| !name.contains('.')) && role.is_some();
            if is_pgsql
                && is_needed
                && !names.contains(&"role")
                && (is_local || !self.handle().is_behind_pooler())
                && role.as_ref().is_none_or(|role| !role.is_unread())
            {
                differences.push(Difference { name: "role".into(), is_local, wanted: role });
            }
        }
        differences.sort_by_key(|one| ["session_authorization", "role"].iter().position(|name| **name == *one.name));
        let assign = |Difference { name, is_local, wanted }: Difference| {
            let lost =
                || refuse(&name, "its connection was lost or busy, or the value cannot be copied. Call resetSession()");
            let own = wanted.map_or(Ok(None), |wanted| wanted.value.get().cloned().ok_or_else(lost))?;
            let value = own.clone().map(Some).or_else(|| self.original(&name)).or(is_local.then_some(None));
            let value = value.ok_or_else(|| refuse(&name, "another task has changed it, and that cannot be undone"))?;
            Ok((Assignment { name, value, is_local }, own))
        };
        let mut all = differences.into_iter().map(assign).collect::<Waited<Vec<_>>>()?;
        if let Some((role, _)) = all
            .last()
            .filter(|(last, _)| all.len() > 1 && &*last.name == "role" && self.rules().dialect == Dialect::Pgsql)
        {
            let none = Assignment { name: "role".into(), value: Some("'none'".into()), is_local: role.is_local };
            all.insert(0, (none, None));
        }
        Ok(all)
    }

    /// What takes back the settings of all tasks. `None` if only a reset can.
    pub fn undoing_assignments(&self) -> Option<Vec<Assignment>> {
        let undo = |name: &str| {
            let value = self.original(name).filter(|_| !name.starts_with("session_track"))?;
            Some(Assignment { name: name.into(), value, is_local: false })
        };
        self.settings.log.borrow().in_force(true).into_keys().map(undo).collect()
    }

    /// Whether only a reset can take away a setting that the task does not have.
    pub fn needs_reset_for(&self, task: &TaskState) -> bool {
        let is_stuck = |one: &Difference| one.wanted.is_none() && self.original(&one.name).is_none();
        self.differences(task, Effects::empty()).iter().any(is_stuck)
    }

    /// Whether the task's SQL would be quoted or read wrongly before it has been given its settings.
    pub fn quotes_differently_for(&self, task: &TaskState) -> bool {
        let differs = |guard: &HandleGuard, Difference { name, wanted, .. }: &Difference| {
            let value = wanted.as_ref().map_or_else(|| self.original(name), |wanted| wanted.value.get().cloned());
            value.is_none_or(|value| guard.driver().changes_quoting(name, &value.unwrap_or_default()))
        };
        let differences = self.differences(task, Effects::empty());
        self.handle().guard().is_some_and(|guard| differences.iter().any(|one| differs(&guard, one)))
    }
}

impl Shared<Connection> {
    /// Only unread settings pin it, and its task cannot read them now.
    #[cold]
    pub fn read_settings_later(&self) {
        if self.settings.is_read_due.replace(true) {
            return;
        }
        let connection = self.clone();
        Runtime::get().clean_up_later(move || {
            if connection.pin_reasons() == PinReasons::SETTINGS {
                exception::ignore(connection.shielded(|| connection.read_settings()));
            }
            connection.pass_on_if_free();
            connection.settings.is_read_due.set(false);
            Ok(())
        });
    }
}
