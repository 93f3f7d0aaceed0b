--TEST--
A WATCH that was lost with its connection makes EXEC fail
--EXTENSIONS--
redis
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/redis.php';

$other = plainRedis();
$losses = [
    'read timeout' => function (Redis $redis) {
        $redis->setOption(Redis::OPT_READ_TIMEOUT, slack(0.05));
        throws(RedisException::class, fn () => $redis->blPop(['nothing'], 20));
        $redis->setOption(Redis::OPT_READ_TIMEOUT, 60);
    },
    'close' => fn (Redis $redis) => $redis->close(),
    'timeout' => fn (Redis $redis) => throws(TimeoutException::class, fn () => timeout(0.05, fn () => $redis->blPop(['nothing'], 20))),
];
$write = fn (Redis $redis) => $redis->multi()->set('guarded', 'mine')->exec();
foreach ([fn (Closure $body) => $body(), inTask(...)] as $run) {
    foreach ($losses as $name => $lose) {
        $run(function () use ($other, $lose, $write, $name) {
            [$redis] = [plainRedis(), $other->set('guarded', 'theirs')];
            [$redis->watch('guarded'), $lose($redis), $redis->pipeline()->get('guarded')->exec(), $redis->watch('another')];
            same([false, 'theirs'], [$write($redis), $redis->get('guarded')], $name);
            [$redis->watch(['guarded']), $lose($redis)];
            throws(RedisException::class, fn () => $redis->pipeline()->multi()->set('guarded', 'mine')->exec()->exec(), 'WATCH was lost');
            same('theirs', $redis->get('guarded'), $name);

            // It fails once, and not at all after a new start.
            same([true], $write($redis), $name);
            foreach ([fn () => $redis->watch('guarded'), $redis->unwatch(...)] as $restart) {
                [$redis->watch('guarded'), $lose($redis), $restart()];
                same([true], $write($redis), $name);
            }
            $redis->watch('guarded');
            unset($redis, $restart);
            same([true], $write(plainRedis()), 'another client');
        });
    }
}

// A client that is freed in a watch holds up no later one that gets its address.
inTask(function () use ($write) {
    array_map(fn (Redis $redis) => $redis->watch('guarded'), array_map(fn () => plainRedis(), range(1, 3)));
    same([true], inTask(fn () => $write(plainRedis())));
});

// The loss is its own task's.
[$shared = plainRedis(), $shared->watch('guarded'), $losses['timeout']($shared)];
same([[true], false], [inTask($write, $shared), $write($shared)]);
echo "ok\n";
?>
--EXPECT--
ok
