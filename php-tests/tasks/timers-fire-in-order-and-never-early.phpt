--TEST--
Timers fire in order and never early
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$order = [];
concurrently(6, function ($number) use (&$order) {
    [$start, $seconds] = [hrtime(true), slack([0.06, 0.02, 0.04, 0.02, 0, 0.02][$number])];
    delay($seconds);
    holds(hrtime(true) - $start >= $seconds * 1e9);
    $order[] = $number;
});
same([4, 1, 3, 5, 2, 0], $order);
echo "ok\n";
?>
--EXPECT--
ok
