<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\PoolOptions;
use Async\Pool;
use Closure;
use Illuminate\Database\Connection;
use PDO;
use ReflectionFunction;
use SensitiveParameter;
use WeakMap;
use WeakReference;

use function Async\Internal\onEnd;
use function Async\isolate;

/**
 * An application's pooled PDOs and pools of Redis clients. Tasks that ask with the same configuration get the same.
 *
 * @internal
 */
final class Pools
{
    /** So many keep their connections while no task uses them. A worker may meet thousands of tenants. */
    private const RECENT = 8;

    /** Each task has its own value, and starts with its parent's. */
    public OpenConnections $open;

    /** @var array<string, WeakReference<object>> */
    private array $all = [];
    /** @var array<int, object> The last one was used last. */
    private array $recent = [];
    /** @var WeakMap<object, true>|null Those that the calling task has asked for. */
    private ?WeakMap $asked = null;
    /** @var WeakMap<object, WeakMap<OpenConnections, true>> The running jobs that have asked for each. */
    private WeakMap $users;

    public function __construct()
    {
        $this->users = new WeakMap();
        $this->open = new OpenConnections();
        isolate($this, 'open');
        isolate($this, 'asked', inherit: false);
    }

    /**
     * @template T of object
     * @param array<array-key, mixed> $config
     * @param Closure(): T $make
     * @return T
     */
    public function get(#[SensitiveParameter] array $config, Closure $make): object
    {
        $key = PoolOptions::fingerprint($config);
        $pool = ($this->all[$key] ?? null)?->get();
        if ($pool === null) {
            /** @var object $made */
            $made = $make();
            $this->all = array_filter($this->all, fn (WeakReference $known): bool => $known->get() !== null);
            // Another task may have been quicker, if that has waited.
            $pool = ($this->all[$key] ??= WeakReference::create($made))->get() ?? $made;
        }
        $this->noteUse($pool);
        /** @var T */
        return $pool;
    }

    /**
     * The PDOs that a connection has resolved, in whichever task.
     *
     * @return array<int, PDO>
     */
    public static function of(Connection $connection): array
    {
        $resolved = fn (mixed $pdo): mixed => $pdo instanceof Closure ? (new ReflectionFunction($pdo))->getStaticVariables()['pooled'] ?? null : $pdo;
        return array_filter(array_map($resolved, [$connection->getRawPdo(), $connection->getRawReadPdo()]), fn (mixed $pdo): bool => $pdo instanceof PDO);
    }

    /** The calling task's request or job is done with the pool. The last one to say so ends its sessions. */
    public function leave(object $pool): void
    {
        $users = $this->users[$pool] ?? new WeakMap();
        unset($users[$this->open]);
        if (count($users) === 0) {
            self::retire($pool);
        }
    }

    /** Closes its idle and its kept connections. Those of SQLite stay, because a database in memory would go with them. */
    private static function retire(object $pool): void
    {
        if ($pool instanceof Pool) {
            $pool->retireAll();
        } elseif ($pool instanceof PDO && $pool->getAttribute(PDO::ATTR_DRIVER_NAME) !== 'sqlite' && !Factory::isSandboxed($pool)) {
            PoolOptions::poolOf($pool)->retireAll();
        }
    }

    /** A pool may drop out of the recent ones while a task still uses it, so the task's end counts as a use too. */
    private function noteUse(object $pool): void
    {
        if ($this->asked === null) {
            $asked = $this->asked = new WeakMap();
            onEnd(function () use ($asked): void {
                foreach ($asked as $pool => $_) {
                    $this->makeRecent($pool);
                }
            });
        }
        $this->asked[$pool] = true;
        if ($this->open->isOfJob) {
            $users = $this->users[$pool] ??= new WeakMap();
            $users[$this->open] = true;
        }
        $this->makeRecent($pool);
    }

    private function makeRecent(object $pool): void
    {
        unset($this->recent[spl_object_id($pool)]);
        $this->recent[spl_object_id($pool)] = $pool;
        if (count($this->recent) > self::RECENT) {
            $oldest = reset($this->recent);
            unset($this->recent[spl_object_id($oldest)]);
            self::retire($oldest);
        }
    }
}
