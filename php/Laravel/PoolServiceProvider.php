<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Illuminate\Database\Connectors\ConnectionFactory;
use Illuminate\Database\DatabaseManager;
use Illuminate\Foundation\Application;
use Illuminate\Redis\RedisManager;
use Illuminate\Support\Arr;
use Illuminate\Support\MultipleInstanceManager;
use Illuminate\Support\ServiceProvider;

/** Pools each database and Redis connection that has 'pool' in its configuration, and makes the framework fit for tasks. See docs/laravel.md. */
final class PoolServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        if (!extension_loaded('async_pool')) {
            return;
        }
        /** @var Application $app */
        $app = $this->app;
        $pools = new Pools();
        Services::install();
        $app->instance(Pools::class, $pools);
        $app->extend('db.factory', fn (ConnectionFactory $stock): ConnectionFactory => new Factory($app, $stock, $pools));
        $app->extend('db', fn (DatabaseManager $stock): DatabaseManager => Manager::replacing($stock, $app, $pools));
        $app->afterResolving('Illuminate\Concurrency\ConcurrencyManager', static function (MultipleInstanceManager $manager): void {
            $manager->extend('async', fn (): ConcurrencyDriver => new ConcurrencyDriver());
        });
        $app->afterResolving('redis', static function (object $manager) use ($pools): void {
            if ($manager instanceof RedisManager) {
                RedisConnector::install($manager, Arr::wrap(config('database.redis')), $pools);
            }
        });
        TaskTransactions::install($app, fn (): mixed => $app->resolved('db') ? $app->make('db') : null);
        $app->terminating(static fn () => Requests::awaitTasksOfCommand());
        $this->callAfterResolving('events', Requests::followOctane(...));
        $app->singleton(WorkCommand::class, fn (): WorkCommand => WorkCommand::create($app));
        $this->commands([WorkCommand::class]);
    }
}
