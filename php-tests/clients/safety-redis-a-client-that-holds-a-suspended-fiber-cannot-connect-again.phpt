--TEST--
Safety redis a client that holds a suspended Fiber cannot connect again
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

[$publisher, $redis, $key] = [new Redis(), new Redis(), uniqid('clients:')];
$publisher->connect('127.0.0.1', $port = (int) setting('TEST_REDIS_PORT'));
$redis->connect('127.0.0.1', $port, 0, null, 0, slack(0.5));
$refuses = function () use ($redis, $port) {
    throws(Error::class, fn () => $redis->connect('127.0.0.1', $port), 'Fiber');
    throws(Error::class, $redis->close(...), 'Fiber');
};
$fiber = new Fiber(fn () => $redis->subscribe([$key], fn ($redis, $channel, $message) => Fiber::suspend($message)));
$task = spawn(fn () => [$fiber->start(), $refuses()][0]);
eventually(fn () => $publisher->publish($key, 'one') === 1);
same('one', await($task));
$refuses();
throws(RedisException::class, $fiber->resume(...));
holds($redis->connect('127.0.0.1', $port));
echo "ok\n";
?>
--EXPECT--
ok
