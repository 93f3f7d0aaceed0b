--TEST--
A Redis pool goes with its Laravel application
--EXTENSIONS--
redis
--FILE--
<?php

use Illuminate\Support\Facades\Redis as Clients;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

$poolOfApplication = function () {
    $app = laravelApplication(['main' => laravelConnection(Database::named('sqlite'))]);
    $app['config']['database.redis'] = ['default' => ['host' => '127.0.0.1', 'port' => setting('TEST_REDIS_PORT'), 'pool' => true]];
    $app->register(Illuminate\Redis\RedisServiceProvider::class);
    same(0, inTask(fn () => Clients::connection()->client()->getDbNum()));
    $pool = WeakReference::create(Clients::connection()->getPool());
    dismantle(WeakReference::create($app));
    return $pool;
};
// Static properties keep the first application of a process.
[, $pool] = [$poolOfApplication(), $poolOfApplication()];
// What isolate() holds for a freed object goes at the next switch between tasks.
[gc_collect_cycles(), inTask(fn () => null), gc_collect_cycles()];
same(null, $pool->get());
echo "ok\n";
?>
--EXPECT--
ok
