--TEST--
A second release throws even during the reset
--FILE--
<?php

use Async\Pool;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$pool = new Pool(fn () => new stdClass(), 1, fn () => delay(0.01));
$object = $pool->acquire();
$first = spawn($pool->release(...), $object);
suspend();
throws(LogicException::class, fn () => $pool->release($object));
throws(LogicException::class, fn () => $pool->discard($object));
same('0 1 0 1 0', stats($pool));
await($first);
throws(LogicException::class, fn () => $pool->release($object));
same('1 0 0 1 0', stats($pool));
echo "ok\n";
?>
--EXPECT--
ok
