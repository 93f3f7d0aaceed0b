--TEST--
Safety redis an interrupted persistent client harms no other without pooling
--EXTENSIONS--
redis
--INI--
redis.pconnect.pooling_enabled=0
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$connect = function (?string $id = null) {
    $redis = new Redis();
    $redis->pconnect('127.0.0.1', (int) setting('TEST_REDIS_PORT'), 0, $id);
    return $redis;
};
[$first, $second, $key] = [$connect(), $connect(), uniqid('clients:')];
holds($first->select(3) && $second->select(3) && $first->set($key, 'three'));
$waiter = spawn(fn () => $second->get($key));
throws(Async\TimeoutException::class, fn () => timeout(0.02, fn () => $first->blPop([uniqid('clients:')], 20)));
same(['three', 'three'], [await($waiter), $first->get($key)]);
$first->close();
same('three', $second->get($key));
echo "ok\n";
?>
--EXPECT--
ok
