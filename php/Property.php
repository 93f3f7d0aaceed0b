<?php

declare(strict_types=1);

namespace Async\Bridge;

use ReflectionProperty;

/**
 * Reads and writes a framework's protected or private property. The owner of a static one is its class.
 *
 * @internal
 */
final class Property
{
    /**
     * @param object|class-string $owner
     * @return array<array-key, mixed>
     */
    public static function array(object|string $owner, string $name): array
    {
        /** @var array<array-key, mixed> */
        return (new ReflectionProperty($owner, $name))->getValue(is_object($owner) ? $owner : null);
    }

    /** @param object|class-string $owner */
    public static function set(object|string $owner, string $name, mixed $value): void
    {
        (new ReflectionProperty($owner, $name))->setValue(is_object($owner) ? $owner : null, $value);
    }
}
