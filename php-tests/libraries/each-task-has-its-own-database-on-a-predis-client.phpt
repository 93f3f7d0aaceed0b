--TEST--
Each task has its own database on a predis client
--FILE--
<?php

require __DIR__ . '/init.inc';

$connect = fn () => new Predis\Client(['port' => (int) setting('TEST_REDIS_PORT'), 'database' => 3]);
$key = uniqid('predis:');
$redis = $connect();
foreach ([3, 4, 5, 6] as $database) {
    $redis->select($database);
    $redis->setex($key, 60, $database);
}
$fresh = $connect();
$fresh->ping();
foreach ([6 => $redis, 3 => $fresh] as $first => $client) {
    $get = fn () => (int) $client->get($key);
    same([[4, 4], [5, 5], [$first, $first]], concurrently(3, fn (int $number) => [$number < 2 && $client->select(4 + $number), [$get(), inTask($get)]][1]));
    same($first, $get());
}

// As without tasks, a new connection starts in the database of the parameters. Another task keeps its own.
inTask(fn () => [$redis->ping(), $redis->disconnect(), same('3', $redis->get($key))]);
same('6', $redis->get($key));

$redis = inTask(fn () => [$redis = $connect(), $redis->select(4)][0]);
throws(Error::class, fn () => $redis->get($key), 'Send SELECT here too');
$redis->select(5);
same('5', $redis->get($key));

// A pool's factory sets a client up for all, and what a borrower leaves open is ended.
$pool = new Async\Pool(fn () => [$redis = $connect(), $redis->select(4)][0], max: 1);
$leaves = [fn ($redis) => [$redis->multi(), $redis->incr($key)], fn ($redis) => $redis->watch($key), fn ($redis) => $redis->subscribe($key)];
foreach ($leaves as $leave) {
    inTask($pool->with(...), $leave);
    $pool->with($leave);
    same('4', inTask($pool->with(...), fn ($redis) => $redis->get($key)));
}
same(1, $pool->stats()['created']);
echo "ok\n";
?>
--EXPECT--
ok
