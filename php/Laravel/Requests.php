<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use ArrayObject;
use Async\Bridge\Property;
use Async\Bridge\RequestBoundary;
use Illuminate\Container\Container;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Contracts\Events\Dispatcher;
use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseManager;
use SplDoublyLinkedList;
use SplObjectStorage;
use stdClass;

use function Async\Internal\awaitTasks;

/**
 * What begins and ends with a job, a command, or a request of Octane.
 *
 * @internal
 */
final class Requests
{
    public static function followOctane(Dispatcher $events): void
    {
        $boundary = new RequestBoundary();
        $begin = static function () use ($boundary): void {
            $boundary->begin(self::endSessions(...));
            self::renewConnections(Container::getInstance());
        };
        foreach (['Request', 'Task', 'Tick'] as $kind) {
            $events->listen("Laravel\\Octane\\Events\\{$kind}Received", $begin);
            $events->listen("Laravel\\Octane\\Events\\{$kind}Terminated", static fn () => $boundary->end());
        }
        $events->listen('Laravel\Octane\Events\WorkerErrorOccurred', static fn () => $boundary->end());
    }

    /** The application is terminating. After a command, exit() comes next, and would drop the tasks. */
    public static function awaitTasksOfCommand(): void
    {
        $callers = debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS);
        if (array_filter($callers, fn (array $caller): bool => ($caller['object'] ?? null) instanceof Kernel) !== []) {
            awaitTasks();
        }
    }

    /** Runs in the job's task. The state of PHP's own containers cannot be isolated, so the job gets copies of those that are singletons. */
    public static function beginJob(Container $app): void
    {
        self::renewConnections($app);
        $copy = static fn (mixed $service): mixed => is_object($service) && self::isContainer($service) && !Services::isShared($service) ? clone $service : $service;
        Property::set($app, 'instances', array_map($copy, Property::array($app, 'instances')));
    }

    private static function isContainer(object $service): bool
    {
        return $service instanceof ArrayObject || $service instanceof SplObjectStorage || $service instanceof SplDoublyLinkedList || $service::class === stdClass::class;
    }

    private static function endSessions(): void
    {
        foreach (self::connections(Container::getInstance()) as $connection) {
            method_exists($connection, 'endSession') ? $connection->endSession() : $connection->rollBack(0);
        }
        RedisProxy::endLeases();
    }

    private static function renewConnections(Container $app): void
    {
        /** @var Pools $pools */
        $pools = $app->make(Pools::class);
        $pools->open = OpenConnections::startingWith(self::connections($app));
    }

    /** @return array<array-key, Connection> */
    private static function connections(Container $app): array
    {
        /** @var object|null $database */
        $database = $app->resolved('db') ? $app->make('db') : null;
        /** @var array<array-key, Connection> */
        return $database instanceof DatabaseManager ? $database->getConnections() : [];
    }
}
