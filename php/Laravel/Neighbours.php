<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use ArrayAccess;
use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseManager;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Support\Facades\Facade;
use InvalidArgumentException;
use LogicException;
use ReflectionProperty;
use WeakMap;

/**
 * Where Eloquent uses Connections and the DB facade has a connection of its own to the same database, a transaction on one
 * does not cover the other.
 *
 * @internal
 */
final class Neighbours
{
    private const SPLIT = 'A transaction is open that does not cover this query, because Eloquent uses Async\Bridge\Laravel\Connections and the DB facade '
        . "has a connection of its own. Remove Connections, and add 'pool' to the application's connection instead";

    /** @var WeakMap<Connection, true>|null The application's connections that check before each query. */
    private static ?WeakMap $watched = null;

    public static function watch(Connection $own): void
    {
        $manager = self::manager();
        if ($manager === null) {
            return;
        }
        try {
            // This makes the object, and does not connect.
            $manager->connection();
        } catch (InvalidArgumentException) {
            // The application has no default connection.
        }
        self::$watched ??= new WeakMap();
        /** @var Connection $theirs */
        foreach ($manager->getConnections() as $theirs) {
            if (self::placeOf($theirs) !== self::placeOf($own)) {
                continue;
            }
            if ($theirs->transactionLevel() > 0) {
                throw new LogicException(self::SPLIT);
            }
            if (!isset(self::$watched[$theirs])) {
                self::$watched[$theirs] = true;
                $name = (string) $own->getName();
                $theirs->beforeExecuting(static fn () => self::checkEloquent($name));
            }
        }
    }

    private static function checkEloquent(string $name): void
    {
        $resolver = Model::getConnectionResolver();
        if ($resolver instanceof Connections && $resolver->isInTransaction($name)) {
            throw new LogicException(self::SPLIT);
        }
    }

    /** The facade cannot be asked for its manager if there is no application to make one. */
    private static function manager(): ?DatabaseManager
    {
        /** @var array<string, object>|null $resolved */
        $resolved = (new ReflectionProperty(Facade::class, 'resolvedInstance'))->getValue();
        /** @var array<string, object>|ArrayAccess<string, object>|null $app */
        $app = Facade::getFacadeApplication();
        $manager = $resolved['db'] ?? $app['db'] ?? null;
        return $manager instanceof DatabaseManager ? $manager : null;
    }

    /** @return list<mixed> */
    private static function placeOf(Connection $connection): array
    {
        return [$connection->getDriverName(), $connection->getDatabaseName(), $connection->getConfig('host'), (int) $connection->getConfig('port')];
    }
}
