--TEST--
Fibers are reused
--FILE--
<?php

use function Async\suspend;

require __DIR__ . '/../support/init.php';

$mappings = fn () => count(file('/proc/self/maps'));
concurrently(50, fn () => suspend());
$before = $mappings();
for ($round = 0; $round < 20; $round++) {
    holds(max(concurrently(50, fn () => suspend() ?? $mappings())) < $before + 30);
}
echo "ok\n";
?>
--EXPECT--
ok
