<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Mapping\ClassMetadata;
use Doctrine\ORM\PersistentCollection;
use WeakReference;

/**
 * The values that an entity had when it was last loaded or written. It keeps no entity alive.
 *
 * @internal
 */
final class StoredEntity
{
    /** @var array<string, mixed> */
    private array $fields = [];
    /** @var array<string, WeakReference<object>|null> */
    private array $associations = [];

    /**
     * @param ClassMetadata<object> $class
     * @param array<string, mixed> $data as the unit of work has it
     */
    public function __construct(private readonly ClassMetadata $class, array $data)
    {
        $this->fields = array_intersect_key($data, $class->fieldMappings);
        $weaken = fn (mixed $value): ?WeakReference => is_object($value) ? WeakReference::create($value) : null;
        $this->associations = array_map($weaken, array_intersect_key($data, $class->associationMappings));
    }

    public function differsFrom(object $entity): bool
    {
        foreach (array_keys($this->fields) as $name) {
            if ($this->class->getFieldValue($entity, $name) !== $this->fields[$name]) {
                return !$this->class->isReadOnly;
            }
        }
        foreach ($this->associations as $name => $former) {
            /** @var object|null $value */
            $value = $this->class->getFieldValue($entity, $name);
            if (($value === null ? null : WeakReference::create($value)) !== $former || $value instanceof PersistentCollection && $value->isDirty()) {
                return !$this->class->isReadOnly;
            }
        }
        return false;
    }

    /**
     * Makes the entity one of the calling task's. False if that has another object for the row, or a former association is gone.
     *
     * @param array<array-key, mixed> $id
     */
    public function register(object $entity, array $id, EntityManagerInterface $manager): bool
    {
        $associations = array_map(fn (?WeakReference $former): ?object => $former?->get(), $this->associations);
        $unit = $manager->getUnitOfWork();
        $own = $id === [] ? null : $unit->tryGetById($id, $this->class->rootEntityName);
        if ($own !== false && $own !== $entity || count(array_filter($associations)) < count(array_filter($this->associations))) {
            return false;
        }
        $unit->registerManaged($entity, $id, $this->fields + $associations);
        return true;
    }
}
