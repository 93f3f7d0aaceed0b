//! `Async\Deferred`.

use super::outcome::StoredOutcome;
use crate::runtime::{Answer, Runtime, Wait, WaitQueue};
use crate::zend::{Args, Array, Exception, Native, NativeClass, Result, Shared, Tracer, Value, exception, handler};

static DEFERRED: NativeClass<Deferred> = NativeClass::named("Async\\Deferred");

#[derive(Default)]
struct Deferred {
    outcome: StoredOutcome,
    queue: WaitQueue,
}

impl Native for Deferred {
    fn class() -> &'static NativeClass<Self> {
        &DEFERRED
    }

    fn free(this: Shared<Self>) {
        this.outcome.clear();
    }

    fn trace(&self, tracer: &Tracer) {
        self.outcome.trace(tracer);
    }

    fn show(&self) -> Array {
        Array::new().with("done", self.outcome.is_known()).with("waiting", self.queue.len())
    }
}

pub fn declare() {
    DEFERRED.register(|class| {
        class
            .method("__construct()", handler!(|args| DEFERRED.construct(args, || Shared::new(Deferred::default()))))
            .method(
                "complete(mixed $value = null): void",
                handler!(|args| settle(args, Ok(args.get(0).cloned().into()))),
            )
            .method("fail(Throwable $error): void", handler!(fail))
            .method("await(): mixed", handler!(wait))
            .method("isDone(): bool", handler!(|args| Ok(DEFERRED.this(args)?.outcome.is_known())))
    });
}

fn fail(args: Args) -> Result<()> {
    settle(args, Err(Exception::of(args.value(0)).ok_or_else(|| args.type_error(0, "Throwable"))?))
}

fn settle(args: Args, outcome: std::result::Result<Value, Exception>) -> Result<()> {
    let deferred = DEFERRED.this(args)?;
    if deferred.outcome.is_known() {
        return Err(exception::LOGIC.throw("This Async\\Deferred has been completed already"));
    }
    deferred.outcome.set(outcome);
    if !deferred.queue.is_empty() {
        deferred.queue.answer_all(&Runtime::get(), Answer::Granted);
    }
    Ok(())
}

fn wait(args: Args) -> Result<Value> {
    let deferred = DEFERRED.this(args)?;
    loop {
        if let Some(outcome) = deferred.outcome.get() {
            return outcome;
        }
        deferred.queue.wait(&Runtime::get(), Wait::News("a Deferred"), Value::null(), || ())?;
    }
}
