--TEST--
Safety redis the call after a cancelled one gets its own reply
--EXTENSIONS--
redis
--FILE--
<?php

use Async\TimeoutException;

use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$connect = function () {
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    return $redis;
};
$key = uniqid('clients:');
$redis = $connect();
foreach (range(1, 3) as $round) {
    throws(TimeoutException::class, fn () => timeout(0.03, fn () => $redis->rawCommand('blpop', $key, slack(0.2))));
    same("own $round", $redis->echo("own $round"));
}
$cancelled = spawn(fn () => $redis->blPop([$key], 20));
$next = spawn(fn () => $redis->echo('next'));
delay(0.03);
$cancelled->cancel();
same('next', within(1.0, $next->await(...)));
echo "ok\n";
?>
--EXPECT--
ok
