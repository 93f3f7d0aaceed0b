//! A plain PDO that tasks share. They take turns, and a task keeps its turn through a transaction or an unread result.

#![deny(unsafe_code)]

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::{
    connection::{Connection, Health},
    methods::Method,
    raw::{Failure, NO_ERROR, Stmt, code_text},
    sql::{Dialect, Effects},
    statement::Statement,
    visit::Visitor,
};
use crate::runtime::{Attachment, Runtime, Task};
use crate::zend::{Result, Shared, Slot, Value, exception, wrap::Wrapped};

#[derive(Default)]
pub struct Turn {
    guests: RefCell<HashMap<u64, Shared<Guest>>>,
    /// The task that holds the gate between its calls, and the tick at which its transaction began.
    keeper: Slot<Shared<Task>>,
    since: Cell<u64>,
}

struct Guest {
    task: u64,
    connection: Shared<Connection>,
    visitor: Shared<Visitor>,
}

impl Turn {
    #[inline]
    pub fn has_guests(&self) -> bool {
        !self.guests.borrow().is_empty()
    }

    pub fn clear(&self, connection: &Connection) {
        self.let_go(connection);
        self.guests.take().values().for_each(|guest| guest.visitor.is_gone.set(true));
    }

    /// Takes the turn away from whoever keeps it.
    pub fn let_go(&self, connection: &Connection) {
        self.keeper.take().inspect(|keeper| connection.gate.leave(Runtime::get(), keeper));
    }

    /// Keeps the turn or gives it up, as the connection's state demands. The task must be inside the gate.
    pub fn review(&self, connection: &Connection, task: &Shared<Task>) -> Result<()> {
        let runtime = Runtime::get();
        if !connection.in_transaction() {
            self.since.set(0);
        } else if self.since.get() == 0 {
            self.since.set(runtime.tick());
        }
        if !connection.is_engaged() {
            self.let_go(connection);
        } else if !self.keeper.is_some() {
            connection.gate.enter(runtime, task, "a PDO connection")?;
            self.keeper.set(task.clone());
        }
        Ok(())
    }

    /// A statement has let go of its rows, perhaps in a task that has no turn.
    pub fn review_keeper(&self, connection: &Connection) {
        if !connection.is_in_call() && !connection.is_engaged() {
            self.let_go(connection);
        }
    }

    /// Whether the task that keeps the turn will never run again.
    pub fn is_deserted(&self) -> bool {
        self.keeper.peek(|keeper| keeper.is_done()) == Some(true)
    }

    fn visitor_of(&self, task: &Task) -> Option<Shared<Visitor>> {
        self.guests.borrow().get(&task.id).map(|guest| guest.visitor.clone())
    }

    fn is_kept_by(&self, id: u64) -> bool {
        self.keeper.peek(|keeper| keeper.id) == Some(id)
    }
}

impl Guest {
    fn roll_back(&self) {
        let connection = &self.connection;
        if connection.in_transaction() && exception::catch(connection.roll_back()).is_err() {
            connection.retire(false);
        }
        connection.turn.since.set(0);
    }
}

impl Attachment for Guest {
    fn timed_out(&self, since: u64) {
        if self.connection.turn.is_kept_by(self.task) && self.connection.turn.since.get() > since {
            self.roll_back();
            self.connection.turn.review_keeper(&self.connection);
        }
    }

    fn ended(&self) {
        let turn = &self.connection.turn;
        self.visitor.is_gone.set(true);
        if turn.is_kept_by(self.task) {
            self.roll_back();
            turn.let_go(&self.connection);
        }
        let guest = turn.guests.borrow_mut().remove(&self.task);
        drop(guest);
    }

    fn is_spent(&self) -> bool {
        self.visitor.is_gone.get()
    }
}

fn admit(connection: &Shared<Connection>, task: &Shared<Task>) -> Shared<Visitor> {
    let visitor = Shared::new(Visitor::default());
    visitor.code.set(NO_ERROR);
    let guest = Shared::new(Guest { task: task.id, connection: connection.clone(), visitor: visitor.clone() });
    connection.turn.guests.borrow_mut().insert(task.id, guest.clone());
    task.attach(guest.unsize(|inner| inner));
    visitor
}

/// Whatever was done with the connection before anyone watched, the main script did.
fn catch_up(connection: &Shared<Connection>) -> Result<()> {
    let is_unseen = connection.history.get().contains(Effects::UNKNOWN) && !connection.visit.visitor.is_some();
    if !is_unseen || connection.visit.is_shared.get() || !connection.is_open() {
        return Ok(());
    }
    let main = Runtime::get().main();
    let visitor = admit(connection, main);
    connection.visit.assume(connection, &visitor);
    note_error(connection, &visitor);
    connection.turn.review(connection, main)
}

/// Runs `body` in the calling task's turn.
pub fn take_turn<T>(connection: &Shared<Connection>, body: impl FnOnce(&Shared<Visitor>) -> Result<T>) -> Result<T> {
    catch_up(connection)?;
    connection.exclusively(|| {
        let task = Runtime::get().current();
        let visitor = match connection.turn.visitor_of(&task) {
            Some(visitor) => visitor,
            None => {
                let visitor = admit(connection, &task);
                connection.connector.get().map_or(Ok(()), |connector| connector.bring_up_to_date(connection, None))?;
                visitor
            }
        };
        let outcome = body(&visitor);
        connection.turn.review(connection, &task).and(outcome)
    })
}

fn note_error(connection: &Connection, visitor: &Visitor) {
    let (code, failed_query) = connection.dbh.error();
    visitor.code.set(code);
    if code != NO_ERROR && code[0] != 0 {
        let failure = connection.dbh.failure(failed_query);
        visitor.note_failure(connection, &failure);
        visitor.failure.set(failure);
    }
}

/// A method of PDO that uses the connection.
pub fn run(connection: &Shared<Connection>, call: &Wrapped, effects: Effects) -> Result<()> {
    take_turn(connection, |visitor| run_as(connection, visitor, call, effects))
}

fn run_as(connection: &Shared<Connection>, visitor: &Shared<Visitor>, call: &Wrapped, effects: Effects) -> Result<()> {
    Visitor::run(visitor, connection, effects, || {
        call.proceed();
        note_error(connection, visitor);
        let made = call.result().is_a(&super::raw::STATEMENT).then(|| Stmt::of(call.result())).flatten();
        made.or(connection.dbh.error().1)
            .inspect(|stmt| Statement::adopt(*stmt, connection, connection.epoch.get()).note_made(effects));
    })
}

pub fn call(connection: &Shared<Connection>, method: Method, call: &Wrapped) -> Result<()> {
    let runtime = Runtime::get();
    let task = runtime.current();
    let classify =
        || call.args.get(0).and_then(Value::as_bytes).map_or(Effects::UNKNOWN, |sql| connection.classify(sql));
    let is_private =
        || !connection.visit.is_shared.get() && !connection.gate.is_held_by_other(&task) && connection.is_open();
    catch_up(connection)?;
    match method {
        Method::Exec | Method::Query => take_turn(connection, |visitor| run_as(connection, visitor, call, classify())),
        // SQLite applies a pragma when it compiles it.
        Method::Prepare if connection.driver.dialect() == Dialect::Sqlite => {
            run(connection, call, classify() & Effects::LASTING)
        }
        Method::Prepare | Method::Quote | Method::GetAttribute => run(connection, call, Effects::empty()),
        Method::Begin | Method::Commit => run(connection, call, Effects::RUNS),
        // The server has rolled back already.
        Method::RollBack if connection.health.get() == Health::Interrupted => Ok(call.set_result(true)),
        Method::RollBack => runtime.shield(|| run(connection, call, Effects::RUNS)),
        Method::SetAttribute => take_turn(connection, |visitor| {
            let attribute = call.args.get(0).and_then(|attribute| attribute.long()).unwrap_or(-1);
            let mut outcome = Ok(());
            connection.attributes.changing(connection, attribute, || {
                outcome = run_as(connection, visitor, call, Effects::empty());
                call.result().is_true()
            });
            outcome
        }),
        Method::LastInsertId => take_turn(connection, |visitor| {
            let asks_server = connection.driver.dialect() == Dialect::Pgsql;
            match if asks_server && call.args.given(0).is_none() { visitor.saved_id()? } else { None } {
                Some(id) => Ok(call.set_result(id)),
                None => {
                    run_as(connection, visitor, call, if asks_server { Effects::READS_ID } else { Effects::empty() })
                }
            }
        }),
        Method::InTransaction if connection.gate.is_held_by_other(&task) || !connection.is_open() => {
            Ok(call.set_result(false))
        }
        Method::InTransaction => Ok(call.proceed()),
        Method::ErrorCode | Method::ErrorInfo => {
            let visitor = connection.turn.visitor_of(&task);
            if is_private() && (visitor.is_some() || !connection.turn.has_guests()) || call.args.count() > 0 {
                return Ok(call.proceed());
            }
            let (code, failure) =
                visitor.map_or((NO_ERROR, None), |visitor| (visitor.code.get(), visitor.failure.get()));
            Ok(call.set_result(if method == Method::ErrorCode {
                Value::from((code[0] != 0).then(|| code_text(&code)))
            } else {
                Failure::info(failure.as_ref(), &code).into()
            }))
        }
    }
}
