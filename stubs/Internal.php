<?php

namespace Async\Internal;

use Async\Task;

/**
 * The task that last set an option of a curl handle, or null if that task has ended.
 *
 * @internal Only for the bridge, and it may change in any release.
 * @return Task<mixed>|null
 */
function configurerOf(object $curlHandle): ?Task
{
}

/**
 * Spawns a task at the top level that gets nothing of the calling task's: no transaction, setting or context.
 *
 * @internal Only for the bridge, and it may change in any release.
 * @template T
 * @param callable(): T $fn
 * @return Task<T>
 */
function spawnOrphan(callable $fn): Task
{
}

/**
 * Says how the objects of some classes are treated as services. It holds for those that have not been isolated yet.
 *
 * The keys are classes, interfaces, or namespaces with a final backslash. null means that all tasks share such objects, unless an array
 * applies too. An array lists the properties that a task does not simply inherit: a 'fresh' one starts with its default, a 'shared' one
 * is not isolated, and a 'linked' one stays bound to its PHP reference.
 *
 * @internal Only for the bridge, and it may change in any release.
 * @param array<string, array<array-key, mixed>|null> $rules
 */
function addServiceRules(array $rules): void
{
}

/**
 * Isolates all properties of these objects, and of the objects that they hold now or when a task is spawned. A task that has inherited
 * nothing of one starts with what the calling task has by then, or without $follows, with what it has now.
 *
 * @internal Only for the bridge, and it may change in any release.
 * @param array<array-key, mixed> $services
 */
function isolateServices(array $services, bool $follows = true): void
{
}

/**
 * Whether it is a Pool, a Mutex or their like, or has one in a property. All tasks share such a service.
 *
 * @internal Only for the bridge, and it may change in any release.
 */
function isWrittenForTasks(object $service): bool
{
}

/**
 * Calls the function once for each task's state of the service, or for null, of the isolated static properties. It must not wait.
 *
 * @internal Only for the bridge, and it may change in any release.
 */
function changeForAll(?object $service, callable $change): void
{
}

/**
 * From now on, every task calls the hook before it spawns another.
 *
 * @internal Only for the bridge, and it may change in any release.
 */
function beforeSpawn(callable $hook): void
{
}

/**
 * The calling task calls the hook as it ends, with whether it has returned, and what. The main script never does. With $ofChildren,
 * the tasks that it spawns call it instead.
 *
 * @internal Only for the bridge, and it may change in any release.
 */
function onEnd(callable $hook, bool $ofChildren = false): void
{
}

/**
 * The objects of these classes that the roots lead to, except through the barriers. The variables of the running calls can be roots too.
 *
 * @internal Only for the bridge, and it may change in any release.
 * @param list<mixed> $roots
 * @param array<string, true> $classes
 * @param array<array-key, true> $barriers
 * @return list<object>
 */
function reachable(array $roots, array $classes, array $barriers, bool $withVariables): array
{
}

/**
 * In the main script, waits for the tasks that its end would wait for. In a task it does nothing.
 *
 * @internal Only for the bridge, and it may change in any release.
 * @param list<Task<mixed>> $except
 */
function awaitTasks(array $except = []): void
{
}

/**
 * As Pool::redis(), with clients that the function connects. The timeout is that function's, or 0.
 *
 * @internal Only for the bridge, and it may change in any release.
 * @param callable(): \Redis $connect
 * @return \Async\Pool<\Redis>
 */
function redisPool(callable $connect, float $timeout): \Async\Pool
{
}

/**
 * The settings that a task had at some moment: those of its database sessions, and PHP's own.
 *
 * @internal Only for the bridge, and it may change in any release.
 */
final class Inheritance
{
    /** The calling task's, or null if it has none. */
    public static function capture(): ?Inheritance
    {
    }

    /** Gives them to the calling task, which must have none yet. */
    public function apply(): void
    {
    }
}

/**
 * Lets one task, the runner, call an event loop's callbacks until one of them needs the task for itself.
 *
 * @internal Only for the bridge, and it may change in any release.
 */
final class CallbackRunner
{
    public function __construct()
    {
    }

    /** Spawns a runner if there is none, and otherwise ends its rest. */
    public function wake(callable $body): void
    {
    }

    public function isRunner(): bool
    {
    }

    /** Whether the calling task is the runner, as good as new, and not inside a function like json_encode(). */
    public function isFresh(): bool
    {
    }

    /** Whether the calling task must end after its callback. It then has a successor. */
    public function isOver(): bool
    {
    }

    /** How many callbacks are at work in tasks of their own. */
    public function countBusy(): int
    {
    }

    /** The runner lets every ready task run once. */
    public function pause(): void
    {
    }

    /**
     * The runner waits for a stream, for that long, or for wake(). An idle wait does not hide a deadlock.
     *
     * @param array<string, resource> $readers
     * @param array<string, resource> $writers
     */
    public function sleep(array $readers, array $writers, float $seconds, bool $isIdle): void
    {
    }

    /**
     * A wait during which a callback keeps neither the loop nor the script alive.
     *
     * @template T
     * @param callable(): T $wait
     * @return T
     */
    public function waitForResume(callable $wait): mixed
    {
    }

    /**
     * @param array<string, resource> $readers
     * @param array<string, resource> $writers
     * @return list<string> the keys of the streams that are ready
     */
    public static function ready(array $readers, array $writers): array
    {
    }

    /**
     * Spawns a helper whose waits count for nothing.
     *
     * @return Task<mixed>
     */
    public static function spawnHelper(callable $fn): Task
    {
    }

    /** Unlike Task::current(), this leaves no trace on the task. */
    public static function taskId(): int
    {
    }

    /** Whether the calling task is inside a scope or a function like json_encode(), or has something like a transaction open. */
    public static function isEngaged(): bool
    {
    }

    public static function isScriptOver(): bool
    {
    }
}

/**
 * The turn on a connection that PHP code drives.
 *
 * @internal Only for the bridge, and it may change in any release.
 */
final class Turn
{
    public function __construct()
    {
    }

    /** Whether the main script is not alone. */
    public static function hasTasks(): bool
    {
    }

    /** Waits for the turn, and keeps it. Says whether a task has ended with it. */
    public function take(): bool
    {
    }

    /** Takes the turn from whichever task has it. */
    public function end(): void
    {
    }
}

/**
 * A string for each task, which starts with that of its parent.
 *
 * @internal Only for the bridge, and it may change in any release.
 */
final class TaskValue
{
    public function __construct()
    {
    }

    public function get(): ?string
    {
    }

    /** With no task alive, this is setForAll(). */
    public function set(?string $value): void
    {
    }

    public function setForAll(?string $value): void
    {
    }
}
