--TEST--
A client that is dead or was interrupted is dropped
--EXTENSIONS--
redis
--FILE--
<?php

use Async\ServiceUnavailableException;
use Async\TimeoutException;

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/redis.php';

[$pool, $other, $events] = [redisPool(), plainRedis(), []];
$pool->observe(function (Async\PoolEvent $event) use (&$events) {
    $events[] = $event->kind;
});
throws(TimeoutException::class, fn () => timeout(slack(0.1), fn () => $pool->with(fn (Redis $redis) => $redis->blPop(['nothing'], 20))));
same(['connect', 'acquire', 'release', 'discard'], $events);
$pool->with(fn (Redis $redis) => throws(TimeoutException::class, fn () => timeout(0.05, fn () => $redis->blPop(['nothing'], 20))));
same(2, $pool->metrics()['discards']['cancelled']);
eventually(fn () => $other->info()['blocked_clients'] === 0);

$other->rawCommand('client', 'kill', 'id', $session = $pool->with(redisSession(...)));
delay(0.02);
holds($pool->with(redisSession(...)) !== $session);
$pool->with(function (Redis $redis) {
    $redis->setOption(Redis::OPT_READ_TIMEOUT, 0.05);
    throws(RedisException::class, fn () => $redis->blPop(['nothing'], 20));
});
same([1, 1], [$pool->metrics()['discards']['ping'], $pool->metrics()['discards']['lost']]);

$down = redisPool(['port' => freePort()]);
$down->setCircuitBreakerStrategy(new Async\ConsecutiveFailures(2, 60));
array_map(fn () => throws(RedisException::class, $down->acquire(...), 'refused'), [1, 2]);
throws(ServiceUnavailableException::class, $down->acquire(...));

// Ten connections overlap, and each task gets its own replies.
$proxy = new Proxy((int) setting('TEST_REDIS_PORT'), slack(0.05));
$far = redisPool(['port' => $proxy->port], 10);
same(range(0, 39), within(1.2, fn () => concurrently(40, fn (int $task) => (int) $far->with(fn (Redis $redis) => $redis->echo("$task")))));
echo "ok\n";
?>
--EXPECT--
ok
