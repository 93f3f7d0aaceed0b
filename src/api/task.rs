//! `Async\Task` and the functions that work with tasks.

use ext_php_rs::builders::FunctionBuilder;

use super::duration;
use crate::runtime::{Job, Kind, Runtime, Task};
use crate::zend::{
    Args, Array, Class, Exception, Native, NativeClass, Result, Shared, Tracer, Value, WeakObject, exception, function,
    handler,
};

static TASK: NativeClass<Task> = NativeClass::named("Async\\Task");
static TRAVERSABLE: Class = Class::named("Traversable");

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
}

pub fn declare() {
    TASK.register(|class| {
        class
            .method("static current(): Async\\Task", handler!(current))
            .method("await(): mixed", handler!(|args| outcome(&TASK.this(args)?)))
            .method("cancel(): void", handler!(|args| Ok(Runtime::get().cancel(&TASK.this(args)?))))
            .method("isDone(): bool", handler!(|args| Ok(TASK.this(args)?.is_done())))
            .method("getId(): int", handler!(|args| Ok(TASK.this(args)?.id)))
    });
}

pub fn functions() -> [FunctionBuilder<'static>; 10] {
    [
        function("Async\\async(callable $main): mixed", handler!(scope)),
        function("Async\\spawn(callable $fn, mixed ...$args): Async\\Task", handler!(spawn)),
        function("Async\\await(Async\\Task $task): mixed", handler!(|args| outcome(&task_argument(args, 0)?))),
        function("Async\\awaitAll(Async\\Task ...$tasks): array", handler!(await_values)),
        function("Async\\await_all(iterable $tasks): array", handler!(await_outcomes)),
        function("Async\\delay(float $seconds): void", handler!(|args| Runtime::get().sleep(duration(args, 0)?))),
        function("Async\\suspend(): void", handler!(|_| Runtime::get().suspend())),
        function("Async\\timeout(float $seconds, callable $fn): mixed", handler!(timeout)),
        function("Async\\shield(callable $fn): mixed", handler!(shield)),
        function("Async\\dump(): string", handler!(|_| Ok(Value::from(&*Runtime::get().dump())))),
    ]
}

#[inline(always)]
fn object_of(task: Shared<Task>) -> Value {
    task.object.get().unwrap_or_else(|| {
        let object = TASK.wrap(task.clone());
        task.object.set(&object);
        object
    })
}

#[inline]
fn task_argument(args: Args, position: usize) -> Result<Shared<Task>> {
    TASK.unwrap(args.value(position)).ok_or_else(|| args.type_error(position, TASK.name))
}

#[inline(always)]
fn outcome(task: &Shared<Task>) -> Result<Value> {
    if !task.is_done() {
        Runtime::get().join_one(task)?;
    }
    task.observe().map_err(Exception::throw)
}

fn current(_: Args) -> Result<Value> {
    let task = Runtime::get().current();
    let object = object_of(task.clone());
    task.kept.set(object.clone());
    Ok(object)
}

fn spawn(args: Args) -> Result<Value> {
    let job = Job::Script(args.callable(0)?, args.rest(1));
    Ok(object_of(Runtime::get().spawn(Kind::User, job)))
}

fn scope(args: Args) -> Result<Value> {
    let body = args.callable(0)?;
    Runtime::get().scope(|| body.call(&[]))
}

fn timeout(args: Args) -> Result<Value> {
    let (limit, body) = (duration(args, 0)?, args.callable(1)?);
    Runtime::get().timeout(limit, || body.call(&[]))
}

fn shield(args: Args) -> Result<Value> {
    let body = args.callable(0)?;
    Runtime::get().shield(|| body.call(&[]))
}

fn await_values(args: Args) -> Result<Array> {
    let check = |(position, (_, value)): (usize, (Value, Value))| {
        let problem = || format!("must be of type {}, {} given", TASK.name, value.type_name());
        TASK.unwrap(&value).ok_or_else(|| args.error(&exception::TYPE_ERROR, position, &problem()))
    };
    let tasks = Shared::new(args.rest(0).entries().enumerate().map(check).collect::<Result<Vec<_>>>()?);
    Runtime::get().join_all_or_cancel(&tasks)?;
    tasks.iter().map(outcome).collect()
}

fn await_outcomes(args: Args) -> Result<Array> {
    let input = args.value(0);
    if !input.is_array() && !input.is_a(&TRAVERSABLE) {
        return Err(args.type_error(0, "Traversable|array"));
    }
    let mut objects = Array::new();
    let mut count = 0;
    input.for_each(|key, value| {
        if !value.is_a(&TASK) {
            return Err(args.error(
                &exception::TYPE_ERROR,
                0,
                &format!("must contain only Async\\Task objects, {} given", value.type_name()),
            ));
        }
        if !key.is_long() && !key.is_string() {
            return Err(args.error(
                &exception::TYPE_ERROR,
                0,
                &format!("must have only int and string keys, {} given", key.type_name()),
            ));
        }
        objects.set(&key, value);
        count += 1;
        // One outcome would hide the other.
        if objects.len() < count { Err(args.value_error(0, "must not yield the same key twice")) } else { Ok(()) }
    })?;
    let objects = Value::from(objects);
    let tasks = || objects.entries().filter_map(|(key, object)| Some((key, TASK.unwrap(&object)?)));
    Runtime::get().join_all(tasks().map(|(_, task)| task).collect())?;
    let (mut results, mut errors) = (Array::new(), Array::new());
    for (key, task) in tasks() {
        match task.observe() {
            Ok(value) => results.set(&key, value),
            Err(error) => errors.set(&key, error.value().clone()),
        }
    }
    Ok([results, errors].into_iter().collect())
}
