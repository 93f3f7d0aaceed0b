--TEST--
Redis keeps its read timeout
--EXTENSIONS--
redis
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$connect = function () {
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    return $redis;
};
$key = uniqid('clients:');
yields(function ($seconds) use ($connect, $key) {
    $redis = $connect();
    $redis->setOption(Redis::OPT_READ_TIMEOUT, $seconds);
    try {
        $redis->blPop([$key], 30);
    } catch (RedisException $failure) {
    }
    holds(isset($failure));
});
echo "ok\n";
?>
--EXPECT--
ok
