--TEST--
Closing wakes waiters and drops every object once
--FILE--
<?php

use Async\Pool;
use Async\PoolException;

use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$closed = [];
$pool = new Pool(fn () => new stdClass(), 2, close: function ($object) use (&$closed) {
    $closed[] = $object;
});
[$first, $second] = [$pool->acquire(), $pool->acquire()];
[$granted, $waiting] = [spawn($pool->acquire(...)), spawn($pool->acquire(...))];
suspend();
$pool->release($first);
$pool->close();
$pool->close();
foreach ([$granted->await(...), $waiting->await(...), $pool->acquire(...), $pool->tryAcquire(...), fn () => $pool->with('is_object')] as $call) {
    same('Async\Pool is closed', throws(PoolException::class, $call)->getMessage());
}
same([true, [$first]], [$pool->isClosed(), $closed]);
$pool->release($second);
same([[$first, $second], '0 0 0 2 2'], [$closed, stats($pool)]);
holds(is_a(PoolException::class, RuntimeException::class, true));
echo "ok\n";
?>
--EXPECT--
ok
