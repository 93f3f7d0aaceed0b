<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\PoolOptions;
use Async\Pool;
use Illuminate\Redis\Connections\PhpRedisConnection;
use Illuminate\Redis\Connectors\PhpRedisConnector;
use Illuminate\Redis\RedisManager;
use InvalidArgumentException;
use Redis;
use SensitiveParameter;

use function Async\Internal\redisPool;

/**
 * Pools each Redis connection that has 'pool' in its configuration.
 *
 * @internal
 */
final class RedisConnector extends PhpRedisConnector
{
    public function __construct(private readonly Pools $pools = new Pools())
    {
    }

    /** @param array<array-key, mixed> $config what config/database.php has for 'redis' */
    public static function install(RedisManager $manager, #[SensitiveParameter] array $config, Pools $pools): void
    {
        if (array_filter($config, fn (mixed $connection): bool => is_array($connection) && Factory::isPooled($connection)) === []) {
            return;
        }
        if (($config['client'] ?? 'phpredis') !== 'phpredis') {
            throw new InvalidArgumentException("A Redis connection with 'pool' needs the client phpredis");
        }
        $connector = new self($pools);
        $manager->extend('phpredis', fn (): RedisConnector => $connector);
    }

    /**
     * @param array<array-key, mixed> $config
     * @param array<array-key, mixed> $options
     */
    public function connect(#[SensitiveParameter] array $config, #[SensitiveParameter] array $options): PhpRedisConnection
    {
        $stock = parent::connect($config, $options);
        /** @var object $client */
        $client = $stock->client();
        return $client instanceof RedisProxy ? new RedisConnection($client, $config) : $stock;
    }

    /**
     * Laravel's own method makes each client of the pool, from the configuration as Laravel has merged it.
     *
     * @param array<array-key, mixed> $config
     */
    protected function createClient(#[SensitiveParameter] array $config): object
    {
        if (!Factory::isPooled($config)) {
            return parent::createClient($config);
        }
        /** @var int|float|numeric-string $timeout */
        $timeout = $config['timeout'] ?? 0;
        // The collector cannot see the pool's hold on this closure, so it must not lead back to the pool through $this.
        $connect = static fn (): object => (new self())->createClient(['persistent' => false, 'pool' => false] + $config);
        /** @var Pool<Redis> $pool */
        $pool = $this->pools->get($config, fn (): Pool => redisPool($connect, (float) $timeout)->configure(...PoolOptions::ofRedis($config['pool'])));
        return new RedisProxy($pool);
    }
}
