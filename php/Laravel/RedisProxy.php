<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Pool;
use Closure;
use Redis;
use RedisException;
use WeakMap;

use function Async\Internal\beforeSpawn;
use function Async\isolate;

/**
 * Takes the place of a Redis object, and passes each call to a client that the calling task leases from the pool.
 *
 * @internal
 */
final class RedisProxy
{
    /** @var WeakMap<self, true>|null Those on which some task has had state. */
    private static ?WeakMap $withState = null;

    private ?RedisLease $lease = null;
    /** @var array<string, array{string, array<array-key, mixed>}> The calls that give a client the settings of the task's parent. */
    private array $inherited = [];

    /** @param Pool<Redis> $pool */
    public function __construct(public readonly Pool $pool)
    {
        isolate($this, 'lease', inherit: false);
        isolate($this, 'inherited');
    }

    /** The calling task gives its clients back, with whatever it has left on them. */
    public static function endLeases(): void
    {
        foreach (self::$withState ?? [] as $proxy => $_) {
            [$proxy->lease, $proxy->inherited] = [null, []];
        }
    }

    /** @param array<array-key, mixed> $arguments */
    public function __call(string $method, array $arguments): mixed
    {
        return $this->withLease(function (Redis $redis, RedisLease $lease) use ($method, $arguments): mixed {
            /** @var mixed $result */
            $result = $lease->call($method, $arguments);
            return $result === $redis ? $this : $result;
        });
    }

    public function scan(mixed &$cursor, mixed ...$arguments): mixed
    {
        return $this->__call('scan', [&$cursor, ...$arguments]);
    }

    public function hscan(mixed $key, mixed &$cursor, mixed ...$arguments): mixed
    {
        return $this->__call('hscan', [$key, &$cursor, ...$arguments]);
    }

    public function sscan(mixed $key, mixed &$cursor, mixed ...$arguments): mixed
    {
        return $this->__call('sscan', [$key, &$cursor, ...$arguments]);
    }

    public function zscan(mixed $key, mixed &$cursor, mixed ...$arguments): mixed
    {
        return $this->__call('zscan', [$key, &$cursor, ...$arguments]);
    }

    public function pin(): Redis
    {
        return $this->withLease(function (Redis $redis, RedisLease $lease): Redis {
            $lease->expose();
            return $redis;
        });
    }

    /**
     * @template T
     * @param Closure(Redis, RedisLease): T $body
     * @return T
     */
    public function withLease(Closure $body): mixed
    {
        $lease = $this->lease ??= new RedisLease($this->pool, $this->inherited);
        $lease->depth++;
        try {
            return $body($lease->client(), $lease);
        } catch (RedisException $failure) {
            if ($lease->depth === 1 && $lease->hasState()) {
                $lease->replaceIfFailed();
            }
            throw $failure;
        } finally {
            if (--$lease->depth === 0 && !$lease->hasState()) {
                $this->lease = null;
                $lease->release();
            } elseif ($lease->depth === 0) {
                $this->noteState();
            }
        }
    }

    private function noteState(): void
    {
        if (self::$withState === null) {
            self::$withState = new WeakMap();
            beforeSpawn(static function (): void {
                foreach (self::$withState ?? [] as $proxy => $_) {
                    $proxy->inherited = $proxy->lease?->settings() ?? $proxy->inherited;
                }
            });
        }
        self::$withState[$this] = true;
    }
}
