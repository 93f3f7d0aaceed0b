<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Pool;
use Closure;
use Redis;
use RedisException;

use function Async\isolate;

/**
 * Takes the place of a Redis object, and passes each call to a client that the calling task leases from the pool.
 *
 * @internal
 */
final class RedisProxy
{
    private ?RedisLease $lease = null;

    /** @param Pool<Redis> $pool */
    public function __construct(private readonly Pool $pool)
    {
        isolate($this, 'lease', inherit: false);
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
            $lease->isPinned = true;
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
        $lease = $this->lease ??= new RedisLease($this->pool);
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
            }
        }
    }
}
