//! Sending each kind of `Attempt` at a cached plan in a statement's batch, and judging what has come of it.

use std::{
    ffi::{CStr, CString, c_char},
    ptr,
};

use super::{
    batch::{BatchStep, PipelineBatch},
    guard,
    layout::pipelines,
    pipelined_stmt::PipelinedStmt,
};
use crate::pdo::{
    driver::contract::{DriverInfo, Name, PreparedName},
    rules::{Attempt, Verdict},
};
use crate::sql::{Charset, Outline, outline};
use crate::zend::{Value, symbol::copy};

fn name_of(prepared_name: &PreparedName) -> *const c_char {
    if let Name::Statement(name) = &prepared_name.0 { name.as_ptr() } else { c"".as_ptr() }
}

/// Whether a new statement would have failed as well, however stale the plan is. These are the classes of lost connections, failed
/// transactions, deadlocks, exhausted resources, locks and timeouts.
fn is_beyond_plans(state: &str) -> bool {
    state != "08P01" && ["08", "25", "40", "53", "55", "57"].iter().any(|class| state.starts_with(class))
}

impl PipelinedStmt<'_> {
    /// Whether a plan of the cache could stand in for it. A large object brings its own type, which would then be the plan's.
    pub fn can_use_plan(&self) -> bool {
        self.fields(|raw| raw.name.is_null()) && self.list(|raw| raw.parameter_types).all(|kind| kind == 0)
    }

    pub(super) fn send_statement(
        &self,
        batch: &mut PipelineBatch,
        attempt: &Attempt<PreparedName>,
        in_transaction: bool,
    ) -> Option<()> {
        let has_savepoint = in_transaction && matches!(attempt, Attempt::Prepare(_) | Attempt::Reuse { .. });
        let bracket = |batch: &mut PipelineBatch, sql| {
            if has_savepoint { batch.note(BatchStep::Savepoint, self.mode.send(sql)) } else { Some(()) }
        };
        bracket(batch, c"SAVEPOINT async_pool")?;
        match attempt {
            // What changes between the two then shows in the guard's next answer.
            Attempt::Prepare(approval) => {
                let guard = self.parse_own(batch, Some(&approval.guard))?;
                batch.note(BatchStep::Guard, self.execute_guard(&guard))?;
                let plan = self.parse_own(batch, None)?;
                batch.note(BatchStep::Execute, self.execute_plan(&plan))?;
            }
            // The statement may wait for the lock of a migration, so the guard comes after it.
            Attempt::Reuse { plan, guard, .. } => {
                batch.note(BatchStep::Execute, self.execute_plan(plan))?;
                batch.note(BatchStep::Guard, self.execute_guard(guard))?;
            }
            // SAFETY: the statement's own name is null or a C string, and one that needs parsing has one.
            Attempt::Unnamed | Attempt::Inspect => unsafe {
                let name = self.fields(|raw| raw.name);
                if self.needs_parsing() {
                    batch.name = copy(name);
                    batch.note(BatchStep::Parse, self.parse(name))?;
                }
                batch.note(BatchStep::Execute, self.execute(name))?;
            },
        }
        bracket(batch, c"RELEASE async_pool")
    }

    /// It follows the statement's Sync, so that its failure undoes nothing.
    #[cold]
    pub(super) fn send_inspection(
        &self,
        batch: &mut PipelineBatch,
        outline: &Outline,
        in_transaction: bool,
    ) -> Option<()> {
        let send =
            |batch: &mut PipelineBatch, step, sql: &str| batch.note(step, self.mode.send(&CString::new(sql).ok()?));
        if in_transaction {
            send(batch, BatchStep::Aside, "SAVEPOINT async_pool")?;
        }
        let Name::Statement(name) = self.parse_own(batch, None)?.0 else { return None };
        for sql in guard::inspection(outline, &name.to_string_lossy(), self.stmt.count_bindings()) {
            send(batch, BatchStep::Inspection, &sql)?;
        }
        if in_transaction {
            send(batch, BatchStep::Aside, "ROLLBACK TO async_pool")?;
            send(batch, BatchStep::Aside, "RELEASE async_pool")?;
        }
        send(batch, BatchStep::CloseOwn, &format!("DEALLOCATE {}", name.to_string_lossy()))?;
        batch.note(BatchStep::SyncAside, self.mode.send_sync())
    }

    /// `None` if it cannot keep a plan. The server has `plan_cache_mode` from version 12 on.
    pub(super) fn outline(&self) -> Option<Outline> {
        let connection = self.mode.0;
        (connection.version() >= 120_000 && connection.charset() == Charset::Transparent).then_some(())?;
        // SAFETY: `new` has found the query, which is a string.
        outline(unsafe { Value::string_bytes(self.query()) }, connection.escapes_with_backslash())
    }

    /// Prepares that SQL, or else the statement's, under a new name.
    fn parse_own(&self, batch: &mut PipelineBatch, sql: Option<&CStr>) -> Option<PreparedName> {
        let names = &self.mode.0.state.names;
        let name = CString::new(format!("async_pool_{}", names.replace(names.get() + 1))).ok()?;
        let is_sent = match sql {
            // SAFETY: libpq is given its own connection, two C strings and no parameters.
            Some(sql) => unsafe {
                (pipelines().PQsendPrepare)(self.mode.0.server(), name.as_ptr(), sql.as_ptr(), 0, ptr::null()) == 1
            },
            // SAFETY: the name is a C string.
            None => unsafe { self.parse(name.as_ptr()) },
        };
        batch.own_names.push(PreparedName(Name::Statement(name.into())));
        batch.note(BatchStep::ParseOwn, is_sent).and(batch.own_names.last().cloned())
    }

    fn execute_plan(&self, plan: &PreparedName) -> bool {
        // SAFETY: the name is a C string.
        unsafe { self.execute(name_of(plan)) }
    }

    fn execute_guard(&self, guard: &PreparedName) -> bool {
        let (send, server) = (pipelines().PQsendQueryPrepared, self.mode.0.server());
        // SAFETY: libpq is given its own connection, a C string and no parameters.
        unsafe { send(server, name_of(guard), 0, ptr::null(), ptr::null(), ptr::null(), 0) == 1 }
    }

    /// What the batch, which has ended, says about the cache's plan. It leaves the names of ours that are of no further use.
    pub fn judge(&self, batch: &mut PipelineBatch, attempt: &Attempt<PreparedName>) -> Verdict<PreparedName> {
        let is_answered = batch.loss.is_none() && !batch.has_failed_rider;
        let Some(reply) = batch.reply.as_ref().filter(|_| is_answered) else { return Verdict::Unchanged };
        let (has_succeeded, has_spoilt) = (reply.has_succeeded(), self.mode.0.has_failed_transaction());
        let is_suspect = !has_succeeded && !is_beyond_plans(&reply.field(b'C'));
        if has_spoilt && (has_succeeded || is_suspect && !matches!(attempt, Attempt::Unnamed | Attempt::Inspect)) {
            drop(self.mode.0.run("ROLLBACK TO async_pool;RELEASE async_pool"));
        }
        match (attempt, batch.fingerprint.take()) {
            (Attempt::Inspect, _) => {
                let [_, plan, catalogue] = &batch.findings[..] else { return Verdict::Unchanged };
                let approve = |outline| guard::approve(&outline, self.stmt.count_bindings(), plan, catalogue);
                self.outline().and_then(approve).map_or(Verdict::Unchanged, Verdict::Approved)
            }
            (Attempt::Prepare(_), Some(fingerprint)) if batch.made == 2 && !is_suspect => {
                let [guard, plan] = [0, 1].map(|_| batch.own_names.remove(0));
                Verdict::Prepared { plan, guard, fingerprint }
            }
            (Attempt::Reuse { fingerprint, .. }, Some(found)) if *fingerprint == found && !is_suspect => {
                Verdict::Unchanged
            }
            (Attempt::Prepare(_) | Attempt::Reuse { .. }, _) if has_succeeded || is_suspect => Verdict::Stale,
            _ => Verdict::Unchanged,
        }
    }
}
