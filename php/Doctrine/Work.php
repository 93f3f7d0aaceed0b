<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Bridge\Property;
use Closure;
use Doctrine\DBAL\Connection;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\UnitOfWork;
use Doctrine\ORM\Utility\IdentifierFlattener;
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

    /** @var array{array<int, array<string, mixed>>, array<int, object>, array<int, object>} Bound to the unit's stored data, insertions and deletions. */
    private readonly array $lists;
    /** @var WeakReference<EntityManagerInterface> */
    private readonly WeakReference $manager;

    public function __construct(EntityManagerInterface $manager)
    {
        [$this->manager, $this->connection] = [WeakReference::create($manager), WeakReference::create($manager->getConnection())];
        $bind = static function (UnitOfWork $unit): array {
            return [&$unit->originalEntityData, &$unit->entityInsertions, &$unit->entityDeletions];
        };
        $this->lists = Closure::bind($bind, null, UnitOfWork::class)($manager->getUnitOfWork());
    }

    /** @return list<object> those of the calling task */
    public static function entitiesOf(EntityManagerInterface $manager): array
    {
        $unit = $manager->getUnitOfWork();
        $entities = array_values($unit->getScheduledEntityInsertions());
        foreach ($unit->getIdentityMap() as $ofClass) {
            array_push($entities, ...array_values(array_filter($ofClass)));
        }
        return $entities;
    }

    /** @return array<array-key, mixed> as a unit of work has it */
    public static function idOf(object $entity, EntityManagerInterface $manager): array
    {
        $class = $manager->getClassMetadata($entity::class);
        return (new IdentifierFlattener($manager->getUnitOfWork(), $manager->getMetadataFactory()))->flattenIdentifier($class, $class->getIdentifierValues($entity));
    }

    public function manager(): ?EntityManagerInterface
    {
        return $this->manager->get();
    }

    public function isScheduled(object $entity): bool
    {
        [, $insertions, $deletions] = $this->lists;
        return isset($insertions[spl_object_id($entity)]) || isset($deletions[spl_object_id($entity)]);
    }

    /** What the database has of the entity, or null if it has not been loaded or written, or has been detached. */
    public function stored(object $entity): ?StoredEntity
    {
        [$manager, $data] = [$this->manager(), $this->lists[0][spl_object_id($entity)] ?? []];
        return $manager === null || $data === [] ? null : new StoredEntity($manager->getClassMetadata($entity::class), $data);
    }

    /** An entity or a collection that flush() would write. Only for its own task. */
    public function firstChanged(): ?object
    {
        $manager = $this->manager();
        if ($manager === null) {
            return null;
        }
        $unit = $manager->getUnitOfWork();
        foreach (self::entitiesOf($manager) as $entity) {
            if ($this->isScheduled($entity) || !$unit->isReadOnly($entity) && $this->stored($entity)?->differsFrom($entity) === true) {
                return $entity;
            }
        }
        /** @var list<object> $removals */
        $removals = [...$unit->getScheduledEntityDeletions(), ...$unit->getScheduledCollectionDeletions(), ...Property::array($unit, 'orphanRemovals')];
        return $removals[0] ?? null;
    }
}
