//! The methods of `PDOStatement`, when tasks may share one: they take turns, and none gets another's rows or bindings.

use super::{
    Statement,
    adoption::adopt_unseen,
    check_rows,
    reporting::{report_call, report_step},
    turns::StatementCall,
};
use crate::api::pool::Observer;
use crate::pdo::{
    connection::{Connections, Waited},
    driver::Refusal,
    ffi::{Failure, ReadingHooks, STATEMENT, Stmt, WrappedStmt, guard_iterators, throw},
};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::{Runtime, now};
use crate::zend::{
    Result, Value, exception,
    wrap::{self, WrappedCall, Wrapper},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Execute,
    Bind,
    /// Names where a fetch writes to.
    Target,
    FetchMode,
    Read,
    Fetch,
    FetchAll,
    ErrorInfo,
    Other,
}

pub fn wrap_all() {
    wrap::methods(&STATEMENT, |_, name| {
        Some(match name {
            b"getIterator" => return None,
            b"execute" => &Access::Execute,
            b"bindParam" | b"bindValue" => &Access::Bind,
            b"fetchAll" => &Access::FetchAll,
            b"errorInfo" => &Access::ErrorInfo,
            b"fetch" | b"fetchColumn" | b"fetchObject" => &Access::Fetch,
            b"bindColumn" => &Access::Target,
            b"setFetchMode" => &Access::FetchMode,
            b"getAttribute" | b"setAttribute" | b"debugDumpParams" => &Access::Other,
            _ => &Access::Read,
        })
    });
    guard_iterators(ReadingHooks { step, check_lazy_row });
}

/// `None` for a statement of a driver that we leave alone.
fn statement_of(object: &Value) -> Result<Option<(WrappedStmt<'_>, &Statement)>> {
    let Some(stmt) = Stmt::of(object) else { return Ok(None) };
    if WrappedStmt::find(stmt).is_none() {
        adopt_at_first_use(stmt)?;
    }
    let found = WrappedStmt::find(stmt).and_then(|wrapped| Some((wrapped, wrapped.hooks::<Statement>()?)));
    Ok(found.inspect(|(_, statement)| statement.catch_up(stmt)))
}

#[cold]
fn adopt_at_first_use(stmt: Stmt) -> Result<()> {
    Connections::watch();
    let connection = stmt.owner_object().map_or(Ok(None), |owner| Connections::if_supported(&owner))?;
    connection.map_or(Ok(()), |connection| adopt_unseen(stmt, &connection).map_err(Refusal::throw))
}

impl Statement {
    fn access(
        &self,
        wrapped: WrappedStmt,
        access: Access,
        body: impl FnOnce(&StatementCall) -> Waited<()>,
    ) -> Waited<()> {
        let binds_or_executes = matches!(access, Access::Execute | Access::Bind);
        self.last_access.take();
        if self.pooled().is_none() && matches!(access, Access::Read | Access::Fetch | Access::FetchAll) {
            self.wait_for_connection(wrapped)?;
        }
        self.in_turn(binds_or_executes, |caller| {
            self.last_access.take();
            match self.pooled() {
                Some(_) if wrapped.driver_stmt().is_entered() => {
                    return Err(throw("HY000", "Cannot use a statement of a pooled PDO from inside its own execution"));
                }
                Some(pooled) => drop(pooled.session()),
                None if binds_or_executes => wrapped.driver_stmt().check_not_entered()?,
                None => {}
            }
            self.update_owners(|owners| {
                owners.note_call(access == Access::Bind);
                match access {
                    Access::Read | Access::ErrorInfo => owners.read(&caller.task),
                    Access::Fetch | Access::FetchAll => owners.fetch(&caller.task),
                    Access::Target => {
                        owners.claim_targets(&caller.task);
                        Ok(())
                    }
                    Access::Bind => owners.bind(&caller.task),
                    Access::Execute | Access::FetchMode | Access::Other => Ok(()),
                }
            })?;
            if Observer::are_any() {
                return self.timing_rows(wrapped, access, || body(caller));
            }
            self.last_access.set(Some((caller.task.id, access)).filter(|_| !caller.is_nested));
            body(caller)
        })
    }

    /// Runs a call like the last one, by the same task, for which the checks of that still hold. False if this is no such call.
    #[inline(always)]
    fn repeat_access(&self, wrapped: WrappedStmt, access: Access, body: impl FnOnce()) -> bool {
        let task = Runtime::task();
        let is_due = self.last_access.get() == Some((task.id, access))
            && !Observer::are_any()
            && match self.pooled() {
                Some(pooled) => pooled.is_showing_task(task.id),
                None => !wrapped.rows().are_to_come() || !self.connection.borrow().is_held_by_other(&task),
            };
        is_due && self.gate.pass_if_unused(&task, body)
    }

    /// Rows and results that are read after `execute()` has returned make an event of their own, if they are slow or fail.
    #[cold]
    fn timing_rows(&self, wrapped: WrappedStmt, access: Access, body: impl FnOnce() -> Waited<()>) -> Waited<()> {
        const NOTICEABLE: Nanos = 10 * MILLISECOND;
        let are_to_come = || wrapped.driver_stmt().rows.get().are_to_come();
        if access == Access::Execute {
            self.reading_time.set(0);
        }
        if access == Access::Execute || !are_to_come() {
            return body();
        }
        let (start, outcome) = (now(), body());
        self.reading_time.update(|time| time + now() - start);
        let has_failed = wrapped.stmt.code().is_error() || exception::check().is_err();
        if has_failed || !are_to_come() && self.reading_time.get() >= NOTICEABLE {
            self.connection().note_driver_time(self.reading_time.take(), true);
        }
        outcome
    }

    /// A reader waits before it enters the statement, which the task that has the connection may want too.
    fn wait_for_connection(&self, wrapped: WrappedStmt) -> Waited<()> {
        if !wrapped.driver_stmt().rows.get().are_to_come() {
            return Ok(());
        }
        let connection = self.connection();
        if connection.is_held_by_other(&Runtime::task()) { connection.exclusively(|| Ok(())) } else { Ok(()) }
    }

    /// If the connection turns out to be closed, `errorInfo()` says so too.
    fn execute_noting_refusal(&self, wrapped: WrappedStmt, call: &WrappedCall, caller: &StatementCall) -> Waited<()> {
        let outcome = match self.pooled() {
            Some(pooled) => self.execute_pooled(wrapped, &pooled.session(), call, caller),
            None => self.execute_plain(wrapped, call, caller),
        };
        let outcome = outcome.and_then(|()| exception::check());
        if let Some(failure) = outcome.as_ref().err().and_then(|_| Failure::of_closed_connection()) {
            wrapped.stmt.set_code(failure.code());
            self.failure.set(failure);
        }
        outcome
    }

    /// Stock PDO returns the rows that came before an error as if they were all.
    fn fetch_all(&self, wrapped: WrappedStmt, call: &WrappedCall) {
        call.proceed();
        if wrapped.stmt.code().is_error() && call.result().count() > 0 && exception::check().is_ok() {
            wrapped.stmt.report();
        }
    }
}

impl Wrapper for Access {
    fn try_directly(&self, call: &WrappedCall) -> bool {
        if Connections::are_unwatched() {
            call.proceed();
            return true;
        }
        matches!(self, Self::Fetch | Self::Bind) && repeat(&call.args.this(), *self, || call.proceed())
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        let this = call.args.this();
        let Some((wrapped, statement)) = statement_of(&this)? else {
            call.proceed();
            return Ok(());
        };
        let names_target = *self == Self::FetchMode
            && call.args.rest(1).entries().any(|(_, value)| value.is_object() || value.is_array());
        let outcome = statement.access(wrapped, if names_target { Self::Target } else { *self }, |caller| match self {
            Self::Execute => statement.execute_noting_refusal(wrapped, call, caller),
            Self::FetchAll => {
                statement.fetch_all(wrapped, call);
                Ok(())
            }
            // The driver may keep the details with the connection, where another task's error replaces them.
            Self::ErrorInfo if statement.failure.is_some() && call.args.count() == 0 => {
                call.set_result(Failure::info(statement.failure.get().as_ref(), wrapped.stmt.code()));
                Ok(())
            }
            _ => {
                call.proceed();
                Ok(())
            }
        });
        report_call(call, outcome)
    }
}

#[inline(always)]
fn repeat(object: &Value, access: Access, body: impl FnOnce()) -> bool {
    let Some(wrapped) = Stmt::of(object).and_then(WrappedStmt::find) else { return false };
    wrapped.hooks::<Statement>().is_some_and(|statement| statement.repeat_access(wrapped, access, body))
}

/// A step of an iteration counts as a fetch.
fn step(object: &Value, step: &mut dyn FnMut()) {
    if repeat(object, Access::Fetch, &mut *step) {
        return;
    }
    match if Connections::are_unwatched() { Ok(None) } else { statement_of(object) } {
        Ok(Some((wrapped, statement))) => {
            let _ = statement.access(wrapped, Access::Fetch, |_| {
                step();
                Ok(())
            });
            report_step(wrapped.stmt.sql());
        }
        Ok(None) => step(),
        Err(_) => {}
    }
}

/// A lazy row is read without a method call, so it cannot wait.
fn check_lazy_row(stmt: Stmt) -> Result<()> {
    let Some((wrapped, statement)) =
        WrappedStmt::find(stmt).and_then(|wrapped| Some((wrapped, wrapped.hooks::<Statement>()?)))
    else {
        return Ok(());
    };
    let task = Runtime::task();
    if statement.gate.inside().is_some_and(|inside| !inside.is(&task)) {
        return Err(throw("HY000", "Cannot read a lazy row while another task is using its statement"));
    }
    statement.update_owners(|owners| owners.read_lazily(&task))?;
    check_rows(&wrapped.driver_stmt())
}
