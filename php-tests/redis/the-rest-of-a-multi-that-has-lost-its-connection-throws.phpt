--TEST--
The rest of a MULTI that has lost its connection throws
--EXTENSIONS--
redis
--FILE--
<?php

use Async\TimeoutException;

use function Async\delay;
use function Async\shield;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/redis.php';

$admin = plainRedis();
$proxy = new Proxy((int) setting('TEST_REDIS_PORT'));
$faults = [
    'timeout' => fn (Closure $command) => [$proxy->stall(), throws(TimeoutException::class, fn () => timeout(slack(0.02), $command))],
    'cancelled before' => fn (Closure $command) => throws(TimeoutException::class, fn () => timeout(0, fn () => [shield(fn () => delay(0.001)), $command()])),
    'lost' => fn (Closure $command) => [$proxy->lose('reply', 1), throws(RedisException::class, fn () => @$command())],
];
foreach ($faults as $name => $fault) {
    $transfer = function (Redis $redis) use ($admin, $proxy, $fault, $name) {
        $admin->mSet(['whole:a' => 100, 'whole:b' => 100]);
        foreach ([fn () => throws(RedisException::class, $redis->exec(...), 'were lost'), fn () => holds($redis->discard())] as $end) {
            $redis->multi()->incrBy('whole:b', 1);
            $fault(fn () => $redis->decrBy('whole:a', 10));
            throws(RedisException::class, fn () => $redis->incrBy('whole:b', 9), 'Call discard()');
            $end();
            // phpredis gives up for good if it sees the end of the connection before it begins to read.
            $redis->isConnected() || $redis->connect('127.0.0.1', $proxy->port);
            same(['100', '100'], $redis->mGet(['whole:a', 'whole:b']), $name);
        }
        same([90, 110], $redis->multi()->decrBy('whole:a', 10)->incrBy('whole:b', 10)->exec());
    };
    inTask($transfer, plainRedis($proxy->port));
    redisPool(['port' => $proxy->port])->with($transfer);
}

// A timeout around the whole transaction leaves nothing of it to come.
$redis = plainRedis($proxy->port);
throws(TimeoutException::class, fn () => timeout(slack(0.05), fn () => [$redis->multi(), $proxy->stall(), $redis->del('whole:a')]));
same('90', $redis->get('whole:a'));
echo "ok\n";
?>
--EXPECT--
ok
