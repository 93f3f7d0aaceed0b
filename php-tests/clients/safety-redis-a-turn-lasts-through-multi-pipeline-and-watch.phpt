--TEST--
Safety redis a turn lasts through multi pipeline and watch
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$connect = function () {
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    return $redis;
};
$key = uniqid('clients:');
$redis = $connect();
concurrently(6, function ($number) use ($redis) {
    [$redis->multi(...), $redis->pipeline(...)][$number % 2]();
    $redis->echo("a$number");
    delay(0.005);
    $redis->echo("b$number");
    same(["a$number", "b$number"], $redis->exec());
    same("c$number", $redis->echo("c$number"));
});
concurrently(5, function () use ($redis, $key) {
    $redis->watch($key);
    $value = (int) $redis->get($key);
    delay(0.005);
    same([true], $redis->multi()->setex($key, 60, $value + 1)->exec());
});
same('5', $redis->get($key));
echo "ok\n";
?>
--EXPECT--
ok
