<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Exception;
use PDO;
use Throwable;

use function Async\shield;

/** Keeps DBAL's transaction depth true when the task is cancelled or its connection is lost. */
class TaskConnection extends Connection
{
    /** DBAL counts a level before it has begun it, so a failure here would leave one too many. */
    public function beginTransaction(): bool
    {
        $depth = $this->getTransactionNestingLevel();
        try {
            return parent::beginTransaction();
        } catch (Throwable $failure) {
            $this->setDepth($depth);
            throw $failure;
        }
    }

    public function rollBack(): bool
    {
        return shield(function (): bool {
            $depth = $this->getTransactionNestingLevel();
            try {
                return parent::rollBack();
            } catch (Exception $failure) {
                // A savepoint goes with its connection. The PDO refuses all else until the outermost level rolls back.
                if ($depth <= 1 || $this->getNativeConnection()->ping() && !$this->isDoomed()) {
                    throw $failure;
                }
                $this->setDepth($depth - 1);
                return true;
            }
        });
    }

    /** Dropping the PDO, as DBAL does, ends no transaction and no session: the pooled PDO lives on. */
    public function close(): void
    {
        $pdo = $this->isConnected() ? $this->getNativeConnection() : null;
        parent::close();
        if ($pdo?->inTransaction()) {
            $pdo->rollBack();
        }
        $pdo?->resetSession();
    }

    /** After a deadlock MySQL has rolled every level back. What the outer ones still write must not commit by itself. */
    private function isDoomed(): bool
    {
        $pdo = $this->getNativeConnection();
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
        (fn (): int => $this->transactionNestingLevel = $depth)->bindTo($this, Connection::class)();
    }
}
