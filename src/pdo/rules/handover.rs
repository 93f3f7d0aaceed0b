//! What statements leave behind on a connection (insert id, row counts, warnings), and whose it is.
//!
//! A connection's *last task* is the one that has run its last statement. Nothing happens when a task stops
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

/// What a task takes with it from one connection to the next.
#[derive(Clone, Copy, Default, Debug)]
pub struct TaskResults {
    /// The id that the client library keeps, which is put in place for each call.
    pub client_id: i64,
    saved_id: Option<SavedId>,
    changes: i64,
    has_moved: bool,
}

impl TaskResults {
    pub fn saved_id(&self) -> Option<SavedId> {
        self.saved_id
    }

    pub fn save_id(&mut self, id: SavedId) {
        self.saved_id = Some(id);
    }

    /// What its last statement has left on the server is not where its next one will run.
    pub fn note_shared_read(&mut self) {
        self.has_moved = true;
    }

    pub fn forget_ids(&mut self) {
        *self = Self { has_moved: self.has_moved, ..Self::default() };
    }
}

/// What the last task has run on a connection since it took over, and what earlier ones have left.
#[derive(Clone, Copy, Default, Debug)]
pub struct Handover {
    ran: Effects,
    has_warnings: bool,
    foreign_id: bool,
    foreign_warnings: bool,
    is_shared: bool,
}

impl Handover {
    /// Whether another task came before the last one.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Whether the server may have an id that the last task has made.
    pub fn holds_id(&self, rules: &Rules) -> bool {
        self.ran.contains(Effects::MAKES_ID) && rules.server_id != ServerId::None
    }

    /// Whether the server's id, if it has one, is the last task's.
    pub fn holds_own_id(&self, rules: &Rules) -> bool {
        self.holds_id(rules) && !self.foreign_id
    }

    pub fn note(&mut self, effects: Effects) {
        self.ran |= effects;
    }

    pub fn note_warnings(&mut self) {
        self.has_warnings = true;
    }

    /// The server tells of warnings after the last row, which the last task may never read.
    pub fn note_unknown_warnings(&mut self) {
        self.foreign_warnings = true;
    }

    /// Something of ours has run, so what the last task's last statement left is no longer there.
    pub fn forget_last_statement(&mut self) {
        self.ran -= Effects::RUNS;
    }

    /// The id that a write must find in the session, where a trigger may read it. `None` if that has it already.
    pub fn id_for_write(&self, results: &TaskResults, rules: &Rules) -> Option<i128> {
        let is_due = rules.server_id != ServerId::None && !self.holds_id(rules);
        match results.saved_id.filter(|_| is_due && rules.server_id == ServerId::Settable) {
            Some(SavedId::Known(id)) => Some(id),
            _ => (is_due && self.foreign_id).then_some(0),
        }
    }

    /// The session has been given that id, ahead of the statement that has just been noted.
    pub fn note_lent(&mut self, id: i128) {
        self.foreign_id = id != 0 && !self.ran.contains(Effects::MAKES_ID);
    }

    /// A query of ours has run.
    pub fn forget_results(&mut self) {
        self.ran -= Effects::RUNS | Effects::SELECTS;
        self.is_shared = true;
    }

    /// Reads of several tasks have run, none of which is its last task.
    pub fn after_sharing(self) -> Self {
        Self { foreign_warnings: true, is_shared: true, ..self }
    }

    /// The last task cannot ask for its id any more, or has made none.
    pub fn end(&mut self, results: &mut TaskResults) {
        self.foreign_id |= self.ran.contains(Effects::MAKES_ID);
        self.foreign_warnings |= self.has_warnings;
        (self.ran, self.has_warnings, self.is_shared) = (Effects::empty(), false, true);
        results.has_moved = true;
    }

    /// The server has given this id and cleared it.
    pub fn end_saving(&mut self, results: &mut TaskResults, id: Option<i128>) {
        // An earlier task's id that could not be cleared may still be the one.
        let saved = id.map(|id| if self.foreign_id { SavedId::Lost } else { SavedId::Known(id) });
        results.saved_id = saved.or(results.saved_id);
        self.end(results);
        self.foreign_id = false;
    }

    /// The server cannot be asked any more.
    pub fn end_losing(&mut self, results: &mut TaskResults, rules: &Rules) {
        if self.holds_id(rules) {
            results.saved_id = Some(SavedId::Lost);
        }
        self.end(results);
    }

    /// The row count to show, given that the driver repeats the one of the connection's last write.
    pub fn own_changes(&self, results: &mut TaskResults, reported: i64) -> i64 {
        if self.ran.contains(Effects::CHANGES_ROWS) {
            results.changes = reported;
        }
        results.changes
    }
}

/// What a statement would read is not there for its task.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Missing {
    Leftovers,
    Id,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum HandoverStep {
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
pub struct HandoverSteps {
    effects: Effects,
    stage: Stage,
}

impl HandoverSteps {
    /// `None` for a statement that neither reads nor disturbs what others have left.
    pub fn of(effects: Effects) -> Option<Self> {
        let is_concerned = !effects.needs().is_empty()
            || effects.intersects(Effects::MAKES_ID | Effects::READS_ID | Effects::READS_WARNINGS);
        is_concerned.then_some(Self { effects, stage: Stage::Start })
    }

    /// `None` once the statement may run.
    pub fn next(
        &mut self,
        handover: &Handover,
        results: &TaskResults,
        rules: &Rules,
    ) -> Result<Option<HandoverStep>, Missing> {
        let effects = self.effects;
        if self.stage == Stage::Start {
            self.stage = Stage::Id;
            if (handover.is_shared || results.has_moved) && !handover.ran.contains(effects.needs()) {
                return Err(Missing::Leftovers);
            }
            if effects.intersects(Effects::MAKES_ID | Effects::READS_ID) && handover.foreign_id {
                return Ok(Some(HandoverStep::ClearId));
            }
        }
        if self.stage == Stage::Id {
            self.stage = Stage::Warnings;
            if effects.contains(Effects::READS_ID)
                && let Some(step) = self.restore_id(handover, results, rules)?
            {
                return Ok(Some(step));
            }
        }
        let is_due = std::mem::replace(&mut self.stage, Stage::Done) == Stage::Warnings;
        let would_see_others =
            effects.contains(Effects::READS_WARNINGS) && !handover.has_warnings && handover.foreign_warnings;
        Ok((is_due && would_see_others).then_some(HandoverStep::ClearWarnings))
    }

    fn restore_id(
        &self,
        handover: &Handover,
        results: &TaskResults,
        rules: &Rules,
    ) -> Result<Option<HandoverStep>, Missing> {
        match results.saved_id {
            _ if handover.foreign_id => Err(Missing::Id),
            None => Ok(None),
            // If the task has made no id here after all, the server answers with an error of its own.
            Some(_) if rules.server_id == ServerId::ReadOnly => {
                handover.holds_id(rules).then_some(None).ok_or(Missing::Id)
            }
            // The statement would read what ours has left behind.
            Some(_) if !self.effects.needs().is_empty() => Err(Missing::Id),
            Some(SavedId::Known(id)) => Ok(Some(HandoverStep::LendId(id))),
            Some(SavedId::Lost) => Ok(Some(HandoverStep::FindId)),
        }
    }
}

impl HandoverStep {
    /// Takes note of what came of the order.
    pub fn note_outcome(
        self,
        has_succeeded: bool,
        handover: &mut Handover,
        results: &mut TaskResults,
    ) -> Result<(), Missing> {
        match self {
            Self::ClearId => {
                handover.foreign_id = !has_succeeded;
                if has_succeeded && handover.ran.contains(Effects::MAKES_ID) {
                    results.saved_id = Some(SavedId::Lost);
                }
            }
            Self::ClearWarnings if !has_succeeded => return Err(Missing::Leftovers),
            Self::ClearWarnings => handover.foreign_warnings = false,
            Self::LendId(_) | Self::FindId if !has_succeeded => return Err(Missing::Id),
            Self::LendId(_) | Self::FindId => {
                results.saved_id = None;
                handover.ran |= Effects::MAKES_ID;
            }
        }
        Ok(())
    }
}
