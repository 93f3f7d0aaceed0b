<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\PersistentCollection;
use Doctrine\Persistence\Proxy;
use LogicException;

/**
 * A proxy or a collection that loads itself in the task that first uses it, which need not be the task that it belongs to.
 *
 * @internal
 */
final class LazyLoad
{
    /**
     * Its rows have come, and are about to be read.
     *
     * @param list<array{function: string, object?: object}> $frames the calls that have led to the query
     */
    public static function prepare(array $frames, EntityManagerInterface $manager, Owners $owners): void
    {
        $functions = array_column($frames, 'function');
        $load = array_search('loadById', $functions, true);
        $isInInitializer = $load !== false && str_contains($functions[$load + 1] ?? '', '{closure');
        foreach ($frames as $frame) {
            $object = $frame['object'] ?? null;
            if ($object instanceof PersistentCollection && $frame['function'] === 'doInitialize') {
                self::prepareCollection($object);
                return;
            }
            if ($object instanceof Proxy && $isInInitializer) {
                self::prepareProxy($object, $manager, $owners);
                return;
            }
        }
    }

    /**
     * Another task may have loaded it meanwhile, and the rows would be added a second time.
     *
     * @param PersistentCollection<array-key, mixed> $collection
     */
    private static function prepareCollection(PersistentCollection $collection): void
    {
        if ($collection->isInitialized()) {
            $collection->isDirty()
                ? throw new LogicException('Another task has changed this collection while it was being loaded. Load it before you spawn the tasks')
                : $collection->unwrap()->clear();
        }
    }

    /** The ORM expects it in the unit of work. Otherwise it makes a second object, and gives the proxy that one's values and collections. */
    private static function prepareProxy(object $proxy, EntityManagerInterface $manager, Owners $owners): void
    {
        [$unit, $class, $id] = [$manager->getUnitOfWork(), $manager->getClassMetadata($proxy::class), Work::idOf($proxy, $manager)];
        $known = $unit->tryGetById($id, $class->rootEntityName);
        if ($known === false) {
            $unit->registerManaged($proxy, $id, []);
        } elseif ($known !== $proxy) {
            $unit->initializeObject($known);
            $owners->disown($proxy, $known, $manager);
        }
    }
}
