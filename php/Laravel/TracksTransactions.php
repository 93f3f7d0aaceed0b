<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\Level;
use Async\Bridge\Nesting;
use Closure;
use Illuminate\Database\QueryException;
use LogicException;
use PDO;
use PDOException;
use Throwable;

use function Async\shield;

/**
 * Keeps Laravel's transaction depth true when the task has inherited a transaction, is cancelled, or loses its connection.
 *
 * @internal
 */
trait TracksTransactions
{
    private Pools $pools;
    private ?Nesting $nesting = null;
    private ?TaskTransactions $taskTransactions = null;

    /** Ours reads the levels from the nesting, so Laravel need not report them to it. */
    public function setTransactionManager(mixed $manager): static
    {
        $this->taskTransactions = $manager instanceof TaskTransactions ? $manager : null;
        $this->taskTransactions?->watch($this->nesting(), (string) $this->getName());
        $this->transactionsManager = $this->taskTransactions === null ? $manager : null;
        return $this;
    }

    public function afterCommit(mixed $callback): void
    {
        $this->taskTransactions === null ? parent::afterCommit($callback) : $this->taskTransactions->addCallback($callback);
    }

    public function afterRollBack(mixed $callback): void
    {
        $this->taskTransactions === null ? parent::afterRollBack($callback) : $this->taskTransactions->addCallbackForRollback($callback);
    }

    public function transactionLevel(): int
    {
        return $this->updateDepth();
    }

    public function hasInheritedTransaction(): bool
    {
        return $this->nesting()->inheritedDepth() > 0;
    }

    public function transaction(Closure $callback, mixed $attempts = 1): mixed
    {
        $outer = $this->nesting()->current();
        return parent::transaction(function (self $connection) use ($callback, $outer): mixed {
            $this->requireLevelInside($outer);
            $result = $callback($connection);
            $this->prepareCommit();
            return $result;
        }, $attempts);
    }

    public function beginTransaction(): void
    {
        $outer = $this->nesting()->current();
        parent::beginTransaction();
        $this->requireLevelInside($outer);
    }

    public function commit(): void
    {
        $this->prepareCommit();
        parent::commit();
    }

    public function rollBack(mixed $toLevel = null): void
    {
        $this->updateDepth();
        parent::rollBack($toLevel);
    }

    /** Dropping the PDO, as Laravel does, ends no transaction and no session: the pooled PDO lives on. */
    public function disconnect(): void
    {
        $this->endSession();
        foreach (Pools::of($this) as $pdo) {
            Factory::retainIfSandboxed($pdo);
            $this->pools->leave($pdo);
        }
        parent::disconnect();
    }

    /** The calling task's transaction, settings and locks end, and the connections stay open. */
    public function endSession(): void
    {
        $this->rollBack($this->nesting()->inheritedDepth());
        foreach (Pools::of($this) as $pdo) {
            $pdo->resetSession();
        }
        $this->nesting()->forget();
    }

    /** The read host cannot see what is written in a sandbox. */
    public function getReadPdo(): mixed
    {
        $this->updateDepth();
        $isSandboxed = $this->readPdo !== null && $this->pdo instanceof PDO && Factory::isSandboxed($this->pdo);
        return $isSandboxed ? $this->pdo : parent::getReadPdo();
    }

    /** Laravel sends a statement again after a lost connection, unless it counts a transaction. */
    protected function run(mixed $query, mixed $bindings, Closure $callback): mixed
    {
        $this->updateDepth();
        return parent::run($query, $bindings, $callback);
    }

    protected function createTransaction(): void
    {
        $depth = $this->updateDepth();
        try {
            parent::createTransaction();
        } catch (PDOException $failure) {
            // An inherited transaction may have committed while the savepoint waited for its turn.
            $depth > 0 && $this->updateDepth() === 0 ? parent::createTransaction() : throw $failure;
        }
        $this->nesting()->enter($this->getPdo(), $this->transactions + 1);
    }

    /** Every version fires an event when it has changed its count, and that is when the callbacks are due. */
    protected function fireConnectionEvent(mixed $event): mixed
    {
        $this->updateDepth();
        return parent::fireConnectionEvent($event);
    }

    /** After a deadlock Laravel forgets a savepoint without ending it, and the other tasks would wait for that. */
    protected function handleTransactionException(Throwable $e, mixed $currentAttempt, mixed $maxAttempts): void
    {
        try {
            if ($this->updateDepth() > 1 && $this->causedByConcurrencyError($e)) {
                $this->performRollBack($this->transactions - 1);
            }
        } catch (PDOException) {
            // MySQL has rolled the whole transaction back.
        }
        try {
            parent::handleTransactionException($e, $currentAttempt, $maxAttempts);
        } finally {
            $this->updateDepth();
        }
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
        foreach (Pools::of($this) as $pdo) {
            try {
                $pdo->quote('');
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
            $this->nesting()->end($toLevel, commits: false);
            try {
                if ($this->getPdo()->inTransaction()) {
                    parent::performRollBack($toLevel);
                    $this->releaseSavepoint($toLevel + 1);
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

    /** A package's class may begin transactions in a way of its own, which no child would inherit. */
    private function requireLevelInside(?Level $outer): void
    {
        if ($this->nesting()->current() === $outer) {
            throw new LogicException(get_parent_class($this) . " begins a transaction without Laravel's createTransaction(), so its connection cannot have 'pool'");
        }
    }

    private function prepareCommit(): void
    {
        $depth = $this->updateDepth();
        if ($depth === 0) {
            return;
        }
        $this->nesting()->end($depth - 1, commits: true);
        // A change of MySQL's schema commits, and leaves no savepoint. Laravel reports that at the outermost level.
        if ($this->getPdo()->inTransaction() || $this->hasInheritedTransaction()) {
            $this->releaseSavepoint($depth);
        }
    }

    /** Laravel releases none, and the other tasks in the transaction wait until that is done. */
    private function releaseSavepoint(int $depth): void
    {
        if ($depth > 1) {
            shield(fn () => $this->getPdo()->exec("RELEASE SAVEPOINT trans$depth"));
        }
    }

    private function updateDepth(): int
    {
        return $this->transactions = $this->nesting()->follow($this->transactions);
    }

    private function nesting(): Nesting
    {
        return $this->nesting ??= new Nesting();
    }
}
