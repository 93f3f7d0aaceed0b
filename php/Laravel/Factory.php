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

/**
 * Makes the connections that have 'pool', and leaves the others to the factory that was there before.
 *
 * @internal
 */
final class Factory extends ConnectionFactory implements ConnectorInterface
{
    /** @var array<int, PDO> */
    private static array $sandboxed = [];

    public function __construct(Container $container, private readonly ConnectionFactory $stock, private readonly Pools $pools)
    {
        parent::__construct($container);
    }

    /**
     * @param array<array-key, mixed> $config
     * @param string|null $name
     */
    public function make(#[SensitiveParameter] array $config, mixed $name = null): Connection
    {
        if (is_array($config['options'] ?? null) && isset($config['options']['pool'])) {
            throw new InvalidArgumentException("'pool' belongs in the connection itself, beside 'options' and not inside it");
        }
        if (!self::isPooled($config)) {
            return $this->stock->make($config, $name);
        }
        PoolOptions::of($config['pool']);
        $connection = parent::make($config, $name);
        OpenConnections::isolate($connection);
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
        $pdo = $this->pools->get($config, fn (): PDO => RecordingPdo::pooled($config));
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
        return self::once($resolve);
    }

    /** @param array<array-key, mixed> $config */
    protected function createPdoResolverWithoutHosts(#[SensitiveParameter] array $config): Closure
    {
        return self::once(fn (): PDO => $this->connect($config));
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
            ? Dialects::connection($driver, $connection, $database, $prefix, $config, $this->pools)
            : ResolvedConnection::make(fn (): Connection => parent::createConnection($driver, $connection, $database, $prefix, $config), $this->pools);
    }

    /**
     * Each task resolves a connection's PDO for itself, and all must get the same host. Pools::of() reads the variable.
     *
     * @param Closure(): PDO $resolve
     */
    private static function once(Closure $resolve): Closure
    {
        $pooled = null;
        return static function () use ($resolve, &$pooled): PDO {
            return $pooled ??= $resolve();
        };
    }
}
