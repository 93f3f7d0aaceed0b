//! The methods of `PDOStatement`, when tasks may share one: they take turns, and none gets another's rows or bindings.

use std::ffi::c_int;

use foldhash::HashMap;
use once_cell::sync::OnceCell;

use super::Statement;
use crate::pdo::{
    connection::{Connection, Connections},
    plain,
    raw::{Dbh, Failure, STATEMENT, Stmt, throw},
};
use crate::runtime::{Runtime, Task};
use crate::zend::{
    Result, Shared, Slot, Value, exception, sys,
    wrap::{self, Wrapped, Wrapper},
};

const NAME: &str = "a PDOStatement";

/// Who last wrote a part of a statement, and the live tasks whose work that replaced.
#[derive(Default)]
pub(super) struct LastUser {
    user: Slot<Shared<Task>>,
    displaced: Slot<Box<HashMap<u64, Shared<Task>>>>,
}

impl LastUser {
    #[inline]
    pub(super) fn claim(&self, task: &Shared<Task>) {
        if let Some(former) =
            self.user.replace(Some(task.clone())).filter(|former| !former.is(task) && !former.is_done())
        {
            let mut displaced = self.displaced.take().unwrap_or_default();
            if displaced.len() == displaced.capacity() {
                displaced.retain(|_, task| !task.is_done());
            }
            displaced.insert(former.id, former);
            self.displaced.set(displaced);
        }
    }

    /// The task starts afresh.
    #[inline]
    fn excuse(&self, task: &Task) {
        if let Some(mut displaced) = self.displaced.take() {
            displaced.remove(&task.id);
            self.displaced.set(displaced);
        }
    }

    #[inline]
    pub(super) fn check(&self, task: &Task, what: &str) -> Result<()> {
        let is_displaced = self.displaced.peek(|all| all.contains_key(&task.id)) == Some(true);
        if !is_displaced || self.user.peek(|user| user.is(task)) == Some(true) {
            return Ok(());
        }
        Err(throw(
            "HY000",
            &format!(
                "Another task has {what} this statement since this task did. Give each task a statement of its own"
            ),
        ))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Execute,
    Bind,
    Read,
    ErrorInfo,
    Other,
}

/// `None` for a statement of a driver that we leave alone.
#[inline]
fn statement_of(object: &Value) -> Option<Shared<Statement>> {
    let stmt = Stmt::of(object)?;
    Statement::find(stmt).or_else(|| {
        Connections::watch();
        let connection = Connection::find(Dbh(stmt.fields().dbh)).or_else(|| Connection::of(&stmt.owner_object()?))?;
        stmt.belongs_to(connection.dbh).then(|| adopt_unseen(stmt, &connection))
    })
}

/// Whatever was done with a statement before anyone watched, the main script did.
#[cold]
fn adopt_unseen(stmt: Stmt, connection: &Shared<Connection>) -> Shared<Statement> {
    let runtime = Runtime::get();
    // The constructor of a statement class runs before the call that makes it has returned.
    if connection.is_in_call() && !connection.gate.is_held_by_other(&runtime.current()) {
        return Statement::adopt(stmt, connection, connection.epoch.get());
    }
    let statement = Statement::adopt(stmt, connection, 0);
    if stmt.fields().executed() != 0 {
        statement.results.claim(runtime.main());
    }
    if !stmt.fields().bound_params.is_null() {
        statement.bindings.claim(runtime.main());
    }
    statement
}

impl Statement {
    /// `body` is told whether it runs inside another call on this statement.
    #[inline]
    fn access(&self, access: Access, body: impl FnOnce(&Shared<Task>, bool) -> Result<()>) -> Result<()> {
        let runtime = Runtime::get();
        let task = runtime.current();
        let is_nested = self.gate.holder().is_some_and(|holder| holder.is(&task));
        if is_nested && self.hidden_owner.get().is_some() {
            return Err(throw("HY000", "Cannot use a statement of a pooled PDO from inside its own execution"));
        }
        // A task goes to the back of the queue when it starts on an execution, not between its binding, executing and reading.
        if matches!(access, Access::Execute | Access::Bind) && !self.is_binding.get() {
            self.gate.enter(runtime, &task, NAME)?;
        } else {
            self.gate.enter_again(runtime, &task, NAME)?;
        }
        self.is_binding.set(access == Access::Bind);
        if let Some(pooled) = &self.pooled {
            pooled.pdo.show(&task);
        }
        let may_read = if matches!(access, Access::Read | Access::ErrorInfo) {
            self.results.check(&task, "executed")
        } else {
            Ok(())
        };
        let outcome = may_read.and_then(|()| body(&task, is_nested));
        self.gate.leave(runtime, &task);
        outcome
    }

    /// A task that has lost its earlier values must not add to another's.
    fn bind(&self, task: &Shared<Task>) -> Result<()> {
        self.unfinished.check(task, "bound values to").inspect_err(|_| self.unfinished.excuse(task))?;
        self.unfinished.claim(task);
        Ok(self.bindings.claim(task))
    }

    fn execute(&self, call: &Wrapped, task: &Shared<Task>, is_nested: bool) -> Result<()> {
        if call.args.given(0).is_some() {
            self.bindings.claim(task);
            self.unfinished.claim(task);
        }
        self.unfinished.excuse(task);
        self.bindings.check(task, "bound values to")?;
        self.unfinished.user.take();
        self.results.claim(task);
        self.failure.take();
        let proceed = || {
            // Given too few values, the stock SQLite driver would read the former ones, which are freed.
            if call.args.given(0).is_some() && !is_nested {
                self.home.borrow().connection.driver.forget_values(self.stmt);
            }
            call.proceed();
        };
        let Some(pooled) = &self.pooled else {
            return plain::take_turn(&self.check_epoch()?, |_| self.check_epoch().map(|_| proceed()));
        };
        let session = pooled.pdo.session();
        session.during_call(|| {
            Ok(if self.move_to_caller(pooled, &session, is_nested)? { proceed() } else { call.set_result(false) })
        })
    }
}

impl Wrapper for Access {
    #[inline]
    fn is_idle(&self) -> bool {
        Connections::are_unwatched()
    }

    fn around(&self, call: &Wrapped) -> Result<()> {
        let Some(statement) = statement_of(&call.args.this()) else { return Ok(call.proceed()) };
        statement.access(*self, |task, is_nested| {
            match (self, statement.failure.is_some()) {
                (Self::Execute, _) => return statement.execute(call, task, is_nested),
                // The driver may keep the details with the connection, where another task's error replaces them.
                (Self::ErrorInfo, true) if call.args.count() == 0 => {
                    return Ok(call.set_result(Failure::info(
                        statement.failure.get().as_ref(),
                        &statement.stmt.fields().error_code,
                    )));
                }
                (Self::Bind, _) => statement.bind(task)?,
                _ => {}
            }
            Ok(call.proceed())
        })
    }
}

type GetIterator =
    unsafe extern "C" fn(*mut sys::zend_class_entry, *mut sys::zval, c_int) -> *mut sys::zend_object_iterator;
type Advance = unsafe extern "C" fn(*mut sys::zend_object_iterator);

struct Steps(sys::zend_object_iterator_funcs, Option<Advance>);

// SAFETY: it holds only function pointers.
unsafe impl Sync for Steps {}
// SAFETY: as above.
unsafe impl Send for Steps {}

static STOCK_ITERATOR: OnceCell<GetIterator> = OnceCell::new();
static STEPS: OnceCell<Steps> = OnceCell::new();

/// Runs a step of an iteration as a fetch.
fn reading(object: &Value, step: impl FnOnce()) {
    match Some(object).filter(|_| !Connections::are_unwatched()).and_then(statement_of) {
        Some(statement) => drop(statement.access(Access::Read, |_, _| Ok(step()))),
        None => step(),
    }
}

unsafe extern "C" fn get_iterator(
    class: *mut sys::zend_class_entry,
    object: *mut sys::zval,
    by_reference: c_int,
) -> *mut sys::zend_object_iterator {
    let mut iterator = std::ptr::null_mut();
    // SAFETY: these are the arguments that the engine has passed for the stock function. Its steps are static.
    unsafe {
        // The engine passes the variable itself, which another task may overwrite while this one waits for its turn.
        let object = Value::borrow(object).clone();
        reading(&object, || {
            iterator = STOCK_ITERATOR.get().map_or(iterator, |stock| stock(class, object.as_ptr(), by_reference))
        });
        if let Some(iterator) = iterator.as_mut() {
            let stock = std::ptr::read(iterator.funcs);
            iterator.funcs = &raw const STEPS
                .get_or_init(|| {
                    Steps(sys::zend_object_iterator_funcs { move_forward: Some(advance), ..stock }, stock.move_forward)
                })
                .0;
        }
    }
    iterator
}

unsafe extern "C" fn advance(iterator: *mut sys::zend_object_iterator) {
    // SAFETY: PDO's iterator holds its statement, and the stock step takes what the engine has passed.
    unsafe {
        reading(Value::borrow(&raw const (*iterator).data), || {
            _ = STEPS.get().and_then(|steps| steps.1).map(|step| step(iterator))
        })
    }
}

/// Comes just before PHP frees a statement, so that even one that no task has touched is destroyed by our table.
pub fn free_statement(object: &Value) {
    let unseen = Stmt::of(object).filter(|stmt| !Connections::are_unwatched() && Statement::find(*stmt).is_none());
    let home =
        |stmt: Stmt| Connection::find(Dbh(stmt.fields().dbh)).filter(|connection| stmt.belongs_to(connection.dbh));
    if let Some((stmt, connection)) = unseen.and_then(|stmt| Some((stmt, home(stmt)?))) {
        exception::set_aside(|| Statement::adopt(stmt, &connection, 0));
    }
}

pub fn wrap_all() {
    wrap::methods(&STATEMENT, |_, name| {
        Some(match name {
            b"getIterator" => return None,
            b"execute" => &Access::Execute,
            b"bindParam" | b"bindValue" => &Access::Bind,
            b"errorInfo" => &Access::ErrorInfo,
            b"bindColumn" | b"setFetchMode" | b"getAttribute" | b"setAttribute" | b"debugDumpParams" => &Access::Other,
            _ => &Access::Read,
        })
    });
    // SAFETY: this is start-up, and PDO has no internal subclass of its statement.
    if let Some(stock) = unsafe { STATEMENT.ptr().as_mut() }.and_then(|class| class.get_iterator.replace(get_iterator))
    {
        STOCK_ITERATOR.get_or_init(|| stock);
    }
}
