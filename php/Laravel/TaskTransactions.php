<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\Level;
use Async\Bridge\Nesting;
use Closure;
use Illuminate\Contracts\Container\Container;
use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseManager;
use Illuminate\Database\DatabaseTransactionRecord;
use Illuminate\Database\DatabaseTransactionsManager;
use Illuminate\Support\Collection;
use PDO;
use WeakMap;

/**
 * Gives a callback, also one of the queue or the events, to the innermost transaction of the calling task.
 * A pooled connection keeps its levels itself. The others report theirs through begin(), commit() and rollback().
 *
 * @internal
 */
final class TaskTransactions extends DatabaseTransactionsManager
{
    /** @var WeakMap<Nesting, string> Those of all connections, with their names. */
    private WeakMap $nestings;
    /** @var array<string, Nesting> */
    private array $reported = [];

    /** @param Closure(): mixed $database gives the DatabaseManager, if there is one yet */
    public function __construct(private readonly Closure $database)
    {
        parent::__construct();
        $this->nestings = new WeakMap();
    }

    /**
     * Puts one into the container, and into the connections that have the former.
     *
     * @param Closure(): mixed $database
     */
    public static function install(Container $app, Closure $database): void
    {
        if ($app->resolved('db.transactions') && $app->make('db.transactions') instanceof self) {
            return;
        }
        $app->instance('db.transactions', $manager = new self($database));
        foreach ($manager->connections() as $connection) {
            $connection->setTransactionManager($manager);
        }
    }

    public function watch(Nesting $nesting, string $name): Nesting
    {
        $this->nestings[$nesting] = $name;
        return $nesting;
    }

    /**
     * @param string $connection
     * @param int $level
     */
    public function begin(mixed $connection, mixed $level): void
    {
        // Laravel 8 does not report the commit of a nested level.
        $this->leave($connection, $level - 1, commits: $level > 1);
        $pdo = ($this->connections()[$connection] ?? null)?->getRawPdo();
        $this->reportedBy($connection)->enter($pdo instanceof PDO ? $pdo : null, $level);
    }

    /** @param string $connection */
    public function commit(mixed $connection, mixed $levelBeingCommitted = 1, mixed $newTransactionLevel = 0): void
    {
        $this->leave($connection, (int) $newTransactionLevel, commits: true);
    }

    /**
     * @param string $connection
     * @param int $level
     */
    public function rollback(mixed $connection, mixed $level): void
    {
        $this->leave($connection, $level, commits: false);
    }

    /** @param callable $callback */
    public function addCallback(mixed $callback): void
    {
        $level = $this->innermost();
        $level === null ? $callback() : $level->afterCommit[] = $callback;
    }

    /** @param callable $callback */
    public function addCallbackForRollback(mixed $callback): void
    {
        $level = $this->innermost();
        if ($level !== null) {
            $level->isOpen() ? $level->afterRollBack[] = $callback : $callback();
        }
    }

    /** The calling task's levels, for packages that count them. Laravel's versions have three names for this. */
    public function getTransactions(): Collection
    {
        $records = [];
        foreach ($this->watched() as [$nesting, $name]) {
            $level = $nesting->current();
            while ($level !== null) {
                $records[$level->serial] = new DatabaseTransactionRecord($name, $level->depth);
                $level = $level->outer;
            }
        }
        ksort($records);
        return new Collection(array_values($records));
    }

    public function getPendingTransactions(): Collection
    {
        return $this->getTransactions();
    }

    public function callbackApplicableTransactions(): Collection
    {
        return $this->getTransactions();
    }

    private function innermost(): ?Level
    {
        $innermost = null;
        foreach ($this->watched() as [$nesting]) {
            $level = $nesting->current();
            $innermost = ($level->serial ?? 0) > ($innermost->serial ?? 0) ? $level : $innermost;
        }
        return $innermost;
    }

    /** @return list<array{Nesting, string}> a copy, because Nesting::current() may wait */
    private function watched(): array
    {
        $watched = [];
        foreach ($this->nestings as $nesting => $name) {
            $watched[] = [$nesting, $name];
        }
        return $watched;
    }

    private function leave(?string $connection, int $depth, bool $commits): void
    {
        $nesting = $this->reportedBy($connection);
        $nesting->mark($depth, $commits);
        $nesting->follow($depth);
    }

    private function reportedBy(?string $connection): Nesting
    {
        return $this->reported[(string) $connection] ??= $this->watch(new Nesting(), (string) $connection);
    }

    /** @return array<string, Connection> */
    private function connections(): array
    {
        /** @var object|null $database */
        $database = ($this->database)();
        /** @var array<string, Connection> */
        return $database instanceof DatabaseManager ? $database->getConnections() : [];
    }
}
