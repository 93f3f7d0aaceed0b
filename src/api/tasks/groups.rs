//! `TaskGroup`, `CancellationToken` and `Context`.

use super::class;
use crate::api::scope_body;
use crate::pool::seconds;
use crate::runtime::{CancelToken, Group, Runtime};
use crate::zend::{Args, Array, Native, NativeClass, Result, Shared, Value, handler};

static GROUP: NativeClass<Group> = NativeClass::named("Async\\TaskGroup");
static TOKEN: NativeClass<CancelToken> = NativeClass::named("Async\\CancellationToken");
static CONTEXT: NativeClass<Context> = NativeClass::named("Async\\Context");

/// Its class has only static methods.
enum Context {}

impl Native for Group {
    fn class() -> &'static NativeClass<Self> {
        &GROUP
    }

    fn show(&self) -> Array {
        self.token().show().with("ended", self.has_ended())
    }
}

impl Native for CancelToken {
    fn class() -> &'static NativeClass<Self> {
        &TOKEN
    }

    fn show(&self) -> Array {
        Array::new().with("cancelled", self.is_cancelled(&Runtime::get())).with("remaining", remaining(self))
    }
}

impl Native for Context {
    fn class() -> &'static NativeClass<Self> {
        &CONTEXT
    }
}

pub fn declare() {
    GROUP.register(|class| {
        class
            .method("static run(callable $body): mixed", handler!(run))
            .method("spawn(callable $fn, mixed ...$args): Async\\Task", handler!(spawn))
            .method("cancel(): void", handler!(|args| GROUP.this(args).map(|group| group.cancel(&Runtime::get()))))
            .method(
                "token(): Async\\CancellationToken",
                handler!(|args| Ok(object_of(GROUP.this(args)?.token().clone()))),
            )
    });
    TOKEN.register(|class| {
        class
            .method("isCancelled(): bool", handler!(|args| Ok(TOKEN.this(args)?.is_cancelled(&Runtime::get()))))
            .method("throwIfCancelled(): void", handler!(|args| TOKEN.this(args)?.check(&Runtime::get())))
            .method("remaining(): ?float", handler!(|args| Ok(remaining(&*TOKEN.this(args)?))))
            .method(
                "onCancel(callable $fn): void",
                handler!(|args: Args| TOKEN.this(args)?.on_cancel(&Runtime::get(), args.callable(0)?)),
            )
    });
    CONTEXT.register(|class| {
        class
            .method("static value(string $key): mixed", handler!(value))
            .method("static withValue(string $key, mixed $value, callable $body): mixed", handler!(with_value))
            .method("static token(): Async\\CancellationToken", handler!(|_| Ok(object_of(Runtime::get().token()))))
            .method(
                "static isCancelled(): bool",
                handler!(|_| Ok(Runtime::with(|runtime| runtime.token().is_cancelled(runtime)))),
            )
            .method(
                "static throwIfCancelled(): void",
                handler!(|_| Runtime::with(|runtime| runtime.token().check(runtime))),
            )
            .method("static remaining(): ?float", handler!(|_| Ok(remaining(&Runtime::get().token()))))
    });
}

fn object_of(token: CancelToken) -> Value {
    TOKEN.wrap(Shared::new(token))
}

fn remaining(token: &CancelToken) -> Option<f64> {
    token.remaining().map(seconds)
}

pub fn run(args: Args) -> Result<Value> {
    let body = scope_body(args, 0)?;
    Runtime::get().group(|group| body.call(&[GROUP.wrap(Shared::new(group.clone()))]))
}

fn spawn(args: Args) -> Result<Value> {
    let group = GROUP.this(args)?;
    class::start(args, |runtime, job| group.spawn(runtime, job))
}

fn value(args: Args) -> Result<Option<Value>> {
    Ok(Runtime::get().context_value(args.string(0)?.as_bytes().unwrap_or_default()))
}

fn with_value(args: Args) -> Result<Value> {
    let (key, body) = (args.string(0)?, scope_body(args, 2)?);
    Runtime::get().with_context(key, args.value(1).clone(), || body.call(&[]))
}
