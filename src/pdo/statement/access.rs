//! The methods of `PDOStatement`, when tasks may share one: they take turns, and none gets another's rows or bindings.

use super::{
    Statement,
    adoption::adopt_unseen,
    check_rows,
    reporting::{report_call, report_step},
    turns::Caller,
};
use crate::api::pool::Observer;
use crate::pdo::{
    connection::{Connections, Waited},
    driver::Refusal,
    ffi::{Failure, Hooked, ReadingHooks, STATEMENT, Stmt, guard_iterators, throw},
};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::{Runtime, now};
use crate::zend::{
    Result, Value, exception,
    wrap::{self, Wrapped, Wrapper},
};

#[derive(Clone, Copy, PartialEq)]
enum Access {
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
#[inline]
fn statement_of(object: &Value) -> Result<Option<(Hooked<'_>, &Statement)>> {
    let Some(stmt) = Stmt::of(object) else { return Ok(None) };
    if Hooked::find(stmt).is_none() {
        meet(stmt)?;
    }
    Ok(Hooked::find(stmt).and_then(|hooked| Some((hooked, hooked.hooks()?))))
}

#[cold]
fn meet(stmt: Stmt) -> Result<()> {
    Connections::watch();
    let connection = stmt.owner_object().map_or(Ok(None), |owner| Connections::if_supported(&owner))?;
    connection.map_or(Ok(()), |connection| adopt_unseen(stmt, &connection).map_err(Refusal::throw))
}

impl Statement {
    #[inline]
    fn access(&self, hooked: Hooked, access: Access, body: impl FnOnce(&Caller) -> Waited<()>) -> Waited<()> {
        let binds_or_executes = matches!(access, Access::Execute | Access::Bind);
        if self.roaming.is_none() && matches!(access, Access::Read | Access::Fetch | Access::FetchAll) {
            self.wait_for_connection(hooked)?;
        }
        self.in_turn(binds_or_executes, |caller| {
            match &self.roaming {
                Some(_) if hooked.part().is_entered() => {
                    return Err(throw("HY000", "Cannot use a statement of a pooled PDO from inside its own execution"));
                }
                Some(roaming) => drop(roaming.pdo.session()),
                None if binds_or_executes => hooked.part().check_not_entered()?,
                None => {}
            }
            self.share(|sharing| {
                sharing.note_call(access == Access::Bind);
                match access {
                    Access::Read | Access::ErrorInfo => sharing.read(&caller.task),
                    Access::Fetch | Access::FetchAll => sharing.fetch(&caller.task),
                    Access::Target => {
                        sharing.claim_targets(&caller.task);
                        Ok(())
                    }
                    Access::Bind => sharing.bind(&caller.task),
                    Access::Execute | Access::FetchMode | Access::Other => Ok(()),
                }
            })?;
            if Observer::are_any() { self.timing_rows(hooked, access, || body(caller)) } else { body(caller) }
        })
    }

    /// Rows and results that are read after `execute()` has returned make an event of their own, if they are slow or fail.
    #[cold]
    fn timing_rows(&self, hooked: Hooked, access: Access, body: impl FnOnce() -> Waited<()>) -> Waited<()> {
        const NOTICEABLE: Nanos = 10 * MILLISECOND;
        let are_to_come = || hooked.part().rows.get().are_to_come();
        if access == Access::Execute {
            self.reading_time.set(0);
        }
        if access == Access::Execute || !are_to_come() {
            return body();
        }
        let (start, outcome) = (now(), body());
        self.reading_time.update(|time| time + now() - start);
        let has_failed = hooked.stmt.code().is_error() || exception::check().is_err();
        if has_failed || !are_to_come() && self.reading_time.get() >= NOTICEABLE {
            self.connection().note_driver_time(self.reading_time.take(), true);
        }
        outcome
    }

    /// A reader waits before it enters the statement, which the task that has the connection may want too.
    #[inline]
    fn wait_for_connection(&self, hooked: Hooked) -> Waited<()> {
        if !hooked.part().rows.get().are_to_come() {
            return Ok(());
        }
        let connection = self.connection();
        if connection.is_held_by_other(&Runtime::task()) { connection.exclusively(|| Ok(())) } else { Ok(()) }
    }

    /// If the connection turns out to be closed, `errorInfo()` says so too.
    #[inline]
    fn execute_noting_refusal(&self, hooked: Hooked, call: &Wrapped, caller: &Caller) -> Waited<()> {
        let outcome = match &self.roaming {
            Some(roaming) => self.execute_pooled(hooked, roaming, call, caller),
            None => self.execute_plain(hooked, call, caller),
        };
        let outcome = outcome.and_then(|()| exception::check());
        if let Some(failure) = outcome.as_ref().err().and_then(|_| Failure::of_closed_connection()) {
            hooked.stmt.set_code(failure.code());
            self.failure.set(failure);
        }
        outcome
    }

    /// Stock PDO returns the rows that came before an error as if they were all.
    fn fetch_all(&self, hooked: Hooked, call: &Wrapped) {
        call.proceed();
        if hooked.stmt.code().is_error() && call.result().count() > 0 && exception::check().is_ok() {
            hooked.stmt.report();
        }
    }
}

impl Wrapper for Access {
    #[inline]
    fn is_idle(&self) -> bool {
        Connections::are_unwatched()
    }

    fn around(&self, call: &Wrapped) -> Result<()> {
        let this = call.args.this();
        let Some((hooked, statement)) = statement_of(&this)? else {
            return {
                call.proceed();
                Ok(())
            };
        };
        let names_target = *self == Self::FetchMode
            && call.args.rest(1).entries().any(|(_, value)| value.is_object() || value.is_array());
        let outcome = statement.access(hooked, if names_target { Self::Target } else { *self }, |caller| match self {
            Self::Execute => statement.execute_noting_refusal(hooked, call, caller),
            Self::FetchAll => {
                statement.fetch_all(hooked, call);
                Ok(())
            }
            // The driver may keep the details with the connection, where another task's error replaces them.
            Self::ErrorInfo if statement.failure.is_some() && call.args.count() == 0 => {
                call.set_result(Failure::info(statement.failure.get().as_ref(), hooked.stmt.code()));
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

/// A step of an iteration counts as a fetch.
fn step(object: &Value, step: &mut dyn FnMut()) {
    match if Connections::are_unwatched() { Ok(None) } else { statement_of(object) } {
        Ok(Some((hooked, statement))) => {
            let _ = statement.access(hooked, Access::Fetch, |_| {
                step();
                Ok(())
            });
            report_step(hooked.stmt.sql());
        }
        Ok(None) => step(),
        Err(_) => {}
    }
}

/// A lazy row is read without a method call, so it cannot wait.
fn check_lazy_row(stmt: Stmt) -> Result<()> {
    let Some((hooked, statement)) = Hooked::find(stmt).and_then(|hooked| Some((hooked, hooked.hooks::<Statement>()?)))
    else {
        return Ok(());
    };
    let task = Runtime::task();
    if statement.gate.inside().is_some_and(|inside| !inside.is(&task)) {
        return Err(throw("HY000", "Cannot read a lazy row while another task is using its statement"));
    }
    statement.share(|sharing| sharing.read_lazily(&task))?;
    check_rows(&hooked.part())
}
