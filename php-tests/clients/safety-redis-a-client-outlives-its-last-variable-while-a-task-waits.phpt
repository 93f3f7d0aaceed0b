--TEST--
Safety redis a client outlives its last variable while a task waits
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
$holder = (object) ['redis' => $connect()];
$task = spawn(fn () => $holder->redis->blPop([$key], 20));
delay(0.03);
$holder->redis = null;
gc_collect_cycles();
$connect()->rPush($key, 'value');
same([$key, 'value'], await($task));
echo "ok\n";
?>
--EXPECT--
ok
