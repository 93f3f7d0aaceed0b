<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Bridge\PerTask;
use Async\Pool;
use Doctrine\DBAL\Configuration;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Driver\PDO\Exception as DriverException;
use Doctrine\DBAL\DriverManager;
use InvalidArgumentException;
use PDO;
use PDOException;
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
        [$middleware, $template] = [new PooledMiddleware(), DriverManager::getConnection($params)];
        try {
            $this->pdo = $middleware->open($template->getDriver(), $template->getParams())->getNativeConnection();
        } catch (DriverException | PDOException $failure) {
            $cause = $failure instanceof DriverException ? $failure : DriverException::new($failure);
            throw $template->getDriver()->getExceptionConverter()->convert($cause, null);
        }
        $configuration = clone $configuration;
        $configuration->setMiddlewares([$middleware, ...$configuration->getMiddlewares()]);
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
}
