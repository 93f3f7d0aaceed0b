<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Driver\PDO\Exception as DriverException;
use Doctrine\DBAL\Exception;
use PDO;
use PDOException;
use ReflectionProperty;
use Throwable;

use function Async\shield;

/**
 * Keeps DBAL's transaction depth true when the task is cancelled or its connection is lost.
 *
 * @internal
 * @psalm-require-extends Connection
 */
trait TracksDepth
{
    /** DBAL counts a level before it has begun it, so a failure here would leave one too many. */
    private function beginLevel(): void
    {
        $depth = $this->getTransactionNestingLevel();
        try {
            parent::beginTransaction();
        } catch (Throwable $failure) {
            $this->setDepth($depth);
            throw $failure instanceof PDOException ? $this->convertException(DriverException::new($failure)) : $failure;
        }
    }

    private function rollBackLevel(): void
    {
        shield(function (): void {
            $depth = $this->getTransactionNestingLevel();
            try {
                parent::rollBack();
            } catch (Exception $failure) {
                // A savepoint goes with its connection. The PDO refuses all else until the outermost level rolls back.
                if ($depth <= 1 || $this->pooledPdo()->ping() && !$this->isDoomed()) {
                    throw $failure;
                }
                $this->setDepth($depth - 1);
            }
        });
    }

    /** Dropping the PDO, as DBAL does, ends no transaction and no session: the pooled PDO lives on. */
    public function close(): void
    {
        $pdo = $this->isConnected() ? $this->pooledPdo() : null;
        parent::close();
        if ($pdo !== null && $pdo->inTransaction()) {
            $pdo->rollBack();
        }
        $pdo?->resetSession();
    }

    /** After a deadlock MySQL has rolled every level back. What the outer ones still write must not commit by itself. */
    private function isDoomed(): bool
    {
        $pdo = $this->pooledPdo();
        // An error does not tell the client that the transaction is over. The next reply does.
        if ($pdo->getAttribute(PDO::ATTR_DRIVER_NAME) === 'mysql' && $pdo->exec('DO 0') !== false && !$pdo->inTransaction()) {
            $pdo->beginTransaction();
            $this->setRollbackOnly();
        }
        return $this->isRollbackOnly();
    }

    /** DBAL keeps the depth private. */
    private function setDepth(int $depth): void
    {
        (new ReflectionProperty(Connection::class, 'transactionNestingLevel'))->setValue($this, $depth);
    }

    private function pooledPdo(): PDO
    {
        /** @var PDO */
        return $this->getNativeConnection();
    }
}
