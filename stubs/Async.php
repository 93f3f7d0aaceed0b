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
 * @throws TimeoutException once everything inside has been cancelled and has ended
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

/** Every live task: where it was spawned, what it waits for and what it holds. */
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

    /** Retires idle objects now, and busy ones when they come back. */
    public function retireAll(): void
    {
    }

    /**
     * @return array{
     *     idle: int, busy: int, waiting: int, created: int, discarded: int, min: int, max: int, peak: int,
     *     acquires: int, waits: int, timeouts: int, rejected: int, discards: array<string, int>,
     *     statementCache: array{hits: int, misses: int, evictions: int},
     *     waitSeconds: array{count: int, sum: float, buckets: array<array-key, int>},
     *     holdSeconds: array{count: int, sum: float, buckets: array<array-key, int>}
     * }
     */
    public function metrics(): array
    {
    }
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
