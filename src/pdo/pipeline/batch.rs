//! Executing a PostgreSQL statement in one round trip, which also prepares it and closes other prepared statements.

use super::shared::SharedPipeline;
use crate::pdo::{
    connection::{Connection, Waited},
    driver::{BatchResult, PipelineBatch, PipelinedStmt, PreparedName},
    ffi::{DriverStmt, HandleGuard, WrappedStmt},
    rules::{PreparedStatements, SafeValues},
};
use crate::sql::Effects;

/// The server drops a connection that sends it a gigabyte, and any large read would hold up those behind it.
const LARGEST_SHARED_READ: usize = 64 << 20;

/// Whether the statement has succeeded, and which values a prepared statement that it has made will suit later.
pub type Executed = (bool, Option<Box<[SafeValues]>>);

fn run_batch(
    pipelined: &PipelinedStmt,
    mut describes: bool,
    mut send: impl FnMut(bool) -> Waited<PipelineBatch>,
) -> Waited<Executed> {
    loop {
        match pipelined.finish(send(describes).inspect_err(|_| pipelined.abandon())?) {
            BatchResult::Done(has_succeeded, safe_values) => return Ok((has_succeeded, safe_values)),
            BatchResult::Again => describes = false,
        }
    }
}

/// Whether the statement may go into a pipeline that tasks share, as it is bound now.
pub fn can_share(wrapped: WrappedStmt, connection: &Connection, effects: Effects) -> bool {
    let is_small =
        |guard: HandleGuard| wrapped.peek_as_pipelined(&guard, |pipelined| pipelined.size() <= LARGEST_SHARED_READ);
    effects.is_plain_read()
        && !wrapped.stmt.is_emulated()
        && connection.runs_no_code(wrapped.stmt.sql()) != Some(false)
        && connection.handle().guard().and_then(is_small).unwrap_or(false)
}

pub fn execute_shared(
    wrapped: WrappedStmt,
    connection: &Connection,
    pipeline: &SharedPipeline,
    effects: Effects,
    describes: bool,
    has_lost_prepared: impl Fn() -> bool,
) -> Waited<Executed> {
    let guard = connection.handle().guard().ok_or_else(DriverStmt::session_is_gone)?;
    let execute = |pipelined: &PipelinedStmt| {
        run_batch(pipelined, describes, |describes| {
            pipeline.wait_until_ready(pipelined.pipeline_mode())?;
            // Another task may have found it stale meanwhile, and closed it.
            if has_lost_prepared() {
                pipelined.run_unnamed();
            }
            pipeline.send(&guard, pipelined, effects, describes)
        })
    };
    wrapped.as_pipelined(&guard, execute)?.ok_or_else(DriverStmt::session_is_gone)?
}

/// The prepared statements that a statement on a connection of its own takes along to be closed. Those that stay behind go back.
pub struct UnsharedBatch<'a> {
    connection: &'a Connection,
    closing: Vec<PreparedName>,
}

impl<'a> UnsharedBatch<'a> {
    /// `None` where the stock driver is to execute the statement. Only a pool's connections save round trips.
    pub fn new(wrapped: WrappedStmt, connection: &'a Connection, effects: Effects) -> Option<Self> {
        if !connection.rules().has_pipelines || !effects.suits_pipeline() || !connection.is_pooled() {
            return None;
        }
        let is_emulated = wrapped.stmt.is_emulated();
        let needs_parsing =
            wrapped.peek_as_pipelined(&connection.handle().guard()?, |pipelined| pipelined.needs_parsing())?;
        let closes = !is_emulated && connection.has_prepared_to_close() && !connection.handle().status().in_transaction;
        let closing = if closes { connection.update_prepared(PreparedStatements::take_garbage) } else { Vec::new() };
        (needs_parsing || closes).then(|| Self { connection, closing })
    }

    /// For a statement that has riders, and needs a batch for nothing else.
    #[inline]
    pub fn for_riders(wrapped: WrappedStmt, connection: &'a Connection, effects: Effects) -> Option<Self> {
        let is_one = || !(wrapped.stmt.is_emulated() && effects.contains(Effects::SEVERAL));
        (connection.has_riders() && connection.rules().has_pipelines && effects.suits_pipeline() && is_one())
            .then(|| Self { connection, closing: Vec::new() })
    }

    /// `None` if the connection is in no state for it.
    pub fn execute(&mut self, wrapped: WrappedStmt, guard: &HandleGuard, describes: bool) -> Waited<Option<Executed>> {
        let execute = |pipelined: &PipelinedStmt| {
            let send = |describes| {
                Ok(self
                    .connection
                    .take_riders(|riders| pipelined.send_alone(&std::mem::take(&mut self.closing), describes, riders)))
            };
            pipelined.pipeline_mode().is_ready().then(|| run_batch(pipelined, describes, send))
        };
        wrapped.as_pipelined(guard, execute)?.flatten().transpose().inspect(|_| guard.driver().close_stale_streams())
    }
}

impl Drop for UnsharedBatch<'_> {
    fn drop(&mut self) {
        self.connection.update_prepared(|all_prepared| all_prepared.postpone(std::mem::take(&mut self.closing)));
    }
}

/// What `stock` does for that SQL, together with the riders.
pub fn exec_with_riders(
    connection: &Connection,
    guard: &HandleGuard,
    sql: &[u8],
    effects: Effects,
    stock: impl FnOnce() -> Option<i64>,
) -> Option<i64> {
    let suits = connection.has_riders() && effects.suits_pipeline() && !effects.contains(Effects::SEVERAL);
    let Some(mode) = suits.then(|| guard.driver().pipeline_mode()).flatten().filter(|mode| mode.is_ready()) else {
        return connection.with_riders(guard, stock);
    };
    let count = connection.take_riders(|riders| mode.exec(sql, riders, |code| guard.dbh().set_code(code)));
    guard.driver().close_stale_streams();
    count
}
