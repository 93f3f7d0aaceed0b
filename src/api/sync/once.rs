//! `Async\Once`.

use super::outcome::StoredOutcome;
use crate::runtime::{CANCELLED, Lock, Runtime};
use crate::zend::{Args, Array, Exception, Native, NativeClass, Result, Shared, Tracer, Value, exception, handler};

static ONCE: NativeClass<Once> = NativeClass::named("Async\\Once");

struct Once {
    lock: Shared<Lock>,
    outcome: StoredOutcome,
}

impl Native for Once {
    fn class() -> &'static NativeClass<Self> {
        &ONCE
    }

    fn free(this: Shared<Self>) {
        this.outcome.clear();
    }

    fn trace(&self, tracer: &Tracer) {
        self.outcome.trace(tracer);
    }

    fn show(&self) -> Array {
        Array::new().with("hasRun", self.outcome.is_known()).with("waiting", self.lock.waiters())
    }
}

pub fn declare() {
    ONCE.register(|class| {
        class
            .method("__construct()", handler!(construct))
            .method("run(callable $fn): mixed", handler!(run))
            .method("hasRun(): bool", handler!(|args| Ok(ONCE.this(args)?.outcome.is_known())))
    });
}

fn construct(args: Args) -> Result<()> {
    ONCE.construct(args, || Shared::new(Once { lock: Lock::new("an Async\\Once"), outcome: StoredOutcome::default() }))
}

/// A library may have wrapped the cancellation in an exception of its own, so no failure of a cancelled task is kept.
fn run(args: Args) -> Result<Value> {
    let (once, body, runtime) = (ONCE.this(args)?, args.callable(0)?, Runtime::get());
    let is_interruption =
        |thrown: &Exception| thrown.is_exit() || thrown.value().is_a(&CANCELLED) || runtime.must_stop();
    let first = || {
        let outcome = exception::catch(body.call(&[]));
        if !outcome.as_ref().is_err_and(is_interruption) {
            once.outcome.set(outcome.clone());
        }
        outcome.map_err(Exception::throw)
    };
    once.outcome
        .get()
        .unwrap_or_else(|| Lock::holding(&once.lock, &runtime, || once.outcome.get().unwrap_or_else(first)))
}
