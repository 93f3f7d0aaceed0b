//! Transactions of several tasks on one connection object of Laravel or Doctrine. On a pooled PDO they would overlap, and return as
//! if they had committed.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::pdo::connection::{Begun, Framework};
use crate::zend::{Result, Shared, Thrown, Value};

/// The objects through which a task has a transaction open, by their addresses.
#[derive(Default)]
pub struct Overlaps(RefCell<HashMap<usize, Shared<Claim>>>);

pub struct Claim {
    /// Keeps the address from being used again, until the transaction or its task ends.
    object: Value,
    pub begun: Begun,
}

#[cold]
fn refuse(claim: &Claim) -> Thrown {
    claim.begun.must_end.set(true);
    let class = claim.object.type_name();
    crate::pdo::connection::frameworks::refuse(&format!(
        "Another task has a transaction open on this {class}, which would lose one task's writes"
    ))
}

impl Overlaps {
    fn claim_on(&self, object: &Value) -> Option<Shared<Claim>> {
        self.0.borrow().get(&object.address()).cloned()
    }

    /// A task that has no transaction is about to begin one.
    pub fn begin(&self) -> Result<Option<Shared<Claim>>> {
        let Some(framework) = Framework::calling() else { return Ok(None) };
        if let Some(other) = self.claim_on(&framework.object) {
            return Err(refuse(&other));
        }
        let claim = Shared::new(Claim { begun: framework.begin(), object: framework.object });
        self.0.borrow_mut().insert(claim.begun.address, claim.clone());
        Ok(Some(claim))
    }

    /// A task that has no transaction is about to write.
    #[inline]
    pub fn check_write(&self) -> Result<()> {
        Framework::check_count()?;
        if self.0.borrow().is_empty() {
            return Ok(());
        }
        let nested = Framework::calling().filter(|framework| framework.is_nested_unseen);
        nested.and_then(|framework| self.claim_on(&framework.object)).map_or(Ok(()), |other| Err(refuse(&other)))
    }

    pub fn end(&self, claim: &Claim) {
        let entry = self.0.borrow_mut().remove(&claim.begun.address);
        drop(entry);
    }
}
