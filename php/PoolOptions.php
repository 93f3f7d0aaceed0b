<?php

declare(strict_types=1);

namespace Async\Bridge;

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

    /** @return array<int, mixed> */
    public static function of(mixed $pool): array
    {
        if (!is_array($pool) && $pool !== true) {
            throw new InvalidArgumentException("'pool' must be an array or true, " . get_debug_type($pool) . ' given');
        }
        $options = [self::attribute('ENABLED') => true];
        /** @var scalar|null $value */
        foreach ($pool === true ? [] : $pool as $key => $value) {
            $name = self::ATTRIBUTES[$key] ?? throw new InvalidArgumentException(
                "'pool' has an unknown key '$key'. The keys are " . implode(', ', array_keys(self::ATTRIBUTES))
            );
            // Settings often come from the environment, as strings.
            $options[self::attribute($name)] = is_string($value) && is_numeric($value) ? $value + 0 : $value;
        }
        return array_filter($options, fn (mixed $value): bool => $value !== null);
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
