--TEST--
Safety redis the call after a cancelled exec gets its own reply
--EXTENSIONS--
redis
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$connect = function () {
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    return $redis;
};
$key = uniqid('clients:');
$redis = $connect();
throws(TimeoutException::class, fn () => timeout(0.05, fn () => $redis->pipeline()->echo('first')->blPop([$key], 20)->echo('last')->exec()));
same('own', $redis->echo('own'));
[$proxy, $redis] = [new Proxy((int) setting('TEST_REDIS_PORT')), new Redis()];
$redis->connect('127.0.0.1', $proxy->port);
$redis->multi()->echo('first');
$proxy->stall();
throws(TimeoutException::class, fn () => timeout(0.05, $redis->exec(...)));
same('own', $redis->echo('own'));
echo "ok\n";
?>
--EXPECT--
ok
