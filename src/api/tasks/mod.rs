//! `Async\Task`, and the functions that start tasks, wait for them and stop them.

mod awaiting;
mod bridges;
mod callback_runner;
mod class;
mod groups;
mod inheritance;
mod mapping;
mod signals;
mod turn;

use ext_php_rs::builders::FunctionBuilder;

use super::{duration, scope_body};
use crate::cooperate::configurer;
use crate::globals::isolate;
use crate::runtime::{Kind, Runtime};
use crate::zend::{Args, Array, Result, Value, function, handler, take_object_or_string};

pub fn declare() {
    take_object_or_string("Async\\isolate");
    class::declare();
    awaiting::declare();
    groups::declare();
    callback_runner::declare();
    inheritance::declare();
    turn::declare();
}

pub fn functions() -> impl Iterator<Item = FunctionBuilder<'static>> {
    [
        function("Async\\async(callable $main): mixed", handler!(scope)),
        function("Async\\group(callable $body): mixed", handler!(groups::run)),
        function("Async\\request(callable $fn): mixed", handler!(request)),
        function("Async\\spawn(callable $fn, mixed ...$args): Async\\Task", handler!(spawn)),
        function("Async\\daemon(callable $fn, mixed ...$args): Async\\Task", handler!(daemon)),
        function("Async\\await(Async\\Task $task): mixed", handler!(awaiting::one)),
        function("Async\\awaitAll(Async\\Task ...$tasks): array", handler!(awaiting::values)),
        function("Async\\await_all(iterable $tasks): array", handler!(awaiting::values_and_errors)),
        function("Async\\awaitAllSettled(Async\\Task ...$tasks): array", handler!(awaiting::outcomes)),
        function("Async\\awaitAny(Async\\Task ...$tasks): mixed", handler!(awaiting::first_value)),
        function("Async\\mapConcurrent(iterable $items, callable $fn, int $limit): array", handler!(mapping::values)),
        function("Async\\mapSettled(iterable $items, callable $fn, int $limit): array", handler!(mapping::outcomes)),
        function("Async\\eachConcurrent(iterable $items, callable $fn, int $limit): void", handler!(mapping::each)),
        function("Async\\delay(float $seconds): void", handler!(|args| Runtime::get().sleep(duration(args, 0)?))),
        function("Async\\suspend(): void", handler!(|_| Runtime::with(Runtime::suspend))),
        function("Async\\timeout(float $seconds, callable $fn): mixed", handler!(timeout)),
        function("Async\\shield(callable $fn): mixed", handler!(shield)),
        function("Async\\isolate(mixed $target, string $property, bool $inherit = true): void", handler!(isolate)),
        function("Async\\awaitSignal(int ...$signals): int", handler!(signals::wait_for)),
        function("Async\\shutdownOn(int ...$signals): void", handler!(signals::shut_down_on)),
        function("Async\\dumpOn(int ...$signals): void", handler!(signals::dump_on)),
        function("Async\\tasks(): array", handler!(live_tasks)),
        function("Async\\dump(): string", handler!(|_| Ok(Value::from(&*Runtime::get().dump())))),
        function("Async\\Internal\\configurerOf(object $curlHandle): ?Async\\Task", handler!(configurer_of)),
        function("Async\\Internal\\spawnOrphan(callable $fn): Async\\Task", handler!(spawn_orphan)),
    ]
    .into_iter()
    .chain(bridges::functions())
}

#[inline(always)]
fn spawn(args: Args) -> Result<Value> {
    class::start(
        args,
        #[inline(always)]
        |runtime, job| Ok(runtime.spawn(Kind::User, job)),
    )
}

fn daemon(args: Args) -> Result<Value> {
    class::start(args, |runtime, job| Ok(runtime.spawn_in_background(job)))
}

fn spawn_orphan(args: Args) -> Result<Value> {
    class::start(args, |runtime, job| Ok(runtime.spawn_orphan(job)))
}

fn scope(args: Args) -> Result<Value> {
    let body = scope_body(args, 0)?;
    Runtime::get().group(|_| body.call(&[]))
}

fn request(args: Args) -> Result<Value> {
    scope_body(args, 0)?;
    Runtime::get().scope(|| {
        let object = class::start(args, |runtime, job| Ok(runtime.spawn_apart(job)))?;
        class::outcome(&class::of(&object).expect("it has just been made"))
    })
}

fn timeout(args: Args) -> Result<Value> {
    let (limit, body) = (duration(args, 0)?, scope_body(args, 1)?);
    Runtime::get().timeout(limit, || body.call(&[]))
}

fn shield(args: Args) -> Result<Value> {
    let body = scope_body(args, 0)?;
    Runtime::get().shield_script(|| body.call(&[]))
}

fn live_tasks(_: Args) -> Result<Array> {
    let tasks = Runtime::get().all_tasks().into_iter();
    Ok(tasks.filter(|task| matches!(task.kind, Kind::Main | Kind::User)).map(class::object_of).collect())
}

fn configurer_of(args: Args) -> Result<Value> {
    Ok(configurer(args.value(0)).map_or_else(Value::null, |task| class::lasting_object_of(&task)))
}
