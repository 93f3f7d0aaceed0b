<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use PDOException;
use Throwable;

use function Async\shield;

/**
 * Keeps Laravel's transaction depth true when the task is cancelled or its connection is lost.
 *
 * @internal
 */
trait TracksTransactions
{
    /** Dropping the PDO, as Laravel does, ends no transaction and no session: the pooled PDO lives on. */
    public function disconnect(): void
    {
        $this->rollBack(0);
        $this->getRawPdo()?->resetSession();
        parent::disconnect();
    }

    protected function performRollBack($toLevel): void
    {
        shield(function () use ($toLevel): void {
            try {
                if ($this->getPdo()->inTransaction()) {
                    parent::performRollBack($toLevel);
                }
            } catch (PDOException $failure) {
                // A savepoint goes with its connection. The PDO refuses all else until the outermost level rolls back.
                if ($toLevel === 0 || $this->getPdo()->ping()) {
                    throw $failure;
                }
            }
        });
    }

    /** Laravel forgets a transaction whose commit failed, without rolling it back. */
    protected function handleCommitTransactionException(Throwable $e, $currentAttempt, $maxAttempts): void
    {
        if ($this->transactions === 1) {
            $this->rollBack();
        }
        parent::handleCommitTransactionException($e, $currentAttempt, $maxAttempts);
    }
}
