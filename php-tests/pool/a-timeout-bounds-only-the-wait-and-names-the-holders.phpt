--TEST--
A timeout bounds only the wait and names the holders
--FILE--
<?php

use Async\Pool;
use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$pool = new Pool(fn () => delay(0.02) ?? new stdClass(), 1, ping: fn () => delay(0.02));
$pool->release($pool->acquire(0.001));
$held = $pool->acquire(0.0);
$waiter = spawn(fn () => throws(TimeoutException::class, fn () => $pool->acquire(0.01)));
suspend();
echo throws(TimeoutException::class, fn () => $pool->acquire(0.0))->getMessage(), "\n";
await($waiter);
echo stats($pool);
?>
--EXPECTF--
Async\Pool: no object was free within 0 s (max 1, 1 busy, 1 waiting). Held longest: for %f s by task #0, acquired at %s:%d
0 1 0 1 0
