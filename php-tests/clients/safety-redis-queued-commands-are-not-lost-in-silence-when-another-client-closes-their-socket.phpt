--TEST--
Safety redis queued commands are not lost in silence when another client closes their socket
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
await(spawn(function () use ($first, $second, $key) {
    $first->multi();
    $second->close();
    throws(Error::class, fn () => $first->set($key, 'never'), 'queued Redis commands are lost');
}));
same(false, $first->get($key));
echo "ok\n";
?>
--EXPECT--
ok
