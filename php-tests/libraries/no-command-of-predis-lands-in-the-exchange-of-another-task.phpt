--TEST--
No command of predis lands in the exchange of another task
--FILE--
<?php

use function Async\{await, awaitAll, spawn, suspend};

require __DIR__ . '/init.inc';

$redis = new Predis\Client(['port' => (int) setting('TEST_REDIS_PORT'), 'database' => 3]);
$key = uniqid('predis:');
$redis->setex($key, 60, 0);
concurrently(6, function (int $number) use ($redis, $key) {
    same(["a$number", "b$number"], $redis->transaction(fn ($multi) => [$multi->echo("a$number"), suspend(), $multi->echo("b$number")]));
    same("c$number", $redis->echo("c$number"));
    $large = str_repeat("$number", 300_000);
    same([$large, 'd'], $redis->pipeline(fn ($pipeline) => $pipeline->echo($large)->echo('d')));
    $redis->watch($key);
    $value = $redis->get($key);
    suspend();
    $redis->multi();
    $redis->setex($key, 60, $value + 1);
    same(1, count($redis->exec()));
});
same('6', $redis->get($key));

// What a task leaves open is ended, and the others keep their replies.
foreach ([fn () => [$redis->multi(), $redis->incr($key)], fn () => $redis->getConnection()->writeRequest($redis->createCommand('ping'))] as $leave) {
    same('6', awaitAll(spawn($leave), spawn(fn () => $redis->get($key)))[1]);
}
$blocked = spawn(fn () => $redis->blpop("$key:empty", 10));
$waiting = spawn(fn () => $redis->get($key));
suspend();
$blocked->cancel();
same('6', await($waiting));

$loop = $redis->pubSubLoop(['subscribe' => $key]);
$listener = spawn(fn () => array_column(iterator_to_array($loop, false), 'kind'));
inTask(fn () => throws(Error::class, fn () => $redis->get($key), 'another task has subscribed'));
inTask($loop->stop(...));
same(['subscribe', 'unsubscribe'], await($listener));
same('6', inTask(fn () => $redis->get($key)));
echo "ok\n";
?>
--EXPECT--
ok
