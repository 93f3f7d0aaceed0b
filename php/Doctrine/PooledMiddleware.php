<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Bridge\PoolOptions;
use Doctrine\DBAL\Driver;
use Doctrine\DBAL\Driver\Connection;
use Doctrine\DBAL\Driver\Middleware;
use Doctrine\DBAL\Driver\Middleware\AbstractDriverMiddleware;
use Doctrine\DBAL\Driver\PDO\Exception;
use PDO;
use PDOException;
use SensitiveParameter;

/**
 * Makes a driver hand out one pooled PDO for each set of parameters, instead of connecting each time.
 *
 * @internal
 */
final class PooledMiddleware implements Middleware
{
    /** The parameter that has the fingerprint of the others, as they were before any middleware changed them. */
    public const ORIGIN = 'async_pool_origin';

    /** @var array<string, Connection> */
    private array $connections = [];

    /** @param mixed $pool counts for parameters that have none of their own, as those of a replica may not */
    public function __construct(private readonly mixed $pool = true)
    {
    }

    /** @return list<PDO> */
    public function pdos(): array
    {
        return array_map(fn (Connection $connection): PDO => $connection->getNativeConnection(), array_values($this->connections));
    }

    public function wrap(Driver $driver): Driver
    {
        return new class ($driver, $this) extends AbstractDriverMiddleware {
            public function __construct(private readonly Driver $driver, private readonly PooledMiddleware $middleware)
            {
                parent::__construct($driver);
            }

            /** A pooled PDO connects at its first use, where DBAL does not expect it to fail. */
            public function connect(#[SensitiveParameter] array $params): Connection
            {
                try {
                    $connection = $this->middleware->open($this->driver, $params);
                    $pdo = $connection->getNativeConnection();
                    $pdo->getPool()->count() > 0 || $pdo->getAttribute(PDO::ATTR_SERVER_VERSION);
                } catch (PDOException $failure) {
                    throw Exception::new($failure);
                }
                return $connection;
            }
        };
    }

    /** @param array<string, mixed> $params */
    public function open(Driver $driver, #[SensitiveParameter] array $params): Connection
    {
        // A middleware may choose another database, but a new token or a new closure must not give each task a pool to itself.
        $options = array_filter($params['driverOptions'] ?? [], fn (mixed $option): bool => !is_object($option));
        $key = PoolOptions::fingerprint(['password' => null, 'driverOptions' => $options] + $params);
        if (!isset($this->connections[$key])) {
            // Another task may finish first, if this waits.
            $params['driverOptions']['pool'] ??= $this->pool;
            $connection = $driver->connect(self::pooled($params));
            PoolOptions::configure($connection->getNativeConnection(), $params['driverOptions']['pool']);
            $this->connections[$key] ??= $connection;
        }
        return $this->connections[$key];
    }

    /** @param array<string, mixed> $params */
    private static function pooled(#[SensitiveParameter] array $params): array
    {
        $options = $params['driverOptions'];
        $pool = PoolOptions::of($options['pool']);
        $options = $pool + array_diff_key($options, ['pool' => true]);
        // Unless it is told otherwise, DBAL turns PostgreSQL's prepared statements off, which would leave the cache unused.
        if ($params['driver'] === 'pdo_pgsql' && ($pool[PDO::ATTR_POOL_STMT_CACHE_SIZE] ?? 0) > 0) {
            $options[constant(class_exists('Pdo\Pgsql') ? 'Pdo\Pgsql::ATTR_DISABLE_PREPARES' : 'PDO::PGSQL_ATTR_DISABLE_PREPARES')] ??= false;
        }
        // DBAL would send SET NAMES through the pooled PDO, which reaches one connection and pins it.
        if ($params['driver'] === 'pdo_pgsql' && isset($params['charset'])) {
            $options = PoolOptions::withSetUp($options, ["SET NAMES '" . str_replace("'", "''", $params['charset']) . "'"]);
            unset($params['charset']);
        }
        return ['driverOptions' => $options] + $params;
    }
}
