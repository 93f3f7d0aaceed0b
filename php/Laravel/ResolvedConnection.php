<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\Property;
use Closure;
use Illuminate\Database\Connection;
use LogicException;
use ReflectionClass;
use ReflectionFunction;
use ReflectionMethod;
use ReflectionProperty;
use WeakReference;

/**
 * Adds TracksTransactions to a connection that a resolver of Connection::resolverFor() makes. An object cannot change its class, so its
 * state moves into an object of a subclass.
 *
 * @internal
 */
final class ResolvedConnection
{
    /** @var array<string, class-string<Connection>> By their parents. */
    private static array $subclasses = [];

    /** @param Closure(): Connection $resolve */
    public static function make(Closure $resolve, Pools $pools): Connection
    {
        $original = $resolve();
        $class = $original::class;
        $connection = (new ReflectionClass(self::$subclasses[$class] ??= self::extend($class)))->newInstanceWithoutConstructor();
        self::redirectProperties($original, $original, $connection);
        foreach (self::properties($original) as $property) {
            $property->setValue($connection, $property->getValue($original));
        }
        Property::set($connection, 'pools', $pools);
        // Whatever still had the original would send its queries past the transactions that the copy counts.
        $left = WeakReference::create($original);
        unset($original);
        if ($left->get() !== null) {
            gc_collect_cycles();
        }
        return $left->get() === null ? $connection : throw self::refusal($class, 'its resolver or its constructor keeps a reference to the connection elsewhere');
    }

    /**
     * @param class-string<Connection> $class
     * @return class-string<Connection>
     */
    private static function extend(string $class): string
    {
        $parent = new ReflectionClass($class);
        if ($parent->isFinal() || $parent->hasMethod('__destruct')) {
            throw self::refusal($class, $parent->isFinal() ? 'it is final' : 'it has a destructor');
        }
        foreach ((new ReflectionClass(TracksTransactions::class))->getMethods() as $ours) {
            if ($parent->hasMethod($ours->name) && !self::canOverride($ours, $parent->getMethod($ours->name))) {
                throw self::refusal($class, "its method $ours->name() cannot be overridden");
            }
        }
        // An anonymous class has no name that code could spell.
        $name = 'ResolvedConnection' . count(self::$subclasses);
        class_alias($class, __NAMESPACE__ . "\\{$name}Parent");
        eval('namespace ' . __NAMESPACE__ . "; class $name extends {$name}Parent { use TracksTransactions; }");
        /** @var class-string<Connection> */
        return __NAMESPACE__ . "\\$name";
    }

    /** PHP would end the script with an error that cannot be caught. */
    private static function canOverride(ReflectionMethod $ours, ReflectionMethod $theirs): bool
    {
        $type = (string) $theirs->getReturnType();
        $fitsType = in_array($type, ['', (string) $ours->getReturnType()], true) || (string) $ours->getReturnType() === 'static';
        $fitsAccess = $ours->isPublic() || $ours->isProtected() && $theirs->isProtected();
        return $theirs->isPrivate() || !$theirs->isFinal() && $fitsType && $fitsAccess && $theirs->getNumberOfParameters() <= $ours->getNumberOfParameters();
    }

    private static function redirectProperties(object $holder, Connection $from, Connection $to): void
    {
        foreach (self::properties($holder) as $property) {
            /** @var mixed $value */
            $value = $property->getValue($holder);
            /** @var mixed $redirected */
            $redirected = self::redirect($value, $from, $to, entersObjects: $holder === $from);
            if ($redirected !== $value && !$property->isReadOnly()) {
                $property->setValue($holder, $redirected);
            }
        }
    }

    /** The connection's own objects, such as its grammars, refer back to it. Objects beyond them may lead to the whole application. */
    private static function redirect(mixed $value, Connection $from, Connection $to, bool $entersObjects): mixed
    {
        if ($value === $from) {
            return $to;
        }
        if (is_array($value)) {
            return array_map(fn (mixed $item): mixed => self::redirect($item, $from, $to, $entersObjects), $value);
        }
        if ($value instanceof Closure) {
            return (new ReflectionFunction($value))->getClosureThis() === $from ? $value->bindTo($to) : $value;
        }
        if (is_object($value) && $entersObjects) {
            self::redirectProperties($value, $from, $to);
        }
        return $value;
    }

    /** @return list<ReflectionProperty> those that have a value, with the private ones of its ancestors */
    private static function properties(object $object): array
    {
        $properties = [];
        foreach (array_keys(get_mangled_object_vars($object)) as $key) {
            $parts = explode("\0", (string) $key);
            $name = array_pop($parts);
            $class = implode("\0", array_slice($parts, 1));
            $property = new ReflectionProperty(in_array($class, ['', '*'], true) ? $object : $class, $name);
            // Only the class that declares a readonly property can initialize it.
            $properties[] = $property->isReadOnly() ? new ReflectionProperty($property->class, $name) : $property;
        }
        return $properties;
    }

    private static function refusal(string $class, string $reason): LogicException
    {
        $name = explode("\0", $class)[0];
        return new LogicException("A connection with 'pool' needs a subclass of $name, which Connection::resolverFor() has registered, but $reason. Change that, or remove 'pool'");
    }
}
