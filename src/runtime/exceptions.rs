//! The exceptions that a wait can throw.

use crate::zend::{Class, exception};

pub static CANCELLED: Class = Class::named("Async\\CancelledException");
pub static TIMEOUT: Class = Class::named("Async\\TimeoutException");
pub static DEADLOCK: Class = Class::named("Async\\DeadlockException");

pub(super) fn declare() {
    CANCELLED.declare_subclass(&exception::ERROR);
    TIMEOUT.declare_subclass(&exception::RUNTIME);
    DEADLOCK.declare_subclass(&exception::RUNTIME);
}
