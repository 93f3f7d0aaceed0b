<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Illuminate\Contracts\Events\Dispatcher;
use Illuminate\Database\Capsule\Manager as StockCapsule;
use Illuminate\Database\Connectors\ConnectionFactory;
use WeakReference;

/** Laravel's Capsule, for a script without an application. It does what PoolServiceProvider does for the database. See docs/laravel.md. */
class Capsule extends StockCapsule
{
    public function setEventDispatcher(Dispatcher $dispatcher): void
    {
        parent::setEventDispatcher($dispatcher);
        SharedState::isolateService('events', $dispatcher);
    }

    protected function setupManager(): void
    {
        $container = $this->container;
        $this->manager = Manager::create($container, new Factory($container, new ConnectionFactory($container)));
        // isolate() holds a connection's resolver, and with it the container. A way back from there would keep them all for good.
        TaskTransactions::install($container, WeakReference::create($this->manager)->get(...));
        SharedState::isolate($container);
    }
}
