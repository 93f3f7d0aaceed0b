--TEST--
Limits can be lifted and checks turned off
--FILE--
<?php

use Async\Pool;

use function Async\delay;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

foreach ([0.0, INF] as $off) {
    $pool = new Pool(fn () => new stdClass(), 1, reset: fn () => delay(0.02), ping: function () use (&$pings) {
        $pings++;
    });
    $pool->configure(null, null, 0.001, 0.001, 0.0, 0, 0.001, 0.001, 0.001);
    $pool->configure(null, null, $off, $off, INF, PHP_INT_MAX, $off, INF, $off);
    same([], warnings(fn () => concurrently(3, fn () => $pool->with(fn () => delay(0.02)))));
    $pings = 0;
    delay(0.03);
    same([0, '1 0 0 1 0'], [$pings, stats($pool)]);
}
$pool->configure(max: PHP_INT_MAX);
concurrently(200, fn () => $pool->with(fn () => suspend()));
same([200, PHP_INT_MAX], [count($pool), $pool->metrics()['max']]);
echo "ok\n";
?>
--EXPECT--
ok
