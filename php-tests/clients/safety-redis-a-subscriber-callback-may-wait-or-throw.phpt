--TEST--
Safety redis a subscriber callback may wait or throw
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
$seen = [];
$subscriber = spawn(function () use ($connect, $key, &$seen) {
    $redis = $connect();
    // After a callback has thrown, some versions of phpredis read on until they time out.
    $redis->setOption(Redis::OPT_READ_TIMEOUT, slack(0.5));
    $redis->subscribe([$key], function ($redis, $channel, $message) use (&$seen) {
        delay(0.005);
        $seen[] = $message === 'stop' ? throw new DomainException() : $message;
    });
});
$publisher = $connect();
eventually(fn () => $publisher->publish($key, 'one') === 1);
$publisher->publish($key, 'two');
$publisher->publish($key, 'stop');
$failure = throws(Exception::class, $subscriber->await(...));
same(DomainException::class, get_class($failure->getPrevious() ?? $failure));
same(['one', 'two'], $seen);
throws(TimeoutException::class, fn () => timeout(0.05, fn () => $connect()->subscribe([$key], fn () => null)));
echo "ok\n";
?>
--EXPECT--
ok
