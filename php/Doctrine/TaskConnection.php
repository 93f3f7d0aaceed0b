<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Exception;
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
                if ($depth <= 1 || $this->getNativeConnection()->ping()) {
                    throw $failure;
                }
                $this->setDepth($depth - 1);
                return true;
            }
        });
    }

    /** Dropping the PDO, as DBAL does, ends no transaction: the pooled PDO lives on. */
    public function close(): void
    {
        $pdo = $this->isTransactionActive() ? $this->getNativeConnection() : null;
        parent::close();
        if ($pdo?->inTransaction()) {
            $pdo->rollBack();
        }
    }

    /** DBAL keeps the depth private. */
    private function setDepth(int $depth): void
    {
        (fn (): int => $this->transactionNestingLevel = $depth)->bindTo($this, Connection::class)();
    }
}
