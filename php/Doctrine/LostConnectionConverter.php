<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Driver\API\ExceptionConverter;
use Doctrine\DBAL\Driver\Exception;
use Doctrine\DBAL\Exception\DriverException;
use Doctrine\DBAL\Query;

/**
 * DBAL closes its connection when it sees MySQL's number for a lost one, and forgets the open transaction. A pooled PDO that
 * gives this number is waiting for that transaction's rollback, and replaces the connection itself.
 *
 * @internal
 */
final class LostConnectionConverter implements ExceptionConverter
{
    public function __construct(private readonly ExceptionConverter $converter)
    {
    }

    public function convert(Exception $exception, ?Query $query): DriverException
    {
        $isRefusal = $exception->getSQLState() === '08003' && $exception->getCode() === 2006;
        return $isRefusal ? new DriverException($exception, $query) : $this->converter->convert($exception, $query);
    }
}
