//! One task's read in a shared pipeline. Where a function gives `None`, the read must run on a connection that its task has to itself.

use super::{
    SharedPipeline,
    batch::{PlanKey, run_batch},
};
use crate::cooperate::holding_sends;
use crate::pdo::{
    connection::{Connection, Waited},
    driver::{PipelinedStmt, Replay, Reply, Riders},
    ffi::{Code, DriverStmt, HandleGuard, WrappedStmt},
    pool::TaskSession,
    rules::{PreparedStatements, Preparing},
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::zend::Result;

/// PostgreSQL drops a connection that sends it a gigabyte, and any large read would hold up those behind it.
const LARGEST_SHARED_READ: usize = 64 << 20;

/// Whether the statement may go into a pipeline that tasks share, as it is bound now.
pub fn can_share(wrapped: WrappedStmt, connection: &Connection, effects: Effects) -> bool {
    let is_small =
        |guard: HandleGuard| wrapped.peek_as_pipelined(&guard, |pipelined| pipelined.size() <= LARGEST_SHARED_READ);
    // MySQL answers even a comment after a semicolon with a result of its own.
    let has_one_result =
        || !wrapped.stmt.sql().trim_ascii_end().split_last().is_some_and(|(_, all)| all.contains(&b';'));
    effects.is_plain_read()
        && connection.runs_no_code(wrapped.stmt.sql()) != Some(false)
        && match connection.rules().preparing {
            Preparing::Deferred => {
                !wrapped.stmt.is_emulated() && connection.handle().guard().and_then(is_small).unwrap_or(false)
            }
            _ => has_one_result(),
        }
}

pub struct SharedRead<'a> {
    pub session: &'a TaskSession,
    pub pipeline: &'a SharedPipeline,
    pub wrapped: WrappedStmt<'a>,
    pub effects: Effects,
}

impl SharedRead<'_> {
    fn connection(&self) -> &Connection {
        &self.pipeline.leased.connection
    }

    fn await_reply(&self, guard: &HandleGuard, reply: Reply) -> Waited<Option<Reply>> {
        self.connection().update(|state| state.note(self.effects));
        self.pipeline.await_reply(guard, reply, &|| self.session.pdo.pipelines.has_way_round())
    }

    /// On PostgreSQL. Says whether it has succeeded.
    pub fn run_in_batch(&self, key: PlanKey, has_lost_prepared: impl Fn() -> bool) -> Waited<Option<bool>> {
        let connection = self.connection();
        let guard = connection.handle().guard().ok_or_else(DriverStmt::session_is_gone)?;
        let execute = |pipelined: &PipelinedStmt| {
            run_batch(pipelined, connection, key, true, |choose, _| {
                self.pipeline.wait_until_ready(&guard, pipelined.pipeline_mode())?;
                // Another task may have found it stale meanwhile, and closed it.
                if has_lost_prepared() {
                    pipelined.run_unnamed();
                }
                let (attempt, mut riders) = (choose(), connection.riders_for_sharing());
                let closing = connection.update_prepared(PreparedStatements::take_garbage);
                let batch = holding_sends(|| pipelined.send(&closing, &attempt, &riders));
                let Some(Reply::Batch(mut batch)) = self.await_reply(&guard, Reply::Batch(batch))? else {
                    return Ok(None);
                };
                batch.answer(&mut riders);
                self.note_version(&riders);
                Ok(Some((attempt, batch)))
            })
        };
        self.wrapped.as_pipelined(&guard, execute)?.ok_or_else(DriverStmt::session_is_gone)?
    }

    /// On MySQL, where `execute` is called again after each answer that it has waited for. Says whether it has succeeded.
    pub fn run_replaying(&self, execute: impl Fn(&HandleGuard) -> Result<bool>) -> Waited<Option<bool>> {
        let (connection, task) = (self.connection(), &self.session.state);
        let guard = connection.handle().guard().ok_or_else(DriverStmt::session_is_gone)?;
        Runtime::with(|runtime| runtime.check(&runtime.current()))?;
        let mut riders = connection.riders_for_sharing();
        for rider in &mut riders.ahead {
            let Some(answer) = self.replaying(&guard, || guard.driver().ask(&rider.sql))? else { return Ok(None) };
            rider.answer = answer.ok();
        }
        self.note_version(&riders);
        let attempt = || {
            self.wrapped.stmt.set_code(Code::NO_ERROR);
            guard.driver().set_client_id(task.client_id());
            execute(&guard)
        };
        let has_succeeded = self.replaying(&guard, attempt)?.transpose()?;
        has_succeeded.inspect(|has_succeeded| connection.note_shared_read(task, &guard, *has_succeeded));
        Ok(has_succeeded)
    }

    fn replaying<T>(&self, guard: &HandleGuard, mut call: impl FnMut() -> T) -> Waited<Option<T>> {
        let Some(wire) = guard.driver().wire() else { return Ok(None) };
        let (mut answer, mut result) = (None, None);
        loop {
            let mut closing = self.connection().update_prepared(PreparedStatements::take_garbage);
            let replay = wire.replay(answer, &mut closing, &mut || result = Some(call()));
            self.connection().update_prepared(|all| all.postpone(closing));
            if matches!(replay, Replay::Done) {
                return Ok(result);
            }
            // That failure is none of the script's business.
            self.wrapped.stmt.set_code(Code::NO_ERROR);
            let Replay::Awaits(reply) = replay else { return Ok(None) };
            answer = self.wrapped.holding(|| self.await_reply(guard, reply))??;
            if answer.is_none() {
                return Ok(None);
            }
        }
    }

    fn note_version(&self, riders: &Riders) {
        if let Some(version) = riders.ahead.first().and_then(|rider| rider.answer.as_ref()) {
            self.connection().confirm_code_version(version);
        }
    }
}
