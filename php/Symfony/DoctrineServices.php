<?php

declare(strict_types=1);

namespace Async\Bridge\Symfony;

use Async\Bridge\Doctrine\SharedConnection;
use Async\Bridge\Doctrine\UnitsOfWork;
use Closure;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;
use Doctrine\ORM\EntityManagerInterface;
use InvalidArgumentException;
use SensitiveParameter;
use Symfony\Component\DependencyInjection\ContainerInterface;

/**
 * Stands between DoctrineBundle and the connections and entity managers that it makes.
 *
 * @internal
 */
final class DoctrineServices
{
    /** @var array<int, array{SharedConnection, Closure(): void}> Each with what takes it back to how it was made. */
    private array $connections = [];

    /**
     * @param callable(array<string, mixed>, mixed...): Connection $factory
     * @param array{driverOptions?: array<array-key, mixed>, primary?: array{driverOptions?: array<array-key, mixed>}, replica?: mixed, wrapperClass?: string} $params
     */
    public function createConnection(callable $factory, #[SensitiveParameter] array $params, mixed ...$rest): Connection
    {
        $isPooled = ($params['driverOptions']['pool'] ?? $params['primary']['driverOptions']['pool'] ?? false) !== false;
        $class = ltrim($params['wrapperClass'] ?? Connection::class, '\\');
        if (!extension_loaded('async_pool')) {
            // PDO passes over an option whose key is a string.
            if ($class === SharedConnection::class) {
                $params['wrapperClass'] = isset($params['replica']) ? PrimaryReadReplicaConnection::class : null;
            }
        } elseif ($isPooled && in_array($class, [Connection::class, PrimaryReadReplicaConnection::class], true)) {
            $params['wrapperClass'] = SharedConnection::class;
        } elseif ($isPooled && !is_a($class, SharedConnection::class, true)) {
            throw new InvalidArgumentException("The wrapper_class $class of a connection with 'pool' must extend " . SharedConnection::class);
        }
        $connection = $factory($params, ...$rest);
        if ($connection instanceof SharedConnection) {
            $this->connections[] = [$connection, $connection->beginRequest()];
        }
        return $connection;
    }

    /** @return Closure(EntityManagerInterface): void */
    public function configurator(?callable $stock, ContainerInterface $container, string $id): Closure
    {
        return static function (EntityManagerInterface $manager) use ($stock, $container, $id): void {
            if ($stock !== null) {
                $stock($manager);
            }
            if (extension_loaded('async_pool')) {
                UnitsOfWork::add($manager);
                // Before Symfony 6.2 a lazy service is a proxy around the manager.
                $service = $container->initialized($id) ? $container->get($id) : null;
                if ($service !== null && $service !== $manager) {
                    UnitsOfWork::isolateServices($service);
                }
            }
        };
    }

    /** @return Closure(): void ends the request on all connections, also on those that it makes */
    public function beginRequest(): Closure
    {
        $ends = array_map(fn (array $known): Closure => $known[0]->beginRequest(), $this->connections);
        return function () use ($ends): void {
            foreach ($this->connections as $index => [, $end]) {
                ($ends[$index] ?? $end)();
            }
        };
    }
}
