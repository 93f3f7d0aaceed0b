<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Task;
use Doctrine\ORM\UnitOfWork;
use WeakMap;
use WeakReference;

/**
 * A task that has spawned others, and may expect its flush() to write what they have changed.
 *
 * @internal
 */
final class Spawner
{
    /** @var WeakReference<Task<mixed>> */
    private readonly WeakReference $task;
    /** @var WeakMap<UnitOfWork, string> The class of an entity that a descendant has left unwritten. */
    private WeakMap $unwritten;

    private function __construct(private readonly ?self $outer)
    {
        [$this->task, $this->unwritten] = [WeakReference::create(Task::current()), new WeakMap()];
    }

    /** @param self|null $known the calling task's own, or the one that it has inherited */
    public static function ofCallingTask(?self $known): self
    {
        if ($known?->isCaller() === true) {
            return $known;
        }
        while ($known !== null && $known->task->get()?->isDone() !== false) {
            $known = $known->outer;
        }
        return new self($known);
    }

    public function noteUnwritten(UnitOfWork $unit, string $class): void
    {
        for ($spawner = $this; $spawner !== null; $spawner = $spawner->outer) {
            $spawner->unwritten[$unit] = $class;
        }
    }

    public function takeUnwritten(UnitOfWork $unit): ?string
    {
        $class = $this->isCaller() ? $this->unwritten[$unit] ?? null : null;
        if ($class !== null) {
            unset($this->unwritten[$unit]);
        }
        return $class;
    }

    private function isCaller(): bool
    {
        return $this->task->get() === Task::current();
    }
}
