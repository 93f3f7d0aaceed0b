<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\PoolOptions;
use Illuminate\Database\Connectors\MariaDbConnector;
use Illuminate\Database\Connectors\MySqlConnector;
use Illuminate\Database\Connectors\PostgresConnector;
use Illuminate\Database\Connectors\SQLiteConnector;
use PDO;
use PDOStatement;
use SensitiveParameter;

/**
 * Records the SQL that Laravel's own connector sends to set a connection up, and connects to nothing. Given to the pool as a
 * list, that SQL costs a kept connection no round trip.
 *
 * @internal
 */
final class RecordingPdo extends PDO
{
    /** @var list<string> */
    private array $statements = [];

    /** @param array<array-key, mixed> $options */
    public function __construct(private readonly string $dsn, private readonly array $options)
    {
    }

    /**
     * A pooled PDO with the DSN, the options, the set-up SQL and the class that Laravel's connector would give a plain one.
     *
     * @param array<array-key, mixed> $config
     */
    public static function pooled(#[SensitiveParameter] array $config): PDO
    {
        $connector = match (true) {
            $config['driver'] === 'pgsql' => new class extends PostgresConnector {
                use ConnectsToRecordingPdo;
            },
            $config['driver'] === 'sqlite' => new class extends SQLiteConnector {
                use ConnectsToRecordingPdo;
            },
            $config['driver'] === 'mariadb' && class_exists(MariaDbConnector::class) => new class extends MariaDbConnector {
                use ConnectsToRecordingPdo;
            },
            default => new class extends MySqlConnector {
                use ConnectsToRecordingPdo;
            },
        };
        // Older versions take a URI for the path of a file that is missing. A database in memory needs one, or a pool cannot share it.
        $database = (string) ($config['database'] ?? '');
        $isUri = $config['driver'] === 'sqlite' && str_starts_with($database, 'file:');
        /** @var self $recording */
        $recording = $connector->connect($isUri ? ['database' => ':memory:'] + $config : $config);
        // Before Laravel 11 it is not the connector that sends this.
        if ($config['driver'] === 'sqlite' && isset($config['foreign_key_constraints'])) {
            $recording->exec('PRAGMA foreign_keys = ' . (int) boolval($config['foreign_key_constraints']));
        }
        $options = PoolOptions::of($config['pool']) + PoolOptions::withSetUp($recording->options, $recording->statements);
        $pdo = $connector->open($isUri ? "sqlite:$database" : $recording->dsn, $config, $options);
        PoolOptions::configure($pdo, $config['pool']);
        return $pdo;
    }

    public function exec(string $statement): int
    {
        $this->statements[] = $statement;
        return 0;
    }

    /** @param array<array-key, mixed> $options */
    public function prepare(string $query, array $options = []): PDOStatement
    {
        $this->exec($query);
        return new class extends PDOStatement {
            /** @param array<array-key, mixed>|null $params */
            public function execute(?array $params = null): bool
            {
                return true;
            }
        };
    }

    /** The connector asks only for MySQL's version, to choose the SQL modes. Those for this one suit every server. */
    public function getAttribute(int $attribute): string
    {
        return '8.0.11';
    }
}
