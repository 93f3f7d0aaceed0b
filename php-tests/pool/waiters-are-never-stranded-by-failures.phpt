--TEST--
Waiters are never stranded by failures
--FILE--
<?php

use Async\Pool;

use function Async\await_all;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$error = new DomainException();
$pool = new Pool(fn () => delay(0.001) ?? throw $error, 2);
same(array_fill(0, 10, $error), await_all(array_map(fn () => spawn($pool->acquire(...)), range(1, 10)))[1]);

$make = fn () => new stdClass();
foreach ([[new Pool($make, 2, fn () => throw $error), 'release'], [new Pool($make, 2, ping: fn () => false), 'release'], [new Pool($make, 2), 'discard']] as [$pool, $giveBack]) {
    $pool->release($pool->acquire());
    same(10, count(concurrently(10, fn () => $pool->$giveBack([$pool->acquire(), suspend()][0]))));
    same([0, 0], [$pool->activeCount(), $pool->stats()['waiting']]);
}
echo "ok\n";
?>
--EXPECT--
ok
