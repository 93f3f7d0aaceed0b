<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\PerTask;
use Async\Pool;
use Illuminate\Container\Container;
use Illuminate\Database\Connection;
use Illuminate\Database\ConnectionResolverInterface;
use Illuminate\Database\Connectors\MySqlConnector;
use Illuminate\Database\Connectors\PostgresConnector;
use Illuminate\Database\DatabaseTransactionsManager;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Support\ConfigurationUrlParser;
use InvalidArgumentException;
use PDO;
use SensitiveParameter;

/** Gives each task its own Laravel connection, over one pooled PDO for each configured name. */
final class Connections implements ConnectionResolverInterface
{
    /** @var array<string, PDO> */
    private array $pdos = [];
    /** @var array<string, PerTask<Connection>> */
    private array $connections = [];
    private string $default;

    /** @param array<string, array<string, mixed>> $configs As in config/database.php, with the pool's attributes in options. The first is the default. */
    public function __construct(#[SensitiveParameter] array $configs)
    {
        $this->default = array_key_first($configs) ?? throw new InvalidArgumentException('No database connection is configured');
        SharedState::isolateEloquent();
        foreach ($configs as $name => $config) {
            $config = ['name' => $name] + (new ConfigurationUrlParser())->parseConfiguration($config);
            $pdo = $this->pdos[$name] = self::pooled($config);
            $this->connections[$name] = new PerTask(static fn (): Connection => self::over($pdo, $config));
        }
    }

    /**
     * The current task's connection. Do not hand it to another task.
     *
     * @param string|null $name
     */
    public function connection($name = null): Connection
    {
        $connection = $this->connections[$this->known($name)]->get();
        if (Model::getConnectionResolver() === $this) {
            Neighbours::watch($connection);
        }
        return $connection;
    }

    /** @internal */
    public function isInTransaction(string $name): bool
    {
        return isset($this->pdos[$name]) && $this->pdos[$name]->inTransaction();
    }

    public function pool(?string $name = null): Pool
    {
        return $this->pdos[$this->known($name)]->getPool();
    }

    public function getDefaultConnection(): string
    {
        return $this->default;
    }

    /** @param string $name */
    public function setDefaultConnection($name): void
    {
        $this->default = $this->known($name);
    }

    private function known(?string $name): string
    {
        $name ??= $this->default;
        return isset($this->pdos[$name]) ? $name : throw new InvalidArgumentException("Database connection [$name] is not configured");
    }

    /** @param array<string, mixed> $config */
    private static function pooled(#[SensitiveParameter] array $config): PDO
    {
        if (isset($config['read']) || isset($config['write']) || is_array($config['host'] ?? null)) {
            throw new InvalidArgumentException('A pool has one host: configure each host under a name of its own');
        }
        $connector = match ($config['driver'] ?? null) {
            'pgsql' => new class extends PostgresConnector {
                use PoolsConnections;
            },
            'mysql' => new class extends MySqlConnector {
                use PoolsConnections;
            },
            'sqlite' => new SqliteConnector(),
            default => throw new InvalidArgumentException('The driver must be pgsql, mysql or sqlite'),
        };
        return $connector->pooled($config);
    }

    /** @param array<string, mixed> $config */
    private static function over(PDO $pdo, #[SensitiveParameter] array $config): Connection
    {
        $connection = Dialects::connection($config['driver'], $pdo, $config['database'], $config['prefix'] ?? '', $config);
        // The application's queue asks its own list whether a transaction is open.
        $app = Container::getInstance();
        $connection->setTransactionManager($app->bound('db.transactions') ? TaskTransactions::install($app) : new DatabaseTransactionsManager());
        return $connection->setReconnector(static function (Connection $connection) use ($pdo): void {
            $connection->disconnect();
            $connection->setPdo($pdo);
        });
    }
}
