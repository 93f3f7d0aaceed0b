//! What a driver offers for carrying the reads of several tasks on one connection.

#![deny(unsafe_code)]

use super::{contract::PreparedName, packets::Packets, pgsql::PipelineBatch};

/// The answer to what one task has sent, as far as it has come.
pub enum Reply {
    Batch(PipelineBatch),
    #[cfg_attr(not(mysqlnd), allow(dead_code))]
    Packets(Packets),
}

impl Reply {
    /// The prepared statements that it has made, for when its task has given up.
    pub fn into_new_prepared(self) -> Vec<PreparedName> {
        match self {
            Self::Batch(mut batch) => batch.take_new_prepared(),
            Self::Packets(packets) => packets.prepared_id().and_then(PreparedName::numbered).into_iter().collect(),
        }
    }
}

/// What has come of a call of the stock driver's that had no network.
#[cfg_attr(not(mysqlnd), allow(dead_code))]
pub enum Replay {
    /// It has asked for nothing beyond the answer that it was given, so its outcome counts.
    Done,
    /// It has failed for want of this answer, whose request is waiting to be flushed.
    Awaits(Reply),
    /// It has failed, because it needs the connection to itself.
    Refused,
}

/// None of these waits.
pub trait Wire {
    fn can_be_shared(&self) -> bool;
    /// The connection must be at rest.
    fn enter(&self);
    /// Every reply must have ended.
    fn leave(&self);
    /// Sends what fits into the socket, and says whether more is left.
    fn flush(&self) -> bool;
    /// Reads what has arrived.
    fn receive(&self);
    /// Gives the first reply in the queue what has been received. Says whether it has ended, as it has on a lost connection.
    fn advance(&self, reply: &mut Reply) -> bool;

    /// For a client library that cannot send without waiting for the answer. `call` gets that answer to its first request, if there is
    /// one. Its next request fails and is queued, with the closing of those prepared statements behind it.
    fn replay(&self, _answer: Option<Reply>, _closing: &mut Vec<PreparedName>, _call: &mut dyn FnMut()) -> Replay {
        Replay::Refused
    }
}
