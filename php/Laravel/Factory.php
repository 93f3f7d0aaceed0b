<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\PoolOptions;
use Closure;
use Illuminate\Contracts\Container\Container;
use Illuminate\Database\Connection;
use Illuminate\Database\Connectors\ConnectionFactory;
use Illuminate\Database\Connectors\ConnectorInterface;
use InvalidArgumentException;
use PDO;
use SensitiveParameter;
use WeakReference;

/**
 * Makes the connections that have 'pool', and leaves the others to the factory that was there before.
 *
 * @internal
 */
final class Factory extends ConnectionFactory implements ConnectorInterface
{
    /** What a connection has for each task, and whether a new task starts with its parent's. */
    private const PER_TASK = [
        'transactions' => false,
        'lastInsertId' => false,
        'pdo' => true,
        'readPdo' => true,
        'directPdo' => true,
        'pretending' => true,
        'loggingQueries' => true,
        'tablePrefix' => true,
        'schemaGrammar' => true,
        'readOnWriteConnection' => true,
    ];

    /** @var array<int, PDO> */
    private static array $sandboxed = [];
    /** @var array<string, WeakReference<PDO>> So that reconnecting finds the same pool. */
    private array $pdos = [];

    public function __construct(Container $container, private readonly ConnectionFactory $stock)
    {
        parent::__construct($container);
    }

    /**
     * @param array<array-key, mixed> $config
     * @param string|null $name
     */
    public function make(#[SensitiveParameter] array $config, mixed $name = null): Connection
    {
        if (!self::isPooled($config)) {
            return $this->stock->make($config, $name);
        }
        PoolOptions::of($config['pool']);
        $connection = parent::make($config, $name);
        SharedState::isolateIn($connection, self::PER_TASK);
        // Older versions have a copy of it there.
        SharedState::isolateIn($connection->getQueryGrammar(), ['tablePrefix' => true]);
        return $connection;
    }

    /** Laravel is about to drop this PDO. A sandbox must outlive that, or the writes that follow would commit. */
    public static function retainIfSandboxed(PDO $pdo): void
    {
        self::$sandboxed = array_filter([spl_object_id($pdo) => $pdo] + self::$sandboxed, self::isSandboxed(...));
    }

    public static function isSandboxed(PDO $pdo): bool
    {
        return $pdo->getAttribute(PoolOptions::attribute('SANDBOX')) === true;
    }

    /** @param array<array-key, mixed> $config */
    public static function isPooled(#[SensitiveParameter] array $config): bool
    {
        return ($config['pool'] ?? false) !== false;
    }

    /** @param array<array-key, mixed> $config */
    public function createConnector(#[SensitiveParameter] array $config): ConnectorInterface
    {
        return self::isPooled($config) ? $this : $this->stock->createConnector($config);
    }

    /** @param array<array-key, mixed> $config */
    public function connect(#[SensitiveParameter] array $config): PDO
    {
        $driver = (string) ($config['driver'] ?? '');
        if ($this->container->bound("db.connector.$driver")) {
            throw new InvalidArgumentException("A connection with 'pool' cannot use the custom connector db.connector.$driver. Use PDO::ATTR_POOL_CREDENTIALS or PDO::ATTR_POOL_INIT");
        }
        [$dsn, $options] = RecordingPdo::dsnAndOptions($config);
        /** @var array{string|null, string|null} $login */
        $login = [$config['username'] ?? null, $config['password'] ?? null];
        $options = PoolOptions::of($config['pool']) + $options;
        $key = PoolOptions::fingerprint($config);
        $this->pdos = array_filter($this->pdos, fn (WeakReference $known): bool => $known->get() !== null);
        $pdo = ($this->pdos[$key] ?? null)?->get() ?? new PDO($dsn, $login[0], $login[1], $options);
        $this->pdos[$key] = WeakReference::create($pdo);
        // Laravel tries the next host only if connecting fails here.
        if (isset($config['has_other_hosts'])) {
            $pdo->getAttribute(PDO::ATTR_SERVER_VERSION);
        }
        return $pdo;
    }

    /** @param array<array-key, mixed> $config */
    protected function createPdoResolverWithHosts(#[SensitiveParameter] array $config): Closure
    {
        /** @var Closure(): PDO $resolve */
        $resolve = parent::createPdoResolverWithHosts(is_array($config['host']) && count($config['host']) > 1 ? ['has_other_hosts' => true] + $config : $config);
        // Each task resolves it for itself, and all must get the same host.
        $pdo = null;
        return static function () use ($resolve, &$pdo): PDO {
            return $pdo ??= $resolve();
        };
    }

    /** @param array<array-key, mixed> $config */
    protected function createPdoResolverWithoutHosts(#[SensitiveParameter] array $config): Closure
    {
        $pdo = null;
        return function () use ($config, &$pdo): PDO {
            return $pdo ??= $this->connect($config);
        };
    }

    /**
     * @param string $driver
     * @param PDO|Closure $connection
     * @param string $database
     * @param string $prefix
     * @param array<array-key, mixed> $config
     */
    protected function createConnection(mixed $driver, mixed $connection, mixed $database, mixed $prefix = '', #[SensitiveParameter] array $config = []): Connection
    {
        return Connection::getResolver($driver) === null
            ? Dialects::connection($driver, $connection, $database, $prefix, $config)
            : parent::createConnection($driver, $connection, $database, $prefix, $config);
    }
}
