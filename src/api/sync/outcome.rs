//! A value or a failure, kept for all who ask.

use crate::zend::{Exception, Result, Slot, Tracer, Value};

#[derive(Default)]
pub struct StoredOutcome(Slot<std::result::Result<Value, Exception>>);

impl StoredOutcome {
    pub fn is_known(&self) -> bool {
        self.0.is_some()
    }

    pub fn set(&self, outcome: std::result::Result<Value, Exception>) {
        self.0.set(outcome);
    }

    /// A failure is thrown.
    pub fn get(&self) -> Option<Result<Value>> {
        self.0.get().map(|outcome| outcome.map_err(Exception::throw))
    }

    pub fn trace(&self, tracer: &Tracer) {
        self.0.peek(|outcome| tracer.add(outcome.as_ref().unwrap_or_else(Exception::value)));
    }

    pub fn clear(&self) {
        self.0.take();
    }
}
