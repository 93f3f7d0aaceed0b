<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\PerTask;
use Illuminate\Contracts\Container\Container;
use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseManager;
use Illuminate\Database\DatabaseTransactionsManager;
use stdClass;

/**
 * The list of open transactions and their afterCommit callbacks, which the queue and the events consult too. Each task has its own.
 * Laravel's versions keep it in different properties, so this takes over whichever there are.
 *
 * @internal
 */
final class TaskTransactions extends DatabaseTransactionsManager
{
    /** @var PerTask<stdClass> */
    private PerTask $states;

    public function __construct()
    {
        parent::__construct();
        /** @var array<string, mixed> $initial */
        $initial = get_object_vars($this);
        foreach (array_keys($initial) as $name) {
            unset($this->$name);
        }
        $copy = static fn (mixed $value): mixed => is_object($value) ? clone $value : $value;
        $this->states = new PerTask(static fn (): stdClass => (object) array_map($copy, $initial));
    }

    /** Puts one into the container, and into the connections that have the former. */
    public static function install(Container $app): void
    {
        if ($app->resolved('db.transactions') && $app->make('db.transactions') instanceof self) {
            return;
        }
        $app->instance('db.transactions', $manager = new self());
        /** @var object|null $database */
        $database = $app->resolved('db') ? $app->make('db') : null;
        /** @var Connection $connection */
        foreach ($database instanceof DatabaseManager ? $database->getConnections() : [] as $connection) {
            $connection->setTransactionManager($manager);
        }
    }

    public function &__get(string $name): mixed
    {
        $state = $this->states->get();
        return $state->$name;
    }

    public function __set(string $name, mixed $value): void
    {
        $this->states->get()->$name = $value;
    }

    public function __isset(string $name): bool
    {
        return isset($this->states->get()->$name);
    }
}
