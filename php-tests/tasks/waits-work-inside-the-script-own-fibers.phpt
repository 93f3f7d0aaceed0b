--TEST--
Waits work inside the script own fibers
--FILE--
<?php

use Async\Pool;

use function Async\async;
use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$inFiber = function () {
    $fiber = new Fiber(fn () => timeout(20, fn () => Fiber::suspend(await(spawn(fn () => delay(0.001) ?? 1))) + 1));
    return [$fiber->start(), $fiber->resume(2), $fiber->getReturn()];
};
same([[1, null, 3], [1, null, 3], [1, null, 3]], [$inFiber(), ...concurrently(2, $inFiber)]);
throws(FiberError::class, spawn(fn () => Fiber::suspend())->await(...));

// A fiber that is suspended inside a scope and a lease moves to another task, or is destroyed.
$pool = new Pool(fn () => new stdClass(), 1);
$body = fn () => async(fn () => $pool->with(fn () => [spawn(fn () => delay(0.01)), Fiber::suspend()]));
$fiber = new Fiber($body);
await(spawn($fiber->start(...)));
$fiber->resume();
$fiber = new Fiber($body);
$fiber->start();
unset($fiber);
same(0, $pool->activeCount());
echo "ok\n";
?>
--EXPECT--
ok
