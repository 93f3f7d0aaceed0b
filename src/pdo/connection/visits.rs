//! Carries out the orders of `state::visit`, so that each task sees its own insert id, row counts and warnings.

use std::cell::Cell;

use super::{
    channel::Channel,
    waiting::{Reply, Waited},
};
use crate::pdo::{
    ffi::{DbhKey, Failure, Link, Wire, throw},
    rules::{Approach, Gone, Order, Plans, SavedId, Trail, Visit},
};
use crate::pool::{NEVER, Nanos};
use crate::runtime::{Runtime, now};
use crate::sql::{Effects, Sequence, sequences_read};
use crate::zend::{Result, Shared, Slot, Thrown, Value};

/// One task, as the user of one PDO object.
#[derive(Default)]
pub struct Visitor {
    trail: Cell<Trail>,
    /// The connection on which it was the last to run something.
    last_on: Slot<Shared<Visits>>,
    /// Its task has ended, so nothing needs saving.
    is_gone: Cell<bool>,
}

/// What a call is about, which says whose sequences it may read.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Nothing,
    Sql(&'a [u8]),
    Sequence(&'a [u8]),
}

/// One connection's current visit, and its visitor.
pub struct Visits {
    channel: Shared<Channel>,
    visit: Cell<Visit>,
    visitor: Slot<Shared<Visitor>>,
    /// How long saving a visitor's id takes. It rises only slowly, because a busy scheduler stretches single samples.
    saving_time: Cell<Nanos>,
}

#[cold]
fn refuse(gone: Gone) -> Thrown {
    let what = match gone {
        Gone::Leftovers => "What an earlier statement left behind",
        Gone::Id => "The id of this task's last insert",
    };
    let why = "the connection has served another task since this one's last statement, or was replaced";
    throw("HY000", &format!("{what} is not available: {why}. Ask right after that statement, or inside a transaction"))
}

impl Visits {
    pub(super) fn new(channel: Shared<Channel>) -> Shared<Self> {
        Shared::new(Self { channel, visit: Cell::default(), visitor: Slot::default(), saving_time: Cell::default() })
    }

    #[inline]
    fn update<T>(&self, visitor: &Visitor, change: impl FnOnce(&mut Visit, &mut Trail) -> T) -> T {
        let (mut visit, mut trail) = (self.visit.get(), visitor.trail.get());
        let result = change(&mut visit, &mut trail);
        self.visit.set(visit);
        visitor.trail.set(trail);
        result
    }

    fn update_current(&self, change: impl FnOnce(&mut Visit, &mut Trail)) {
        if let Some(visitor) = self.visitor.get() {
            self.update(&visitor, change);
        }
    }

    #[inline]
    fn is_of(&self, visitor: &Visitor) -> bool {
        self.visitor.peek(|current| current.is(visitor)) == Some(true)
    }

    /// Whether nobody else has run anything since the last reset.
    pub fn are_private_to(&self, visitor: Option<&Visitor>) -> bool {
        !self.visit.get().is_shared() && (!self.visitor.is_some() || visitor.is_some_and(|visitor| self.is_of(visitor)))
    }

    fn holds_id(&self) -> bool {
        self.visit.get().holds_id(self.channel.rules())
    }

    /// What the next task would have to wait for before its first statement.
    pub fn handover_time(&self) -> Nanos {
        if self.holds_id() { self.saving_time.get() } else { 0 }
    }

    fn begin(this: &Shared<Self>, visitor: &Shared<Visitor>) {
        this.visitor.set(visitor.clone());
        visitor.last_on.set(this.clone());
    }

    /// The connection was used before anyone watched, by that visitor.
    pub(super) fn assume(this: &Shared<Self>, visitor: &Shared<Visitor>) {
        Self::begin(this, visitor);
        this.update(visitor, |visit, trail| {
            visit.note(Effects::all());
            trail.client_id = this.channel.link().client_id().unwrap_or_default();
        });
    }

    #[inline]
    fn end(&self, ending: impl FnOnce(&mut Visit, &mut Trail)) {
        if let Some(visitor) = self.visitor.take() {
            self.update(&visitor, ending);
            visitor.last_on.take();
        }
    }

    /// The session is as new.
    pub(super) fn clear(&self) {
        self.end(Visit::end);
        self.visit.take();
        self.channel.link().clear_client_id();
    }

    pub fn for_next_request(&self) -> Visit {
        self.visit.get()
    }

    pub fn resume(&self, visit: Visit) {
        self.visit.set(visit);
    }

    /// The connection is going.
    pub(super) fn lose(&self) {
        self.end(|visit, trail| visit.end_losing(trail, self.channel.rules()));
    }

    pub(super) fn forget_last_statement(&self) {
        self.update_current(|visit, _| visit.forget_last_statement());
    }

    pub fn note_failure(&self, failure: &Failure) {
        if !self.channel.link().is_own_failure(failure) {
            self.update_current(|visit, _| visit.note_warnings());
        }
        self.channel.note_failure(failure);
    }

    /// A later result of the visitor's statement has been read, which may carry an id or warnings.
    pub fn note_later_result(&self, wire: &Wire) {
        self.note_report(wire);
        if let Some(id) = wire.driver().client_id().filter(|_| self.channel.rules().has_one_result_at_a_time) {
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
            self.channel.update(|record| record.note(Effects::REPORTED));
        }
    }

    /// Ends the visit, saving the visitor's id if it may still be asked for.
    #[inline]
    pub fn settle(&self) -> Waited<()> {
        match self.visitor.get().filter(|visitor| !visitor.is_gone.get() && self.holds_id()) {
            None => {
                self.end(Visit::end);
                Ok(())
            }
            Some(_) if !self.channel.is_usable() => {
                self.lose();
                Ok(())
            }
            Some(visitor) => self.channel.exclusively(|| self.save_id_of(&visitor)),
        }
    }

    fn save_id_of(&self, visitor: &Visitor) -> Waited<()> {
        // Whoever had the connection meanwhile has done it.
        if !self.is_of(visitor) {
            return Ok(());
        }
        let start = now();
        let saved = self.channel.tidy().and_then(|()| self.channel.call_unseen(|wire| wire.driver().server_id(true)));
        self.saving_time.update(|known| (now() - start).min(if known == 0 { NEVER } else { known + known / 8 }));
        match saved {
            Ok(Ok(id)) => self.end(|visit, trail| visit.end_saving(trail, id)),
            _ => self.lose(),
        }
        saved.map(drop)
    }

    #[inline]
    pub fn take_over(this: &Shared<Self>, visitor: &Shared<Visitor>) -> Waited<()> {
        if !this.is_of(visitor) {
            visitor.last_on.get().map_or(Ok(()), |last| last.settle())?;
            this.settle()?;
            Self::begin(this, visitor);
        }
        Ok(())
    }

    /// Runs a call of the script's, on a connection whose turn its task has.
    #[inline]
    pub(super) fn run<T: Reply>(
        this: &Shared<Self>,
        visitor: &Shared<Visitor>,
        effects: Effects,
        subject: Subject,
        body: impl FnOnce(&Wire) -> T,
    ) -> Waited<T> {
        let channel = &this.channel;
        if !effects.is_empty() {
            Runtime::with(|runtime| runtime.check(&runtime.current()))?;
        }
        // In a pool, the next statement closes plans in its own round trip.
        let sends_nothing = effects.is_empty() && channel.rules().has_pipelines && channel.check_timeout.is_some();
        if !sends_nothing || channel.unread.has_leftovers() {
            channel.tidy()?;
        }
        Self::take_over(this, visitor)?;
        // Noting what the session has drawn takes locks, which a transaction would keep.
        let clears_early = effects.contains(Effects::BEGINS) && channel.link().has_residue();
        let approach = Approach::of(if clears_early { effects | Effects::MAKES_ID } else { effects });
        if let Some(approach) = approach.filter(|_| channel.is_usable()) {
            this.approach(approach, visitor)?;
            if effects.contains(Effects::READS_ID) && channel.link().has_residue() {
                this.screen(subject)?;
            }
        }
        this.update(visitor, |visit, _| visit.note(effects));
        channel.update(|record| record.note(effects));
        if effects.contains(Effects::DROPS_PLANS) {
            channel.change_plans(Plans::empty_cache);
        }
        if effects.contains(Effects::CHANGES_SCHEMA) {
            Link::note_schema_change();
        }
        channel.call_with(effects, |wire| {
            if effects.contains(Effects::RUNS) && effects.needs().is_empty() && Runtime::is_in_use() {
                wire.driver().identify();
            }
            wire.driver().set_client_id(visitor.client_id());
            let result = body(wire);
            let (id, has_warnings) =
                (wire.driver().client_id(), effects.contains(Effects::RUNS) && wire.driver().has_warnings());
            if effects.contains(Effects::RUNS) {
                this.note_report(wire);
            }
            this.update(visitor, |visit, trail| {
                trail.client_id = id.unwrap_or_default();
                if has_warnings {
                    visit.note_warnings();
                } else if channel.rules().has_one_result_at_a_time && wire.driver().facts().is_busy {
                    visit.note_unknown_warnings();
                }
            });
            let has_succeeded = result.is_success();
            (result, has_succeeded)
        })
    }

    #[inline(never)]
    fn approach(&self, mut approach: Approach, visitor: &Visitor) -> Waited<()> {
        let channel = &self.channel;
        while let Some(order) =
            approach.next(&self.visit.get(), &visitor.trail.get(), channel.rules()).map_err(refuse)?
        {
            let has_succeeded = match order {
                Order::ClearId => channel.call_unseen(|wire| wire.driver().clear_server_id())?.is_ok(),
                Order::LendId(id) => {
                    channel.command("restore the insert id", |wire| wire.driver().lend_server_id(id)).map(|()| true)?
                }
                Order::FindId => self.read_id()?.is_some(),
                Order::ClearWarnings => channel
                    .command("clear another task's warnings", |wire| wire.driver().clear_warnings())
                    .map(|()| true)?,
            };
            self.update(visitor, |visit, trail| order.conclude(has_succeeded, visit, trail)).map_err(refuse)?;
        }
        Ok(())
    }

    #[cold]
    fn screen(&self, subject: Subject) -> Waited<()> {
        let sequences = match subject {
            Subject::Nothing => Vec::new(),
            Subject::Sql(sql) => sequences_read(sql, self.channel.link().escapes_with_backslash()),
            Subject::Sequence(name) => vec![Sequence::Named(name)],
        };
        let is_own = self.channel.call_unseen(|wire| wire.driver().screen_ids(self.holds_id(), &sequences))?;
        if is_own == Ok(true) { Ok(()) } else { Err(refuse(Gone::Id)) }
    }

    fn read_id(&self) -> Waited<Option<i128>> {
        self.channel.command("read the insert id", |wire| wire.driver().server_id(false))
    }

    /// The row count to show for a statement, of which the driver has reported that one.
    pub fn own_changes(&self, visitor: &Visitor, reported: i64) -> i64 {
        if !self.channel.rules().repeats_row_count {
            return reported;
        }
        self.update(visitor, |visit, trail| visit.own_changes(trail, reported))
    }
}

impl Visitor {
    #[inline]
    pub fn client_id(&self) -> i64 {
        self.trail.get().client_id
    }

    pub fn is_gone(&self) -> bool {
        self.is_gone.get()
    }

    pub fn leave(&self) {
        self.is_gone.set(true);
    }

    /// The address of the PDO object of the connection that it last used.
    #[inline]
    pub fn favourite(&self) -> Option<usize> {
        self.last_on.peek(|last| last.channel.link().object_address())?
    }

    pub fn last_connection(&self) -> Option<DbhKey> {
        self.last_on.peek(|last| last.channel.link().key())
    }

    /// Whether its id is on a connection that it may not get back.
    pub fn has_id_on_server(&self) -> bool {
        self.last_on.peek(|last| last.holds_id()) == Some(true)
    }

    /// `lastInsertId()` where only the server knows it, for a task that has changed connections since it made one. `None`
    /// if the task's next connection can answer.
    pub fn saved_id(&self) -> Waited<Option<Value>> {
        let Some(saved) = self.trail.get().saved_id() else { return Ok(None) };
        let mut newer = None;
        if let Some(last) = self.last_on.get().filter(|last| last.holds_id()) {
            let is_still_ours = || last.is_of(self) && last.visit.get().holds_own_id(last.channel.rules());
            newer = last.channel.exclusively(|| if is_still_ours() { last.read_id() } else { Ok(None) })?;
        }
        text_of(newer.map(SavedId::Known).or(self.trail.get().saved_id()).unwrap_or(saved)).map(Some)
    }

    pub fn forget_ids(&self) {
        if let Some(last) = self.last_on.get() {
            last.end(Visit::end);
        }
        let mut trail = self.trail.get();
        trail.forget_ids();
        self.trail.set(trail);
    }
}

fn text_of(id: SavedId) -> Result<Value> {
    match id {
        SavedId::Known(id) => Ok(id.to_string().as_str().into()),
        SavedId::Lost => Err(refuse(Gone::Id)),
    }
}
