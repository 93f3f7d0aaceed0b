--TEST--
Safety redis persistent clients get their own replies with pooling
--EXTENSIONS--
redis
--INI--
redis.pconnect.pooling_enabled=1
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$port = (int) setting('TEST_REDIS_PORT');
$connect = function () use ($port) {
    $redis = new Redis();
    $redis->pconnect('127.0.0.1', $port);
    return $redis;
};
$clients = [$connect(), $connect(), $connect()];
concurrently(3, function ($number) use ($clients) {
    $redis = $clients[$number];
    same([[], "$number"], [$redis->rawCommand('blpop', uniqid('clients:'), 0.01) ?: [], $redis->echo("$number")]);
    $redis->multi()->echo("queued $number");
    delay(0.005);
    same(["queued $number"], $redis->exec());
});
echo "ok\n";
?>
--EXPECT--
ok
