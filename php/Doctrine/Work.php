<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Closure;
use Doctrine\DBAL\Connection;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\UnitOfWork;
use WeakReference;

/**
 * One task's unit of work in one entity manager, as other tasks can see it.
 *
 * @internal
 */
final class Work
{
    /** @var WeakReference<Connection> */
    public readonly WeakReference $connection;

    /** @var array<int, array<string, mixed>> This and the next two are bound to the unit's properties. */
    private array $stored = [];
    /** @var array<int, object> */
    private array $insertions = [];
    /** @var array<int, object> */
    private array $deletions = [];
    /** @var WeakReference<EntityManagerInterface> */
    private readonly WeakReference $manager;

    public function __construct(EntityManagerInterface $manager)
    {
        [$this->manager, $this->connection] = [WeakReference::create($manager), WeakReference::create($manager->getConnection())];
        $bind = static fn (UnitOfWork $unit): array => [&$unit->originalEntityData, &$unit->entityInsertions, &$unit->entityDeletions];
        $lists = Closure::bind($bind, null, UnitOfWork::class)($manager->getUnitOfWork());
        [&$this->stored, &$this->insertions, &$this->deletions] = $lists;
    }

    /** @return list<object> those of the calling task */
    public static function entitiesOf(EntityManagerInterface $manager): array
    {
        $unit = $manager->getUnitOfWork();
        return array_merge(array_values($unit->getScheduledEntityInsertions()), ...array_map(array_values(...), array_values($unit->getIdentityMap())));
    }

    public function manager(): ?EntityManagerInterface
    {
        return $this->manager->get();
    }

    public function isScheduled(object $entity): bool
    {
        return isset($this->insertions[spl_object_id($entity)]) || isset($this->deletions[spl_object_id($entity)]);
    }

    /** What the database has of the entity, or null if it has not been loaded or written, or has been detached. */
    public function stored(object $entity): ?StoredEntity
    {
        [$manager, $data] = [$this->manager(), $this->stored[spl_object_id($entity)] ?? []];
        return $manager === null || $data === [] ? null : new StoredEntity($manager->getClassMetadata($entity::class), $data);
    }

    public function hasChanged(object $entity): bool
    {
        return $this->isScheduled($entity) || $this->stored($entity)?->differsFrom($entity) === true;
    }

    /** Only for its own task. */
    public function firstChanged(): ?object
    {
        $manager = $this->manager();
        foreach ($manager === null ? [] : [...$this->deletions, ...self::entitiesOf($manager)] as $entity) {
            if ($this->hasChanged($entity)) {
                return $entity;
            }
        }
        return null;
    }
}
