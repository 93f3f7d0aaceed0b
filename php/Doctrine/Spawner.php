<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Task;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\UnitOfWork;
use WeakMap;
use WeakReference;

/**
 * A task that has spawned others, and may expect its flush() to write what they have changed or returned.
 *
 * @internal
 */
final class Spawner
{
    /** @var WeakMap<UnitOfWork, Work>|null */
    public ?WeakMap $works = null;

    /** @var WeakReference<Task<mixed>> */
    private readonly WeakReference $task;
    /** @var WeakMap<UnitOfWork, string> The class of an entity that a descendant has left unwritten. */
    private WeakMap $unwritten;
    /** @var WeakMap<UnitOfWork, array<int, object>> The entities that descendants have returned. */
    private WeakMap $returned;

    private function __construct(public readonly ?self $outer)
    {
        [$this->task, $this->unwritten, $this->returned] = [WeakReference::create(Task::current()), new WeakMap(), new WeakMap()];
    }

    /** For the calling task, which has inherited that one. */
    public static function inside(?self $known): self
    {
        while ($known !== null && $known->task->get()?->isDone() !== false) {
            $known = $known->outer;
        }
        return new self($known);
    }

    public function isCaller(): bool
    {
        return $this->task->get() === Task::current();
    }

    public function isWithin(?self $other): bool
    {
        return $this === $other || $this->outer?->isWithin($other) === true;
    }

    /** @return list<EntityManagerInterface> those in which it or its ancestors have entities */
    public function managers(): array
    {
        $managers = $this->outer?->managers() ?? [];
        foreach ($this->works ?? [] as $work) {
            $managers[] = $work->manager();
        }
        return array_values(array_filter($managers));
    }

    public function noteUnwritten(UnitOfWork $unit, string $class): void
    {
        $this->unwritten[$unit] = $class;
        $this->outer?->noteUnwritten($unit, $class);
    }

    /** @param list<object> $entities */
    public function keep(UnitOfWork $unit, array $entities): void
    {
        foreach ($entities as $entity) {
            $this->returned[$unit] ??= [];
            $this->returned[$unit][spl_object_id($entity)] = $entity;
        }
    }

    /** @return list<object> */
    public function returned(UnitOfWork $unit): array
    {
        return array_values($this->returned[$unit] ?? []);
    }

    public function forget(UnitOfWork $unit, object $entity): void
    {
        $this->returned[$unit] = array_diff_key($this->returned[$unit] ?? [], [spl_object_id($entity) => true]);
    }

    /** Returns what has been left unwritten, and forgets it. */
    public function takeUnwritten(UnitOfWork $unit): ?string
    {
        $class = $this->unwritten[$unit] ?? null;
        unset($this->unwritten[$unit]);
        return $class;
    }

    public function clear(UnitOfWork $unit): void
    {
        unset($this->unwritten[$unit], $this->returned[$unit]);
    }
}
