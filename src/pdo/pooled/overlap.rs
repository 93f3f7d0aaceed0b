//! Tasks that share one connection object of Laravel or Doctrine.
//!
//! Such an object counts open transactions for all tasks together, and commits only when the count is one. Transactions that
//! overlap on it would therefore return as if they had committed. We recognise the two classes among the callers, and throw.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use crate::globals::is_isolated;
use crate::pdo::ffi::throw;
use crate::zend::{Result, Shared, Thrown, Value, visit_callers};

const LARAVEL: &[u8] = b"Illuminate\\Database\\Connection";
const DOCTRINE: &[u8] = b"Doctrine\\DBAL\\Connection";
/// How many frames may lie between such an object and PDO, with room for Doctrine's middlewares.
const DEPTH: usize = 24;

pub const REMEDY: &str = "Give each task its own such object over this pooled PDO, as Async\\Bridge does";

/// The objects through which a task has a transaction open, by their addresses.
#[derive(Default)]
pub struct Overlaps(RefCell<HashMap<usize, Shared<Claim>>>);

pub struct Claim {
    /// Keeps the address from being used again, until the transaction or its task ends.
    object: Value,
    /// The framework was to end the transaction, or another task has changed its count.
    must_end: Cell<bool>,
}

#[derive(Default)]
struct Framework {
    object: Option<Value>,
    /// The call comes from the method that commits after its callback.
    is_managed: bool,
    /// Doctrine nests transactions without sending anything, unless it is told to use savepoints.
    is_nested_unseen: bool,
}

fn calling_framework() -> Framework {
    let mut found = Framework::default();
    visit_callers(DEPTH, |caller| {
        if matches!(caller.class, LARAVEL | DOCTRINE) {
            if found.object.is_none() {
                found.object = Some(caller.this());
                found.is_nested_unseen =
                    caller.class == DOCTRINE && caller.integer("transactionNestingLevel") > Some(1);
            }
            found.is_managed |= matches!(caller.method, b"transaction" | b"transactional");
        }
    });
    // The bridge makes such an object count for each task.
    found
        .object
        .take_if(|object| ["transactions", "transactionNestingLevel"].iter().any(|count| is_isolated(object, count)));
    found
}

#[cold]
fn refuse(claim: &Claim) -> Thrown {
    claim.must_end.set(true);
    let class = claim.object.type_name();
    throw(
        "25001",
        &format!("Another task has a transaction open on this {class}, which would lose one task's writes. {REMEDY}"),
    )
}

impl Overlaps {
    fn claim_on(&self, object: &Value) -> Option<Shared<Claim>> {
        self.0.borrow().get(&object.address()).cloned()
    }

    /// A task that has no transaction is about to begin one.
    pub fn begin(&self) -> Result<Option<Shared<Claim>>> {
        let Framework { object: Some(object), is_managed, .. } = calling_framework() else { return Ok(None) };
        if let Some(other) = self.claim_on(&object) {
            return Err(refuse(&other));
        }
        let claim = Shared::new(Claim { object, must_end: is_managed.into() });
        self.0.borrow_mut().insert(claim.object.address(), claim.clone());
        Ok(Some(claim))
    }

    /// A task that has no transaction is about to write.
    #[inline]
    pub fn check_write(&self) -> Result<()> {
        if self.0.borrow().is_empty() {
            return Ok(());
        }
        let framework = calling_framework();
        let other = framework.object.filter(|_| framework.is_nested_unseen).and_then(|object| self.claim_on(&object));
        other.map_or(Ok(()), |other| Err(refuse(&other)))
    }

    pub fn end(&self, claim: &Claim) {
        let entry = self.0.borrow_mut().remove(&claim.object.address());
        drop(entry);
    }
}

impl Claim {
    /// Its task has returned with the transaction open.
    pub fn check_forgotten(&self) -> Result<()> {
        if !self.must_end.get() {
            return Ok(());
        }
        let class = self.object.type_name();
        Err(throw(
            "25001",
            &format!("The transaction was rolled back: {class} did not commit it, because tasks share it. {REMEDY}"),
        ))
    }
}
