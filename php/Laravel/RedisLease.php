<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Pool;
use Redis;
use RedisException;

/**
 * One task's lease of a Redis client. It ends with that task at the latest.
 *
 * @internal
 */
final class RedisLease
{
    /** These change session state, so they pin the client to the task. */
    private const STATEFUL_COMMANDS = ['select', 'setoption', 'auth', 'connect', 'pconnect'];

    /** How many calls are under way. */
    public int $depth = 0;
    public bool $isPinned = false;

    private ?Redis $redis = null;
    /** The client watches keys, or is in a transaction of which phpredis does not know. */
    private bool $hasWatchOrRawMulti = false;
    private bool $hasLostWatch = false;
    /** @var array<string, array{string, array<array-key, mixed>}> The calls that a replacement must get too. */
    private array $setUp = [];

    /** @param Pool<Redis> $pool */
    public function __construct(private readonly Pool $pool)
    {
    }

    public function __destruct()
    {
        $this->release();
    }

    public function client(): Redis
    {
        if ($this->redis !== null) {
            return $this->redis;
        }
        $redis = $this->redis = $this->pool->acquire();
        foreach ($this->setUp as [$method, $arguments]) {
            [$redis, $method](...$arguments);
        }
        return $redis;
    }

    /** @param array<array-key, mixed> $arguments */
    public function call(string $method, array $arguments): mixed
    {
        [$redis, $isRaw] = [$this->client(), strtolower($method) === 'rawcommand' && is_string($arguments[0] ?? null)];
        $command = strtolower($isRaw ? (string) $arguments[0] : $method);
        $ends = $command === 'unwatch' || in_array($command, ['exec', 'discard'], true) && ($isRaw || $redis->getMode() === Redis::MULTI);
        $mustFail = $this->hasLostWatch && $ends && $command === 'exec';
        $this->hasWatchOrRawMulti = $command === 'watch' || $command === 'multi' && $isRaw || $this->hasWatchOrRawMulti && !$ends;
        $this->hasLostWatch = $this->hasLostWatch && !$ends && $command !== 'watch';
        if ($mustFail) {
            $isRaw ? $redis->rawCommand('discard') : $redis->discard();
            return false;
        }
        /** @var mixed $result */
        $result = [$redis, $method](...$arguments);
        if (in_array($command, self::STATEFUL_COMMANDS, true)) {
            $this->isPinned = true;
            $this->setUp[$command === 'setoption' ? $command . (string) $arguments[0] : $command] = [$method, $arguments];
        }
        return $result;
    }

    /** phpredis gives up for good on a connection that it loses in a watch or a transaction. */
    public function replaceIfFailed(): void
    {
        try {
            $hasFailed = $this->redis?->isConnected() === false;
        } catch (RedisException) {
            $hasFailed = true;
        }
        if ($hasFailed) {
            $this->hasLostWatch = $this->hasWatchOrRawMulti;
            $this->release();
        }
    }

    public function hasState(): bool
    {
        return $this->isPinned || $this->hasWatchOrRawMulti || ($this->redis?->getMode() ?? Redis::ATOMIC) !== Redis::ATOMIC;
    }

    public function release(): void
    {
        [$redis, $this->redis] = [$this->redis, null];
        if ($redis !== null) {
            $this->pool->release($redis);
        }
    }
}
