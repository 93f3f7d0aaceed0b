<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Pool;
use Illuminate\Redis\Connections\PhpRedisConnection;
use Illuminate\Redis\Connectors\PhpRedisConnector;
use Illuminate\Redis\RedisManager;
use Illuminate\Support\Arr;
use InvalidArgumentException;
use SensitiveParameter;

/**
 * Pools each Redis connection that has 'pool' in its configuration.
 *
 * @internal
 */
final class RedisConnector extends PhpRedisConnector
{
    private const POOL_KEYS = ['max' => 'max', 'min' => 'min', 'healthcheck_interval' => 'healthcheckInterval'];
    private const OPTIONS = [
        'prefix', 'scan', 'serializer', 'compression', 'compression_level', 'tcp_keepalive', 'pack_ignore_numbers',
        'max_retries', 'backoff_algorithm', 'backoff_base', 'backoff_cap',
    ];

    /** @param array<array-key, mixed> $config what config/database.php has for 'redis' */
    public static function install(RedisManager $manager, #[SensitiveParameter] array $config): void
    {
        if (array_filter($config, fn (mixed $connection): bool => is_array($connection) && self::isPooled($connection)) === []) {
            return;
        }
        if (($config['client'] ?? 'phpredis') !== 'phpredis') {
            throw new InvalidArgumentException("A Redis connection with 'pool' needs the client phpredis");
        }
        $connector = new self();
        $manager->extend('phpredis', fn (): RedisConnector => $connector);
    }

    /**
     * @param array<array-key, mixed> $config
     * @param array<array-key, mixed> $options
     */
    public function connect(#[SensitiveParameter] array $config, #[SensitiveParameter] array $options): PhpRedisConnection
    {
        if (!self::isPooled($config)) {
            return parent::connect($config, $options);
        }
        $all = array_merge($config, $options, Arr::wrap($config['options'] ?? null));
        $pool = Pool::redis($this->translate($all));
        $pool->configure(...self::limits($config['pool']));
        return new RedisConnection($pool, $config);
    }

    /** @param array<array-key, mixed> $config */
    private static function isPooled(array $config): bool
    {
        return ($config['pool'] ?? false) !== false;
    }

    /** @return array<string, int> */
    private static function limits(mixed $pool): array
    {
        if (!is_array($pool) && $pool !== true) {
            throw new InvalidArgumentException("'pool' must be an array or true, " . get_debug_type($pool) . ' given');
        }
        $limits = [];
        /** @var int|string|null $value */
        foreach ($pool === true ? [] : $pool as $key => $value) {
            $name = self::POOL_KEYS[$key] ?? throw new InvalidArgumentException(
                "'pool' has an unknown key '$key'. For Redis the keys are " . implode(', ', array_keys(self::POOL_KEYS))
            );
            $limits[$name] = is_numeric($value) ? $value + 0 : $value;
        }
        /** @var array<string, int> */
        return $limits;
    }

    /**
     * @param array<array-key, mixed> $config
     * @return array{host: string, options: array<int, scalar>}
     */
    private function translate(#[SensitiveParameter] array $config): array
    {
        $options = [];
        foreach (self::OPTIONS as $name) {
            if (isset($config[$name]) && defined($constant = 'Redis::OPT_' . strtoupper($name))) {
                // Newer versions also take a name for this one.
                $isNamed = $name === 'backoff_algorithm' && !is_numeric($config[$name]);
                $options[(int) constant($constant)] = $isNamed ? constant('Redis::BACKOFF_ALGORITHM_' . strtoupper((string) $config[$name])) : $config[$name];
            }
        }
        [$host, $context, $login] = [$this->formatHost($config), Arr::wrap($config['context'] ?? null), Arr::wrap($config['password'] ?? null)];
        $settings = array_filter(array_intersect_key($config, array_flip(['port', 'database', 'timeout', 'read_timeout', 'name'])), fn (mixed $value): bool => $value !== '');
        /** @var array{host: string, options: array<int, scalar>} */
        return $settings + [
            'host' => str_starts_with($host, 'unix://') ? substr($host, 7) : $host,
            'password' => array_pop($login),
            'user' => array_pop($login) ?? $config['username'] ?? null,
            'tls' => preg_match('/^(tls|ssl)/', $host) && str_contains($host, '://') ? $context['stream'] ?? $context['ssl'] ?? true : null,
            'options' => $options,
        ];
    }
}
