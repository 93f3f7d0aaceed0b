--TEST--
A grant to a waiter that gives up passes on
--FILE--
<?php

use Async\CancelledException;
use Async\Pool;
use Async\TimeoutException;

use function Async\await;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

foreach (['release', 'discard'] as $giveBack) {
    $pool = new Pool(fn () => new stdClass(), 1);
    $object = $pool->acquire();
    [$first, $second] = [spawn($pool->acquire(...)), spawn($pool->acquire(...))];
    suspend();
    same(2, $pool->stats()['waiting']);
    $pool->$giveBack($object);
    $first->cancel();
    $object = await($second);
    throws(CancelledException::class, $first->await(...));

    [$first, $second] = [spawn(fn () => timeout(slack(0.01), $pool->acquire(...))), spawn($pool->acquire(...))];
    suspend();
    for ($end = microtime(true) + slack(0.011); microtime(true) < $end;) {
        continue;
    }
    $pool->$giveBack($object);
    holds(is_object(await($second)));
    throws(TimeoutException::class, $first->await(...));
    same([1, 0], [$pool->activeCount(), $pool->stats()['waiting']]);
}
echo "ok\n";
?>
--EXPECT--
ok
