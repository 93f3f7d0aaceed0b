--TEST--
Safety redis closing wakes the waiting task
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$connect = function () {
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    return $redis;
};
$key = uniqid('clients:');
foreach ([fn ($close) => $close(), inDestructor(...), withoutSwitching(...)] as $where) {
    $redis = $connect();
    $task = spawn(fn () => $redis->blPop([$key], 20));
    delay(0.03);
    $where(fn () => $redis->close());
    within(1.0, fn () => throws(Error::class, $task->await(...), 'closed'));
}
echo "ok\n";
?>
--EXPECT--
ok
