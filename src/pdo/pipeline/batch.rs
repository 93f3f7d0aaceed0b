//! Executing a PostgreSQL statement in one round trip, which also prepares it and closes other prepared statements.

use crate::pdo::{
    connection::{Connection, Waited},
    driver::{BatchResult, PipelineBatch, PipelinedStmt, PreparedName, Riders},
    ffi::{HandleGuard, WrappedStmt},
    rules::{Attempt, ConnectionState, PreparedStatements, Verdict},
};
use crate::sql::Effects;

/// The query's key in its connection's cache, if it may use a plan from there.
pub type PlanKey<'a> = Option<&'a [u8]>;

type Answered = (Attempt<PreparedName>, PipelineBatch);

/// Says whether the statement has succeeded. `send` asks for the attempt when nothing can come between that and sending it, and is
/// told whether the riders are still due. If it gives up, so does this.
pub(super) fn run_batch(
    pipelined: &PipelinedStmt,
    connection: &Connection,
    key: PlanKey,
    is_shared: bool,
    mut send: impl FnMut(&dyn Fn() -> Attempt<PreparedName>, bool) -> Waited<Option<Answered>>,
) -> Waited<Option<bool>> {
    let (mut key, mut has_riders) = (key.filter(|_| pipelined.can_use_plan()), true);
    let transaction = connection.state().transaction.began();
    loop {
        let choose =
            || key.map_or(Attempt::Unnamed, |key| connection.update_prepared(|all| all.attempt(key, transaction)));
        let (attempt, mut batch) = match send(&choose, has_riders) {
            Ok(Some(answered)) => answered,
            outcome => {
                pipelined.abandon();
                return outcome.map(|_| None);
            }
        };
        if let Some(used) = key.filter(|_| !matches!(attempt, Attempt::Unnamed)) {
            let verdict = pipelined.judge(&mut batch, &attempt);
            let is_stale = matches!(verdict, Verdict::Stale);
            if !is_stale
                && !is_shared
                && matches!(attempt, Attempt::Reuse { is_inert: true, .. })
                && batch.has_succeeded()
            {
                connection.update(ConnectionState::note_inert_run);
            }
            connection.update_prepared(|all| {
                all.postpone(batch.take_own_names());
                all.settle(used, &attempt, verdict, transaction);
            });
            if is_stale {
                (key, has_riders) = (None, false);
                continue;
            }
        }
        if let BatchResult::Done(has_succeeded) = pipelined.finish(batch) {
            return Ok(Some(has_succeeded));
        }
    }
}

/// The prepared statements that a statement on a connection of its own takes along to be closed. Those that stay behind go back.
pub struct UnsharedBatch<'a> {
    connection: &'a Connection,
    closing: Vec<PreparedName>,
}

impl<'a> UnsharedBatch<'a> {
    /// `None` where the stock driver is to execute the statement.
    pub fn new(wrapped: WrappedStmt, connection: &'a Connection, effects: Effects, key: PlanKey) -> Option<Self> {
        if !connection.rules().has_pipelines || !effects.suits_pipeline() || !connection.cache.is_some() {
            return None;
        }
        let is_emulated = wrapped.stmt.is_emulated();
        let needs_parsing =
            wrapped.peek_as_pipelined(&connection.handle().guard()?, |pipelined| pipelined.needs_parsing())?;
        let closes = !is_emulated && connection.has_prepared_to_close() && !connection.handle().status().in_transaction;
        let closing = if closes { connection.update_prepared(PreparedStatements::take_garbage) } else { Vec::new() };
        (needs_parsing || closes || key.is_some()).then(|| Self { connection, closing })
    }

    /// For a statement that has riders, and needs a batch for nothing else.
    #[inline]
    pub fn for_riders(wrapped: WrappedStmt, connection: &'a Connection, effects: Effects) -> Option<Self> {
        let is_one = || !(wrapped.stmt.is_emulated() && effects.contains(Effects::SEVERAL));
        (connection.has_riders() && connection.rules().has_pipelines && effects.suits_pipeline() && is_one())
            .then(|| Self { connection, closing: Vec::new() })
    }

    /// `None` if the connection is in no state for it.
    pub fn execute(&mut self, wrapped: WrappedStmt, guard: &HandleGuard, key: PlanKey) -> Waited<Option<bool>> {
        let (connection, closing) = (self.connection, &mut self.closing);
        let execute = |pipelined: &PipelinedStmt| {
            let send = |choose: &dyn Fn() -> _, has_riders| {
                let attempt = choose();
                let mut send = |riders: &mut Riders| pipelined.send_alone(&std::mem::take(closing), &attempt, riders);
                let batch = if has_riders { connection.take_riders(send) } else { send(&mut Riders::default()) };
                Ok(Some((attempt, batch)))
            };
            pipelined.pipeline_mode().is_ready().then(|| run_batch(pipelined, connection, key, false, send))
        };
        let outcome = wrapped.as_pipelined(guard, execute)?.flatten().unwrap_or(Ok(None));
        outcome.inspect(|_| guard.driver().close_stale_streams())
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
