<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use BackedEnum;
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

    /** @param ClassMetadata<object> $class */
    public static function asItIs(object $entity, ClassMetadata $class): self
    {
        $names = [...$class->getFieldNames(), ...$class->getAssociationNames()];
        return new self($class, array_combine($names, array_map(fn (string $name): mixed => $class->getFieldValue($entity, $name), $names)));
    }

    public function differsFrom(object $entity): bool
    {
        foreach (array_keys($this->fields) as $name) {
            if (self::plain($this->class->getFieldValue($entity, $name)) !== self::plain($this->fields[$name])) {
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

    /** @return array<string, mixed>|null as the unit of work has it, or null if an entity or a collection that it had is gone */
    public function data(): ?array
    {
        $associations = array_map(fn (?WeakReference $former): ?object => $former?->get(), $this->associations);
        return count(array_filter($associations)) < count(array_filter($this->associations)) ? null : $this->fields + $associations;
    }

    /** The ORM gives an enum's case in some places, and its value in others. */
    private static function plain(mixed $value): mixed
    {
        return is_array($value) ? array_map(self::plain(...), $value) : ($value instanceof BackedEnum ? $value->value : $value);
    }
}
