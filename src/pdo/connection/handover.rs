//! Passing a connection from one task to the next, so that each sees its own insert id, row counts and warnings. The rules are
//! those of `Visit`.

use super::{Connection, Waited, call::Subject, task_state::Visitor};
use crate::pdo::{
    ffi::{Failure, Wire, throw},
    rules::{Approach, Gone, Order, Record, Trail, Visit},
};
use crate::pool::{NEVER, Nanos};
use crate::runtime::now;
use crate::sql::{Effects, Sequence, sequences_read};
use crate::zend::{Shared, Thrown};

#[cold]
pub(super) fn refuse_missing(gone: Gone) -> Thrown {
    let what = match gone {
        Gone::Leftovers => "What an earlier statement left behind",
        Gone::Id => "The id of this task's last insert",
    };
    let why = "the connection has served another task since this one's last statement, or was replaced";
    throw("HY000", &format!("{what} is not available: {why}. Ask right after that statement, or inside a transaction"))
}

impl Shared<Connection> {
    /// Makes that task the last one of this connection. What it has on another, and what another task has here, is saved first.
    #[inline]
    pub fn hand_over_to(&self, task: &Shared<Visitor>) -> Waited<()> {
        if !self.was_last_used_by(task) {
            task.last_on.get().map_or(Ok(()), |last| last.save_last_task())?;
            self.save_last_task()?;
            self.begin_run(task);
        }
        Ok(())
    }

    fn begin_run(&self, task: &Shared<Visitor>) {
        self.last_task.set(task.clone());
        task.last_on.set(self.clone());
    }

    /// The connection was used before anyone watched, by that task.
    pub(super) fn assume_last_task(&self, task: &Shared<Visitor>) {
        self.begin_run(task);
        self.update_visit(task, |visit, trail| {
            visit.note(Effects::all());
            trail.client_id = self.link().client_id().unwrap_or_default();
        });
    }
}

impl Connection {
    /// Comes before a call of the last task's. Makes sure that it cannot read what other tasks have left in the session.
    #[inline]
    pub(super) fn hide_other_tasks(&self, task: &Visitor, effects: Effects, subject: Subject) -> Waited<()> {
        // Noting what the session has drawn takes locks, which a transaction would keep.
        let clears_early = effects.contains(Effects::BEGINS) && self.link().has_residue();
        let approach = Approach::of(if clears_early { effects | Effects::MAKES_ID } else { effects });
        if let Some(approach) = approach.filter(|_| self.is_usable()) {
            self.take_steps(approach, task)?;
            if effects.contains(Effects::READS_ID) && self.link().has_residue() {
                self.screen(subject)?;
            }
        }
        self.update_visit(task, |visit, _| visit.note(effects));
        Ok(())
    }

    /// Comes after that call.
    #[inline]
    pub(super) fn note_result(&self, task: &Visitor, effects: Effects, wire: &Wire) {
        let driver = wire.driver();
        let (id, has_warnings) = (driver.client_id(), effects.contains(Effects::RUNS) && driver.has_warnings());
        if effects.contains(Effects::RUNS) {
            self.note_report(wire);
        }
        self.update_visit(task, |visit, trail| {
            trail.client_id = id.unwrap_or_default();
            if has_warnings {
                visit.note_warnings();
            } else if self.rules().has_one_result_at_a_time && driver.facts().is_busy {
                visit.note_unknown_warnings();
            }
        });
    }

    pub fn note_failure(&self, failure: &Failure) {
        if !self.link().is_own_failure(failure) {
            self.update_current(|visit, _| visit.note_warnings());
        }
        if self.link().suggests_demotion(failure) {
            self.update(Record::suspect_demotion);
        }
        if self.link().suggests_hanging_up(failure) {
            self.update(|record| record.note(Effects::HANGS_UP));
        }
        // An error carries no status, so a transaction may have begun unseen.
        if self.begins_implicitly() {
            self.update(|record| record.note(Effects::SESSION));
        }
    }

    /// A later result of the visitor's statement has been read, which may carry an id or warnings.
    pub fn note_later_result(&self, wire: &Wire) {
        self.note_report(wire);
        if let Some(id) = wire.driver().client_id().filter(|_| self.rules().has_one_result_at_a_time) {
            self.update_current(|visit, trail| {
                trail.client_id = id;
                if wire.driver().has_warnings() {
                    visit.note_warnings();
                }
            });
        }
    }

    #[inline]
    fn note_report(&self, wire: &Wire) {
        if wire.driver().reports_change() {
            self.update(|record| record.note(Effects::REPORTED));
        }
    }

    #[inline]
    fn update_visit<T>(&self, visitor: &Visitor, change: impl FnOnce(&mut Visit, &mut Trail) -> T) -> T {
        let (mut visit, mut trail) = (self.visit.get(), visitor.trail.get());
        let result = change(&mut visit, &mut trail);
        self.visit.set(visit);
        visitor.trail.set(trail);
        result
    }

    fn update_current(&self, change: impl FnOnce(&mut Visit, &mut Trail)) {
        if let Some(visitor) = self.last_task.get() {
            self.update_visit(&visitor, change);
        }
    }

    #[inline]
    pub(super) fn was_last_used_by(&self, visitor: &Visitor) -> bool {
        self.last_task.peek(|current| current.is(visitor)) == Some(true)
    }

    /// Whether nobody else has run anything since the last reset.
    pub fn is_private_to(&self, visitor: Option<&Visitor>) -> bool {
        !self.visit.get().is_shared()
            && (!self.last_task.is_some() || visitor.is_some_and(|visitor| self.was_last_used_by(visitor)))
    }

    pub(super) fn holds_id(&self) -> bool {
        self.visit.get().holds_id(self.rules())
    }

    /// What the next task would have to wait for before its first statement.
    pub fn handover_time(&self) -> Nanos {
        if self.holds_id() { self.saving_time.get() } else { 0 }
    }

    #[inline]
    pub(super) fn end_run(&self, ending: impl FnOnce(&mut Visit, &mut Trail)) {
        if let Some(visitor) = self.last_task.take() {
            self.update_visit(&visitor, ending);
            visitor.last_on.take();
        }
    }

    /// The session is as new.
    pub(super) fn forget_tasks(&self) {
        self.end_run(Visit::end);
        self.visit.take();
        self.link().clear_client_id();
    }

    /// The connection is going.
    pub fn lose_last_task(&self) {
        self.end_run(|visit, trail| visit.end_losing(trail, self.rules()));
    }

    pub(super) fn forget_last_statement(&self) {
        self.update_current(|visit, _| visit.forget_last_statement());
    }

    /// Ends the visit, saving the visitor's id if it may still be asked for.
    #[inline]
    pub fn save_last_task(&self) -> Waited<()> {
        match self.last_task.get().filter(|visitor| !visitor.is_gone() && self.holds_id()) {
            None => {
                self.end_run(Visit::end);
                Ok(())
            }
            Some(_) if !self.is_usable() => {
                self.lose_last_task();
                Ok(())
            }
            Some(visitor) => self.exclusively(|| self.save_id_of(&visitor)),
        }
    }

    fn save_id_of(&self, visitor: &Visitor) -> Waited<()> {
        // Whoever had the connection meanwhile has done it.
        if !self.was_last_used_by(visitor) {
            return Ok(());
        }
        let start = now();
        let saved = self.drain().and_then(|()| self.call_unseen(|wire| wire.driver().server_id(true)));
        self.saving_time.update(|known| (now() - start).min(if known == 0 { NEVER } else { known + known / 8 }));
        match saved {
            Ok(Ok(id)) => self.end_run(|visit, trail| visit.end_saving(trail, id)),
            _ => self.lose_last_task(),
        }
        saved.map(drop)
    }

    #[inline(never)]
    fn take_steps(&self, mut approach: Approach, visitor: &Visitor) -> Waited<()> {
        while let Some(order) =
            approach.next(&self.visit.get(), &visitor.trail.get(), self.rules()).map_err(refuse_missing)?
        {
            let has_succeeded = match order {
                Order::ClearId => self.call_unseen(|wire| wire.driver().clear_server_id())?.is_ok(),
                Order::LendId(id) => {
                    self.command("restore the insert id", |wire| wire.driver().lend_server_id(id)).map(|()| true)?
                }
                Order::FindId => self.read_id()?.is_some(),
                Order::ClearWarnings => self
                    .command("clear another task's warnings", |wire| wire.driver().clear_warnings())
                    .map(|()| true)?,
            };
            self.update_visit(visitor, |visit, trail| order.conclude(has_succeeded, visit, trail))
                .map_err(refuse_missing)?;
        }
        Ok(())
    }

    #[cold]
    fn screen(&self, subject: Subject) -> Waited<()> {
        let sequences = match subject {
            Subject::Nothing => Vec::new(),
            Subject::Sql(sql) => sequences_read(sql, self.link().escapes_with_backslash()),
            Subject::Sequence(name) => vec![Sequence::Named(name)],
        };
        let is_own = self.call_unseen(|wire| wire.driver().screen_ids(self.holds_id(), &sequences))?;
        if is_own == Ok(true) { Ok(()) } else { Err(refuse_missing(Gone::Id)) }
    }

    pub(super) fn read_id(&self) -> Waited<Option<i128>> {
        self.command("read the insert id", |wire| wire.driver().server_id(false))
    }

    /// The row count to show for a statement, of which the driver has reported that one.
    pub fn own_changes(&self, visitor: &Visitor, reported: i64) -> i64 {
        if !self.rules().repeats_row_count {
            return reported;
        }
        self.update_visit(visitor, |visit, trail| visit.own_changes(trail, reported))
    }
}
