<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Event\OnClearEventArgs;
use Doctrine\ORM\Event\PreFlushEventArgs;
use Doctrine\ORM\UnitOfWork;
use Doctrine\Persistence\Event\LifecycleEventArgs;
use LogicException;
use WeakMap;
use WeakReference;

use function Async\Internal\beforeSpawn;
use function Async\Internal\onEnd;
use function Async\Internal\reachable;
use function Async\isolate;

/**
 * Entities pass between tasks as any object does, but a flush() knows only those of its own task. This listener hands it those whose
 * task has ended, and throws where a change would be lost.
 *
 * @internal
 */
final class FlushGuard
{
    /** A flush looks for entities in all that its task's variables lead to, except through these. */
    private const BARRIERS = [
        'Doctrine\DBAL\Connection' => true, 'Doctrine\ORM\UnitOfWork' => true, 'Doctrine\Persistence\ObjectManager' => true,
        'Doctrine\Persistence\Mapping\ClassMetadata' => true, 'Doctrine\Common\EventManager' => true, 'Psr\Container\ContainerInterface' => true,
        'Async\Task' => true, 'Async\Channel' => true, 'WeakMap' => true, self::class => true,
    ];

    /** @var WeakMap<UnitOfWork, bool> With whether EntityManagers has made its manager. */
    private WeakMap $units;
    /** @var WeakMap<object, WeakReference<Work>> The work that has last loaded or persisted each entity. */
    private WeakMap $owners;
    /** @var WeakMap<object, array{WeakReference<Connection>, StoredEntity|null, array<array-key, mixed>}> Those whose task has ended. One that it left changed has no id. */
    private WeakMap $left;
    /** @var array<string, true> */
    private array $classes = [];
    private int $workCount = 0;
    /** @var WeakMap<UnitOfWork, Work>|null Each task has its own. */
    private ?WeakMap $works = null;
    /** Each task has its own, and starts with its parent's. */
    private ?Spawner $spawner = null;

    public function __construct()
    {
        [$this->units, $this->owners, $this->left] = [new WeakMap(), new WeakMap(), new WeakMap()];
        isolate($this, 'works', inherit: false);
        isolate($this, 'spawner');
        beforeSpawn($this->noteSpawn(...));
    }

    public function watches(EntityManagerInterface $manager): bool
    {
        return isset($this->units[$manager->getUnitOfWork()]);
    }

    public function watch(EntityManagerInterface $manager, bool $isOfOneTask): void
    {
        $this->noteSpawn();
        $this->units[$manager->getUnitOfWork()] = $isOfOneTask;
        $manager->getEventManager()->addEventListener(['postLoad', 'prePersist', 'preRemove', 'preFlush', 'onClear'], $this);
        array_map(fn (object $entity) => $this->claim($entity, $manager), Work::entitiesOf($manager));
    }

    /** @param LifecycleEventArgs<EntityManagerInterface> $event */
    public function postLoad(LifecycleEventArgs $event): void
    {
        $this->claim($event->getObject(), $event->getObjectManager());
    }

    /** @param LifecycleEventArgs<EntityManagerInterface> $event */
    public function preRemove(LifecycleEventArgs $event): void
    {
        $this->postLoad($event);
    }

    /** @param LifecycleEventArgs<EntityManagerInterface> $event */
    public function prePersist(LifecycleEventArgs $event): void
    {
        [$entity, $manager] = [$event->getObject(), $event->getObjectManager()];
        $owner = $this->otherOwner($entity, $manager);
        if ($owner?->isScheduled($entity) === true || $owner?->stored($entity) !== null || isset($this->leftBehind($entity, $manager)[0])) {
            throw self::refusal('persist() would insert this %s again, because another task has loaded or persisted it', $entity);
        }
        $this->claim($entity, $manager);
    }

    public function onClear(OnClearEventArgs $event): void
    {
        $this->spawner?->takeUnwritten($event->getObjectManager()->getUnitOfWork());
    }

    public function preFlush(PreFlushEventArgs $event): void
    {
        $manager = $event->getObjectManager();
        if (!$this->watches($manager)) {
            return;
        }
        $class = $this->spawner?->takeUnwritten($manager->getUnitOfWork());
        if ($class !== null) {
            throw new LogicException("flush() cannot write the changes to a $class that a task has made and left unwritten. Call flush() in that task");
        }
        $this->checkOtherManagers($manager);
        // The search begins at this function's variables too.
        $own = Work::entitiesOf($manager);
        $isAlone = $this->workCount === (int) isset($this->works[$manager->getUnitOfWork()]);
        foreach ($isAlone ? [] : reachable($this->classes, self::BARRIERS) as $entity) {
            $this->check($entity, $manager);
        }
    }

    private function check(object $entity, EntityManagerInterface $manager): void
    {
        [$stored, $id] = $this->leftBehind($entity, $manager) ?? [null, []];
        if ($stored?->register($entity, $id, $manager) === true) {
            $this->claim($entity, $manager);
        } elseif ($stored?->differsFrom($entity) === true || $this->otherOwner($entity, $manager)?->hasChanged($entity) === true) {
            throw self::refusal('flush() cannot write the changes to this %s, because another task has loaded or persisted it', $entity);
        }
    }

    /** A repository that is a service belongs to the default manager, whichever manager has been asked for it. */
    private function checkOtherManagers(EntityManagerInterface $manager): void
    {
        foreach ($this->units[$manager->getUnitOfWork()] ? $this->works ?? [] : [] as $unit => $work) {
            $entity = $unit !== $manager->getUnitOfWork() && $work->connection->get() === $manager->getConnection() ? $work->firstChanged() : null;
            if ($entity !== null) {
                throw new LogicException('flush() cannot write the changes to this ' . $entity::class . ', because another entity manager has loaded it');
            }
        }
    }

    private static function refusal(string $problem, object $entity): LogicException
    {
        return new LogicException(sprintf("$problem. Pass its id between tasks, and find() it in each", $entity::class));
    }

    private function otherOwner(object $entity, EntityManagerInterface $manager): ?Work
    {
        $owner = ($this->owners[$entity] ?? null)?->get();
        $unit = $owner?->manager()?->getUnitOfWork();
        return $unit !== null && $owner?->connection->get() === $manager->getConnection() && $owner !== ($this->works[$unit] ?? null) ? $owner : null;
    }

    /** @return array{StoredEntity|null, array<array-key, mixed>}|null */
    private function leftBehind(object $entity, EntityManagerInterface $manager): ?array
    {
        [$connection, $stored, $id] = $this->left[$entity] ?? [null, null, []];
        return $connection?->get() === $manager->getConnection() ? [$stored, $id] : null;
    }

    private function claim(object $entity, EntityManagerInterface $manager): void
    {
        $unit = $manager->getUnitOfWork();
        if (!isset($this->units[$unit])) {
            return;
        }
        if ($this->works === null) {
            $this->works = new WeakMap();
            onEnd($this->leave(...));
        }
        if (!isset($this->works[$unit])) {
            $this->works[$unit] = new Work($manager);
            $this->workCount++;
        }
        unset($this->left[$entity]);
        $this->owners[$entity] = WeakReference::create($this->works[$unit]);
        $this->classes[$entity::class] = true;
    }

    private function noteSpawn(): void
    {
        $this->spawner = Spawner::ofCallingTask($this->spawner);
    }

    /** The calling task is ending. */
    private function leave(bool $hasReturned): void
    {
        foreach ($this->works ?? [] as $unit => $work) {
            [$manager, $changed] = [$work->manager(), $hasReturned ? $work->firstChanged() : null];
            if ($changed !== null) {
                $this->spawner?->noteUnwritten($unit, $changed::class);
            }
            foreach ($manager === null ? [] : Work::entitiesOf($manager) as $entity) {
                if (($this->owners[$entity] ?? null)?->get() === $work && !$work->isScheduled($entity)) {
                    unset($this->owners[$entity]);
                    $this->left[$entity] = [$work->connection, $work->stored($entity), $work->hasChanged($entity) ? [] : $unit->getEntityIdentifier($entity)];
                }
            }
        }
    }
}
