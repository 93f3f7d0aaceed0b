--TEST--
Safety redis a transaction left open on a shared socket is discarded
--EXTENSIONS--
redis
--INI--
redis.pconnect.pooling_enabled=0
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$connect = function (?string $id = null) {
    $redis = new Redis();
    $redis->pconnect('127.0.0.1', (int) setting('TEST_REDIS_PORT'), 0, $id);
    return $redis;
};
[$first, $second, $key] = [$connect(), $connect(), uniqid('clients:')];
await(spawn(fn () => $first->multi()->set($key, 'never')));
same([false, Redis::ATOMIC], [$second->get($key), $first->getMode()]);
echo "ok\n";
?>
--EXPECT--
ok
