<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Driver;
use Doctrine\DBAL\Driver\Middleware;
use Doctrine\DBAL\Driver\Middleware\AbstractDriverMiddleware;
use Doctrine\DBAL\Driver\PDO\Connection;
use PDO;
use SensitiveParameter;

/**
 * Makes a driver hand out the pooled PDO instead of connecting.
 *
 * @internal
 */
final class PooledMiddleware implements Middleware
{
    public function __construct(private readonly PDO $pdo)
    {
    }

    public function wrap(Driver $driver): Driver
    {
        return new class ($driver, $this->pdo) extends AbstractDriverMiddleware {
            public function __construct(Driver $driver, private readonly PDO $pdo)
            {
                parent::__construct($driver);
            }

            public function connect(#[SensitiveParameter] array $params): Connection
            {
                return new Connection($this->pdo);
            }
        };
    }
}
