<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Async\Bridge\PoolOptions;
use Doctrine\DBAL\Driver;
use Doctrine\DBAL\Driver\API\ExceptionConverter;
use Doctrine\DBAL\Driver\Connection;
use Doctrine\DBAL\Driver\Middleware;
use Doctrine\DBAL\Driver\Middleware\AbstractDriverMiddleware;
use InvalidArgumentException;
use SensitiveParameter;
use SensitiveParameterValue;

use function Async\isolate;

/**
 * Connects each session through the application's middlewares, which lie around the pool. A task that has inherited the settings of a
 * connected session does not connect again, because the middlewares would undo what its parent has set since.
 *
 * @internal
 */
final class TaskDriver extends AbstractDriverMiddleware
{
    /** @var array<string, Connection> Each task has its own, and starts with its parent's. */
    private array $connections = [];
    /** @var array{SensitiveParameterValue, string}|null The last parameters, and their fingerprint. */
    private ?array $latest = null;

    /**
     * @param array{driver?: string, driverClass?: string, ...} $params
     * @param Driver $given DBAL has wrapped it already, and the pool must go underneath
     * @param array<array-key, Middleware> $middlewares
     */
    public function __construct(#[SensitiveParameter] array $params, Driver $given, PooledMiddleware $pool, array $middlewares)
    {
        $stock = match ($params['driver'] ?? null) {
            'pdo_pgsql' => new Driver\PDO\PgSQL\Driver(),
            'pdo_mysql' => new Driver\PDO\MySQL\Driver(),
            'pdo_sqlite' => new Driver\PDO\SQLite\Driver(),
            default => throw new InvalidArgumentException('The driver must be pdo_pgsql, pdo_mysql or pdo_sqlite'),
        };
        $class = $stock::class;
        $driver = $pooled = $pool->wrap($stock);
        foreach ($middlewares as $middleware) {
            $driver = $middleware->wrap($driver);
        }
        if (ltrim($params['driverClass'] ?? $class, '\\') !== $class || $given::class !== ($driver === $pooled ? $class : $driver::class)) {
            throw new InvalidArgumentException("A connection with 'pool' cannot use a driver of your own. Give a middleware to its Configuration instead");
        }
        parent::__construct($driver);
        isolate($this, 'connections');
    }

    public function connect(#[SensitiveParameter] array $params): Connection
    {
        // Each task connects, mostly with the very same array, which is compared at once.
        if ($this->latest === null || $this->latest[0]->getValue() !== $params) {
            $this->latest = [new SensitiveParameterValue($params), PoolOptions::fingerprint($params)];
        }
        $key = $this->latest[1];
        /** @var array{} $marked DBAL passes on a parameter that it does not know. */
        $marked = [PooledMiddleware::ORIGIN => $key] + $params;
        return $this->connections[$key] ??= parent::connect($marked);
    }

    /** Those that the calling task has begun or inherited. */
    public function countSessions(): int
    {
        return count($this->connections);
    }

    /** The calling task's session is over, and what the middlewares have set goes with it. */
    public function disconnect(): void
    {
        $this->connections = [];
    }

    public function getExceptionConverter(): ExceptionConverter
    {
        return new LostConnectionConverter(parent::getExceptionConverter());
    }
}
