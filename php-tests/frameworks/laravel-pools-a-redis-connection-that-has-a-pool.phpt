--TEST--
Laravel pools a Redis connection that has a pool
--EXTENSIONS--
redis
--FILE--
<?php

use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/redis.php';
require __DIR__ . '/../support/laravel.php';

$application = function (array $redis) {
    $app = laravelApplication(['main' => laravelConnection(Database::named('sqlite'))]);
    $app['config']->set(['database.redis' => $redis, 'cache.stores.redis' => ['driver' => 'redis'], 'queue.connections.redis' => ['driver' => 'redis', 'queue' => 'q', 'block_for' => 20]]);
    $app->register(Illuminate\Redis\RedisServiceProvider::class);
    return $app;
};
$server = ['host' => '127.0.0.1', 'port' => setting('TEST_REDIS_PORT'), 'password' => null, 'username' => null, 'database' => '3'];
$app = $application(['options' => ['prefix' => 'app:'], 'default' => $server + ['pool' => ['max' => '3']], 'plain' => $server]);
[$redis, $plain, $cache] = [$app['redis']->connection(), $app['redis']->connection('plain'), $app['cache']->store('redis')];
same(Illuminate\Redis\Connections\PhpRedisConnection::class, $plain::class);
$plain->flushdb();
$busy = $redis->getPool()->activeCount(...);

$worker = spawn($app['queue']->connection('redis')->pop(...));
eventually(fn () => $plain->info()['blocked_clients'] === 1);
within(2.0, fn () => same([true, 7, 'held'], [$cache->put('n', 7, 60), (int) $cache->get('n'), $cache->lock('l', 5)->get(fn () => 'held')]));
$app['queue']->connection('redis')->pushRaw('{"id": "1", "attempts": 0}');
same('1', await($worker)->getJobId());

// A task keeps its client through a transaction and a watch, and other tasks use others.
concurrently(8, function (int $task) use ($redis) {
    do {
        $redis->watch('count');
        $next = $redis->get('count') + 1;
    } while (!$redis->transaction(fn (Redis $queue) => [suspend(), $queue->set('count', $next)]));
    same([true, "$task"], $redis->pipeline()->set("k$task", $task)->get("k$task")->exec());
    [$redis->multi(), delay(0.001), $redis->incr("k$task")];
    same([$task + 1], $redis->exec());
});
same(['8', 0], [$plain->get('count'), $busy()]);
throws(LogicException::class, fn () => $redis->transaction(fn (Redis $queue) => [$queue->set('count', 0), throw new LogicException()]));
$redis->sadd('set', 'a');
same(['8', [0, ['a']], 0], [$redis->get('count'), $redis->sscan('set', null), $busy()]);

// What a task leaves open, or takes for itself, goes back when it ends.
foreach ([fn () => $redis->multi()->set('count', 0), fn () => $redis->select(4), fn () => $redis->watch('count'), $redis->client(...)] as $leave) {
    await($task = spawn(fn () => [$leave(), same(1, $busy())][1]));
    eventually(fn () => $busy() === 0);
    same('8', $redis->get('count'));
}
throws(TimeoutException::class, fn () => timeout(0.05, fn () => $redis->blpop(['nothing'], 20)));
same(['8', 0], [$redis->get('count'), $busy()]);

// A task whose own client has failed gets another, on its database, and its transaction fails.
inTask(function () use ($redis, $plain) {
    [$redis->select(4), $redis->set('count', 'here'), $redis->watch('count')];
    $plain->executeRaw(['client', 'kill', 'id', $redis->executeRaw(['client', 'id'])]);
    throws(RedisException::class, fn () => $redis->get('count'));
    $write = fn () => $redis->transaction(fn (Redis $queue) => $queue->del('count'));
    same([false, 'here', [1]], [$write(), $redis->get('count'), $write()]);
});

throws(InvalidArgumentException::class, fn () => $application(['default' => $server + ['pool' => ['keep' => 1]]])['redis']->connection(), "unknown key 'keep'");
throws(InvalidArgumentException::class, fn () => $application(['client' => 'predis', 'default' => $server + ['pool' => true]])['redis'], 'needs the client phpredis');
echo "ok\n";
?>
--EXPECT--
ok
