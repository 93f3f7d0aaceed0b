//! The methods of `Async\Pool`.

use foldhash::HashSet;

use super::{Observer, POOL, POOL_EXCEPTION, Patience, Pool, Timings, UNAVAILABLE, breaker, hooks::Hooks, observer};
use crate::api::{COUNTABLE, count, duration, duration_or_off};
use crate::pool::{Circuit, Limits, NEVER, Reason};
use crate::zend::{Args, Handler, Result, Shared, Value, exception, handler};

/// The handlers of `Pool::pdo()` and `Pool::redis()` come from their own layers.
pub fn declare(pdo: Handler, redis: Handler) {
    POOL_EXCEPTION.declare_subclass(&exception::RUNTIME);
    UNAVAILABLE.declare_subclass(&POOL_EXCEPTION);
    breaker::declare();
    observer::declare();
    POOL.register(|class| {
        class
            .implements(&COUNTABLE)
            .method(
                "__construct(callable $factory, int $max, ?callable $reset = null, ?callable $ping = null, \
                 float $maxLifetime = 0.0, float $idleTimeout = 0.0, ?callable $close = null)",
                handler!(construct),
            )
            .method("static pdo(string $dsn, ?string $user = null, ?string $pass = null, array $options = [], int $max = 10): Async\\Pool", pdo)
            .method("static redis(array $config = [], int $max = 10): Async\\Pool", redis)
            .method("acquire(?float $timeout = null): mixed", handler!(acquire))
            .method("release(mixed $conn): void", handler!(|args| give_back(args, None)))
            .method("discard(mixed $conn): void", handler!(|args| give_back(args, Some(Reason::Manual))))
            .method("with(callable $fn): mixed", handler!(with))
            .method("close(): void", handler!(|args| observed(args, Pool::close)))
            .method("stats(): array", handler!(|args| Ok(POOL.this(args)?.stats())))
            .method("tryAcquire(): mixed", handler!(|args| POOL.this(args)?.acquire(Patience::None)))
            .method("count(): int", handler!(|args| counts(args).map(|(idle, busy)| idle + busy)))
            .method("idleCount(): int", handler!(|args| counts(args).map(|(idle, _)| idle)))
            .method("activeCount(): int", handler!(|args| counts(args).map(|(_, busy)| busy)))
            .method("isClosed(): bool", handler!(|args| Ok(POOL.this(args)?.ledger().borrow().is_closed())))
            .method("getState(): Async\\CircuitBreakerState", handler!(|args| Ok(POOL.this(args)?.circuit_case())))
            .method("activate(): void", handler!(|args| POOL.this(args).map(|pool| pool.set_circuit_by_hand(Circuit::Active))))
            .method("deactivate(): void", handler!(|args| POOL.this(args).map(|pool| pool.set_circuit_by_hand(Circuit::Inactive))))
            .method("recover(): void", handler!(|args| POOL.this(args).map(|pool| pool.set_circuit_by_hand(Circuit::Recovering))))
            .method("setCircuitBreakerStrategy(?Async\\CircuitBreakerStrategy $strategy): void", handler!(set_strategy))
            .method(
                "configure(?int $min = null, ?int $max = null, ?float $maxLifetime = null, ?float $idleTimeout = null, \
                 ?float $acquireTimeout = null, ?int $maxWaiters = null, ?float $healthcheckInterval = null, \
                 ?float $checkTimeout = null, ?float $leakThreshold = null): static",
                handler!(configure),
            )
            .method("observe(?callable $observer): static", handler!(observe))
            .method("retireAll(): void", handler!(|args| observed(args, Pool::retire_all)))
            .method("metrics(): array", handler!(|args| Ok(POOL.this(args)?.metrics())))
    });
    POOL.mark_sensitive("pdo", 2);
    POOL.mark_sensitive("redis", 0);
}

fn construct(args: Args) -> Result<()> {
    let (factory, max) = (args.callable(0)?, count::<1>(args, 1)?);
    let (reset, ping) = (args.nullable(2, Args::callable)?, args.nullable(3, Args::callable)?);
    let max_lifetime = args.optional(4, duration_or_off)?.unwrap_or(NEVER);
    let idle_timeout = args.optional(5, duration_or_off)?.unwrap_or(NEVER);
    let close = args.nullable(6, Args::callable)?;
    POOL.construct(args, || {
        let hooks = Shared::new(Hooks {
            factory: Some(factory).into(),
            reset: reset.into(),
            ping: ping.into(),
            has_clients: false.into(),
            close: close.into(),
        });
        Pool::new(
            hooks.unsize(|inner| inner),
            Limits { max_lifetime, idle_timeout, ..Limits::new(max) },
            Timings::default(),
        )
    })
}

#[inline]
fn acquire(args: Args) -> Result<Value> {
    POOL.this(args)?.acquire(args.nullable(0, duration)?.map_or(Patience::Default, Patience::Limit))
}

#[inline(always)]
fn with(args: Args) -> Result<Value> {
    let pool = POOL.this(args)?;
    args.with_callable(0, |body| pool.with(body))
}

#[inline(always)]
fn give_back(args: Args, reason: Option<Reason>) -> Result<()> {
    if POOL.this(args)?.release(args.value(0), reason) {
        return Ok(());
    }
    Err(args.error(
        &exception::LOGIC,
        0,
        "is not checked out from this pool: it was given back already, or never came from it",
    ))
}

fn observed(args: Args, change: fn(&Pool)) -> Result<()> {
    change(&*POOL.this(args)?);
    Observer::deliver();
    Ok(())
}

fn observe(args: Args) -> Result<Value> {
    let (pool, callback) = (POOL.this(args)?, args.nullable(0, Args::callable)?);
    let holders: HashSet<_> = pool.ledger().borrow().leases().map(|(_, lease, _)| lease.task).collect();
    let tasks = if holders.is_empty() { Vec::new() } else { pool.runtime.all_tasks() };
    // What has happened so far is the former observer's to hear.
    Observer::deliver();
    pool.is_inert.update(|is_inert| is_inert && callback.is_none());
    pool.observer.set(callback, tasks.into_iter().filter(|task| holders.contains(&task.id)));
    Ok(Value::clone(&args.this()))
}

fn counts(args: Args) -> Result<(usize, usize)> {
    let ledger = POOL.this(args)?.ledger();
    let state = ledger.borrow();
    Ok((state.idle(), state.busy()))
}

fn set_strategy(args: Args) -> Result<()> {
    let strategy = args.nullable(0, |args, position| args.object(position, &breaker::STRATEGY))?;
    drop(POOL.this(args)?.strategy.replace(strategy));
    Ok(())
}

fn configure(args: Args) -> Result<Value> {
    let pool = POOL.this(args)?;
    let (min, max) = (args.nullable(0, count::<0>)?, args.nullable(1, count::<1>)?);
    let (max_lifetime, idle_timeout) = (args.nullable(2, duration_or_off)?, args.nullable(3, duration_or_off)?);
    let (acquire_timeout, max_waiters) = (args.nullable(4, duration)?, args.nullable(5, count::<0>)?);
    let (health_interval, check_timeout) = (args.nullable(6, duration_or_off)?, args.nullable(7, duration)?);
    let leak_threshold = args.nullable(8, duration_or_off)?;
    let (limits, settings) = (pool.limits(), pool.settings());
    let limits = Limits {
        min: min.unwrap_or(limits.min),
        max: max.unwrap_or(limits.max),
        max_waiters: max_waiters.unwrap_or(limits.max_waiters),
        max_lifetime: max_lifetime.unwrap_or(limits.max_lifetime),
        idle_timeout: idle_timeout.unwrap_or(limits.idle_timeout),
    };
    match min {
        Some(_) if limits.min > limits.max => {
            return Err(args.value_error(0, &format!("must not be greater than the maximum ({})", limits.max)));
        }
        None if limits.min > limits.max => {
            return Err(args.value_error(1, &format!("must not be less than the minimum ({})", limits.min)));
        }
        _ => {}
    }
    let settings = Timings {
        acquire_timeout: acquire_timeout.unwrap_or(settings.acquire_timeout),
        check_timeout: check_timeout.unwrap_or(settings.check_timeout),
        health_interval: health_interval.unwrap_or(settings.health_interval),
        leak_threshold: leak_threshold.unwrap_or(settings.leak_threshold),
    };
    pool.configure(limits, settings);
    Observer::deliver();
    Ok(Value::clone(&args.this()))
}
