--TEST--
Redis calls yield
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$connect = function () {
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    return $redis;
};
$key = uniqid('clients:');
yields(fn ($seconds) => same([], $connect()->rawCommand('blpop', $key, $seconds) ?: []));
$waiter = spawn(fn () => $connect()->blPop([$key], 20));
delay(0.05);
$connect()->rPush($key, 'value');
same([$key, 'value'], await($waiter));
echo "ok\n";
?>
--EXPECT--
ok
