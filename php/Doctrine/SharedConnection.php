<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Driver;
use ReflectionProperty;
use SensitiveParameter;

use function Async\isolate;

/**
 * A pooled connection that all tasks may share, as a service container has them do. Name it as wrapper_class. See docs/frameworks.md.
 *
 * @psalm-import-type Params from \Doctrine\DBAL\DriverManager
 */
class SharedConnection extends BaseConnection
{
    /** @param Params $params */
    public function __construct(#[SensitiveParameter] array $params, Driver $driver, mixed ...$rest)
    {
        parent::__construct($params, (new PooledMiddleware())->wrap($driver), ...$rest);
        // DBAL 3's setter would connect. DBAL 4 always nests with savepoints.
        if (property_exists(Connection::class, 'nestTransactionsWithSavepoints')) {
            (new ReflectionProperty(Connection::class, 'nestTransactionsWithSavepoints'))->setValue($this, true);
        }
        foreach (['_conn', 'transactionNestingLevel', 'isRollbackOnly'] as $property) {
            isolate($this, $property, inherit: false);
        }
        isolate($this, 'transactionIsolationLevel');
    }
}
