--TEST--
Safety redis a transaction left open is discarded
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
$redis = $connect();
foreach (['multi', 'pipeline'] as $mode) {
    await(spawn(fn () => $redis->$mode()->setex($key, 60, 'left open')));
    same(false, $redis->get($key), $mode);
    $task = spawn(fn () => [$redis->$mode()->setex($key, 60, 'cancelled'), delay(20)]);
    delay(0.05);
    $task->cancel();
    same(false, $redis->get($key), $mode);
}
echo "ok\n";
?>
--EXPECT--
ok
