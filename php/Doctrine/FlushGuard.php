<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Bridge\Property;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Event\OnClearEventArgs;
use Doctrine\ORM\Event\PostFlushEventArgs;
use Doctrine\ORM\Event\PreFlushEventArgs;
use Doctrine\ORM\UnitOfWork;
use Doctrine\Persistence\Event\LifecycleEventArgs;
use Doctrine\Persistence\Proxy;
use LogicException;
use WeakMap;

use function Async\isolate;

/**
 * Entities pass between tasks as any object does, but a flush() writes only those of its own task. This listener throws where a change
 * would be lost, and lets a task's entities refer to another's.
 *
 * @internal
 */
final class FlushGuard
{
    /** @var WeakMap<UnitOfWork, bool> With whether EntityManagers has made its manager. */
    private WeakMap $units;
    /** @var array<int, array<int, object>> Each task has its own. By the unit, the entities of others that pass for managed during its flush. */
    private array $guests = [];

    public function __construct(private readonly Owners $owners)
    {
        $this->units = new WeakMap();
        isolate($this, 'guests', inherit: false);
    }

    public function watches(EntityManagerInterface $manager): bool
    {
        return isset($this->units[$manager->getUnitOfWork()]);
    }

    public function watch(EntityManagerInterface $manager, bool $isOfOneTask): void
    {
        $this->units[$manager->getUnitOfWork()] = $isOfOneTask;
        $manager->getEventManager()->addEventListener(['postLoad', 'prePersist', 'preRemove', 'preFlush', 'postFlush', 'onClear'], $this);
        array_map(fn (object $entity) => $this->owners->claim($entity, $manager), Work::entitiesOf($manager));
    }

    /** @param LifecycleEventArgs<EntityManagerInterface> $event */
    public function postLoad(LifecycleEventArgs $event): void
    {
        if ($this->watches($event->getObjectManager())) {
            $this->owners->claim($event->getObject(), $event->getObjectManager());
        }
    }

    /** @param LifecycleEventArgs<EntityManagerInterface> $event */
    public function prePersist(LifecycleEventArgs $event): void
    {
        [$entity, $manager] = [$event->getObject(), $event->getObjectManager()];
        if ($this->owners->isScheduledByOther($entity, $manager) || $this->owners->storedByOther($entity, $manager) !== null) {
            throw self::refusal('persist() would insert this %s again', $entity);
        }
        $this->postLoad($event);
    }

    /** @param LifecycleEventArgs<EntityManagerInterface> $event */
    public function preRemove(LifecycleEventArgs $event): void
    {
        if (isset($this->guests[spl_object_id($event->getObjectManager()->getUnitOfWork())][spl_object_id($event->getObject())])) {
            throw self::refusal('This %s cannot be removed', $event->getObject());
        }
        $this->postLoad($event);
    }

    public function onClear(OnClearEventArgs $event): void
    {
        unset($this->guests[spl_object_id($event->getObjectManager()->getUnitOfWork())]);
        $this->owners->detachLeft($event->getObjectManager());
    }

    public function preFlush(PreFlushEventArgs $event): void
    {
        [$manager, $unit, $spawner] = [$event->getObjectManager(), $event->getObjectManager()->getUnitOfWork(), $this->owners->spawner()];
        if (!$this->watches($manager)) {
            return;
        }
        $this->dismissGuests($unit);
        $class = $spawner?->takeUnwritten($unit);
        if ($class !== null) {
            throw new LogicException("flush() cannot write the changes to a $class that a task has made and left unwritten. Call flush() in that task");
        }
        $this->checkOtherManagers($manager);
        $inReach = $this->owners->inReach([Work::entitiesOf($manager), $spawner?->returned($unit)], $manager);
        $this->admit(array_filter($inReach, fn (object $entity): bool => $this->check($entity, $manager)), $manager);
    }

    public function postFlush(PostFlushEventArgs $event): void
    {
        $this->dismissGuests($event->getObjectManager()->getUnitOfWork());
    }

    /** Says whether it is another task's, and unchanged. */
    private function check(object $entity, EntityManagerInterface $manager): bool
    {
        [$unit, $stored] = [$manager->getUnitOfWork(), $this->owners->storedByOther($entity, $manager)];
        $isOwn = $unit->getEntityState($entity, UnitOfWork::STATE_NEW) !== UnitOfWork::STATE_NEW;
        // A proxy of this task's that another has loaded.
        $data = $isOwn && $unit->getOriginalEntityData($entity) === [] ? $stored?->data() : null;
        if ($data !== null) {
            $unit->setOriginalEntityData($entity, $data);
            $this->owners->claim($entity, $manager);
        } elseif ($stored?->differsFrom($entity) === true || $this->owners->isScheduledByOther($entity, $manager)) {
            $this->owners->spawner()?->forget($unit, $entity);
            throw self::refusal('flush() cannot write the changes to this %s', $entity);
        }
        return !$isOwn && ($stored !== null || $entity instanceof Proxy && !$entity->__isInitialized());
    }

    /**
     * The unit would take an entity that it does not know for a new one, wherever one of its own refers to it.
     *
     * @param array<int, object> $entities
     */
    private function admit(array $entities, EntityManagerInterface $manager): void
    {
        [$unit, $states, $ids] = [$manager->getUnitOfWork(), [], []];
        foreach ($entities as $entity) {
            $this->guests[spl_object_id($unit)][spl_object_id($entity)] = $entity;
            [$states[spl_object_id($entity)], $ids[spl_object_id($entity)]] = [UnitOfWork::STATE_MANAGED, Work::idOf($entity, $manager)];
        }
        foreach (array_filter(['entityStates' => $states, 'entityIdentifiers' => $ids]) as $name => $more) {
            Property::set($unit, $name, Property::array($unit, $name) + $more);
        }
    }

    private function dismissGuests(UnitOfWork $unit): void
    {
        $guests = $this->guests[spl_object_id($unit)] ?? [];
        foreach ($guests === [] ? [] : ['entityStates', 'entityIdentifiers'] as $name) {
            Property::set($unit, $name, array_diff_key(Property::array($unit, $name), $guests));
        }
        unset($this->guests[spl_object_id($unit)]);
    }

    /** A repository that is a service belongs to the default manager, whichever manager has been asked for it. */
    private function checkOtherManagers(EntityManagerInterface $manager): void
    {
        foreach ($this->units[$manager->getUnitOfWork()] ? $this->owners->ownWorks() : [] as $unit => $work) {
            $entity = $unit !== $manager->getUnitOfWork() && $work->connection->get() === $manager->getConnection() ? $work->firstChanged() : null;
            if ($entity !== null) {
                throw new LogicException('flush() cannot write the changes to this ' . $entity::class . ', because another entity manager has loaded it');
            }
        }
    }

    private static function refusal(string $problem, object $entity): LogicException
    {
        return new LogicException(sprintf("$problem, because another task has loaded or persisted it. Pass its id between tasks, and find() it in each", $entity::class));
    }
}
