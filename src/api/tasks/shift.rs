//! `Async\Internal\Shift`, which only the bridge's event loop uses.

use std::io;

use libc::{POLLIN, POLLOUT, pollfd};

use super::class::object_of;
use crate::api::duration;
use crate::runtime::{Runtime, Shift, now, system};
use crate::zend::{Args, Array, Native, NativeClass, Result, Shared, Value, exception, handler};

static SHIFT: NativeClass<Shift> = NativeClass::named("Async\\Internal\\Shift");

impl Native for Shift {
    fn class() -> &'static NativeClass<Self> {
        &SHIFT
    }
}

pub fn declare() {
    SHIFT.register(|class| {
        class
            .method("__construct()", handler!(|args| SHIFT.construct(args, || Shared::new(Shift::default()))))
            .method("rouse(callable $runner): void", handler!(rouse))
            .method("isRunner(): bool", handler!(|args| ask(args, Shift::is_runner)))
            .method("isFresh(): bool", handler!(|args| ask(args, Shift::is_fresh)))
            .method("isOver(): bool", handler!(|args| ask(args, Shift::is_over)))
            .method("countBusy(): int", handler!(|args| ask(args, Shift::count_busy)))
            .method("pause(): void", handler!(|args| ask(args, Shift::pause)?))
            .method("sleep(array $readers, array $writers, float $seconds, bool $isIdle): void", handler!(sleep))
            .method("lieDormant(callable $wait): mixed", handler!(lie_dormant))
            .method("static ready(array $readers, array $writers): array", handler!(ready))
            .method("static aside(callable $fn): Async\\Task", handler!(aside))
            .method("static taskId(): int", handler!(|_| Ok(Runtime::with(Runtime::current_id))))
            .method("static isEngaged(): bool", handler!(|_| Ok(Runtime::task().is_engaged())))
            .method("static isScriptOver(): bool", handler!(|_| Ok(Runtime::with(Runtime::is_draining))))
    });
}

#[inline(always)]
fn ask<T>(args: Args, question: impl FnOnce(&Shift, &Runtime) -> T) -> Result<T> {
    SHIFT.with_this(args, |shift| Ok(Runtime::with(|runtime| question(shift, runtime))))
}

fn rouse(args: Args) -> Result<()> {
    Shift::rouse(&SHIFT.this(args)?, &Runtime::get(), args.callable(0)?);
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
    let (shift, mut descriptors) = (SHIFT.this(args)?, descriptors(args)?);
    let limit = if descriptors.iter().any(|descriptor| descriptor.revents != 0) { 0 } else { duration(args, 2)? };
    shift.sleep(&Runtime::get(), &mut descriptors, now().saturating_add(limit), args.bool(3)?)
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

fn lie_dormant(args: Args) -> Result<Value> {
    let (shift, wait) = (SHIFT.this(args)?, args.callable(0)?);
    shift.lie_dormant(&Runtime::get(), || wait.call_as_body(None))
}

fn aside(args: Args) -> Result<Value> {
    Ok(object_of(Shift::spawn_aside(&Runtime::get(), args.callable(0)?)))
}
