<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\PoolOptions;
use Async\Internal\Turn;
use BackedEnum;
use Illuminate\Contracts\Container\Container;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Database\Connection;
use Illuminate\Database\Connectors\ConnectionFactory;
use Illuminate\Database\DatabaseManager;
use LogicException;
use PDO;
use UnitEnum;

/**
 * Opens and ends connections so that no task takes one from another.
 *
 * @internal
 */
final class Manager extends DatabaseManager
{
    private readonly Pools $pools;

    public function __construct(Container $container, ConnectionFactory $factory, Pools $pools)
    {
        /** @var Application $container Laravel's comment asks for one, though its own Capsule passes any container. */
        parent::__construct($container, $factory);
        $this->pools = $pools;
        // The connection that asks may no longer be the one that this task has under its name.
        $this->reconnector = function (Connection $connection): void {
            $fresh = $this->reconnect($connection->getNameWithReadWriteType());
            if ($fresh !== $connection) {
                $connection->setPdo($fresh->getRawPdo())->setReadPdo($fresh->getRawReadPdo());
            }
        };
    }

    /** One that is in use, or is of another package, stays. */
    public static function replacing(DatabaseManager $stock, Application $app, Pools $pools): DatabaseManager
    {
        if ($stock::class !== DatabaseManager::class || $stock->getConnections() !== []) {
            return $stock;
        }
        $manager = new self($app, $stock->factory, $pools);
        $manager->extensions = $stock->extensions;
        return $manager;
    }

    /** With a new connection the task would count no transaction, and would go on to write outside it. */
    public function purge(mixed $name = null): void
    {
        $connection = $this->find($name);
        if ($connection !== null && method_exists($connection, 'hasInheritedTransaction') && $connection->hasInheritedTransaction() === true) {
            throw new LogicException("A task cannot purge a connection inside its parent's transaction. Call disconnect() instead");
        }
        parent::purge(...func_get_args());
        $this->pools->open->take($this->nameOf($name));
    }

    public function disconnect(mixed $name = null): void
    {
        [$name, $connection] = [$this->nameOf($name), $this->find($name)];
        if ($connection === null) {
            // A child may have opened it.
            $opened = $this->pools->open->take($name);
            if ($opened !== null && OpenConnections::isPooled($opened)) {
                array_map($this->pools->leave(...), Pools::of($opened));
            }
            return;
        }
        if (!OpenConnections::isPooled($connection) && $this->mayBeInUse($connection)) {
            $this->pools->open->take($name);
            $this->pools->open->claim($this->connections[$name] = clone $connection);
        }
        // One that DB::extend() has made only drops the PDO, which lives on.
        if (OpenConnections::isPooled($connection) && !method_exists($connection, 'endSession')) {
            $connection->rollBack(0);
            foreach (Pools::of($connection) as $pdo) {
                $pdo->resetSession();
                $this->pools->leave($pdo);
            }
        }
        parent::disconnect($name);
    }

    /** @param string $name */
    protected function makeConnection(mixed $name): Connection
    {
        return $this->pools->open->get($name, PoolOptions::fingerprint($this->configuration($name)), fn (): Connection => parent::makeConnection($name));
    }

    /** Whether other tasks may be at work on a connection without a pool, in transactions that are not the caller's. */
    private function mayBeInUse(Connection $connection): bool
    {
        $pdo = $connection->getRawPdo();
        return Turn::hasTasks() && !$this->pools->open->isOwn($connection) && !($pdo instanceof PDO && $pdo->inTransaction());
    }

    private function find(mixed $name): ?Connection
    {
        /** @var Connection|null */
        return $this->connections[$this->nameOf($name)] ?? null;
    }

    private function nameOf(mixed $name): string
    {
        return (string) (match (true) {
            $name instanceof BackedEnum => $name->value,
            $name instanceof UnitEnum => $name->name,
            default => $name,
        } ?: $this->getDefaultConnection());
    }
}
