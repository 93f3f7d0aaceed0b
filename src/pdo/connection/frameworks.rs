//! The connection objects of Laravel and Doctrine, which we recognise among the callers.
//!
//! Such an object counts open transactions for all tasks together, and commits only when the count is one. It also connects at
//! its first use, which several tasks can do at once. Where sharing it would commit or lose a write unseen, we throw.

use std::cell::{Cell, RefCell};

use foldhash::HashSet;

use crate::globals::is_isolated;
use crate::pdo::ffi::throw;
use crate::runtime::{Runtime, Task};
use crate::zend::{Result, Shared, Thrown, Value, exception, request_local, visit_callers};

const LARAVEL: &[u8] = b"Illuminate\\Database\\Connection";
const DOCTRINE: &[u8] = b"Doctrine\\DBAL\\Connection";
const COUNTS: [&str; 2] = ["transactions", "transactionNestingLevel"];
/// How many frames may lie between such an object and PDO, with room for Doctrine's middlewares.
const DEPTH: usize = 24;

const REMEDY: &str = "Give each task its own such object, or set this one up as Async\\Bridge does: with 'pool' in Laravel, and \
    with wrapper_class in Doctrine";

/// The object through which the running call has come.
pub struct Framework {
    pub object: Value,
    /// The call comes from the method that commits after its callback.
    is_managed: bool,
    /// The call comes from the method that begins a transaction, or nests one.
    is_beginning: bool,
    /// Doctrine nests transactions without sending anything, unless it is told to use savepoints.
    pub is_nested_unseen: bool,
    /// It counts a transaction as open, in whichever task.
    is_in_transaction: bool,
    /// It will replace its connection with the one that is being made.
    is_connecting: bool,
}

/// A transaction that a task has begun through such an object.
pub struct Begun {
    pub address: usize,
    class: String,
    /// The framework was to end the transaction, or another task has changed its count.
    pub must_end: Cell<bool>,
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
struct Watch {
    /// Those that still count a transaction which has ended with its task.
    miscounting: RefCell<HashSet<usize>>,
    connecting: RefCell<Vec<Connect>>,
    /// Those through which a task is beginning a transaction meanwhile.
    beginning: RefCell<Vec<usize>>,
}
request_local!(Watch);

#[cold]
pub fn refuse(problem: &str) -> Thrown {
    throw("25001", &format!("{problem}. {REMEDY}"))
}

impl Framework {
    /// `None` also for an object that the bridge makes count for each task.
    pub fn calling() -> Option<Self> {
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
    pub fn begin(&self) -> Begun {
        let address = self.object.address();
        Watch::with_existing(|watch| watch.miscounting.borrow_mut().remove(&address));
        Begun { address, class: self.object.type_name(), must_end: self.is_managed.into() }
    }

    /// A task that has no transaction is about to write.
    #[inline]
    pub fn check_count() -> Result<()> {
        let is_miscounting = |address| Watch::with(|watch| watch.miscounting.borrow().contains(&address));
        if Watch::with_existing(|watch| watch.miscounting.borrow().is_empty()) != Some(false) {
            return Ok(());
        }
        let found = Self::calling().filter(|found| found.is_in_transaction && is_miscounting(found.object.address()));
        found.map_or(Ok(()), |found| Err(found.refuse_stray_write()))
    }

    /// A task that has no transaction is about to make a savepoint.
    pub fn check_savepoint(own: Option<usize>) -> Result<()> {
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
        Watch::with(|watch| watch.connecting.borrow_mut().push(connect));
    }

    #[inline]
    fn may_be_connecting() -> bool {
        Watch::with_existing(|watch| watch.connecting.borrow().is_empty()) == Some(false)
    }

    /// Runs `beginTransaction()`. Laravel counts a transaction only afterwards.
    #[inline]
    pub fn beginning<T>(body: impl FnOnce() -> T) -> T {
        let address = Self::may_be_connecting().then(Self::calling).flatten().map(|found| found.object.address());
        let Some(address) = address else { return body() };
        let (watch, task) = (Watch::get(), Runtime::task());
        for connect in watch.connecting.borrow_mut().iter_mut() {
            connect.is_overtaken |= connect.address == address && !connect.task.is(&task);
        }
        watch.beginning.borrow_mut().push(address);
        let outcome = body();
        let mut beginning = watch.beginning.borrow_mut();
        beginning.iter().position(|other| *other == address).map(|own| beginning.swap_remove(own));
        outcome
    }

    /// A call has waited, and may be the last before the object replaces its connection.
    #[inline]
    pub fn check_connect() -> Result<()> {
        if Self::may_be_connecting() { Self::check_own_connect() } else { Ok(()) }
    }

    #[cold]
    fn check_own_connect() -> Result<()> {
        // The call itself may have thrown.
        exception::check()?;
        let (watch, task) = (Watch::get(), Runtime::task());
        let found = Self::calling().filter(|found| found.is_connecting);
        let address = found.as_ref().map(|found| found.object.address());
        let is_over = |one: &mut Connect| one.task.is_done() || one.task.is(&task) && Some(one.address) != address;
        let _over: Vec<_> = watch.connecting.borrow_mut().extract_if(.., is_over).collect();
        let is_overtaken = watch.connecting.borrow().iter().any(|one| one.task.is(&task) && one.is_overtaken);
        let is_at_stake =
            |found: &Self| found.is_in_transaction || watch.beginning.borrow().contains(&found.object.address());
        found.filter(|found| is_overtaken && is_at_stake(found)).map_or(Ok(()), |found| {
            let class = found.object.type_name();
            Err(refuse(&format!("Another task has connected this {class} meanwhile, and has a transaction open on it")))
        })
    }
}

impl Begun {
    /// Its task has ended with the transaction open. That is a failure if the task takes it for committed.
    pub fn abandon(&self) -> Result<()> {
        Watch::with(|watch| watch.miscounting.borrow_mut().insert(self.address));
        if !self.must_end.get() || !Runtime::task().has_returned.get() {
            return Ok(());
        }
        Err(refuse(&format!(
            "The transaction was rolled back: {} did not commit it, because tasks share it",
            self.class
        )))
    }
}
