<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Pool;
use Closure;
use Redis;
use RedisException;

use function Async\isolate;

/**
 * Stands in for a Redis object, and passes each call to a client that the calling task borrows from the pool.
 *
 * @internal
 */
final class RedisLender
{
    private ?RedisLoan $loan = null;

    /** @param Pool<Redis> $pool */
    public function __construct(private readonly Pool $pool)
    {
        isolate($this, 'loan', inherit: false);
    }

    /** @param array<array-key, mixed> $arguments */
    public function __call(string $method, array $arguments): mixed
    {
        return $this->borrow(function (Redis $redis, RedisLoan $loan) use ($method, $arguments): mixed {
            /** @var mixed $result */
            $result = $loan->call($method, $arguments);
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

    public function keep(): Redis
    {
        return $this->borrow(function (Redis $redis, RedisLoan $loan): Redis {
            $loan->isKept = true;
            return $redis;
        });
    }

    /**
     * @template T
     * @param Closure(Redis, RedisLoan): T $body
     * @return T
     */
    public function borrow(Closure $body): mixed
    {
        $loan = $this->loan ??= new RedisLoan($this->pool);
        $loan->depth++;
        try {
            return $body($loan->client(), $loan);
        } catch (RedisException $failure) {
            if ($loan->depth === 1 && $loan->isNeeded()) {
                $loan->replaceIfFailed();
            }
            throw $failure;
        } finally {
            if (--$loan->depth === 0 && !$loan->isNeeded()) {
                $this->loan = null;
                $loan->giveBack();
            }
        }
    }
}
