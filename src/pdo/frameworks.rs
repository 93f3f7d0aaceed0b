//! The checks for scripts that share a framework's objects between tasks or fibers without the bridge. Where that would commit or
//! lose a write unseen, we throw.
//!
//! The connection object of Laravel or Doctrine counts open transactions for all tasks together, and commits only when the count
//! is one. It also connects at its first use, which several tasks can do at once. And the fibers that one of Revolt's own drivers
//! runs are all one task, so one's statement would join another's transaction.

use std::cell::{Cell, RefCell};

use foldhash::{HashMap, HashSet};

use crate::cooperate::frameworks::{COUNTS, DOCTRINE, LARAVEL, is_run_by_revolt};
use crate::globals::is_isolated;
use crate::pdo::{
    connection::{Connection, PlainSession},
    ffi::throw,
    pool::TaskSession,
    transaction::OwningFiber,
};
use crate::runtime::{Runtime, Task};
use crate::sql::Effects;
use crate::zend::{Result, Shared, Thrown, Value, exception, fiber::ScriptFiber, request_local, visit_callers};

/// How many frames may lie between such an object and PDO, with room for Doctrine's middlewares.
const DEPTH: usize = 24;

const REMEDY: &str = "Give each task its own such object, or set this one up as Async\\Bridge does: with 'pool' in Laravel and \
    Symfony, and with wrapperClass in Doctrine alone";

/// The object through which the running call has come.
pub struct Framework {
    object: Value,
    /// The call comes from the method that commits after its callback.
    is_managed: bool,
    /// The call comes from the method that begins a transaction, or nests one.
    is_beginning: bool,
    /// Doctrine nests transactions without sending anything, unless it is told to use savepoints.
    is_nested_unseen: bool,
    /// It counts a transaction as open, in whichever task.
    is_in_transaction: bool,
    /// It will replace its connection with the one that is being made.
    is_connecting: bool,
}

/// A transaction that a task has begun through such an object.
pub struct FrameworkTransaction {
    address: usize,
    class: String,
    /// The framework was to end the transaction, or another task has changed its count.
    must_end: Cell<bool>,
    /// On a pooled PDO it keeps the address from being used again, until the transaction or its task ends.
    _object: Option<Value>,
}

/// A task that may still be connecting such an object.
struct Connect {
    task: Shared<Task>,
    address: usize,
    /// Another task has begun a transaction through the object meanwhile.
    is_overtaken: bool,
}

/// Objects are known by their addresses.
#[derive(Default)]
struct FrameworkState {
    /// Those that still count a transaction which has ended with its task.
    miscounting: RefCell<HashSet<usize>>,
    connecting: RefCell<Vec<Connect>>,
    /// Those through which a task is beginning a transaction meanwhile.
    beginning: RefCell<Vec<usize>>,
}
request_local!(FrameworkState);

#[cold]
fn refuse(problem: &str) -> Thrown {
    throw("25001", &format!("{problem}. {REMEDY}"))
}

impl Framework {
    /// `None` also for an object that the bridge makes count for each task.
    fn calling() -> Option<Self> {
        let mut found: Option<Self> = None;
        visit_callers(DEPTH, |caller| {
            if matches!(caller.class, LARAVEL | DOCTRINE) {
                let count = COUNTS.iter().find_map(|count| caller.integer(count)).unwrap_or(0);
                let innermost = found.get_or_insert_with(|| Self {
                    object: caller.this(),
                    is_managed: false,
                    is_beginning: false,
                    is_nested_unseen: caller.class == DOCTRINE && count > 1,
                    is_in_transaction: count > 0,
                    is_connecting: matches!(caller.method, b"connect" | b"getPdo"),
                });
                innermost.is_beginning |= caller.method == b"beginTransaction";
                innermost.is_managed |= matches!(caller.method, b"transaction" | b"transactional");
            }
        });
        found.filter(|found| !COUNTS.iter().any(|count| is_isolated(&found.object, count)))
    }

    /// A task that has no transaction is about to begin one, which shows that the count is right.
    fn begin(&self) -> FrameworkTransaction {
        let address = self.object.address();
        FrameworkState::with_existing(|state| state.miscounting.borrow_mut().remove(&address));
        FrameworkTransaction {
            address,
            class: self.object.type_name(),
            must_end: self.is_managed.into(),
            _object: None,
        }
    }

    /// A task that has no transaction is about to write.
    fn check_count() -> Result<()> {
        let is_miscounting = |address| FrameworkState::with(|state| state.miscounting.borrow().contains(&address));
        if FrameworkState::with_existing(|state| state.miscounting.borrow().is_empty()).unwrap_or(true) {
            return Ok(());
        }
        let found = Self::calling().filter(|found| found.is_in_transaction && is_miscounting(found.object.address()));
        found.map_or(Ok(()), |found| Err(found.refuse_stray_write()))
    }

    /// A task that has no transaction is about to make a savepoint.
    fn check_savepoint(own: Option<usize>) -> Result<()> {
        let found = Self::calling().filter(|found| found.is_beginning && Some(found.object.address()) != own);
        found.filter(|_| Runtime::is_in_use()).map_or(Ok(()), |found| Err(found.refuse_stray_write()))
    }

    fn refuse_stray_write(&self) -> Thrown {
        let class = self.object.type_name();
        refuse(&format!("This {class} counts another task's transaction as open, so this write would commit by itself"))
    }

    /// A PDO is about to be constructed.
    pub fn note_connect(task: &Shared<Task>) {
        let Some(found) = Self::calling().filter(|found| found.is_connecting) else { return };
        let connect = Connect { task: task.clone(), address: found.object.address(), is_overtaken: false };
        FrameworkState::with(|state| state.connecting.borrow_mut().push(connect));
    }

    fn may_be_connecting() -> bool {
        FrameworkState::with_existing(|state| !state.connecting.borrow().is_empty()).unwrap_or(false)
    }

    /// Runs `beginTransaction()`. Laravel counts a transaction only afterwards.
    pub fn beginning<T>(body: impl FnOnce() -> T) -> T {
        let address = Self::may_be_connecting().then(Self::calling).flatten().map(|found| found.object.address());
        let Some(address) = address else { return body() };
        let (state, task) = (FrameworkState::get(), Runtime::task());
        for connect in state.connecting.borrow_mut().iter_mut() {
            connect.is_overtaken |= connect.address == address && !connect.task.is(&task);
        }
        state.beginning.borrow_mut().push(address);
        let outcome = body();
        let mut beginning = state.beginning.borrow_mut();
        beginning.iter().position(|other| *other == address).map(|own| beginning.swap_remove(own));
        outcome
    }

    /// A call has waited, and may be the last before the object replaces its connection.
    pub fn check_connect() -> Result<()> {
        if Self::may_be_connecting() { Self::check_own_connect() } else { Ok(()) }
    }

    #[cold]
    fn check_own_connect() -> Result<()> {
        // The call itself may have thrown.
        exception::check()?;
        let (state, task) = (FrameworkState::get(), Runtime::task());
        let found = Self::calling().filter(|found| found.is_connecting);
        let address = found.as_ref().map(|found| found.object.address());
        let is_over = |one: &mut Connect| one.task.is_done() || one.task.is(&task) && Some(one.address) != address;
        let _over: Vec<_> = state.connecting.borrow_mut().extract_if(.., is_over).collect();
        let is_overtaken = state.connecting.borrow().iter().any(|one| one.task.is(&task) && one.is_overtaken);
        let is_at_stake =
            |found: &Self| found.is_in_transaction || state.beginning.borrow().contains(&found.object.address());
        found.filter(|found| is_overtaken && is_at_stake(found)).map_or(Ok(()), |found| {
            let class = found.object.type_name();
            Err(refuse(&format!("Another task has connected this {class} meanwhile, and has a transaction open on it")))
        })
    }
}

/// For one pooled PDO, the objects through which a task has a transaction open, by their addresses. The transactions of two tasks
/// would overlap, and return as if they had committed.
pub type OpenTransactions = RefCell<HashMap<usize, Shared<FrameworkTransaction>>>;

impl PlainSession {
    /// Comes just before a statement is sent, in its turn.
    pub fn check_statement(&self, effects: Effects) -> Result<()> {
        if !effects.intersects(Effects::BEGINS | Effects::SAVEPOINT | Effects::CHANGES_ROWS)
            || self.connection.in_transaction()
        {
            Ok(())
        } else if effects.contains(Effects::SAVEPOINT) {
            Framework::check_savepoint(self.state.transaction_owner.framework.peek(|begun| begun.address))
        } else if effects.contains(Effects::BEGINS) {
            self.state
                .transaction_owner
                .framework
                .replace(Framework::calling().map(|framework| Shared::new(framework.begin())));
            Ok(())
        } else {
            Framework::check_count()
        }
    }

    /// It has called `commit()` or `rollBack()`.
    pub fn note_transaction_end(&self) {
        if !self.connection.in_transaction() {
            self.state.transaction_owner.framework.take();
        }
    }

    /// The running task must wait for this one's turn to end. If it has raised a framework's count first, this one's commit will
    /// send nothing.
    #[inline(never)]
    pub fn note_waiter(&self) {
        self.state.transaction_owner.framework.peek(|begun| {
            if Framework::calling()
                .is_some_and(|found| found.is_nested_unseen && found.object.address() == begun.address)
            {
                begun.must_end.set(true);
            }
        });
    }
}

impl TaskSession {
    /// Comes just before a statement is sent.
    pub fn check_framework(&self, connection: &Connection, effects: Effects) -> Result<()> {
        if effects.contains(Effects::SAVEPOINT) && !connection.in_transaction() && !connection.begins_implicitly() {
            let problem = "SAVEPOINT in a task that has no transaction. This happens when tasks share a framework's connection \
                object, which counts transactions for all of them and would lose writes";
            return Err(throw("25P01", &format!("{problem}. {REMEDY}")));
        }
        let own = &self.state.transaction_owner.framework;
        if !effects.intersects(Effects::BEGINS | Effects::CHANGES_ROWS) || own.is_some() || connection.in_transaction()
        {
            return Ok(());
        }
        let open = &self.pdo.open_transactions;
        let check = |found: &Framework| {
            let other = open.borrow().get(&found.object.address()).cloned();
            other.map_or(Ok(()), |other| Err(other.refuse_overlap()))
        };
        if !effects.contains(Effects::BEGINS) {
            Framework::check_count()?;
            let is_any_open = !open.borrow().is_empty();
            let nested = is_any_open.then(Framework::calling).flatten().filter(|found| found.is_nested_unseen);
            return nested.as_ref().map_or(Ok(()), check);
        }
        if let Some(found) = Framework::calling() {
            check(&found)?;
            let begun = found.begin();
            let begun = Shared::new(FrameworkTransaction { _object: Some(found.object), ..begun });
            open.borrow_mut().insert(begun.address, begun.clone());
            own.set(begun);
        }
        Ok(())
    }

    /// The framework lowers its count only when the call that ends the transaction has returned.
    pub fn forget_framework_if_done(&self) {
        if self.state.transaction_owner.framework.is_some() && !self.lease().is_in_call() && !self.in_transaction() {
            self.forget_framework();
        }
    }

    pub fn forget_framework(&self) {
        if let Some(begun) = self.state.transaction_owner.framework.take() {
            let entry = self.pdo.open_transactions.borrow_mut().remove(&begun.address);
            drop(entry);
        }
    }

    /// A call has returned, and may have begun or ended the task's transaction.
    pub fn note_fiber(&self) {
        let (owner, transaction) = (&self.state.transaction_owner.fiber, self.lease().transaction());
        if transaction != owner.get().map(|owner| owner.transaction) {
            let current =
                |transaction| OwningFiber { transaction, fiber: ScriptFiber::current(), is_in_loop: is_in_loop() };
            owner.set(transaction.map(current));
        }
    }

    /// A fiber that the transaction's own has started, and is waiting for, is part of it.
    pub fn check_fiber(&self) -> Result<()> {
        let is_current = |owner: &OwningFiber| Some(owner.transaction) == self.lease().transaction();
        let Some(owner) = self.state.transaction_owner.fiber.get().filter(is_current) else { return Ok(()) };
        let is_other = if owner.fiber.is_some() {
            owner.fiber.is_suspended() && (owner.is_in_loop || is_in_loop())
        } else {
            is_in_loop()
        };
        if !is_other {
            return Ok(());
        }
        Err(throw(
            "25001",
            "Another fiber of the event loop has a transaction open on this pooled PDO, and this call would become part of it. \
             Use the driver Async\\Bridge\\Revolt\\Driver, which gives each fiber a transaction of its own",
        ))
    }
}

fn is_in_loop() -> bool {
    ScriptFiber::current().is_some() && is_run_by_revolt()
}

impl FrameworkTransaction {
    #[cold]
    fn refuse_overlap(&self) -> Thrown {
        self.must_end.set(true);
        refuse(&format!(
            "Another task has a transaction open on this {}, which would lose one task's writes",
            self.class
        ))
    }

    /// Its task has ended with the transaction open. That is a failure if the task takes it for committed.
    pub fn abandon(&self) -> Result<()> {
        FrameworkState::with(|state| state.miscounting.borrow_mut().insert(self.address));
        if !self.must_end.get() || !Runtime::task().has_returned.get() {
            return Ok(());
        }
        Err(refuse(&format!(
            "The transaction was rolled back: {} did not commit it, because tasks share it",
            self.class
        )))
    }
}
