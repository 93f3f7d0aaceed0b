//! Several tasks inside one session, transaction or savepoint.
//!
//! Each of those is a *level*, and they nest. A task belongs to one level, and needs that level's turn for a call. Whoever opens
//! a level keeps the turn of the one around it until the new one ends, so that a rollback undoes only the work of its own members.
//! A connection has no levels until a task is spawned inside it or sets a savepoint.

use std::cell::{Cell, RefCell};

use super::{Connection, Waited, run::CallText, task_state::TaskState};
use crate::pdo::{
    ffi::{throw, throw_closed},
    rules::PinReasons,
};
use crate::runtime::{Lock, Runtime, Task};
use crate::sql::{Effects, SavepointCommand, savepoints_in};
use crate::zend::{Result, Shared, Slot, Thrown, exception};

#[derive(Clone, PartialEq)]
pub(super) enum Kind {
    /// Its members count on state that cannot be copied to another connection.
    Session,
    Transaction,
    Savepoint(Box<[u8]>),
}

pub struct Level {
    pub(super) connection: Shared<Connection>,
    pub(super) kind: Kind,
    /// It is a transaction, or inside one.
    pub(super) is_in_transaction: bool,
    /// Only the outermost level of a sandbox has none.
    owner: Option<Shared<Membership>>,
    pub(super) tick: u64,
    pub(super) turn: Shared<Lock>,
    pub(super) holder: Slot<Shared<TaskState>>,
    /// Some may have left, or moved to another level.
    members: RefCell<Vec<Shared<Membership>>>,
    pub(super) is_closed: Cell<bool>,
}

/// Why a task's statements throw.
#[derive(Clone, Copy, PartialEq)]
pub enum Exclusion {
    RolledBack,
    Lost,
}

pub struct Membership {
    pub(super) task: Shared<Task>,
    /// Empty once there is nothing left to share.
    pub(super) level: Slot<Shared<Level>>,
    pub(super) exclusion: Cell<Option<Exclusion>>,
}

/// Where a task that is spawned now belongs.
#[derive(Clone)]
pub enum Placement {
    In(Shared<Level>),
    Excluded(Exclusion),
}

#[derive(Default)]
pub struct Levels {
    /// The outermost comes first.
    pub(super) all: RefCell<Vec<Shared<Level>>>,
    /// A task that has not begun the transaction has run something in it.
    has_had_guests: Cell<bool>,
    /// The server has ended the transaction in such a task's statement. Another stands in for it, and must not commit.
    pub(super) is_spoilt: Cell<bool>,
    /// Such a task has made session state, which it must find again after the transaction.
    has_guest_state: Cell<bool>,
}

impl Levels {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.all.borrow().is_empty()
    }

    fn find(&self, kind: &Kind) -> Option<(usize, Shared<Level>)> {
        let all = self.all.borrow();
        let is_meant = |level: &Shared<Level>| level.kind == *kind;
        // There may be thousands of savepoints, and the transaction comes before them.
        let depth =
            if *kind == Kind::Transaction { all.iter().position(is_meant) } else { all.iter().rposition(is_meant) };
        depth.map(|depth| (depth, all[depth].clone()))
    }

    /// The tick at which the innermost savepoint was set.
    pub fn tick(&self) -> u64 {
        self.all.borrow().iter().rfind(|level| matches!(level.kind, Kind::Savepoint(_))).map_or(0, |level| level.tick)
    }

    pub fn outermost(&self) -> Option<Placement> {
        self.all.borrow().first().cloned().map(Placement::In)
    }
}

impl Membership {
    fn is_live(&self) -> bool {
        self.level.is_some() && !self.task.is_done()
    }

    fn is_in(&self, level: &Level) -> bool {
        self.is_live() && self.level.is_some_and(|own| own.is(level))
    }
}

impl Level {
    pub(super) fn admit(this: &Shared<Self>, member: &Shared<Membership>) {
        let mut members = this.members.borrow_mut();
        if members.len() == members.capacity() {
            members.retain(|other| other.is_in(this) && !other.is(member));
            let kept = members.len();
            members.reserve(kept);
        }
        members.push(member.clone());
        member.level.set(this.clone());
    }

    pub(super) fn is_owned_by(&self, task: &TaskState) -> bool {
        self.owner.as_ref().is_some_and(|owner| task.membership.is_some_and(|own| own.is(owner)))
    }

    fn pass_turn(&self) {
        if self.holder.take().is_some() {
            self.turn.release(&Runtime::get());
        }
    }
}

#[cold]
pub(super) fn refuse_ending() -> Thrown {
    let remedy = "Return to that task, or start this one with request() or daemon() to keep it outside";
    throw("25000", &format!("Only the task that began a transaction or a savepoint can end it. {remedy}"))
}

impl Shared<Connection> {
    /// The running task must have the turn of the innermost level.
    fn open_level(&self, kind: Kind, owner: Option<&Shared<TaskState>>) {
        let runtime = Runtime::get();
        let is_inside = self.levels.all.borrow().last().is_some_and(|outer| outer.is_in_transaction);
        let level = Shared::new(Level {
            connection: self.clone(),
            is_in_transaction: is_inside || kind == Kind::Transaction,
            kind,
            owner: owner.and_then(|owner| owner.membership.get()),
            tick: runtime.tick(),
            turn: Lock::new("its turn on a connection that tasks share"),
            holder: owner.cloned().into(),
            members: RefCell::default(),
            is_closed: Cell::default(),
        });
        if let Some(membership) = &level.owner {
            level.turn.try_take(&runtime.current());
            Level::admit(&level, membership);
        }
        self.levels.all.borrow_mut().push(level);
    }

    /// Gives the running task's session and its transaction their levels, unless they have them.
    pub fn open_levels(&self, task: &Shared<TaskState>) {
        if self.levels.is_empty() {
            let (level, exclusion) = Default::default();
            task.membership.set(Shared::new(Membership { task: Runtime::task(), level, exclusion }));
            self.open_level(Kind::Session, Some(task));
        }
        let has_turn = self.levels.all.borrow().last().is_some_and(|last| last.holder.is_some_and(|one| one.is(task)));
        if has_turn && self.in_transaction() && self.levels.find(&Kind::Transaction).is_none() {
            self.open_level(Kind::Transaction, Some(task));
        }
    }

    /// A level that every task may join, and that ends only when it is closed.
    pub fn open_common_level(&self) {
        self.open_level(Kind::Session, None);
    }

    fn savepoints_in(&self, effects: Effects, text: CallText) -> Vec<(SavepointCommand, Box<[u8]>)> {
        let sql = text.sql().filter(|_| effects.contains(Effects::NAMES_SAVEPOINT)).unwrap_or_default();
        savepoints_in(&self.handle().readable(sql), self.rules().dialect, self.handle().escapes_with_backslash())
    }

    /// Comes just before a member's call, inside the gate.
    #[cold]
    pub(super) fn check_member(&self, task: &TaskState, effects: Effects, text: CallText) -> Waited<()> {
        task.check_exclusion()?;
        if task.is_guest() && effects.intersects(Effects::RUNS | Effects::READS_ID) {
            self.levels.has_had_guests.set(true);
            if effects.intersects(Effects::ENDS | Effects::COMMITS)
                || text.sql().is_some_and(|sql| self.commits_unasked(sql))
            {
                return Err(refuse_ending());
            }
        }
        let mut own = Vec::new();
        for (command, name) in self.savepoints_in(effects, text) {
            let is_own = || {
                self.levels
                    .find(&Kind::Savepoint(name.clone()))
                    .map_or(!task.is_guest(), |(_, level)| level.is_owned_by(task))
            };
            match command {
                SavepointCommand::Set => own.push(name),
                _ if own.contains(&name) || is_own() => {}
                _ => return Err(refuse_ending()),
            }
        }
        let (is_spoilt, commits) = (self.levels.is_spoilt.get(), effects.contains(Effects::COMMITS));
        let has_failed = commits && self.levels.has_had_guests.get() && self.handle().has_failed_transaction();
        if has_failed || is_spoilt && effects.contains(Effects::RUNS) && !effects.contains(Effects::UNDOES) {
            if commits {
                self.roll_back()?;
            }
            return Err(throw(
                "40000",
                "A statement in one of this transaction's tasks has failed or ended it, so it cannot commit",
            ));
        }
        Ok(())
    }

    /// Comes after a task's statement. `ending` says whether a transaction has ended in it, and whether by a commit.
    #[cold]
    pub(super) fn follow_statement(
        &self,
        task: &Shared<TaskState>,
        effects: Effects,
        text: CallText,
        has_succeeded: bool,
        ending: Option<bool>,
    ) -> Waited<()> {
        match ending {
            Some(_) if task.is_guest() && self.is_usable() && !self.is_sandboxed() => {
                self.levels.is_spoilt.set(true);
                let begin = || self.command("hold the transaction", |guard| guard.driver().run_script(b"BEGIN"));
                exception::set_aside(|| self.shielded(begin))?;
            }
            Some(has_committed) => self.note_transaction_end(has_committed),
            None => {}
        }
        let mut savepoints = if (has_succeeded || effects.contains(Effects::SEVERAL))
            && (self.in_transaction() || self.is_sandboxed())
        {
            self.savepoints_in(effects, text)
        } else {
            Vec::new()
        };
        // A string that has failed may have got as far as any of them.
        savepoints.retain(|(command, _)| has_succeeded || *command == SavepointCommand::Set);
        if !savepoints.is_empty() || task.level().is_some() {
            self.open_levels(task);
        }
        for (command, name) in savepoints {
            let kind = Kind::Savepoint(name);
            match (command, self.levels.find(&kind)) {
                (SavepointCommand::Release, Some((depth, _))) => self.close_levels(depth, None),
                (SavepointCommand::RollBackTo, Some((depth, level))) => {
                    self.settings.undo_since(level.tick);
                    self.close_levels(depth, Some(Exclusion::RolledBack));
                }
                _ => {}
            }
            if command != SavepointCommand::Release {
                self.open_level(kind, Some(task));
            }
        }
        let innermost = self.levels.all.borrow().last().cloned();
        if innermost.is_some_and(|level| level.owner.is_some() && !level.is_owned_by(task)) && task.level().is_some() {
            self.levels.has_guest_state.update(|has| has || effects.contains(Effects::INTENDED));
            // We cannot undo what it has set, so no other task may run until it has ended.
            if effects.contains(Effects::OPAQUE) {
                self.open_level(Kind::Session, Some(task));
            }
        }
        Ok(())
    }
}

impl Connection {
    /// Whether a task's children must use this very connection, also outside a transaction.
    pub fn has_shared_state(&self) -> bool {
        self.holder.is_some() && (self.state().history().contains(Effects::OPAQUE) || self.levels.has_guest_state.get())
    }

    /// Whether that task has begun the transaction, given that it has the connection or shares it.
    pub fn is_transaction_of(&self, task: &TaskState) -> bool {
        self.levels.find(&Kind::Transaction).is_none_or(|(_, level)| level.is_owned_by(task))
    }

    #[inline(always)]
    pub fn has_member(&self, task: &Task) -> bool {
        !self.levels.is_empty() && self.plain_session(task).is_some_and(|session| session.state.level().is_some())
    }

    /// Comes before the task rolls back, which must not wait for the others' turns.
    pub fn prepare_to_roll_back(&self, task: &TaskState) -> Result<()> {
        task.check_owner()?;
        if task.is_in_shared_transaction() == Some(true) {
            self.note_transaction_end(false);
        }
        Ok(())
    }

    /// The transaction has ended, or is about to be rolled back.
    pub fn note_transaction_end(&self, has_committed: bool) {
        self.settings.end_transaction(has_committed, self.is_sandboxed());
        if let Some((depth, _)) = self.levels.find(&Kind::Transaction) {
            self.close_levels(depth, (!has_committed).then_some(Exclusion::RolledBack));
            self.levels.has_had_guests.take();
            self.levels.is_spoilt.take();
        }
    }

    /// The session is over, or goes back to its pool.
    #[inline(always)]
    pub fn end_sharing(&self) {
        if !self.levels.is_empty() || self.settings.is_in_transaction() {
            self.close_all_levels();
        }
    }

    #[cold]
    fn close_all_levels(&self) {
        self.note_transaction_end(false);
        let is_common = self.levels.all.borrow().first().is_some_and(|level| level.owner.is_none());
        self.close_levels(0, (!is_common && self.has_shared_state()).then_some(Exclusion::Lost));
    }

    /// Their members move to the level around them. With an exclusion, only the owner of the first does.
    pub(super) fn close_levels(&self, depth: usize, exclusion: Option<Exclusion>) {
        let closed = self.levels.all.borrow_mut().split_off(depth);
        let outer = self.levels.all.borrow().last().cloned();
        for level in closed.iter().rev() {
            for member in level.members.take().into_iter().filter(|member| member.is_in(level)) {
                let is_owner = closed[0].owner.as_ref().is_some_and(|owner| owner.is(&member));
                member.level.take();
                match (exclusion.filter(|_| !is_owner), &outer) {
                    (None, Some(outer)) => Level::admit(outer, &member),
                    (exclusion, _) => member.exclusion.set(exclusion),
                }
            }
            level.is_closed.set(true);
            level.pass_turn();
        }
        if depth == 0 {
            self.levels.has_guest_state.take();
        }
    }

    /// Lets the next member in, unless the one that has the turn is in the middle of something. Closes the levels that are over.
    #[inline(never)]
    pub fn pass_turn_if_free(&self) {
        let innermost = || self.levels.all.borrow().iter().cloned().enumerate().next_back();
        while let Some((depth, level)) = innermost().filter(|_| !self.is_in_call() && !self.is_in_run()) {
            if level.is_in_transaction && !self.in_transaction() {
                self.note_transaction_end(false);
                continue;
            }
            let is_reading = || self.pin_reasons().intersects(PinReasons::REPLY | PinReasons::WRITE);
            let is_needed = |holder: &Shared<TaskState>| !holder.is_gone() && (holder.calls.get() > 0 || is_reading());
            if self.is_usable()
                && (level.holder.is_some_and(is_needed) || !level.is_in_transaction && self.in_transaction())
            {
                return;
            }
            let has_members = || level.members.borrow().iter().any(|member| member.is_in(&level));
            match &level.owner {
                Some(owner) if depth > 0 && level.kind != Kind::Transaction && !owner.is_live() => {
                    self.close_levels(depth, None)
                }
                Some(_) if !self.is_usable() || depth == 0 && !(self.has_shared_state() && has_members()) => {
                    self.end_sharing();
                    self.ask_holder_to_release();
                }
                _ => return level.pass_turn(),
            }
        }
    }

    /// The error for a member that is about to use a connection which has gone.
    pub fn refuse_shared(&self) -> Thrown {
        throw_closed(self.rules(), "The connection that this task shared with its parent was lost")
    }
}
