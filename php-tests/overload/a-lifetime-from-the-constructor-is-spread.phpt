--TEST--
A lifetime from the constructor is spread
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$pool = new Async\Pool(fn () => new stdClass(), 200, maxLifetime: 10.01);
$start = microtime(true);
$objects = array_map(fn () => $pool->acquire(), range(1, 200));
// The lifetimes lie between 9.51 and 10.01 seconds.
delay(9.6);
array_map($pool->release(...), $objects);
holds($pool->metrics()['discards']['lifetime'] > 0, 'some have expired');
holds(count($pool) > 0 || microtime(true) - $start > 10, 'others have not');
echo "ok\n";
?>
--EXPECT--
ok
