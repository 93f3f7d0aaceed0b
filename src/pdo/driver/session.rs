//! What a driver offers for passing a session on to another task or request.

#![deny(unsafe_code)]

use super::contract::{Outcome, PreparedName};
use crate::sql::{Effects, Sequence};
use crate::zend::Value;

/// What a reset has left.
#[derive(Clone, Copy, PartialEq)]
pub enum ResetOutcome {
    /// None was needed.
    Untouched,
    /// The session was cleaned by other means, which leave its prepared statements and what its init list has done.
    #[cfg_attr(not(mysqlnd), allow(dead_code))]
    Cleaned,
    KeptPrepared,
    LostPrepared,
    /// The server could not reset the session, so the handle has a new one.
    NewSession,
}

/// What a request leaves on a connection that is to be kept.
pub struct DeferredReset<'a> {
    /// It includes what the init option has run.
    pub history: Effects,
    /// The request itself has sent something that may have changed the session.
    pub has_run: bool,
    /// It is known to have a transaction, or session state that is no setting.
    pub has_state: bool,
    pub has_settings: bool,
    /// SQL that takes those settings back, if that would spare prepared statements which a reset drops.
    #[cfg_attr(not(mysqlnd), allow(dead_code))]
    pub undoing: Option<Vec<String>>,
    /// The cache has some, so the next request may want to spare them.
    #[cfg_attr(not(mysqlnd), allow(dead_code))]
    pub has_prepared: bool,
    pub init: &'a [Box<[u8]>],
    /// The prepared statements that have no more use, where the server answers their closing.
    pub closing: &'a [PreparedName],
}

/// How a request finds the session that the last one has cleaned.
#[derive(Clone, Copy, PartialEq)]
pub enum Resumption {
    Ready,
    LacksInit,
    /// It had state after all, and has been reset only now.
    #[cfg_attr(not(mysqlnd), allow(dead_code))]
    LostPrepared,
}

/// What it takes to pass a session on to another task. Any of these may wait.
pub trait SessionControl {
    /// `history` is all that has run since the last reset. The driver closes those prepared statements, and keeps our others if it
    /// can. Without a list it may drop all.
    fn reset(&self, history: Effects, closing: Option<&[PreparedName]>) -> Outcome<ResetOutcome>;

    /// Replaces the session with that of a new login. The options are those that the constructor has connected with.
    fn reconnect(&self, _options: &Value) -> Outcome {
        Err("its driver cannot connect again".into())
    }

    /// Those that the constructor has connected with.
    fn note_options(&self, _options: &Value) {}

    /// Comes once after connecting.
    fn prepare_for_pool(&self, _is_kept: bool) {}

    /// Settles `is_behind_pooler`. Given what another connection of the pool has found, it sends nothing.
    fn look_for_pooler(&self, _known: Option<bool>) -> bool {
        false
    }

    /// Asks once for what stopping a query will need, if only the server knows that.
    fn identify(&self) {}

    /// Sends what makes the session fit for the next request, and does not wait. An error says why nothing can.
    fn send_deferred_reset(&self, _parting: &DeferredReset) -> Outcome<ResetOutcome> {
        Err("its driver cannot reset a session".into())
    }

    /// Whether that would send all that the session needs, so that none of it waits for the reader of the answers.
    fn can_send_whole_reset(&self, _history: Effects) -> bool {
        true
    }

    /// Reads the answers to that. `None` if the server has ended the session.
    fn read_deferred_reset(&self) -> Outcome<Option<Resumption>> {
        Ok(None)
    }

    /// The insert id that the server keeps for the session.
    fn server_id(&self, _then_clear: bool) -> Outcome<Option<i128>> {
        Ok(None)
    }

    fn clear_server_id(&self) -> Outcome {
        Ok(())
    }

    /// SQL for a rider that gives the session that id, or with 0 none. `None` if that takes more.
    fn lending_id(&self, _id: i128) -> Option<String> {
        None
    }

    /// SQL for a rider that brings what `lending_id` must know of the database, if that is due. Its answer goes to `note_overview`.
    fn asking_for_overview(&self) -> Option<String> {
        None
    }

    fn note_overview(&self, _text: &str) {}

    /// Comes before a statement reads the id, or those sequences. False if it might get an earlier task's value.
    fn check_ids(&self, _may_have_drawn: bool, _sequences: &[Sequence]) -> Outcome<bool> {
        Ok(true)
    }
}
