//! What marks a call that may wait, and the wait for a turn.

use crate::pdo::ffi::throw;
use crate::runtime::{Gate, Task};
use crate::turn::Precedence;
use crate::zend::{Result, Shared};

/// The result of a call that may wait. Other tasks may have run meanwhile, so what was checked before it may not hold after.
pub type Waited<T> = Result<T>;

/// What a call into a driver has returned.
pub trait Reply {
    fn is_success(&self) -> bool;
}

impl Reply for bool {
    fn is_success(&self) -> bool {
        *self
    }
}

impl<T> Reply for Option<T> {
    fn is_success(&self) -> bool {
        self.is_some()
    }
}

impl Reply for Result<bool> {
    fn is_success(&self) -> bool {
        matches!(self, Ok(true))
    }
}

/// As `Gate::enter`, where a wait that would be in vain is a `PDOException`.
#[inline]
pub fn enter_gate(gate: &Gate, task: &Shared<Task>, precedence: Precedence, what: &'static str) -> Waited<()> {
    match gate.obstacle(what) {
        Some(obstacle) => Err(throw("HY000", &obstacle)),
        None => gate.enter(task, precedence, what),
    }
}
