<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\Property;
use Closure;
use Illuminate\Database\Connection;
use Illuminate\Database\MariaDbConnection;
use Illuminate\Database\MySqlConnection;
use Illuminate\Database\PostgresConnection;
use Illuminate\Database\SQLiteConnection;
use InvalidArgumentException;
use PDO;
use SensitiveParameter;

/**
 * Laravel's connection classes, fitted to a pooled PDO.
 *
 * @internal
 */
final class Dialects
{
    /** @param array<array-key, mixed> $config */
    public static function connection(string $driver, PDO|Closure $pdo, string $database, string $prefix, #[SensitiveParameter] array $config, Pools $pools): Connection
    {
        // SQLiteConnection would send this pragma itself, and pin a connection for each task.
        [$whole, $config] = [$config, array_diff_key($config, ['foreign_key_constraints' => true])];
        $connection = match ($driver === 'mariadb' && !class_exists(MariaDbConnection::class) ? 'mysql' : $driver) {
            'pgsql' => new class ($pdo, $database, $prefix, $config) extends PostgresConnection {
                use TracksTransactions;
            },
            'mysql' => new class ($pdo, $database, $prefix, $config) extends MySqlConnection {
                use TracksTransactions;
            },
            'mariadb' => new class ($pdo, $database, $prefix, $config) extends MariaDbConnection {
                use TracksTransactions;
            },
            'sqlite' => new class ($pdo, $database, $prefix, $config) extends SQLiteConnection {
                use TracksTransactions;
            },
            default => throw new InvalidArgumentException("A pool needs the driver pgsql, mysql, mariadb or sqlite, $driver given"),
        };
        Property::set($connection, 'config', $whole);
        Property::set($connection, 'pools', $pools);
        return $connection;
    }
}
