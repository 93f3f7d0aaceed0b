<?php

declare(strict_types=1);

namespace Async\Bridge;

use Async\Task;
use Closure;
use WeakMap;

/**
 * One object for each task, made at its first use and dropped with the task.
 *
 * @internal
 * @template T of object
 */
final class PerTask
{
    /** @var WeakMap<Task, T> */
    private WeakMap $objects;

    /** @param Closure(): T $make */
    public function __construct(private readonly Closure $make)
    {
        $this->objects = new WeakMap();
    }

    /** @return T */
    public function get(): object
    {
        return $this->objects[Task::current()] ??= ($this->make)();
    }
}
