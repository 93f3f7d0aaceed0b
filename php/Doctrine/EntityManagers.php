<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Task;
use Closure;
use Doctrine\ORM\EntityManagerInterface;
use WeakMap;

/** Gives each task an entity manager of its own, because one's flush() would write another's half-made changes. */
final class EntityManagers
{
    /** @var WeakMap<Task<mixed>, EntityManagerInterface> */
    private WeakMap $managers;
    /** @var Closure(): EntityManagerInterface */
    private Closure $make;

    /** @param callable(): EntityManagerInterface $make must make a new one each time */
    public function __construct(callable $make)
    {
        $this->managers = new WeakMap();
        $this->make = $make(...);
    }

    /** The current task's. One that a failure has closed is replaced. Do not hand it, or its entities, to another task. */
    public function get(): EntityManagerInterface
    {
        $manager = $this->managers[Task::current()] ?? null;
        if ($manager === null || !$manager->isOpen()) {
            $manager = ($this->make)();
            UnitsOfWork::isolate($manager, isOfOneTask: true);
            $this->managers[Task::current()] = $manager;
        }
        return $manager;
    }
}
