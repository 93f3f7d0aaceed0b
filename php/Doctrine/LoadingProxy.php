<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Bridge\Property;
use Async\Internal\Turn;
use Async\Mutex;
use Async\Task;
use Closure;
use Doctrine\Common\Proxy\Proxy as CommonProxy;
use Doctrine\ORM\Event\ListenersInvoker;
use Doctrine\ORM\Proxy\ProxyFactory;
use Doctrine\Persistence\Proxy;
use LogicException;
use ReflectionProperty;
use Symfony\Component\VarExporter\Hydrator;
use Symfony\Component\VarExporter\Internal\LazyObjectState;

/**
 * A proxy counts as loaded from the moment that its load begins, and has its defaults until the rows have come. So it is made lazy again
 * for each query of that load, and no other task reads those defaults.
 *
 * @internal
 */
final class LoadingProxy
{
    /** @var array<int, Task<mixed>> By each proxy that is hidden, the task that is loading it. */
    private static array $loaders = [];

    /**
     * @template T
     * @param Closure(): T $query
     * @return T
     */
    public static function hideDuring(Closure $query): mixed
    {
        // The first class of a proxy loads that interface.
        $proxies = Turn::hasTasks() && interface_exists(Proxy::class, false) ? self::onStack() : [];
        return self::hideEach($proxies, $query);
    }

    /**
     * @template T
     * @param array<int, array{Proxy<object>, Closure|null}> $proxies
     * @param Closure(): T $query
     * @return T
     */
    private static function hideEach(array $proxies, Closure $query): mixed
    {
        if ($proxies === []) {
            return $query();
        }
        [$proxy, $retry] = array_pop($proxies);
        $id = spl_object_id($proxy);
        if (isset(self::$loaders[$id])) {
            return self::$loaders[$id] === Task::current() ? self::hideEach($proxies, $query) : throw self::refusal('used', $proxy);
        }
        $restore = $proxy instanceof CommonProxy ? self::hideCommon($proxy, $retry) : self::hideGhost($proxy);
        [self::$loaders[$id], $hasFailed] = [Task::current(), true];
        try {
            [$result, $hasFailed] = [self::hideEach($proxies, $query), false];
            return $result;
        } finally {
            unset(self::$loaders[$id]);
            $restore($hasFailed);
        }
    }

    /** @return array<int, array{Proxy<object>, Closure|null}> those that the calling task is loading, each with its initializer if it is to get that back */
    private static function onStack(): array
    {
        [$proxies, $isInInitializer, $listeners, $initializer] = [[], false, 0, null];
        /** @var array{function: string, class?: string, object?: object} $frame */
        foreach (debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS) as $frame) {
            $object = $frame['object'] ?? null;
            $listeners += (int) ($object instanceof ListenersInvoker);
            $initializer = $object instanceof Closure ? $object : $initializer;
            if (($frame['class'] ?? null) === ProxyFactory::class && str_contains($frame['function'], '{closure')) {
                $isInInitializer = true;
            } elseif ($isInInitializer && $object instanceof Proxy) {
                $isInInitializer = false;
                // A listener may catch the failure of its own query, and the load then goes on.
                $proxies[spl_object_id($object)] = [$object, $listeners > 0 ? null : $initializer];
            }
        }
        return $proxies;
    }

    /**
     * ORM 2 has these, and other tasks wait for them. One whose load fails would keep its defaults for good, so it gets $retry for its initializer.
     *
     * @param CommonProxy<object> $proxy
     * @return Closure(bool): void
     */
    private static function hideCommon(CommonProxy $proxy, ?Closure $retry): Closure
    {
        $canUnset = static fn (string $name): bool => !(new ReflectionProperty($proxy, $name))->isReadOnly();
        /** @var array<string, mixed> $values */
        $values = array_filter(array_intersect_key(get_object_vars($proxy), Property::array($proxy::class, 'lazyPropertiesNames')), $canUnset, ARRAY_FILTER_USE_KEY);
        foreach (array_keys($values) as $name) {
            unset($proxy->{$name});
        }
        $lock = new Mutex();
        $lock->tryLock();
        $wait = static function (CommonProxy $touched) use ($proxy, $lock): void {
            $touched === $proxy ? $lock->withLock(static fn () => null) : throw self::refusal('cloned', $proxy);
            // The load may have failed, or have gone on to its next query.
            $proxy->__load();
        };
        $proxy->__setInitialized(false);
        $proxy->__setInitializer($wait);
        $proxy->__setCloner($wait);
        return static function (bool $hasFailed) use ($proxy, $values, $retry, $lock): void {
            $lock->unlock();
            $isLazyAgain = $hasFailed && $retry !== null;
            $proxy->__setInitialized(!$isLazyAgain);
            $proxy->__setInitializer($isLazyAgain ? $retry : null);
            $proxy->__setCloner(null);
            foreach ($isLazyAgain ? [] : array_keys($values) as $name) {
                $proxy->{$name} = $values[$name];
            }
        };
    }

    /**
     * These are Symfony's lazy ghosts, whose initializer cannot be replaced. Another task begins a second load, and is refused at its query.
     * It cannot wait there, because a failure after that wait would have the ghost drop all its values, with the changes to them.
     *
     * @param Proxy<object> $proxy
     * @return Closure(bool): void
     */
    private static function hideGhost(Proxy $proxy): Closure
    {
        /** @var LazyObjectState $state */
        $state = (new ReflectionProperty($proxy, 'lazyObjectState'))->getValue($proxy);
        [$status, $values] = [$state->status, get_mangled_object_vars($proxy)];
        $state->reset($proxy);
        $state->status = LazyObjectState::STATUS_UNINITIALIZED_FULL;
        $kept = get_mangled_object_vars($proxy);
        return static function () use ($proxy, $state, $status, $values, $kept): void {
            // Another task's query has brought the row meanwhile.
            if ($proxy->__isInitialized()) {
                return;
            }
            // Once a second load has been refused, the ghost takes a value without loading.
            if (array_diff_key(get_mangled_object_vars($proxy), $kept) !== []) {
                throw self::refusal('changed', $proxy);
            }
            $state->status = $status;
            Hydrator::hydrate($proxy, array_diff_key($values, $kept));
        };
    }

    private static function refusal(string $verb, object $proxy): LogicException
    {
        return new LogicException("A task has $verb this " . (string) get_parent_class($proxy) . ' while another was loading it. Load it before you spawn the tasks');
    }
}
