<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Illuminate\Database\Connectors\Connector;
use PDO;

/**
 * Unlike Laravel's own, takes file: URIs and sets up foreign keys.
 *
 * @internal
 */
final class SqliteConnector extends Connector
{
    use PoolsConnections;

    /** @param array<string, mixed> $config */
    public function connect(array $config): PDO
    {
        if (isset($config['foreign_key_constraints'])) {
            $this->opened->exec('PRAGMA foreign_keys = ' . ($config['foreign_key_constraints'] ? 'ON' : 'OFF'));
        }
        return $this->opened;
    }

    /** @param array<string, mixed> $config */
    private function getDsn(array $config): string
    {
        return "sqlite:{$config['database']}";
    }
}
