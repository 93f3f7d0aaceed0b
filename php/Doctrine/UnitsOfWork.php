<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Internal\Turn;
use Async\Task;
use Closure;
use Doctrine\ORM\AbstractQuery;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Internal\HydrationCompleteHandler;
use Doctrine\ORM\Persisters\Entity\BasicEntityPersister;
use Doctrine\ORM\UnitOfWork;
use ReflectionClass;
use ReflectionProperty;
use WeakMap;
use WeakReference;

use function Async\Internal\addServiceRules;
use function Async\Internal\beforeSpawn;
use function Async\Internal\isolateServices;

/**
 * Gives each task its own unit of work in every entity manager that it hears of. The manager stays one object, so whatever has been
 * given it, such as a repository, is right in any task.
 *
 * @internal
 */
final class UnitsOfWork
{
    /** @var WeakMap<EntityManagerInterface, WeakReference<Task<mixed>>>|null Those that no other task can have yet, with the one that has. */
    private static ?WeakMap $waiting = null;
    /** @var array{Owners, FlushGuard}|null */
    private static ?array $watchers = null;
    private static bool $hasRules = false;

    /**
     * This must come before the first task is spawned, if a manager may first be used in a task.
     *
     * @return array{Owners, FlushGuard}
     */
    public static function prepare(): array
    {
        return self::$watchers ??= [$owners = new Owners(), new FlushGuard($owners)];
    }

    /** The manager has been made or used. A script that spawns no task keeps it as it is. */
    public static function add(EntityManagerInterface $manager): void
    {
        Turn::hasTasks() ? self::isolate($manager) : self::isolateAtSpawn($manager);
    }

    /** This suits a manager that is still being constructed. */
    public static function isolateAtSpawn(EntityManagerInterface $manager): void
    {
        if (self::$waiting === null) {
            self::$waiting = new WeakMap();
            self::prepare();
            beforeSpawn(static function (): void {
                foreach (self::$waiting ?? [] as $manager => $task) {
                    if ($task->get() === Task::current()) {
                        self::isolate($manager);
                    }
                }
            });
        }
        self::$waiting[$manager] = WeakReference::create(Task::current());
    }

    /**
     * Without the bundle, we learn of a manager when it calls the connection.
     *
     * @return (Closure(): void)|null for when the query's rows have come
     */
    public static function noteCall(bool $isFlushing): ?Closure
    {
        /** @var list<array{function: string, object?: object}> $frames */
        $frames = class_exists(UnitOfWork::class, false) ? debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS, 10) : [];
        $manager = self::managerIn($frames);
        if ($manager === null) {
            return null;
        }
        [$owners, $guard] = self::prepare();
        // There is no telling which task has persisted entities so far, so they stay everybody's until they are written.
        if (!$guard->watches($manager) && ($isFlushing || !Turn::hasTasks() || $manager->getUnitOfWork()->getScheduledEntityInsertions() === [])) {
            self::add($manager);
        }
        return $guard->watches($manager) ? static fn () => LazyLoad::prepare($frames, $manager, $owners) : null;
    }

    /** @param list<array{function: string, object?: object}> $frames */
    private static function managerIn(array $frames): ?EntityManagerInterface
    {
        foreach ($frames as $frame) {
            $caller = $frame['object'] ?? null;
            /** @var EntityManagerInterface|null $manager */
            $manager = match (true) {
                $caller instanceof EntityManagerInterface => $caller,
                $caller instanceof AbstractQuery => $caller->getEntityManager(),
                $caller instanceof UnitOfWork => (new ReflectionProperty(UnitOfWork::class, 'em'))->getValue($caller),
                $caller instanceof BasicEntityPersister => (new ReflectionProperty(BasicEntityPersister::class, 'em'))->getValue($caller),
                default => null,
            };
            if ($manager !== null) {
                return $manager;
            }
        }
        return null;
    }

    /** What the manager holds so far becomes the calling task's. */
    public static function isolate(EntityManagerInterface $manager, bool $isOfOneTask = false): void
    {
        unset(self::$waiting[$manager]);
        self::isolateServices($manager, $manager->getUnitOfWork());
        self::prepare()[1]->watch($manager, $isOfOneTask);
    }

    /** A proxy of a manager can be given too, so that a task can have it make a new one for itself. */
    public static function isolateServices(object ...$services): void
    {
        if (!self::$hasRules) {
            self::$hasRules = true;
            addServiceRules([
                'Doctrine\\' => null,
                'Doctrine\ORM\EntityManager' => [],
                'Doctrine\ORM\Query\FilterCollection' => [],
                'Doctrine\ORM\Query\Filter\SQLFilter' => [],
                UnitOfWork::class => self::lists(UnitOfWork::class),
                HydrationCompleteHandler::class => self::lists(HydrationCompleteHandler::class),
            ]);
        }
        isolateServices($services, follows: false);
    }

    /**
     * @param class-string $class
     * @return array<array-key, 'fresh'> the properties that are empty arrays in a new object
     */
    private static function lists(string $class): array
    {
        return array_fill_keys(array_keys((new ReflectionClass($class))->getDefaultProperties(), [], true), 'fresh');
    }
}
