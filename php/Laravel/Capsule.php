<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Illuminate\Contracts\Foundation\Application;
use Illuminate\Database\Capsule\Manager as StockCapsule;
use Illuminate\Database\Connectors\ConnectionFactory;
use Illuminate\Database\DatabaseManager;
use LogicException;

use function Async\Internal\isolateServices;

/** Laravel's Capsule, for a script without an application. It does what PoolServiceProvider does for the database. See docs/laravel.md. */
class Capsule extends StockCapsule
{
    protected function setupManager(): void
    {
        [$container, $pools] = [$this->container, new Pools()];
        $isApplication = $container instanceof Application;
        if ($isApplication && !$container->bound(Pools::class)) {
            throw new LogicException('A Capsule on the container of an application needs the provider ' . PoolServiceProvider::class . '. Register it');
        }
        Services::install();
        $this->manager = new Manager($container, new Factory($container, new ConnectionFactory($container), $pools), $pools);
        // An application's connections report to the one that it has, which may be a test's. With another, its callbacks would not wait for their commit.
        if (!$isApplication) {
            TaskTransactions::install($container, fn (): DatabaseManager => $this->manager);
        }
        isolateServices([$this->manager]);
    }
}
