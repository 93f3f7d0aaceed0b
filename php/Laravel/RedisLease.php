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

    private bool $isPinned = false;
    private ?Redis $redis = null;
    /** The client watches keys, or is in a transaction of which phpredis does not know. */
    private bool $hasWatchOrRawMulti = false;
    private bool $hasLostWatch = false;
    /** @var array<string, array{string, array<array-key, mixed>}>|null The client's settings when the script got hold of it. */
    private ?array $exposed = null;

    /**
     * @param Pool<Redis> $pool
     * @param array<string, array{string, array<array-key, mixed>}> $setUp the calls that each client must get first
     */
    public function __construct(private readonly Pool $pool, private array $setUp)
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

    /** The script gets the client itself, and may change it unseen. */
    public function expose(): void
    {
        $this->isPinned = true;
        $this->exposed ??= self::settingsOf($this->client());
    }

    /** @return array<string, array{string, array<array-key, mixed>}> the calls that make another client like this one */
    public function settings(): array
    {
        $present = $this->exposed === null || $this->redis === null ? [] : self::settingsOf($this->redis);
        $isChanged = fn (array $call, string $key): bool => isset($this->setUp[$key]) || $call !== ($this->exposed[$key] ?? null);
        return array_replace($this->setUp, array_filter($present, $isChanged, ARRAY_FILTER_USE_BOTH));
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

    /** @return array<string, array{string, array<array-key, mixed>}> */
    private static function settingsOf(Redis $redis): array
    {
        $settings = ['select' => ['select', [$redis->getDbNum()]]];
        foreach ([Redis::OPT_PREFIX, Redis::OPT_SERIALIZER, Redis::OPT_COMPRESSION] as $option) {
            $settings["setoption$option"] = ['setOption', [$option, $redis->getOption($option) ?? '']];
        }
        return $settings;
    }
}
