//! `Async\Mutex`.

use crate::runtime::{Lock, Runtime};
use crate::zend::{Args, Array, Native, NativeClass, Result, Shared, Value, exception, handler};

static MUTEX: NativeClass<Mutex> = NativeClass::named("Async\\Mutex");

struct Mutex(Shared<Lock>);

impl Native for Mutex {
    fn class() -> &'static NativeClass<Self> {
        &MUTEX
    }

    fn show(&self) -> Array {
        Array::new().with("holder", self.0.holder().map(|holder| holder.id)).with("waiting", self.0.waiters())
    }
}

pub fn declare() {
    MUTEX.register(|class| {
        class
            .method(
                "__construct()",
                handler!(|args| MUTEX.construct(args, || Shared::new(Mutex(Lock::new("an Async\\Mutex"))))),
            )
            .method("lock(): void", handler!(|args| Lock::take(&MUTEX.this(args)?.0, &Runtime::get())))
            .method("tryLock(): bool", handler!(|args| Ok(MUTEX.this(args)?.0.try_take(&Runtime::task()))))
            .method("unlock(): void", handler!(unlock))
            .method("isLocked(): bool", handler!(|args| Ok(MUTEX.this(args)?.0.holder().is_some())))
            .method("withLock(callable $fn): mixed", handler!(with_lock))
    });
}

/// Any task may unlock what an ended one has left locked.
fn unlock(args: Args) -> Result<()> {
    let (mutex, runtime) = (MUTEX.this(args)?, Runtime::get());
    let reason = match mutex.0.holder() {
        Some(holder) if holder.id == runtime.current_id() || holder.is_done() => {
            mutex.0.release(&runtime);
            return Ok(());
        }
        Some(holder) => format!("task #{} holds it", holder.id),
        None => "it is not locked".to_owned(),
    };
    Err(exception::LOGIC.throw(format!("Cannot unlock an Async\\Mutex, because {reason}")))
}

fn with_lock(args: Args) -> Result<Value> {
    let (mutex, body) = (MUTEX.this(args)?, args.callable(0)?);
    Lock::holding(&mutex.0, &Runtime::get(), || body.call_as_body(None))
}
