<?php

// For editors and static analysers. Every duration is in seconds, and INF means no limit.

namespace Async;

/**
 * Runs $main, and returns its value once every task spawned inside has ended.
 *
 * @template T
 * @param callable(): T $main
 * @return T
 */
function async(callable $main): mixed
{
}

/**
 * Queues a task, which starts when the caller next waits.
 *
 * @template T
 * @param callable(mixed...): T $fn
 * @return Task<T>
 */
function spawn(callable $fn, mixed ...$args): Task
{
}

/**
 * @template T
 * @param Task<T> $task
 * @return T
 */
function await(Task $task): mixed
{
}

/**
 * The first failure cancels and joins the other tasks, and is then thrown.
 *
 * @template T
 * @param Task<T> ...$tasks
 * @return list<T>
 */
function awaitAll(Task ...$tasks): array
{
}

/**
 * Waits for every task, and returns the values and the exceptions under the input's keys.
 *
 * @template K of array-key
 * @template T
 * @param iterable<K, Task<T>> $tasks
 * @return array{array<K, T>, array<K, \Throwable>}
 */
function await_all(iterable $tasks): array
{
}

/**
 * The first success. The other tasks run on, and their failures do not count.
 *
 * @template T
 * @param Task<T> ...$tasks
 * @return T
 * @throws AggregateError if all fail
 */
function awaitAny(Task ...$tasks): mixed
{
}

/**
 * @template T
 * @param Task<T> ...$tasks
 * @return list<Settled<T>>
 */
function awaitAllSettled(Task ...$tasks): array
{
}

/**
 * Runs $fn in a task for each item, $limit at a time. The first failure cancels the rest.
 *
 * @template K of array-key
 * @template V
 * @template R
 * @param iterable<K, V> $items
 * @param callable(V, K): R $fn
 * @return array<K, R>
 */
function mapConcurrent(iterable $items, callable $fn, int $limit): array
{
}

/**
 * @template K of array-key
 * @template V
 * @template R
 * @param iterable<K, V> $items
 * @param callable(V, K): R $fn
 * @return array<K, Settled<R>>
 */
function mapSettled(iterable $items, callable $fn, int $limit): array
{
}

/**
 * @template K
 * @template V
 * @param iterable<K, V> $items
 * @param callable(V, K): mixed $fn
 */
function eachConcurrent(iterable $items, callable $fn, int $limit): void
{
}

/**
 * As async(). Gives null if the body ends with the cancellation of its own group.
 *
 * @template T
 * @param callable(TaskGroup): T $body
 * @return T
 */
function group(callable $body): mixed
{
}

/**
 * Runs $fn in a new task and scope, and waits for all of it.
 *
 * @template T
 * @param callable(): T $fn
 * @return T
 */
function request(callable $fn): mixed
{
}

/**
 * Spawns a task outside the caller's scope, which is cancelled when the script ends.
 *
 * @template T
 * @param callable(mixed...): T $fn
 * @return Task<T>
 */
function daemon(callable $fn, mixed ...$args): Task
{
}

function awaitSignal(int ...$signals): int
{
}

/** The signals cancel the outermost async() around this call, which then returns null. */
function shutdownOn(int ...$signals): void
{
}

/** The signals write dump() to standard error. */
function dumpOn(int ...$signals): void
{
}

/** @return list<Task<mixed>> the live ones, the main script first */
function tasks(): array
{
}

function delay(float $seconds): void
{
}

/** Lets every ready task run once. */
function suspend(): void
{
}

/**
 * @template T
 * @param callable(): T $fn
 * @return T
 * @throws TimeoutException once everything inside has been cancelled and has ended, unless $fn has returned all the same
 */
function timeout(float $seconds, callable $fn): mixed
{
}

/**
 * Holds cancellation back until $fn returns.
 *
 * @template T
 * @param callable(): T $fn
 * @return T
 */
function shield(callable $fn): mixed
{
}

/**
 * Gives each task its own value of a property: a static one, that of one object, or that of each object of a class.
 * A new task starts with its parent's value, or without $inherit, with the value at this call.
 *
 * @param object|class-string $target
 */
function isolate(object|string $target, string $property, bool $inherit = true): void
{
}

/** Every live task: where it was spawned, what it waits for, what it holds, and its stack. */
function dump(): string
{
}

/** @template-covariant T */
final class Task
{
    /** @return Task<mixed> */
    public static function current(): Task
    {
    }

    /** @return T */
    public function await(): mixed
    {
    }

    public function cancel(): void
    {
    }

    public function isDone(): bool
    {
    }

    public function getId(): int
    {
    }

    /**
     * Waits for its end, and throws nothing of its.
     *
     * @return Settled<T>
     */
    public function join(): Settled
    {
    }

    /**
     * @return T
     * @throws TimeoutException once the task has been cancelled and has ended, unless it has returned or failed all the same
     */
    public function awaitWithin(float $seconds): mixed
    {
    }

    /** @return Task<T> */
    public function named(string $name): Task
    {
    }

    public function getName(): ?string
    {
    }

    /** @return list<array{file?: string, line?: int, function: string, class?: string, type?: string}> */
    public function getTrace(): array
    {
    }
}

/** @template-covariant T */
final class Settled
{
    public readonly bool $ok;
    /** @var T|null */
    public readonly mixed $value;
    public readonly ?\Throwable $error;
}

final class TaskGroup
{
    /**
     * @template T
     * @param callable(TaskGroup): T $body
     * @return T
     */
    public static function run(callable $body): mixed
    {
    }

    /**
     * @template T
     * @param callable(mixed...): T $fn
     * @return Task<T>
     */
    public function spawn(callable $fn, mixed ...$args): Task
    {
    }

    /** Cancels its tasks, also those that are spawned later. Its body runs on. */
    public function cancel(): void
    {
    }

    public function token(): CancellationToken
    {
    }
}

final class CancellationToken
{
    public function isCancelled(): bool
    {
    }

    public function throwIfCancelled(): void
    {
    }

    /** The time to the nearest enclosing timeout(). */
    public function remaining(): ?float
    {
    }

    /** @param callable(): mixed $fn */
    public function onCancel(callable $fn): void
    {
    }
}

final class Context
{
    public static function value(string $key): mixed
    {
    }

    /**
     * A scope, as async() is, in which value($key) gives $value.
     *
     * @template T
     * @param callable(): T $body
     * @return T
     */
    public static function withValue(string $key, mixed $value, callable $body): mixed
    {
    }

    public static function token(): CancellationToken
    {
    }

    public static function isCancelled(): bool
    {
    }

    public static function throwIfCancelled(): void
    {
    }

    public static function remaining(): ?float
    {
    }
}

/** @return Channel<mixed> */
function channel(int $capacity = 0): Channel
{
}

/**
 * Waits until one case can fire. If several can, the first does.
 *
 * @template T
 * @param array<int, SelectCase<T>|Channel<T>> $cases
 * @return Selected<T>
 */
function select(array $cases): Selected
{
}

/**
 * @template T
 * @param array<int, SelectCase<T>|Channel<T>> $cases
 * @return Selected<T>|null
 */
function selectNow(array $cases): ?Selected
{
}

/**
 * @template T
 * @param array<int, SelectCase<T>|Channel<T>> $cases
 * @return Selected<T>|null
 */
function selectWithin(float $seconds, array $cases): ?Selected
{
}

/**
 * @template T
 * @implements \IteratorAggregate<int, T>
 */
final class Channel implements \Countable, \IteratorAggregate
{
    /** With no capacity, a send waits for its receiver. */
    public function __construct(int $capacity = 0)
    {
    }

    /**
     * @param T $value
     * @throws ChannelClosedException
     */
    public function send(mixed $value): void
    {
    }

    /** @return T|null null once the channel is closed and empty */
    public function recv(): mixed
    {
    }

    /** @return Received<T> */
    public function next(): Received
    {
    }

    public function close(): void
    {
    }

    public function isClosed(): bool
    {
    }

    public function count(): int
    {
    }

    /** @return \Iterator<int, T> */
    public function getIterator(): \Iterator
    {
    }
}

/** @template-covariant T */
final class Received
{
    /** @var T|null */
    public readonly mixed $value;
    public readonly bool $ok;
}

/** @template T */
final class SelectCase
{
    /**
     * @template V
     * @param Channel<V> $ch
     * @return SelectCase<V>
     */
    public static function recv(Channel $ch): SelectCase
    {
    }

    /**
     * @template V
     * @param Channel<V> $ch
     * @param V $value
     * @return SelectCase<V>
     */
    public static function send(Channel $ch, mixed $value): SelectCase
    {
    }
}

/** @template T */
final class Selected
{
    /** The key of the case. */
    public readonly int $index;
    /** @var T|null */
    public readonly mixed $value;
    public readonly bool $ok;
    /** @var Channel<T>|null */
    public readonly ?Channel $channel;
    public readonly bool $isSend;
}

class ChannelClosedException extends \RuntimeException
{
}

final class Semaphore
{
    public function __construct(int $permits)
    {
    }

    public function acquire(): void
    {
    }

    public function release(): void
    {
    }

    public function available(): int
    {
    }

    /**
     * @template R
     * @param callable(): R $fn
     * @return R
     */
    public function withPermit(callable $fn): mixed
    {
    }
}

final class Mutex
{
    public function __construct()
    {
    }

    public function lock(): void
    {
    }

    public function tryLock(): bool
    {
    }

    public function unlock(): void
    {
    }

    public function isLocked(): bool
    {
    }

    /**
     * @template R
     * @param callable(): R $fn
     * @return R
     */
    public function withLock(callable $fn): mixed
    {
    }
}

/** @template T */
final class Once
{
    public function __construct()
    {
    }

    /**
     * @param callable(): T $fn
     * @return T
     */
    public function run(callable $fn): mixed
    {
    }

    public function hasRun(): bool
    {
    }
}

/** @template T */
final class Deferred
{
    public function __construct()
    {
    }

    /** @param T $value */
    public function complete(mixed $value = null): void
    {
    }

    public function fail(\Throwable $error): void
    {
    }

    /** @return T */
    public function await(): mixed
    {
    }

    public function isDone(): bool
    {
    }
}

/** @template T of object */
final class Pool implements \Countable
{
    /**
     * @param callable(): T $factory
     * @param (callable(T): mixed)|null $reset runs on every release; an exception discards the object
     * @param (callable(T): mixed)|null $ping runs before an idle object is handed out; false or an exception discards it
     * @param (callable(T): mixed)|null $close runs once for every object that the pool drops
     */
    public function __construct(
        callable $factory,
        int $max,
        ?callable $reset = null,
        ?callable $ping = null,
        float $maxLifetime = 0.0,
        float $idleTimeout = 0.0,
        ?callable $close = null
    ) {
    }

    /**
     * @param array<int, mixed> $options
     * @return Pool<\PDO>
     */
    public static function pdo(
        string $dsn,
        ?string $user = null,
        #[\SensitiveParameter] ?string $pass = null,
        array $options = [],
        int $max = 10
    ): Pool {
    }

    /**
     * Lends phpredis objects, and undoes what a borrower has changed on one.
     *
     * @param array{
     *     host?: ?string, port?: int|string|null, user?: ?string, password?: ?string, database?: int|string|null, timeout?: float|int|null,
     *     read_timeout?: float|int|null, tls?: bool|array<string, mixed>|null, name?: ?string, options?: array<int, scalar>
     * } $config
     * @return Pool<\Redis>
     */
    public static function redis(#[\SensitiveParameter] array $config = [], int $max = 10): Pool
    {
    }

    /**
     * @return T
     * @throws TimeoutException|PoolException
     */
    public function acquire(?float $timeout = null): mixed
    {
    }

    /** @param T $conn */
    public function release(mixed $conn): void
    {
    }

    /** @param T $conn */
    public function discard(mixed $conn): void
    {
    }

    /**
     * @template R
     * @param callable(T): R $fn
     * @return R
     */
    public function with(callable $fn): mixed
    {
    }

    public function close(): void
    {
    }

    /** @return array{idle: int, busy: int, waiting: int, created: int, discarded: int} */
    public function stats(): array
    {
    }

    /** @return T|null null instead of queueing */
    public function tryAcquire(): mixed
    {
    }

    public function count(): int
    {
    }

    public function idleCount(): int
    {
    }

    public function activeCount(): int
    {
    }

    public function isClosed(): bool
    {
    }

    public function getState(): CircuitBreakerState
    {
    }

    public function activate(): void
    {
    }

    public function deactivate(): void
    {
    }

    public function recover(): void
    {
    }

    public function setCircuitBreakerStrategy(?CircuitBreakerStrategy $strategy): void
    {
    }

    /** null leaves a setting as it is. */
    public function configure(
        ?int $min = null,
        ?int $max = null,
        ?float $maxLifetime = null,
        ?float $idleTimeout = null,
        ?float $acquireTimeout = null,
        ?int $maxWaiters = null,
        ?float $healthcheckInterval = null,
        ?float $checkTimeout = null,
        ?float $leakThreshold = null
    ): static {
    }

    /** @param (callable(PoolEvent): mixed)|null $observer */
    public function observe(?callable $observer): static
    {
    }

    /** Retires idle objects now, and busy ones when they come back. */
    public function retireAll(): void
    {
    }

    /**
     * @return array{
     *     idle: int, busy: int, waiting: int, created: int, discarded: int, min: int, max: int, peak: int,
     *     acquires: int, waits: int, timeouts: int, rejected: int, discards: array<string, int>,
     *     statementCache: array{hits: int, misses: int, evictions: int},
     *     kept: array{idle: int, reused: int, dropped: int},
     *     waitSeconds: array{count: int, sum: float, buckets: array<array-key, int>},
     *     holdSeconds: array{count: int, sum: float, buckets: array<array-key, int>}
     * }
     */
    public function metrics(): array
    {
    }
}

final class PoolEvent
{
    /** @var 'connect'|'acquire'|'release'|'discard'|'query' */
    public readonly string $kind;
    public readonly float $seconds;
    public readonly ?string $sql;
    public readonly ?\Throwable $error;
}

enum CircuitBreakerState
{
    case ACTIVE;
    case INACTIVE;
    case RECOVERING;
}

/** $source is the pool. */
interface CircuitBreakerStrategy
{
    public function reportSuccess(mixed $source): void;

    public function reportFailure(mixed $source, \Throwable $error): void;

    public function shouldRecover(): bool;
}

final class ConsecutiveFailures implements CircuitBreakerStrategy
{
    public function __construct(int $threshold = 5, float $cooldown = 5.0)
    {
    }

    public function reportSuccess(mixed $source): void
    {
    }

    public function reportFailure(mixed $source, \Throwable $error): void
    {
    }

    public function shouldRecover(): bool
    {
    }
}

class CancelledException extends \Error
{
}

class TimeoutException extends \RuntimeException
{
}

class DeadlockException extends \RuntimeException
{
}

class PoolException extends \RuntimeException
{
}

class ServiceUnavailableException extends PoolException
{
}

class AggregateError extends \RuntimeException
{
    /** @return list<\Throwable> in the order of the tasks */
    public function errors(): array
    {
    }
}
