//! What statements leave behind on a connection (insert id, row counts, warnings), and whose it is.
//!
//! A *visit* lasts from a task's first statement on a connection until another task's. Nothing happens when a task stops
//! using a connection. The next one first saves the other's insert id, if that task is still alive, and clears it before
//! running anything that could see it. So reads cost no round trip.

use super::databases::{Rules, ServerId};
use crate::sql::Effects;

/// The id that a server kept for a task, as of when the task lost that connection.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum SavedId {
    /// PostgreSQL's are signed, and MySQL's unsigned.
    Known(i128),
    /// The connection went before the id could be read.
    Lost,
}

/// What a task takes with it from one visit to the next.
#[derive(Clone, Copy, Default, Debug)]
pub struct Trail {
    /// The id that the client library keeps, which is put in place for each call.
    pub client_id: i64,
    saved_id: Option<SavedId>,
    changes: i64,
    has_moved: bool,
}

impl Trail {
    pub fn saved_id(&self) -> Option<SavedId> {
        self.saved_id
    }

    pub fn forget_ids(&mut self) {
        *self = Self { has_moved: self.has_moved, ..Self::default() };
    }
}

/// The current visit to a connection, and what earlier ones have left.
#[derive(Clone, Copy, Default, Debug)]
pub struct Visit {
    ran: Effects,
    has_warnings: bool,
    foreign_id: bool,
    foreign_warnings: bool,
    is_shared: bool,
}

impl Visit {
    /// Whether another visit came before this one.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Whether the server may have an id that the visitor has made.
    #[inline]
    pub fn holds_id(&self, rules: &Rules) -> bool {
        self.ran.contains(Effects::MAKES_ID) && rules.server_id != ServerId::None
    }

    /// Whether the server's id, if it has one, is the visitor's.
    pub fn holds_own_id(&self, rules: &Rules) -> bool {
        self.holds_id(rules) && !self.foreign_id
    }

    #[inline]
    pub fn note(&mut self, effects: Effects) {
        self.ran |= effects;
    }

    #[inline]
    pub fn note_warnings(&mut self) {
        self.has_warnings = true;
    }

    /// The server tells of warnings after the last row, which the visitor may never read.
    #[inline]
    pub fn note_unknown_warnings(&mut self) {
        self.foreign_warnings = true;
    }

    /// Something of ours has run, so what the visitor's last statement left is no longer there.
    pub fn forget_last_statement(&mut self) {
        self.ran -= Effects::RUNS;
    }

    /// The visitor cannot ask for its id any more, or has made none.
    #[inline]
    pub fn end(&mut self, trail: &mut Trail) {
        self.foreign_id |= self.ran.contains(Effects::MAKES_ID);
        self.foreign_warnings |= self.has_warnings;
        (self.ran, self.has_warnings, self.is_shared) = (Effects::empty(), false, true);
        trail.has_moved = true;
    }

    /// Says whether an earlier visitor has left an id, which the caller must then clear.
    pub fn take_foreign_id(&mut self) -> bool {
        std::mem::take(&mut self.foreign_id)
    }

    /// The server has given this id and cleared it.
    pub fn end_saving(&mut self, trail: &mut Trail, id: Option<i128>) {
        // An earlier visitor's id that could not be cleared may still be the one.
        let saved = id.map(|id| if self.foreign_id { SavedId::Lost } else { SavedId::Known(id) });
        trail.saved_id = saved.or(trail.saved_id);
        self.end(trail);
        self.foreign_id = false;
    }

    /// The server cannot be asked any more.
    pub fn end_losing(&mut self, trail: &mut Trail, rules: &Rules) {
        if self.holds_id(rules) {
            trail.saved_id = Some(SavedId::Lost);
        }
        self.end(trail);
    }

    /// The row count to show, given that the driver repeats the one of the connection's last write.
    pub fn own_changes(&self, trail: &mut Trail, reported: i64) -> i64 {
        if self.ran.contains(Effects::CHANGES_ROWS) {
            trail.changes = reported;
        }
        trail.changes
    }
}

/// What a statement would read is not there for its task.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Gone {
    Leftovers,
    Id,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Order {
    /// A failure here is one that the statement itself will meet, such as an aborted transaction.
    ClearId,
    /// Give the session this id, unless it has one.
    LendId(i128),
    /// Find out whether the session has an id.
    FindId,
    ClearWarnings,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Start,
    Id,
    Warnings,
    Done,
}

/// The steps that make a statement see only what is its own task's.
pub struct Approach {
    effects: Effects,
    stage: Stage,
}

impl Approach {
    /// `None` for a statement that neither reads nor disturbs what others have left.
    #[inline]
    pub fn of(effects: Effects) -> Option<Self> {
        let is_concerned = !effects.needs().is_empty()
            || effects.intersects(Effects::MAKES_ID | Effects::READS_ID | Effects::READS_WARNINGS);
        is_concerned.then_some(Self { effects, stage: Stage::Start })
    }

    /// `None` once the statement may run.
    pub fn next(&mut self, visit: &Visit, trail: &Trail, rules: &Rules) -> Result<Option<Order>, Gone> {
        let effects = self.effects;
        if self.stage == Stage::Start {
            self.stage = Stage::Id;
            if (visit.is_shared || trail.has_moved) && !visit.ran.contains(effects.needs()) {
                return Err(Gone::Leftovers);
            }
            if effects.intersects(Effects::MAKES_ID | Effects::READS_ID) && visit.foreign_id {
                return Ok(Some(Order::ClearId));
            }
        }
        if self.stage == Stage::Id {
            self.stage = Stage::Warnings;
            if effects.contains(Effects::READS_ID)
                && let Some(order) = self.restore_id(visit, trail, rules)?
            {
                return Ok(Some(order));
            }
        }
        let is_due = std::mem::replace(&mut self.stage, Stage::Done) == Stage::Warnings;
        let would_see_others =
            effects.contains(Effects::READS_WARNINGS) && !visit.has_warnings && visit.foreign_warnings;
        Ok((is_due && would_see_others).then_some(Order::ClearWarnings))
    }

    fn restore_id(&self, visit: &Visit, trail: &Trail, rules: &Rules) -> Result<Option<Order>, Gone> {
        match trail.saved_id {
            _ if visit.foreign_id => Err(Gone::Id),
            None => Ok(None),
            // If the visit has made no id after all, the server answers with an error of its own.
            Some(_) if rules.server_id == ServerId::ReadOnly => visit.holds_id(rules).then_some(None).ok_or(Gone::Id),
            // The statement would read what ours has left behind.
            Some(_) if !self.effects.needs().is_empty() => Err(Gone::Id),
            Some(SavedId::Known(id)) => Ok(Some(Order::LendId(id))),
            Some(SavedId::Lost) => Ok(Some(Order::FindId)),
        }
    }
}

impl Order {
    /// Takes note of what came of the order.
    pub fn conclude(self, has_succeeded: bool, visit: &mut Visit, trail: &mut Trail) -> Result<(), Gone> {
        match self {
            Self::ClearId => {
                visit.foreign_id = !has_succeeded;
                if has_succeeded && visit.ran.contains(Effects::MAKES_ID) {
                    trail.saved_id = Some(SavedId::Lost);
                }
            }
            Self::ClearWarnings if !has_succeeded => return Err(Gone::Leftovers),
            Self::ClearWarnings => visit.foreign_warnings = false,
            Self::LendId(_) | Self::FindId if !has_succeeded => return Err(Gone::Id),
            Self::LendId(_) | Self::FindId => {
                trail.saved_id = None;
                visit.ran |= Effects::MAKES_ID;
            }
        }
        Ok(())
    }
}
