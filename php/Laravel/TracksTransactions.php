<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Closure;
use Illuminate\Database\QueryException;
use PDO;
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
        foreach ([$this->getRawPdo(), $this->getRawReadPdo()] as $pdo) {
            if ($pdo instanceof PDO) {
                $pdo->resetSession();
                Factory::retainIfSandboxed($pdo);
            }
        }
        parent::disconnect();
    }

    /** The read host cannot see what is written in a sandbox. */
    public function getReadPdo(): mixed
    {
        $isSandboxed = $this->readPdo !== null && $this->pdo instanceof PDO && Factory::isSandboxed($this->pdo);
        return $isSandboxed ? $this->pdo : parent::getReadPdo();
    }

    /** Reconnecting resets the session, and Laravel would go on without a lock or a setting that went with the connection. */
    protected function tryAgainIfCausedByLostConnection(QueryException $e, $query, $bindings, Closure $callback): mixed
    {
        $isLost = $this->causedByLostConnection($e->getPrevious() ?? $e) && $this->hasLostState();
        return $isLost ? throw $e : parent::tryAgainIfCausedByLostConnection($e, $query, $bindings, $callback);
    }

    protected function handleBeginTransactionException(Throwable $e): void
    {
        $this->causedByLostConnection($e) && $this->hasLostState() ? throw $e : parent::handleBeginTransactionException($e);
    }

    /** A pooled PDO replaces a lost connection by itself, unless the task had something on it. */
    private function hasLostState(): bool
    {
        foreach ([$this->getRawPdo(), $this->getRawReadPdo()] as $pdo) {
            try {
                $pdo instanceof PDO && $pdo->quote('');
            } catch (PDOException $refusal) {
                if ($refusal->getCode() === '08003') {
                    return true;
                }
            }
        }
        return false;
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
