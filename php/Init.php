<?php

declare(strict_types=1);

namespace Async\Bridge;

use PDO;
use PDOException;

/**
 * Runs what the application has given as PDO::ATTR_POOL_INIT, after an adapter's own set-up.
 *
 * @internal
 */
final class Init
{
    /** @param callable|list<string>|null $init */
    public static function run(PDO $connection, callable|array|null $init): void
    {
        if (is_callable($init)) {
            $init($connection);
            return;
        }
        foreach ($init ?? [] as $sql) {
            // On MySQL, exec() would leave the rows of a query unread.
            $isMysql = $connection->getAttribute(PDO::ATTR_DRIVER_NAME) === 'mysql';
            $result = $isMysql ? $connection->query($sql) : $connection->exec($sql);
            if ($result === false) {
                throw new PDOException("A statement of PDO::ATTR_POOL_INIT failed: {$connection->errorInfo()[2]}");
            }
            unset($result);
        }
    }
}
