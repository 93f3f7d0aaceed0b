--TEST--
Safety redis an interrupted persistent client harms no other with pooling
--EXTENSIONS--
redis
--INI--
redis.pconnect.pooling_enabled=1
--FILE--
<?php

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$port = (int) setting('TEST_REDIS_PORT');
$connect = function () use ($port) {
    $redis = new Redis();
    $redis->pconnect('127.0.0.1', $port);
    return $redis;
};
[$first, $second] = [$connect(), $connect()];
try {
    timeout(0.02, fn () => $first->rawCommand('blpop', uniqid('clients:'), 0.2));
} catch (Async\TimeoutException) {
}
same(['second', 'first'], [$second->echo('second'), $first->echo('first')]);
echo "ok\n";
?>
--EXPECT--
ok
