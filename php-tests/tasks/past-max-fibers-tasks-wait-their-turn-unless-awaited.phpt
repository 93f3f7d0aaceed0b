--TEST--
Past max fibers tasks wait their turn unless awaited
--INI--
async_pool.max_fibers=2
--FILE--
<?php

use function Async\async;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

[$running, $peak] = [0, 0];
same(range(0, 9), concurrently(10, function ($number) use (&$running, &$peak) {
    $peak = max($peak, ++$running);
    delay(0.001);
    $running--;
    return $number;
}));
same(2, $peak);

$depth = function (int $left) use (&$depth) {
    return $left ? 1 + array_sum(async(fn () => concurrently(2, fn () => $depth($left - 1)))) : 1;
};
same(63, $depth(5));
$hogs = [spawn(fn () => delay(20)), spawn(fn () => delay(20))];
same(1, within(1, spawn(fn () => 1)->await(...)));
array_map(fn ($hog) => $hog->cancel(), $hogs);
echo "ok\n";
?>
--EXPECT--
ok
