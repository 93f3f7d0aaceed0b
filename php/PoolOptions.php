<?php

declare(strict_types=1);

namespace Async\Bridge;

use Async\Pool;
use InvalidArgumentException;
use PDO;
use PDOException;
use SensitiveParameter;

/**
 * Turns the 'pool' entry of a framework's configuration into PDO's options.
 *
 * @internal
 */
final class PoolOptions
{
    private const ATTRIBUTES = [
        'max' => 'MAX',
        'min' => 'MIN',
        'keep' => 'KEEP',
        'statement_cache' => 'STMT_CACHE_SIZE',
        'pipeline' => 'PIPELINE',
        'healthcheck_interval' => 'HEALTHCHECK_INTERVAL',
        'dedicated' => 'DEDICATED',
    ];
    /** These are no options of PDO's. */
    private const TIMES = ['acquire_timeout' => 'acquireTimeout', 'idle_timeout' => 'idleTimeout', 'max_lifetime' => 'maxLifetime'];

    /** @return array<int, mixed> */
    public static function of(mixed $pool): array
    {
        $options = [self::attribute('ENABLED') => true];
        foreach (array_diff_key(self::rename($pool, self::ATTRIBUTES + self::TIMES), array_flip(self::TIMES)) as $name => $value) {
            $options[self::attribute($name)] = $value;
        }
        return $options;
    }

    /** Gives the pool of a PDO what of() has left out. */
    public static function configure(PDO $pdo, mixed $settings): void
    {
        /** @var array<string, int> $times */
        $times = array_intersect_key(self::rename($settings, self::ATTRIBUTES + self::TIMES), array_flip(self::TIMES));
        if ($times !== []) {
            self::poolOf($pdo)->configure(...$times);
        }
    }

    /** @return Pool<PDO> */
    public static function poolOf(PDO $pdo): Pool
    {
        /** @var Pool<PDO> */
        return $pdo->getPool();
    }

    /** @return array<string, int> the arguments for the pool's configure() */
    public static function ofRedis(mixed $settings): array
    {
        /** @var array<string, int> */
        return self::rename($settings, ['max' => 'max', 'min' => 'min', 'healthcheck_interval' => 'healthcheckInterval'] + self::TIMES);
    }

    /**
     * Puts a framework's set-up SQL before what the application has given as PDO::ATTR_POOL_INIT.
     *
     * @param array<array-key, mixed> $options
     * @param list<string> $statements
     * @return array<array-key, mixed>
     */
    public static function withSetUp(array $options, array $statements): array
    {
        /** @var callable|list<string> $own */
        $own = $options[self::attribute('INIT')] ?? [];
        $options[self::attribute('INIT')] = !is_callable($own) ? [...$statements, ...$own] : static function (PDO $pdo) use ($statements, $own): void {
            self::execute($pdo, $statements);
            $own($pdo);
        };
        return $options;
    }

    /**
     * The same for equal settings, in which objects are equal only to themselves. It does not reveal a password.
     *
     * @param array<array-key, mixed> $settings
     */
    public static function fingerprint(#[SensitiveParameter] array $settings): string
    {
        $flatten = fn (mixed $value): mixed => match (true) {
            is_array($value) => self::fingerprint($value),
            is_object($value) => [spl_object_id($value)],
            default => $value,
        };
        return hash('sha256', serialize(array_map($flatten, $settings)));
    }

    public static function attribute(string $name): int
    {
        return (int) constant("PDO::ATTR_POOL_$name");
    }

    /**
     * @param array<string, string> $names
     * @return array<string, scalar>
     */
    private static function rename(mixed $pool, array $names): array
    {
        if (!is_array($pool) && $pool !== true) {
            throw new InvalidArgumentException("'pool' must be an array or true, " . get_debug_type($pool) . ' given');
        }
        $renamed = [];
        /** @var scalar|null $value */
        foreach ($pool === true ? [] : $pool as $key => $value) {
            $name = $names[$key] ?? throw new InvalidArgumentException("'pool' has an unknown key '$key'. The keys are " . implode(', ', array_keys($names)));
            // Settings often come from the environment, as strings.
            $renamed[$name] = is_string($value) && is_numeric($value) ? $value + 0 : $value;
        }
        return array_filter($renamed, fn (mixed $value): bool => $value !== null);
    }

    /** @param list<string> $statements */
    private static function execute(PDO $connection, array $statements): void
    {
        // On MySQL, exec() would leave the rows of a query unread.
        $isMysql = $connection->getAttribute(PDO::ATTR_DRIVER_NAME) === 'mysql';
        foreach ($statements as $sql) {
            if (($isMysql ? $connection->query($sql) : $connection->exec($sql)) === false) {
                throw new PDOException("A statement of PDO::ATTR_POOL_INIT failed: {$connection->errorInfo()[2]}");
            }
        }
    }
}
