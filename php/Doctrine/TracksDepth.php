<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Bridge\Nesting;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Driver\PDO\Exception as DriverException;
use Doctrine\DBAL\Exception;
use PDO;
use PDOException;
use ReflectionProperty;
use Throwable;

use function Async\shield;

/**
 * Keeps DBAL's transaction depth true when the task has inherited a transaction, is cancelled, or loses its connection.
 *
 * @internal
 * @psalm-require-extends Connection
 */
trait TracksDepth
{
    protected PooledMiddleware $middleware;
    protected TaskDriver $taskDriver;
    private ?Nesting $nesting = null;

    public function getTransactionNestingLevel(): int
    {
        return $this->updateDepth();
    }

    public function isTransactionActive(): bool
    {
        return $this->updateDepth() > 0;
    }

    public function setRollbackOnly(): void
    {
        $transaction = $this->updateDepth() > 0 ? $this->nesting()->current()?->root() : null;
        $transaction === null ? parent::setRollbackOnly() : $transaction->isRollbackOnly = true;
    }

    public function isRollbackOnly(): bool
    {
        $this->updateDepth();
        return parent::isRollbackOnly();
    }

    /** Dropping the PDO, as DBAL does, ends no transaction and no session: the pooled PDO lives on. */
    public function close(): void
    {
        $inherited = $this->nesting()->inheritedDepth();
        if ($inherited > 0) {
            while ($this->updateDepth() > $inherited) {
                $this->rollBackLevel();
            }
        }
        parent::close();
        $this->taskDriver->disconnect();
        $this->nesting()->forget();
        $this->passOverWrites();
        foreach ($this->middleware->pdos() as $pdo) {
            if ($inherited === 0 && $pdo->inTransaction()) {
                $pdo->rollBack();
            }
            $pdo->resetSession();
        }
    }

    /** @param string $savepoint */
    public function createSavepoint(mixed $savepoint): void
    {
        if (!$this->hasCommittedImplicitly()) {
            parent::createSavepoint($savepoint);
        }
    }

    /** @param string $savepoint */
    public function releaseSavepoint(mixed $savepoint): void
    {
        if (!$this->hasCommittedImplicitly()) {
            parent::releaseSavepoint($savepoint);
        }
    }

    /** A change of MySQL's schema commits, and DBAL goes on counting levels. On a stock connection their savepoints have no effect. */
    private function hasCommittedImplicitly(): bool
    {
        $root = $this->nesting()->current()?->root();
        $pdo = $root?->isOwn() === true ? $root->pdo : null;
        return $pdo !== null && !$pdo->inTransaction() && $pdo->getAttribute(PDO::ATTR_DRIVER_NAME) === 'mysql';
    }

    private function beginLevel(): void
    {
        UnitsOfWork::noteCall(isFlushing: true);
        $this->ensureConnectedToPrimary();
        $pdo = $this->pooledPdo();
        $depth = $this->updateDepth();
        if ($depth > 0 && !$this->isAutoCommit() && self::isConnecting()) {
            return;
        }
        $transaction = $this->nesting()->current()?->root();
        $this->nesting()->enter($pdo, $depth + 1);
        try {
            Connection::beginTransaction();
        } catch (Throwable $failure) {
            // DBAL counts a level before it has begun it.
            $this->setDepth($depth);
            // An inherited transaction may have committed while the savepoint waited for its turn.
            if ($this->updateDepth() === 0 && $transaction?->commits === true && $failure instanceof Exception) {
                $this->beginLevel();
                return;
            }
            throw $failure instanceof PDOException ? $this->convertException(DriverException::new($failure)) : $failure;
        }
    }

    /** Without auto-commit DBAL begins a transaction as each task connects. A task that has inherited one needs none. */
    private static function isConnecting(): bool
    {
        $isConnect = static fn (array $frame): bool => $frame['function'] === 'connect' && ($frame['class'] ?? null) === Connection::class;
        return array_filter(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 6), $isConnect) !== [];
    }

    private function commitLevel(): void
    {
        $depth = $this->updateDepth();
        $this->nesting()->end(max($depth - 1, 0), commits: true);
        try {
            $depth > 1 ? shield(fn () => parent::commit()) : parent::commit();
        } catch (Throwable $failure) {
            $this->nesting()->mark($depth - 1, commits: false);
            // DBAL 4 forgets a level whose commit has failed, but a savepoint, or a PDO that has lost its connection, awaits the rollback.
            if ($depth > 0 && $this->isConnected() && ($depth > 1 || $this->pooledPdo()->inTransaction())) {
                $this->setDepth($depth);
            }
            throw $failure;
        } finally {
            $this->updateDepth();
        }
    }

    private function rollBackLevel(): void
    {
        shield(function (): void {
            $depth = $this->updateDepth();
            $this->nesting()->end(max($depth - 1, 0), commits: false);
            $savepoint = $this->_getNestedTransactionSavePointName();
            try {
                parent::rollBack();
                // DBAL leaves the savepoint in place, and the other tasks in the transaction would wait for its release.
                if ($depth > 1) {
                    $this->releaseSavepoint($savepoint);
                }
            } catch (Exception $failure) {
                // A savepoint goes with its connection. The PDO refuses all else until the outermost level rolls back.
                if ($depth <= 1 || $this->pooledPdo()->ping() && !$this->isDoomed()) {
                    throw $failure;
                }
                $this->setDepth($depth - 1);
            } finally {
                $this->updateDepth();
            }
        });
    }

    /** After a deadlock MySQL has rolled every level back. What the outer ones still write must not commit by itself. */
    private function isDoomed(): bool
    {
        $pdo = $this->pooledPdo();
        if ($this->nesting()->inheritedDepth() > 0) {
            return !$pdo->inTransaction();
        }
        // An error does not tell the client that the transaction is over. The next reply does.
        if ($pdo->getAttribute(PDO::ATTR_DRIVER_NAME) === 'mysql' && $pdo->exec('DO 0') !== false && !$pdo->inTransaction()) {
            $pdo->beginTransaction();
            $this->setRollbackOnly();
        }
        return $this->isRollbackOnly();
    }

    /** Brings DBAL's count and its rollback-only flag up to date with what other tasks have done. */
    private function updateDepth(): int
    {
        $depth = $this->nesting()->follow(parent::getTransactionNestingLevel());
        $this->setDepth($depth);
        $isRollbackOnly = $this->nesting()->current()?->root()->isRollbackOnly ?? false;
        (new ReflectionProperty(Connection::class, 'isRollbackOnly'))->setValue($this, $isRollbackOnly);
        return $depth;
    }

    /** DBAL keeps the depth private. */
    private function setDepth(int $depth): void
    {
        (new ReflectionProperty(Connection::class, 'transactionNestingLevel'))->setValue($this, $depth);
    }

    private function nesting(): Nesting
    {
        return $this->nesting ??= new Nesting();
    }

    private function pooledPdo(): PDO
    {
        /** @var PDO */
        return $this->getNativeConnection();
    }
}
