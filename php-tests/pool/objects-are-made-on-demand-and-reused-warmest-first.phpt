--TEST--
Objects are made on demand and reused warmest first
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

$pool = new Pool(max: 2, factory: fn () => new stdClass());
same(['idle' => 0, 'busy' => 0, 'waiting' => 0, 'created' => 0, 'discarded' => 0], $pool->stats());
[$first, $second] = [$pool->acquire(), $pool->tryAcquire()];
same([null, 2, 0, 2], [$pool->tryAcquire(), count($pool), $pool->idleCount(), $pool->activeCount()]);
$pool->release($first);
$pool->release($second);
same([$second, 2, 1, 1], [$pool->acquire(), count($pool), $pool->idleCount(), $pool->activeCount()]);
echo "ok\n";
?>
--EXPECT--
ok
