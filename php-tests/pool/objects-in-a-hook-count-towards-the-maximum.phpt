--TEST--
Objects in a hook count towards the maximum
--FILE--
<?php

use Async\Pool;

use function Async\delay;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

[$alive, $peak] = [0, 0];
$make = function () use (&$alive, &$peak) {
    $peak = max($peak, ++$alive);
    delay(0.001);
    return new stdClass();
};
$pool = new Pool($make, 5, fn () => delay(0.001) ?? mt_rand(0, 1) or throw new Exception(), fn () => delay(0.001), close: function () use (&$alive) {
    delay(0.002);
    $alive--;
});
concurrently(50, fn () => $pool->with(fn () => suspend()));
same([5, count($pool)], [$peak, $alive]);
echo "ok\n";
?>
--EXPECT--
ok
