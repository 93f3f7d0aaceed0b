//! Passing a connection from one task to the next, so that each sees its own insert id, row counts and warnings. The rules are
//! those of `Handover`.

use super::{Connection, Waited, run::CallText, task_state::TaskState};
use crate::pdo::{
    ffi::{Failure, HandleGuard, throw},
    rules::{ConnectionState, Handover, HandoverStep, HandoverSteps, Missing, ServerId, TaskResults},
};
use crate::pool::{NEVER, Nanos};
use crate::runtime::now;
use crate::sql::{Effects, Sequence, sequences_read};
use crate::zend::{Shared, Thrown};

/// The SQL that a write takes along for the sake of insert ids.
#[derive(Default)]
pub(super) struct IdRiders {
    /// It gives the session that id.
    pub lending: Option<(i128, String)>,
    pub overview: Option<String>,
}

#[cold]
pub(super) fn refuse_missing(missing: Missing) -> Thrown {
    let what = match missing {
        Missing::Leftovers => "What an earlier statement left behind",
        Missing::Id => "The id of this task's last insert",
    };
    let why = "the connection has served another task since this one's last statement, or was replaced";
    throw("HY000", &format!("{what} is not available: {why}. Ask right after that statement, or inside a transaction"))
}

impl Shared<Connection> {
    /// Makes that task the last one of this connection. What it has on another, and what another task has here, is saved first.
    pub fn hand_over_to(&self, task: &Shared<TaskState>) -> Waited<()> {
        if !self.was_last_used_by(task) {
            match task.last_on.get() {
                Some(last) if last.holds_id() && last.is_usable() => last.as_guest(|| last.save_id_of(task))?,
                Some(last) => last.save_last_task()?,
                None => {}
            }
            self.save_last_task()?;
            self.begin_run(task);
        }
        Ok(())
    }

    fn begin_run(&self, task: &Shared<TaskState>) {
        self.last_task.set(task.clone());
        self.has_cleared_ids.set(false);
        task.last_on.set(self.clone());
    }

    /// The connection was used before anyone watched, by that task.
    pub(super) fn assume_last_task(&self, task: &Shared<TaskState>) {
        self.begin_run(task);
        self.update_handover(task, |handover, results| {
            handover.note(Effects::all());
            results.client_id = self.handle().client_id().unwrap_or_default();
        });
    }
}

impl Connection {
    /// Comes before a call of the last task's. Makes sure that it cannot read what other tasks have left in the session, if need be
    /// by a rider.
    pub(super) fn hide_other_tasks(&self, task: &TaskState, effects: Effects, text: CallText) -> Waited<IdRiders> {
        // Behind a pooler, riders do this in the statement's own transaction.
        if self.rules().has_pipelines
            && effects.intersects(Effects::MAKES_ID | Effects::READS_ID | Effects::BEGINS)
            && self.handle().is_behind_pooler()
        {
            return Ok(IdRiders::default());
        }
        // Noting what the session has drawn takes locks, which a transaction would keep.
        // And any statement of ours inside one takes its snapshot, which a `LOCK` at the start of several statements must come before.
        let spares_snapshot = self.rules().server_id == ServerId::ReadOnly
            && effects.contains(Effects::RUNS)
            && effects.intersects(Effects::OPENS | Effects::SEVERAL)
            && (effects.contains(Effects::BEGINS) || self.state().transaction.is_postponed);
        let clears_early =
            spares_snapshot || effects.contains(Effects::BEGINS) && self.handle().has_foreign_sequences();
        let riders = if effects.intersects(Effects::CHANGES_ROWS | Effects::MAKES_ID) && !spares_snapshot {
            self.id_riders(task, effects)
        } else {
            IdRiders::default()
        };
        let steps = HandoverSteps::of(if clears_early { effects | Effects::MAKES_ID } else { effects })
            .filter(|_| riders.lending.is_none());
        if let Some(steps) = steps.filter(|_| self.is_usable()) {
            self.take_steps(steps, task)?;
            // Stored code would read another task's values without our seeing it.
            if self.handle().has_foreign_sequences() && !self.holds_id() && self.has_hidden_id_readers() {
                self.command("forget another task's ids", |guard| guard.driver().check_ids(false, &[]))?;
            }
            if effects.contains(Effects::READS_ID) && self.handle().has_foreign_sequences() {
                self.check_sequences(text)?;
            }
        }
        self.update_handover(task, |handover, _| handover.note(effects));
        Ok(riders)
    }

    fn id_riders(&self, task: &TaskState, effects: Effects) -> IdRiders {
        // On PostgreSQL a rider shares the statement's transaction, which these would not bear.
        let stands_alone = Effects::CHANGES_SCHEMA | Effects::IN_PARTS | Effects::SESSION | Effects::OPENS;
        let only_writes = !effects.intersects(Effects::READS_ID | Effects::READS_WARNINGS)
            && effects.needs().is_empty()
            && match self.rules().server_id {
                ServerId::ReadOnly => !effects.intersects(stands_alone),
                _ => effects.contains(Effects::CHANGES_ROWS),
            };
        let Some(guard) = only_writes.then(|| self.handle().guard()).flatten() else { return IdRiders::default() };
        let id = self.handover.get().id_for_write(&task.results.get(), self.rules());
        IdRiders {
            lending: id.and_then(|id| Some((id, guard.driver().lending_id(id)?))),
            // It would take the transaction's snapshot before a `LOCK` that comes first among several statements.
            overview: ((id.is_some() || self.is_watched_by_catalogue()) && !effects.contains(Effects::SEVERAL))
                .then(|| guard.driver().asking_for_overview())
                .flatten(),
        }
    }

    /// Comes after that call.
    pub(super) fn note_result(&self, task: &TaskState, effects: Effects, guard: &HandleGuard) {
        let driver = guard.driver();
        let (id, has_warnings) = (driver.client_id(), effects.contains(Effects::RUNS) && driver.has_warnings());
        let only_sets = effects - Effects::LASTING == Effects::RUNS | Effects::CONFIGURES;
        let is_expected = only_sets && !(driver.reports_late() && self.state().history().contains(Effects::SELECTS));
        if effects.contains(Effects::RUNS) && !is_expected {
            self.note_report(guard);
        }
        self.update_handover(task, |handover, results| {
            results.client_id = id.unwrap_or_default();
            if has_warnings {
                handover.note_warnings();
            } else if self.rules().has_one_result_at_a_time && driver.status().is_busy {
                handover.note_unknown_warnings();
            }
        });
    }

    /// Comes after a read of that task's among those of others, on a server that remembers something of each statement.
    pub fn note_shared_read(&self, task: &TaskState, guard: &HandleGuard, has_succeeded: bool) {
        let driver = guard.driver();
        task.last_on.get().inspect(|last| last.forget_results());
        self.update_handover(task, |_, results| {
            results.client_id = driver.client_id().unwrap_or_default();
            results.note_shared_read();
        });
        // It has reached stored code that is new to us.
        if has_succeeded && driver.reports_change() && !driver.reports_late() {
            self.update(|state| state.note(Effects::SESSION));
            self.forget_catalogue();
        }
    }

    pub fn note_failure(&self, failure: &Failure) {
        if !self.handle().is_own_failure(failure) {
            self.update_current(|handover, _| handover.note_warnings());
        }
        if self.handle().suggests_demotion(failure) {
            self.update(ConnectionState::suspect_demotion);
        }
        if self.handle().suggests_hanging_up(failure) {
            self.update(|state| state.note(Effects::HANGS_UP));
        }
        // An error carries no status, so a transaction may have begun unseen.
        if self.begins_implicitly() {
            self.update(|state| state.note(Effects::SESSION));
        }
    }

    /// A later result of the last task's statement has been read, which may carry an id or warnings.
    pub fn note_later_result(&self, guard: &HandleGuard) {
        self.note_report(guard);
        if let Some(id) = guard.driver().client_id().filter(|_| self.rules().has_one_result_at_a_time) {
            self.update_current(|handover, results| {
                results.client_id = id;
                if guard.driver().has_warnings() {
                    handover.note_warnings();
                }
            });
        }
    }

    fn note_report(&self, guard: &HandleGuard) {
        if guard.driver().reports_change() {
            self.update(|state| state.note(Effects::REPORTED));
        }
    }

    fn update_handover<T>(&self, task: &TaskState, change: impl FnOnce(&mut Handover, &mut TaskResults) -> T) -> T {
        let (mut handover, mut results) = (self.handover.get(), task.results.get());
        let result = change(&mut handover, &mut results);
        self.handover.set(handover);
        task.results.set(results);
        result
    }

    fn update_current(&self, change: impl FnOnce(&mut Handover, &mut TaskResults)) {
        if let Some(task) = self.last_task.get() {
            self.update_handover(&task, change);
        }
    }

    pub(super) fn was_last_used_by(&self, task: &TaskState) -> bool {
        self.last_task.is_some_and(|current| current.is(task))
    }

    /// Whether nobody else has run anything since the last reset.
    pub fn is_private_to(&self, task: Option<&TaskState>) -> bool {
        !self.handover.get().is_shared()
            && (!self.last_task.is_some() || task.is_some_and(|task| self.was_last_used_by(task)))
    }

    pub(super) fn holds_id(&self) -> bool {
        self.handover.get().holds_id(self.rules())
    }

    /// What the next task would have to wait for before its first statement.
    pub fn handover_time(&self) -> Nanos {
        if self.holds_id() { self.saving_time.get() } else { 0 }
    }

    pub(super) fn end_run(&self, outcome: impl FnOnce(&mut Handover, &mut TaskResults)) {
        if let Some(task) = self.last_task.take() {
            self.update_handover(&task, outcome);
            task.last_on.take();
        }
    }

    /// The session is as new.
    pub(super) fn forget_tasks(&self) {
        self.end_run(Handover::end);
        self.handover.take();
        self.handle().clear_client_id();
    }

    /// The connection is going.
    pub fn lose_last_task(&self) {
        self.end_run(|handover, results| handover.end_losing(results, self.rules()));
    }

    pub(super) fn forget_last_statement(&self) {
        self.update_current(|handover, _| handover.forget_last_statement());
    }

    pub(super) fn forget_results(&self) {
        if self.rules().has_one_result_at_a_time {
            self.update_current(|handover, _| handover.forget_results());
        }
    }

    pub(super) fn note_lent(&self, id: i128) {
        self.update_current(|handover, _| handover.note_lent(id));
    }

    pub fn has_warnings(&self) -> bool {
        self.handle().guard().is_some_and(|guard| guard.driver().has_warnings())
    }

    /// Leaves the connection with no last task. That task's id is saved, if it may still be asked for.
    pub fn save_last_task(&self) -> Waited<()> {
        match self.last_task.get().filter(|task| !task.is_gone() && self.holds_id()) {
            None => {
                self.end_run(Handover::end);
                Ok(())
            }
            Some(_) if !self.is_usable() => {
                self.lose_last_task();
                Ok(())
            }
            Some(task) => self.exclusively(|| self.save_id_of(&task)),
        }
    }

    fn save_id_of(&self, task: &TaskState) -> Waited<()> {
        // Whoever had the connection meanwhile has done it.
        if !self.was_last_used_by(task) {
            return Ok(());
        }
        let start = now();
        let saved = self.drain().and_then(|()| self.call_unseen(|guard| guard.driver().server_id(true)));
        self.saving_time.update(|known| (now() - start).min(if known == 0 { NEVER } else { known + known / 8 }));
        match saved {
            Ok(Ok(id)) => self.end_run(|handover, results| handover.end_saving(results, id)),
            _ => self.lose_last_task(),
        }
        saved.map(drop)
    }

    #[inline(never)]
    fn take_steps(&self, mut steps: HandoverSteps, task: &TaskState) -> Waited<()> {
        while let Some(step) =
            steps.next(&self.handover.get(), &task.results.get(), self.rules()).map_err(refuse_missing)?
        {
            let has_succeeded = match step {
                HandoverStep::ClearId => self.call_unseen(|guard| guard.driver().clear_server_id())?.is_ok(),
                HandoverStep::LendId(id) => {
                    self.command("restore the insert id", |guard| guard.driver().lend_server_id(id)).map(|()| true)?
                }
                HandoverStep::FindId => self.read_id()?.is_some(),
                HandoverStep::ClearWarnings => self
                    .command("clear another task's warnings", |guard| guard.driver().clear_warnings())
                    .map(|()| true)?,
            };
            self.update_handover(task, |handover, results| step.note_outcome(has_succeeded, handover, results))
                .map_err(refuse_missing)?;
        }
        Ok(())
    }

    #[cold]
    fn check_sequences(&self, text: CallText) -> Waited<()> {
        let sequences = match text {
            CallText::Nothing => Vec::new(),
            CallText::Sql(sql) | CallText::Carried(sql) => sequences_read(sql, self.handle().escapes_with_backslash()),
            CallText::Sequence(name) => vec![Sequence::Named(name)],
        };
        let is_own = self.call_unseen(|guard| guard.driver().check_ids(self.holds_id(), &sequences))?;
        if is_own == Ok(true) { Ok(()) } else { Err(refuse_missing(Missing::Id)) }
    }

    pub(super) fn read_id(&self) -> Waited<Option<i128>> {
        self.command("read the insert id", |guard| guard.driver().server_id(false))
    }

    /// The row count to show for a statement, of which the driver has reported that one.
    pub fn own_changes(&self, task: &TaskState, reported: i64) -> i64 {
        if !self.rules().repeats_row_count {
            return reported;
        }
        self.update_handover(task, |handover, results| handover.own_changes(results, reported))
    }
}
