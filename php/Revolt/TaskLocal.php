<?php

declare(strict_types=1);

namespace Async\Bridge\Revolt;

use Async\Task;
use Closure;
use Fiber;
use WeakMap;

/**
 * Stands in for Revolt's FiberLocal, which takes all code outside a Fiber for the main script. Here each task counts for itself.
 *
 * @internal
 * @template T
 */
final class TaskLocal
{
    /** @var WeakMap<object, WeakMap<object, array{mixed}>>|null By Fiber or task, and then by variable. */
    private static ?WeakMap $values = null;

    /** @param Closure(): T $initializer */
    public function __construct(private readonly Closure $initializer)
    {
    }

    public static function clear(): void
    {
        self::$values?->offsetUnset(Fiber::getCurrent() ?? Task::current());
    }

    /** @return T */
    public function get(): mixed
    {
        $own = self::ownValues();
        /** @var T */
        return ($own[$this] ??= [($this->initializer)()])[0];
    }

    /** @param T $value */
    public function set(mixed $value): void
    {
        self::ownValues()->offsetSet($this, [$value]);
    }

    public function unset(): void
    {
        self::ownValues()->offsetUnset($this);
    }

    /** @return WeakMap<object, array{mixed}> */
    private static function ownValues(): WeakMap
    {
        /** @var WeakMap<object, WeakMap<object, array{mixed}>> $values */
        $values = self::$values ??= new WeakMap();
        /** @var WeakMap<object, array{mixed}> */
        return $values[Fiber::getCurrent() ?? Task::current()] ??= new WeakMap();
    }
}
