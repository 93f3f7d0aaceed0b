<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Pool;
use Illuminate\Redis\Connections\PhpRedisConnection;
use Redis;
use SensitiveParameter;
use Throwable;

/** Laravel's Redis connection over a pool. Each command leases a client of its own. */
final class RedisConnection extends PhpRedisConnection
{
    /**
     * @internal
     * @param array<array-key, mixed> $config
     */
    public function __construct(private readonly RedisProxy $proxy, #[SensitiveParameter] array $config)
    {
        parent::__construct($proxy, null, $config);
    }

    /** @return Pool<Redis> */
    public function getPool(): Pool
    {
        return $this->proxy->pool;
    }

    /** This client is pinned to the calling task until that task ends. */
    public function client(): Redis
    {
        return $this->proxy->pin();
    }

    public function pipeline(?callable $callback = null): mixed
    {
        return $this->queue('pipeline', $callback);
    }

    public function transaction(?callable $callback = null): mixed
    {
        return $this->queue('multi', $callback);
    }

    public function disconnect(): void
    {
        $this->proxy->pool->retireAll();
    }

    private function queue(string $method, ?callable $callback): mixed
    {
        return $callback === null ? $this->proxy->__call($method, []) : $this->proxy->withLease(function (Redis $redis) use ($method, $callback): mixed {
            try {
                $callback($method === 'multi' ? $redis->multi() : $redis->pipeline());
                return $this->proxy->__call('exec', []);
            } catch (Throwable $failure) {
                if ($redis->getMode() !== Redis::ATOMIC) {
                    $this->proxy->__call('discard', []);
                }
                throw $failure;
            }
        });
    }
}
