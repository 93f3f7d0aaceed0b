--TEST--
Redis persistent clients with different ids run side by side without pooling
--EXTENSIONS--
redis
--INI--
redis.pconnect.pooling_enabled=0
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$connect = function (?string $id = null) {
    $redis = new Redis();
    $redis->pconnect('127.0.0.1', (int) setting('TEST_REDIS_PORT'), 0, $id);
    return $redis;
};
[$first, $second, $key] = [$connect('first'), $connect('second'), uniqid('clients:')];
$waiter = spawn(fn () => $first->blPop([$key], 20));
suspend();
$second->rPush($key, 'value');
same([$key, 'value'], await($waiter));
echo "ok\n";
?>
--EXPECT--
ok
