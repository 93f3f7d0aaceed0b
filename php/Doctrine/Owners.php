<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\UnitOfWork;
use Doctrine\Persistence\Proxy;
use WeakMap;
use WeakReference;

use function Async\Internal\beforeSpawn;
use function Async\Internal\onEnd;
use function Async\Internal\reachable;
use function Async\isolate;

/**
 * Which task each entity belongs to, and what the database has of it. An entity belongs to the task that has loaded or persisted it.
 *
 * @internal
 */
final class Owners
{
    /** A search for entities does not go through these. */
    private const BARRIERS = [
        'Doctrine\DBAL\Connection' => true, 'Doctrine\ORM\UnitOfWork' => true, 'Doctrine\Persistence\ObjectManager' => true,
        'Doctrine\Persistence\Mapping\ClassMetadata' => true, 'Doctrine\Common\EventManager' => true, 'Psr\Container\ContainerInterface' => true,
        'Async\Task' => true, 'Async\Channel' => true, 'WeakMap' => true, self::class => true,
    ];

    /** @var WeakMap<object, WeakReference<Work>> */
    private WeakMap $works;
    /** @var WeakMap<object, array{WeakReference<Connection>, StoredEntity, Spawner|null}> Those whose task has ended, with its spawner. */
    private WeakMap $left;
    /** @var WeakMap<object, true> */
    private WeakMap $disowned;
    /** @var array<string, true> */
    private array $classes = [Proxy::class => true];
    private int $workCount = 0;
    /** @var WeakMap<UnitOfWork, Work>|null Each task has its own. */
    private ?WeakMap $own = null;
    /** Each task has its own, and starts with its parent's. */
    private ?Spawner $spawner = null;

    public function __construct()
    {
        [$this->works, $this->left, $this->disowned] = [new WeakMap(), new WeakMap(), new WeakMap()];
        isolate($this, 'own', inherit: false);
        isolate($this, 'spawner');
        beforeSpawn(function (): void {
            $spawner = $this->spawner();
            if ($spawner === null) {
                $spawner = $this->spawner = Spawner::inside($this->spawner);
                onEnd($this->leave(...), ofChildren: true);
            }
            $spawner->works = $this->begin();
        });
    }

    /** The calling task's, if it has spawned any. */
    public function spawner(): ?Spawner
    {
        return $this->spawner?->isCaller() === true ? $this->spawner : null;
    }

    /** @return iterable<UnitOfWork, Work> the calling task's */
    public function ownWorks(): iterable
    {
        return $this->own ?? [];
    }

    public function claim(object $entity, EntityManagerInterface $manager): void
    {
        if (isset($this->disowned[$entity])) {
            $this->disown($entity, $entity, $manager);
            return;
        }
        $this->begin();
        unset($this->left[$entity]);
        $this->works[$entity] = WeakReference::create($this->ownWork($manager));
        $this->classes[$entity::class] = true;
    }

    /** The entity is a second object for a row that the calling task has, and no flush() will write it. It is to have the source's values. */
    public function disown(object $entity, object $source, EntityManagerInterface $manager): void
    {
        $stored = StoredEntity::asItIs($source, $manager->getClassMetadata($entity::class));
        $this->left[$entity] = [WeakReference::create($manager->getConnection()), $stored, $this->spawner];
        $this->disowned[$entity] = true;
    }

    /** The calling task has cleared its manager, which detaches what its descendants have left too. */
    public function detachLeft(EntityManagerInterface $manager): void
    {
        [$spawner, $detached] = [$this->spawner(), []];
        $spawner?->clear($manager->getUnitOfWork());
        foreach ($spawner === null ? [] : $this->left as $entity => [$connection, , $heir]) {
            if ($connection->get() === $manager->getConnection() && $heir?->isWithin($spawner) === true) {
                $detached[] = $entity;
            }
        }
        foreach ($detached as $entity) {
            unset($this->left[$entity]);
        }
    }

    /**
     * @param list<mixed> $roots
     * @return list<object> the entities that these and the calling task's variables lead to. None if no other task has ever had any.
     */
    public function inReach(array $roots, EntityManagerInterface $manager): array
    {
        $isAlone = $this->workCount === (int) isset($this->own[$manager->getUnitOfWork()]);
        return $isAlone ? [] : reachable($roots, $this->classes, self::BARRIERS, withVariables: true);
    }

    /** Whether another task has it waiting to be inserted or deleted. */
    public function isScheduledByOther(object $entity, EntityManagerInterface $manager): bool
    {
        return $this->otherWork($entity, $manager)?->isScheduled($entity) === true;
    }

    /** What the database has of the entity, if it is another task's. */
    public function storedByOther(object $entity, EntityManagerInterface $manager): ?StoredEntity
    {
        [$connection, $stored] = $this->left[$entity] ?? [null, null];
        return $connection?->get() === $manager->getConnection() ? $stored : $this->otherWork($entity, $manager)?->stored($entity);
    }

    /** @return WeakMap<UnitOfWork, Work> the calling task's */
    private function begin(): WeakMap
    {
        if ($this->own === null) {
            $this->own = new WeakMap();
            onEnd($this->leave(...));
        }
        return $this->own;
    }

    private function ownWork(EntityManagerInterface $manager): Work
    {
        $own = $this->own ??= new WeakMap();
        if (!isset($own[$manager->getUnitOfWork()])) {
            $own[$manager->getUnitOfWork()] = new Work($manager);
            $this->workCount++;
        }
        return $own[$manager->getUnitOfWork()];
    }

    private function otherWork(object $entity, EntityManagerInterface $manager): ?Work
    {
        $work = ($this->works[$entity] ?? null)?->get();
        $unit = $work?->manager()?->getUnitOfWork();
        return $unit !== null && $work?->connection->get() === $manager->getConnection() && $work !== ($this->own[$unit] ?? null) ? $work : null;
    }

    /** The calling task is ending. Its spawner keeps the entities that it returns, or a change to one could vanish with the last variable. */
    private function leave(bool $hasReturned, mixed $result): void
    {
        $heir = $this->spawner?->isCaller() === true ? $this->spawner->outer : $this->spawner;
        // A task that has loaded nothing can still have emptied a collection of its ancestor's.
        array_map($this->ownWork(...), $hasReturned ? $heir?->managers() ?? [] : []);
        foreach ($this->ownWorks() as $unit => $work) {
            $manager = $work->manager();
            $changed = $hasReturned ? $work->firstChanged() : null;
            if ($changed !== null) {
                $heir?->noteUnwritten($unit, $changed::class);
            }
            foreach ($manager === null ? [] : Work::entitiesOf($manager) as $entity) {
                $stored = ($this->works[$entity] ?? null)?->get() === $work ? $work->stored($entity) : null;
                if ($stored !== null) {
                    unset($this->works[$entity]);
                    $this->left[$entity] = [$work->connection, $stored, $heir];
                }
            }
            $heir?->keep($unit, reachable([$result], $this->classes, self::BARRIERS, withVariables: false));
        }
        $this->own = null;
    }
}
