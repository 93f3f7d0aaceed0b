//! `Async\Internal\CallbackRunner`, which only the bridge's event loop uses.

use std::io;

use libc::{POLLIN, POLLOUT, pollfd};

use super::class::object_of;
use crate::api::duration;
use crate::runtime::{CallbackRunner, Runtime, now, system};
use crate::zend::{
    Args, Array, Native, NativeClass, Result, Shared, Value, exception, handler, recursion::is_traversing,
};

static RUNNER: NativeClass<CallbackRunner> = NativeClass::named("Async\\Internal\\CallbackRunner");

impl Native for CallbackRunner {
    fn class() -> &'static NativeClass<Self> {
        &RUNNER
    }
}

pub fn declare() {
    RUNNER.register(|class| {
        class
            .method("__construct()", handler!(|args| RUNNER.construct(args, || Shared::new(CallbackRunner::default()))))
            .method("wake(callable $body): void", handler!(wake))
            .method("isRunner(): bool", handler!(|args| ask(args, CallbackRunner::is_runner)))
            .method("isFresh(): bool", handler!(|args| Ok(ask(args, CallbackRunner::is_fresh)? && !is_traversing())))
            .method("isOver(): bool", handler!(|args| ask(args, CallbackRunner::is_over)))
            .method("countBusy(): int", handler!(|args| ask(args, CallbackRunner::count_busy)))
            .method("pause(): void", handler!(|args| ask(args, CallbackRunner::pause)?))
            .method("sleep(array $readers, array $writers, float $seconds, bool $isIdle): void", handler!(sleep))
            .method("waitForResume(callable $wait): mixed", handler!(wait_for_resume))
            .method("static ready(array $readers, array $writers): array", handler!(ready))
            .method("static spawnHelper(callable $fn): Async\\Task", handler!(spawn_helper))
            .method("static taskId(): int", handler!(|_| Ok(Runtime::with(Runtime::current_id))))
            .method("static isEngaged(): bool", handler!(|_| Ok(Runtime::task().is_engaged() || is_traversing())))
            .method("static isScriptOver(): bool", handler!(|_| Ok(Runtime::with(Runtime::is_draining))))
    });
}

#[inline(always)]
fn ask<T>(args: Args, question: impl FnOnce(&CallbackRunner, &Runtime) -> T) -> Result<T> {
    RUNNER.with_this(args, |runner| Ok(Runtime::with(|runtime| question(runner, runtime))))
}

fn wake(args: Args) -> Result<()> {
    Runtime::with(Runtime::run_spawn_hooks)?;
    CallbackRunner::wake(&RUNNER.this(args)?, &Runtime::get(), args.callable(0)?);
    Ok(())
}

/// The streams of the first two arguments. One from which PHP has read ahead is marked as ready.
fn descriptors(args: Args) -> Result<Vec<pollfd>> {
    let describe = |events, stream: Value| {
        let Some((fd, has_buffered)) = stream.pollable_descriptor() else {
            let remedy = "Cancel a stream's callbacks before you close it";
            return Err(exception::ERROR
                .throw(format!("The event loop watches a stream that is closed or has no descriptor. {remedy}")));
        };
        Ok(pollfd { fd, events, revents: if has_buffered { events & POLLIN } else { 0 } })
    };
    let sides = [(POLLIN, args.array(0)?), (POLLOUT, args.array(1)?)];
    sides.iter().flat_map(|(events, streams)| streams.entries().map(|(_, stream)| describe(*events, stream))).collect()
}

fn sleep(args: Args) -> Result<()> {
    let (runner, mut descriptors) = (RUNNER.this(args)?, descriptors(args)?);
    let limit = if descriptors.iter().any(|descriptor| descriptor.revents != 0) { 0 } else { duration(args, 2)? };
    runner.sleep(&Runtime::get(), &mut descriptors, now().saturating_add(limit), args.bool(3)?)
}

/// The keys of the streams that are ready.
fn ready(args: Args) -> Result<Array> {
    let known = descriptors(args)?;
    let mut polled = known.clone();
    if system::poll(&mut polled, 0) < 0 && io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
        return Err(
            exception::ERROR.throw(format!("The event loop cannot watch its streams: {}", io::Error::last_os_error()))
        );
    }
    let keys = args.value(0).entries().chain(args.value(1).entries()).map(|(key, _)| key);
    Ok(keys
        .zip(known.iter().zip(&polled))
        .filter(|(_, (known, polled))| known.revents | polled.revents != 0)
        .map(|(key, _)| key)
        .collect())
}

fn wait_for_resume(args: Args) -> Result<Value> {
    let (runner, wait) = (RUNNER.this(args)?, args.callable(0)?);
    runner.wait_for_resume(&Runtime::get(), || wait.call_as_body(None))
}

fn spawn_helper(args: Args) -> Result<Value> {
    Ok(object_of(CallbackRunner::spawn_helper(&Runtime::get(), args.callable(0)?)))
}
