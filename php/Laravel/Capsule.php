<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Illuminate\Database\Capsule\Manager as StockCapsule;
use Illuminate\Database\Connectors\ConnectionFactory;
use Illuminate\Database\DatabaseManager;

use function Async\Internal\isolateServices;

/** Laravel's Capsule, for a script without an application. It does what PoolServiceProvider does for the database. See docs/laravel.md. */
class Capsule extends StockCapsule
{
    protected function setupManager(): void
    {
        [$container, $pools] = [$this->container, new Pools()];
        Services::install();
        $this->manager = new Manager($container, new Factory($container, new ConnectionFactory($container), $pools), $pools);
        TaskTransactions::install($container, fn (): DatabaseManager => $this->manager);
        isolateServices([$this->manager]);
    }
}
