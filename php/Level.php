<?php

declare(strict_types=1);

namespace Async\Bridge;

use Async\Task;
use Async\TimeoutException;
use PDO;
use PDOException;
use WeakReference;

use function Async\timeout;

/**
 * A transaction or a savepoint that a framework has begun. The tasks that are spawned inside it share this object.
 *
 * @internal
 */
final class Level
{
    private static int $count = 0;

    /** A level that was begun later has a higher one. */
    public readonly int $serial;
    /** Its task has asked to commit it, and has not rolled it back since. */
    public bool $commits = false;
    public bool $isRollbackOnly = false;
    /** @var list<callable> */
    public array $afterCommit = [];
    /** @var list<callable> */
    public array $afterRollBack = [];

    private bool $isClosed = false;
    /** @var WeakReference<Task<mixed>> */
    private readonly WeakReference $owner;

    public function __construct(public readonly ?PDO $pdo, public readonly int $depth, public readonly ?Level $outer)
    {
        $this->serial = ++self::$count;
        $this->owner = WeakReference::create(Task::current());
    }

    public function isOwn(): bool
    {
        return $this->owner->get() === Task::current();
    }

    public function isOpen(): bool
    {
        return !$this->isClosed && $this->owner->get()?->isDone() === false;
    }

    public function root(): self
    {
        return $this->outer?->root() ?? $this;
    }

    /** This level, or once it is released, the one that has taken over its work. */
    public function surviving(): self
    {
        // The PDO releases a savepoint whose task has returned with it open.
        $isReleased = $this->isClosed ? $this->commits : !$this->isOpen() && $this->pdo?->inTransaction() === true;
        return $isReleased && $this->outer !== null ? $this->outer->surviving() : $this;
    }

    /**
     * Whether the calling task, which has inherited this level, is bound to it. That stays so after a rollback, so that the
     * task's afterCommit callbacks are dropped.
     */
    public function binds(): bool
    {
        $pdo = $this->pdo;
        if ($pdo === null || $this->isClosed && $this->commits) {
            return false;
        }
        if ($this->isOpen() && $pdo->inTransaction()) {
            return true;
        }
        // The PDO refuses a child at once. A request() or a daemon() must not wait here for a connection.
        try {
            timeout(0, fn (): mixed => $pdo->quote(''));
            return false;
        } catch (PDOException | TimeoutException $failure) {
            return $failure->getCode() === '25000';
        }
    }

    /** @return list<callable> the callbacks that are due. Those of a released savepoint pass to the level around it. */
    public function close(): array
    {
        [$afterCommit, $afterRollBack] = [$this->afterCommit, $this->afterRollBack];
        [$this->isClosed, $this->afterCommit, $this->afterRollBack] = [true, [], []];
        if (!$this->commits) {
            return $afterRollBack;
        }
        $outer = $this->outer?->surviving();
        if ($outer === null) {
            return $afterCommit;
        }
        array_push($outer->afterCommit, ...$afterCommit);
        array_push($outer->afterRollBack, ...$afterRollBack);
        return [];
    }
}
