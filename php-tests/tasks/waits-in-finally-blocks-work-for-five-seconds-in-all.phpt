--TEST--
Waits in finally blocks work for five seconds in all
--FILE--
<?php

use Async\CancelledException;
use Async\Channel;
use Async\Pool;
use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

function cleaningUpWith(Closure $cleanup, ?Closure $work = null)
{
    try {
        ($work ?? fn () => delay(20))();
    } finally {
        $cleanup();
    }
}

$channel = new Channel();
$pool = new Pool(fn () => new stdClass(), 1);
$cleanups = [
    'delay' => fn () => delay(0.001),
    'sleep' => fn () => usleep(1000),
    'task' => fn () => same(5, await(spawn(fn () => delay(0.001) ?? 5))),
    'channel' => fn () => [Async\daemon(fn () => $channel->send(5)), same(5, $channel->recv())],
    'pool' => fn () => $pool->with(fn () => delay(0.001)),
    'timeout' => fn () => within(1, fn () => throws(TimeoutException::class, fn () => timeout(0.001, fn () => delay(20)))),
    'generator' => fn () => iterator_to_array((fn () => yield from (fn () => yield delay(0.001))())()),
];
foreach ($cleanups as $name => $cleanup) {
    $done = 0;
    $body = function () use ($cleanup, &$done) {
        cleaningUpWith(function () use ($cleanup, &$done) {
            $cleanup();
            $done++;
        });
    };
    throws(TimeoutException::class, fn () => timeout(0.001, $body));
    [$task = spawn($body), suspend(), $task->cancel()];
    throws(CancelledException::class, $task->await(...));
    same(2, $done, $name);
}
same(1, $pool->stats()['created']);

// A cancellation that comes in the middle of such a block lets it finish too.
same('returned', timeout(0.001, fn () => cleaningUpWith(fn () => delay(0.02), fn () => null) ?? 'returned'));

$waits = 0;
$start = hrtime(true);
throws(TimeoutException::class, function () use (&$waits) {
    timeout(0.001, function () use (&$waits) {
        cleaningUpWith(fn () => delay(20), function () use (&$waits) {
            cleaningUpWith(function () use (&$waits) {
                $waits += delay(3) ?? 1;
            });
        });
    });
});
$took = (hrtime(true) - $start) / 1e9;
holds($waits === 1 && $took >= 5 && $took < 5 + slack(2), "$waits waits in $took s");
echo "ok\n";
?>
--EXPECT--
ok
