//! `Async\Task`, and `Async\Settled`, which says how one has ended.

use crate::api::duration;
use crate::pool::seconds;
use crate::runtime::{CANCELLED, Job, Runtime, TIMEOUT, Task};
use crate::zend::{
    Args, Array, Exception, Field, Native, NativeClass, Record, Result, Shared, Tracer, Value, WeakObject, exception,
    frames::Frame, handler,
};

pub static TASK: NativeClass<Task> = NativeClass::named("Async\\Task");
static SETTLED: Record<3> = Record::named(
    "Async\\Settled",
    [("ok", Field::Bool), ("value", Field::Mixed), ("error", Field::ObjectOrNull("Throwable"))],
);

impl Native for Task {
    fn class() -> &'static NativeClass<Self> {
        &TASK
    }

    #[inline]
    fn weak_object(&self) -> Option<&WeakObject> {
        Some(&self.object)
    }

    #[inline]
    fn free(this: Shared<Self>) {
        Task::release_object(this);
    }

    fn trace(&self, tracer: &Tracer) {
        Task::trace(self, tracer);
    }

    fn show(&self) -> Array {
        let shown = Array::new().with("id", self.id).with("name", self.label());
        shown.with("spawnedAt", self.origin().as_deref()).with("state", &*self.activity())
    }
}

pub fn declare() {
    SETTLED.declare();
    TASK.register(|class| {
        class
            .method("static current(): Async\\Task", handler!(|_| Ok(lasting_object_of(&Runtime::task()))))
            .method("await(): mixed", handler!(|args| outcome(&TASK.this(args)?)))
            .method("cancel(): void", handler!(|args| TASK.this(args).map(|task| Runtime::get().cancel(&task))))
            .method("isDone(): bool", handler!(|args| Ok(TASK.this(args)?.is_done())))
            .method("getId(): int", handler!(|args| Ok(TASK.this(args)?.id)))
            .method("join(): Async\\Settled", handler!(|args| settled(&TASK.this(args)?)))
            .method("awaitWithin(float $seconds): mixed", handler!(await_within))
            .method("named(string $name): Async\\Task", handler!(named))
            .method("getName(): ?string", handler!(|args| Ok(TASK.this(args)?.label())))
            .method("getTrace(): array", handler!(trace))
    });
}

#[inline(always)]
pub fn object_of(task: Shared<Task>) -> Value {
    task.object.get().unwrap_or_else(|| TASK.wrap(task))
}

#[inline]
pub fn of(object: &Value) -> Option<Shared<Task>> {
    TASK.unwrap(object)
}

/// For a call whose arguments are a callable and its arguments.
#[inline(always)]
pub fn start(args: Args, spawn: impl FnOnce(&Runtime, Job) -> Result<Shared<Task>>) -> Result<Value> {
    let (callable, arguments) = (args.callable(0)?, args.rest(1));
    Runtime::with(
        #[inline(always)]
        |runtime| {
            runtime.prepare_spawn()?;
            spawn(runtime, Job::Script(callable, arguments)).map(object_of)
        },
    )
}

#[inline(always)]
pub fn outcome(task: &Shared<Task>) -> Result<Value> {
    if !task.is_done() {
        Runtime::get().join_one(task)?;
    }
    task.observe().map_err(Exception::throw)
}

pub fn settled(task: &Shared<Task>) -> Result<Value> {
    Runtime::get().join_one(task)?;
    SETTLED.make(match task.observe() {
        Ok(value) => [true.into(), value, Value::null()],
        Err(error) => [false.into(), Value::null(), error.value().clone()],
    })
}

/// The object of a live task, which then stays the same until the task ends.
pub fn lasting_object_of(task: &Shared<Task>) -> Value {
    let object = object_of(task.clone());
    task.kept.set(object.clone());
    object
}

/// A task that has ended just as the time was up counts as in time.
fn await_within(args: Args) -> Result<Value> {
    let (task, limit, runtime) = (TASK.this(args)?, duration(args, 0)?, Runtime::get());
    match exception::catch(runtime.timeout(limit, || runtime.join_one(&task))) {
        Err(thrown) if !thrown.value().is_a(&TIMEOUT) => return Err(thrown.throw()),
        _ if task.is_done() => return outcome(&task),
        _ => runtime.cancel_and_join(&task)?,
    }
    // What it has returned or thrown in spite of that says whether its work is done.
    match task.observe() {
        Err(cause) if cause.value().is_a(&CANCELLED) => {
            let timeout = TIMEOUT.exception(format!("{} did not end within {} s", task.name(), seconds(limit)));
            timeout.chain(cause);
            Err(timeout.throw())
        }
        outcome => outcome.map_err(Exception::throw),
    }
}

fn named(args: Args) -> Result<Value> {
    TASK.this(args)?.set_label(args.string(0)?);
    Ok(Value::clone(&args.this()))
}

/// As `debug_backtrace()` without arguments. The texts are copied first, because making values can run the collector.
fn trace(args: Args) -> Result<Array> {
    let task = TASK.this(args)?;
    let copy = |frame: Frame| {
        let site = frame.site().map(|(file, line)| (file.to_vec(), i64::from(line)));
        (site, frame.function().to_vec(), frame.class().map(|(class, operator)| (class.to_vec(), operator)))
    };
    let own_call = usize::from(Runtime::task().is(&task));
    let calls: Vec<_> = task.with_frames(|frames| frames.skip(own_call).map(copy).collect());
    let entries = calls.into_iter().map(|(site, function, class)| {
        let entry = site
            .into_iter()
            .fold(Array::new(), |entry, (file, line)| entry.with("file", Value::bytes(&file)).with("line", line));
        let entry = entry.with("function", Value::bytes(&function));
        class
            .into_iter()
            .fold(entry, |entry, (class, operator)| entry.with("class", Value::bytes(&class)).with("type", operator))
    });
    Ok(entries.collect())
}
