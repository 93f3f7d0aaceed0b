<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Task;
use Closure;
use Illuminate\Database\Connection;
use WeakMap;
use WeakReference;

use function Async\Internal\addServiceRules;
use function Async\Internal\isolateServices;

/**
 * The database connection that a request or a job has last opened under each name, in whichever of its tasks. Laravel's own list is each
 * task's, so a parent does not find there what its child has opened.
 *
 * @internal
 */
final class OpenConnections
{
    /** The tasks of a request have these in common. After one's write, all read from the writer. */
    private const LINKED = ['recordsModified', 'queryLog'];
    private const FRESH = ['transactions', 'lastInsertId'];

    /** @var array<string, true> The classes of pooled connections. */
    private static array $classes = [];

    /** @var array<string, array{Connection, string}> Each with the fingerprint of its configuration. */
    private array $latest = [];
    /** @var WeakMap<Connection, WeakReference<Task<mixed>>> Those without a pool that only one task has opened. */
    private WeakMap $owners;

    public function __construct(public readonly bool $isOfJob = false)
    {
        $this->owners = new WeakMap();
    }

    public static function isPooled(Connection $connection): bool
    {
        return Factory::isPooled(['pool' => $connection->getConfig('pool')]);
    }

    /** Each task is to have its own state of a new connection with a pool. */
    public static function isolate(Connection $connection): void
    {
        if (!isset(self::$classes[$connection::class])) {
            self::$classes[$connection::class] = true;
            addServiceRules([$connection::class => array_fill_keys(self::LINKED, 'linked') + array_fill_keys(self::FRESH, 'fresh')]);
        }
        self::link($connection, null);
        isolateServices([$connection]);
    }

    /**
     * For a request or a job that starts with these connections.
     *
     * @param array<array-key, Connection> $inherited
     */
    public static function startingWith(array $inherited): self
    {
        $open = new self(isOfJob: true);
        foreach (array_filter($inherited, self::isPooled(...)) as $name => $connection) {
            self::link($connection, null);
            $open->latest[(string) $name] = [$connection, ''];
        }
        return $open;
    }

    /**
     * The tasks of a request share a connection without a pool. Of one with a pool, each makes its own.
     *
     * @param Closure(): Connection $make
     */
    public function get(string $name, string $fingerprint, Closure $make): Connection
    {
        [$former, $formerPrint] = $this->latest[$name] ?? [null, null];
        if ($former !== null && $formerPrint === $fingerprint && !self::isPooled($former) && $former->getRawPdo() !== null) {
            unset($this->owners[$former]);
            return $former;
        }
        $connection = $make();
        if (!self::isPooled($connection)) {
            $this->claim($connection);
        } elseif ($former !== null && self::isPooled($former)) {
            self::link($connection, $former);
        }
        $this->latest[$name] = [$connection, $fingerprint];
        return $connection;
    }

    public function claim(Connection $connection): void
    {
        $this->owners[$connection] = WeakReference::create(Task::current());
    }

    public function isOwn(Connection $connection): bool
    {
        return ($this->owners[$connection] ?? null)?->get() === Task::current();
    }

    public function take(string $name): ?Connection
    {
        $connection = $this->latest[$name][0] ?? null;
        unset($this->latest[$name]);
        return $connection;
    }

    /** Binds the connection's linked properties to those of the other, or else to new variables. */
    private static function link(Connection $connection, ?Connection $other): void
    {
        $link = static function (string $name) use ($connection, $other): void {
            $own = [$name => $connection->$name];
            $other === null ? $connection->$name = &$own[$name] : $connection->$name = &$other->$name;
        };
        array_map(Closure::bind($link, null, Connection::class), self::LINKED);
    }
}
