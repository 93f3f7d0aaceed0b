<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use BackedEnum;
use Illuminate\Contracts\Container\Container;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Database\Connectors\ConnectionFactory;
use Illuminate\Database\DatabaseManager;
use LogicException;
use UnitEnum;

use function Async\isolate;

/**
 * Keeps usingConnection() to its task. Laravel's own changes the configuration, which all tasks share.
 *
 * @internal
 */
final class Manager extends DatabaseManager
{
    private ?string $override = null;

    public static function create(Container $container, ConnectionFactory $factory): self
    {
        /** @var Application $container Laravel's comment asks for one, though its own Capsule passes any container. */
        $manager = new self($container, $factory);
        isolate($manager, 'override');
        return $manager;
    }

    /** One that is in use, or is of another package, stays. */
    public static function replacing(DatabaseManager $stock, Application $app): DatabaseManager
    {
        if ($stock::class !== DatabaseManager::class || $stock->getConnections() !== []) {
            return $stock;
        }
        $manager = self::create($app, $stock->factory);
        $manager->extensions = $stock->extensions;
        return $manager;
    }

    public function usingConnection(mixed $name, callable $callback): mixed
    {
        $former = $this->override;
        $this->override = self::nameOf($name);
        try {
            return $callback();
        } finally {
            $this->override = $former;
        }
    }

    public function getDefaultConnection(): ?string
    {
        return $this->override ?? parent::getDefaultConnection();
    }

    public function setDefaultConnection(mixed $name): void
    {
        $this->override === null ? parent::setDefaultConnection((string) self::nameOf($name)) : $this->override = self::nameOf($name);
    }

    /** All tasks share the list of connections. The parent would get a new one that counts no transaction, and would commit nothing. */
    public function purge(mixed $name = null): void
    {
        /** @var object|null $connection */
        $connection = $this->connections[self::nameOf($name) ?: (string) $this->getDefaultConnection()] ?? null;
        if ($connection !== null && method_exists($connection, 'hasInheritedTransaction') && $connection->hasInheritedTransaction() === true) {
            throw new LogicException("A task cannot purge a connection inside its parent's transaction. Call disconnect() instead");
        }
        parent::purge(...func_get_args());
    }

    private static function nameOf(mixed $name): ?string
    {
        return match (true) {
            $name instanceof BackedEnum => (string) $name->value,
            $name instanceof UnitEnum => $name->name,
            default => $name === null ? null : (string) $name,
        };
    }
}
