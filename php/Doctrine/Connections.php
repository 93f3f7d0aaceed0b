<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Bridge\PerTask;
use Async\Pool;
use Doctrine\DBAL\Configuration;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\DriverManager;
use InvalidArgumentException;
use PDO;
use SensitiveParameter;

/** Gives each task its own DBAL connection, all over one pooled PDO. */
final class Connections
{
    private readonly PDO $pdo;
    /** @var PerTask<Connection> */
    private readonly PerTask $connections;

    /** @param array<string, mixed> $params As for DriverManager::getConnection(), with the pool's attributes in driverOptions. */
    public function __construct(#[SensitiveParameter] array $params, Configuration $configuration = new Configuration())
    {
        $params += ['wrapperClass' => TaskConnection::class];
        if (!is_a($params['wrapperClass'], TaskConnection::class, true)) {
            throw new InvalidArgumentException('wrapperClass must extend ' . TaskConnection::class);
        }
        $this->pdo = self::pooled($params);
        $configuration = clone $configuration;
        $configuration->setMiddlewares([new PooledMiddleware($this->pdo), ...$configuration->getMiddlewares()]);
        $this->connections = new PerTask(static function () use ($params, $configuration): Connection {
            $connection = DriverManager::getConnection($params, $configuration);
            $connection->setNestTransactionsWithSavepoints(true);
            return $connection;
        });
    }

    /** The current task's connection. Do not hand it to another task. */
    public function connection(): Connection
    {
        return $this->connections->get();
    }

    public function pool(): Pool
    {
        return $this->pdo->getPool();
    }

    /** @param array<string, mixed> $params */
    private static function pooled(#[SensitiveParameter] array $params): PDO
    {
        $template = DriverManager::getConnection($params);
        $params = $template->getParams();
        if (!in_array($params['driver'] ?? null, ['pdo_pgsql', 'pdo_mysql', 'pdo_sqlite'], true)) {
            throw new InvalidArgumentException('The driver must be pdo_pgsql, pdo_mysql or pdo_sqlite');
        }
        // DBAL would send SET NAMES through the pooled PDO, which reaches one connection and pins it.
        if ($params['driver'] === 'pdo_pgsql' && isset($params['charset'])) {
            [$charset, $init] = [$params['charset'], $params['driverOptions'][PDO::ATTR_POOL_INIT] ?? null];
            unset($params['charset']);
            $params['driverOptions'][PDO::ATTR_POOL_INIT] = static function (PDO $pdo) use ($charset, $init): void {
                $pdo->exec('SET NAMES ' . $pdo->quote($charset));
                if ($init !== null) {
                    $init($pdo);
                }
            };
        }
        $params['driverOptions'][PDO::ATTR_POOL_ENABLED] = true;
        return $template->getDriver()->connect($params)->getNativeConnection();
    }
}
