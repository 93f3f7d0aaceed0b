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
