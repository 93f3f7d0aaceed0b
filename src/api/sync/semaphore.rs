//! `Async\Semaphore`.

use std::cell::Cell;

use crate::api::count;
use crate::runtime::{Answer, Runtime, Wait, WaitQueue};
use crate::zend::{Args, Array, Native, NativeClass, Result, Shared, Thrown, Value, exception, handler};

static SEMAPHORE: NativeClass<Semaphore> = NativeClass::named("Async\\Semaphore");

struct Semaphore {
    runtime: Shared<Runtime>,
    permits: usize,
    available: Cell<usize>,
    queue: WaitQueue,
}

impl Native for Semaphore {
    fn class() -> &'static NativeClass<Self> {
        &SEMAPHORE
    }

    fn show(&self) -> Array {
        Array::new()
            .with("permits", self.permits)
            .with("available", self.available.get())
            .with("waiting", self.queue.len())
    }
}

pub fn declare() {
    SEMAPHORE.register(|class| {
        class
            .method("__construct(int $permits)", handler!(construct))
            .method("acquire(): void", handler!(|args| SEMAPHORE.with_this(args, Semaphore::acquire)))
            .method("release(): void", handler!(|args| SEMAPHORE.with_this(args, Semaphore::release)))
            .method("available(): int", handler!(|args| Ok(SEMAPHORE.this(args)?.available.get())))
            .method("withPermit(callable $fn): mixed", handler!(with_permit))
    });
}

fn construct(args: Args) -> Result<()> {
    let permits = count::<1>(args, 0)?;
    SEMAPHORE.construct(args, || {
        Shared::new(Semaphore {
            runtime: Runtime::get(),
            permits,
            available: permits.into(),
            queue: WaitQueue::default(),
        })
    })
}

fn with_permit(args: Args) -> Result<Value> {
    let (semaphore, body) = (SEMAPHORE.this(args)?, args.callable(0)?);
    semaphore.acquire()?;
    let outcome = body.call_as_body(None);
    semaphore.release().and(outcome)
}

#[cold]
fn none_is_taken() -> Thrown {
    exception::LOGIC.throw("Cannot release a permit of an Async\\Semaphore, because none is taken")
}

impl Semaphore {
    #[inline(always)]
    fn acquire(&self) -> Result<()> {
        let Some(left) = self.available.get().checked_sub(1) else { return self.wait() };
        self.available.set(left);
        Ok(())
    }

    #[inline(never)]
    fn wait(&self) -> Result<()> {
        self.queue
            .wait(&self.runtime, Wait::Queue("a permit of a semaphore"), Value::null(), || self.pass_on())
            .map(drop)
    }

    #[inline(always)]
    fn release(&self) -> Result<()> {
        if self.available.get() == self.permits {
            return Err(none_is_taken());
        }
        if self.queue.is_empty() {
            self.available.update(|available| available + 1)
        } else {
            self.pass_on()
        }
        Ok(())
    }

    #[inline(never)]
    fn pass_on(&self) {
        if self.queue.answer(&self.runtime, Answer::Granted).is_none() {
            self.available.update(|available| self.permits.min(available + 1));
        }
    }
}
