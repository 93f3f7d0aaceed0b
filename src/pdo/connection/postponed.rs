//! Calls of the script's that return at once, and whose SQL rides ahead of its next statement: the `BEGIN` of a transaction, and set-up
//! SQL that has succeeded on a kept connection before. All that we know of the session is as if they had been sent.

use std::{cell::RefCell, rc::Rc};

use foldhash::HashMap;

use super::{Connection, Waited, escort::Escort, run::CallText, task_state::TaskState};
use crate::api::pool::Observer;
use crate::pdo::{
    driver::{Rider, Riders},
    ffi::HandleGuard,
    rules::ConnectionState,
};
use crate::runtime::Runtime;
use crate::sql::{Dialect, Effects, SettingChange, set_up_statements};
use crate::zend::Shared;

/// The bounds on the set-up SQL that a connection remembers, on the bytes of each with the settings before it, and on what it postpones.
const MOST_KNOWN: usize = 64;
const LONGEST_KNOWN: usize = 8192;
const MOST_POSTPONED: usize = 32;

const ONLY_SETS: Effects = Effects::RUNS.union(Effects::CONFIGURES).union(Effects::LASTING).union(Effects::SEVERAL);
/// The calls that must find what has been postponed in force.
pub(super) const DEPENDS: Effects =
    Effects::RUNS.union(Effects::READS_ID).union(Effects::USES_SETTINGS).union(Effects::COMMITS);

pub struct SetUp {
    statements: Vec<String>,
    changes: Vec<SettingChange>,
    effects: Effects,
}

/// By the SQL and the settings under which it has succeeded.
pub type KnownSetUps = HashMap<Box<[u8]>, Rc<SetUp>>;

#[derive(Default)]
pub struct Postponed {
    pub known: RefCell<KnownSetUps>,
    set_ups: RefCell<Vec<Rc<SetUp>>>,
    /// The settings whose original values must be read first.
    originals: RefCell<Vec<Box<str>>>,
}

fn key_of(task: &TaskState, sql: &[u8]) -> Option<Vec<u8>> {
    let settings = task.settings.borrow().key(|_| true)?;
    (sql.len() + settings.len() <= LONGEST_KNOWN).then(|| [sql, b"\0", &settings].concat())
}

impl Connection {
    #[inline]
    pub fn has_postponed(&self) -> bool {
        self.count_postponed() > 0
    }

    /// It changes whenever some of that has been sent.
    pub(super) fn count_postponed(&self) -> usize {
        self.postponed.set_ups.borrow().len() + usize::from(self.state().transaction.is_postponed)
    }

    /// Whether a call with those effects takes it along.
    #[inline]
    pub(super) fn sends_postponed(&self, effects: Effects) -> bool {
        effects.intersects(DEPENDS) && self.has_postponed() && !self.is_in_call()
    }

    /// Whether the server would take a statement now, outside any transaction, and in this very session.
    fn is_at_rest(&self) -> bool {
        let status = self.status();
        let is_occupied = status.is_lost || status.is_busy || self.is_in_call() || self.unread.has_leftovers();
        let is_in_transaction = self.in_transaction() || self.is_sandboxed() || self.handle().has_autocommit_off();
        !is_occupied && !is_in_transaction && !self.handle().is_behind_pooler()
    }

    /// Comes after that statement has succeeded, and before its changes are noted.
    pub(super) fn learn_set_up(&self, escort: &Escort, task: &TaskState, sql: &[u8]) {
        let (changes, handle) = (&escort.changes, self.handle());
        let is_lasting = !changes.resets_all && !changes.settings.iter().any(|change| change.is_local);
        if !self.permit.is_some() || !is_lasting || !ONLY_SETS.contains(escort.effects) || self.in_transaction() {
            return;
        }
        let statements = set_up_statements(sql, self.rules().dialect, handle.escapes_with_backslash());
        // The client would go on quoting in the former way.
        if let Some((key, statements)) =
            key_of(task, sql).zip(statements).filter(|_| escort.spelling == handle.spelling())
        {
            let mut known = self.postponed.known.borrow_mut();
            if known.len() >= MOST_KNOWN {
                known.clear();
            }
            known.insert(
                key.into(),
                Rc::new(SetUp { statements, changes: changes.settings.clone(), effects: escort.effects }),
            );
        }
    }

    /// `None` unless that SQL would be postponed now. Other tasks may need to read the settings at any time.
    #[inline]
    pub fn known_set_up(&self, task: &TaskState, effects: Effects, sql: &[u8]) -> Option<Rc<SetUp>> {
        let may_wait =
            || !Runtime::has_had_tasks() && self.is_at_rest() && self.postponed.set_ups.borrow().len() < MOST_POSTPONED;
        (effects.contains(Effects::CONFIGURES) && self.permit.is_some() && may_wait()).then_some(())?;
        self.postponed.known.borrow().get(&*key_of(task, sql)?).cloned().filter(|_| !self.lacks_settings_of(task))
    }

    pub(super) fn load_set_ups(&self, riders: &mut Riders) {
        let (set_ups, originals) = (self.postponed.set_ups.borrow(), self.postponed.originals.borrow());
        if !originals.is_empty() {
            Rider::add(&mut riders.postponed, self.reading(&originals), false);
        }
        // On PostgreSQL, a failure of the statement would undo the settings.
        let bracket = |sql| (self.rules().error_aborts_transaction && !set_ups.is_empty()).then_some(sql);
        let statements = set_ups.iter().flat_map(|set_up| &set_up.statements).map(|sql| &**sql);
        for sql in bracket("BEGIN").into_iter().chain(statements).chain(bracket("COMMIT")) {
            Rider::add(&mut riders.postponed, sql, true);
        }
    }

    pub(super) fn load_begin(&self, riders: &mut Riders) {
        let sql = if self.rules().dialect == Dialect::Mysql { "START TRANSACTION" } else { "BEGIN" };
        riders.begin =
            self.state().transaction.is_postponed.then(|| Rider { sql: sql.into(), is_vital: true, answer: None });
    }

    /// The script has been told that its set-up has succeeded, so a session that has refused that must take no other statement.
    pub(super) fn settle_postponed(&self, riders: &Riders) {
        if riders.begin.as_ref().is_some_and(|begin| begin.answer.is_some()) {
            self.update(|state| state.transaction.is_postponed = false);
        }
        let Some(first) = riders.postponed.first() else { return };
        if riders.postponed.iter().all(|rider| !rider.is_vital || rider.answer.is_some()) {
            self.note_originals(self.postponed.originals.take(), first.answer.as_ref());
            self.postponed.set_ups.take();
        } else if self.is_usable() {
            self.update(ConnectionState::retire);
        }
    }

    /// Comes before a reset.
    pub(super) fn drop_postponed(&self) {
        drop((self.postponed.set_ups.take(), self.postponed.originals.take()));
        self.end_postponed_transaction();
    }

    /// Comes before a call of our own, which needs no transaction. If this fails, so does that call.
    #[inline]
    pub(super) fn send_set_ups(&self) -> Waited<()> {
        if self.postponed.set_ups.borrow().is_empty() || self.is_in_call() {
            return Ok(());
        }
        self.call_driver(Effects::empty(), |guard| {
            let mut riders = Box::<Riders>::default();
            self.load_set_ups(&mut riders);
            self.riders.set(Some(riders));
            self.with_riders(guard, || true);
            self.riders.take().inspect(|riders| self.settle_postponed(riders));
            ((), Some(false))
        })
    }

    /// The pooler has been found only since the `BEGIN` was postponed. There the other riders must be inside the transaction.
    pub(super) fn begin_behind_pooler(&self) -> Waited<()> {
        if self.handle().is_behind_pooler() && self.state().transaction.is_postponed {
            self.command("begin the transaction", |guard| guard.driver().run_script(b"BEGIN"))?;
            self.update(|state| state.transaction.is_postponed = false);
        }
        Ok(())
    }

    /// Ends a transaction that the server knows nothing of. False if there is none.
    pub fn end_postponed_transaction(&self) -> bool {
        let status = self.status();
        self.update(|state| {
            let was_postponed = std::mem::take(&mut state.transaction.is_postponed);
            if was_postponed {
                state.observe(status, || 0);
            }
            was_postponed
        })
    }
}

impl Shared<Connection> {
    /// False if the task's SQL must be sent now.
    #[inline]
    pub fn postpone_set_up(&self, task: &Shared<TaskState>, effects: Effects, sql: &[u8]) -> Waited<bool> {
        let Some(set_up) = self.known_set_up(task, effects, sql) else { return Ok(false) };
        self.run(task, Effects::empty(), CallText::Nothing, |guard| {
            guard.driver().set_client_id(0);
            true
        })?;
        if self.may_prepare_later() {
            let lacking = self.lacking_originals(set_up.changes.iter().map(|change| &*change.name));
            self.postponed.originals.borrow_mut().extend(lacking);
        }
        self.update(|state| state.note(set_up.effects));
        if Observer::are_any() {
            self.note_driver_time(0, true);
        }
        self.note_custom_settings(&set_up.changes, set_up.effects);
        self.note_changes(task, &set_up.changes, Vec::new(), Some(sql));
        self.postponed.set_ups.borrow_mut().push(set_up);
        Ok(true)
    }

    /// Comes before a call of the task's that cannot take it along.
    pub fn send_postponed(&self, task: &Shared<TaskState>) -> Waited<()> {
        if self.has_postponed() {
            self.run(task, Effects::USES_SETTINGS, CallText::Nothing, |_| true).map(drop)
        } else {
            Ok(())
        }
    }

    /// `beginTransaction()`, `commit()` or `rollBack()`, which has those effects. False if it must be sent now.
    pub fn control_unsent(&self, task: &Shared<TaskState>, effects: Effects) -> Waited<bool> {
        let begins = effects.contains(Effects::BEGINS);
        // On MySQL a `BEGIN` frees the locks of tables, uses up a `SET TRANSACTION`, and may be refused in the middle of XA.
        let has_state = || {
            self.rules().dialect == Dialect::Mysql
                && self.state().history().intersects(Effects::SESSION | Effects::AWAITS_TRANSACTION)
        };
        let is_possible = || match begins {
            true => self.is_at_rest() && !has_state(),
            false => self.state().transaction.is_postponed && self.is_usable(),
        };
        if !self.cache.is_some() || self.rules().prepares_locally() || !is_possible() {
            return Ok(false);
        }
        // What has to be looked up is better looked up outside the transaction.
        if begins && self.consult_catalogue(task, effects, CallText::Nothing)?.is_some() {
            return Ok(false);
        }
        task.check_owner()?;
        self.exclusively(|| {
            let is_due = is_possible();
            let control = |guard: &HandleGuard| {
                let is_unsent = self.update(|state| std::mem::replace(&mut state.transaction.is_postponed, begins));
                guard.driver().set_client_id(0);
                begins || is_unsent
            };
            if is_due { self.run(task, effects - DEPENDS, CallText::Nothing, control) } else { Ok(false) }
        })
    }
}
