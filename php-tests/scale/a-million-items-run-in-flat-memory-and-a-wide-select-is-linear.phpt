--TEST--
A million items run in flat memory and a wide select is linear
--FILE--
<?php

use function Async\{channel, eachConcurrent, select, spawn, suspend};

require __DIR__ . '/../support/init.php';

$resident = fn () => (int) explode(' ', file_get_contents('/proc/self/statm'))[1] * 4096;
[$sum, $samples] = [0, []];
$items = function () use (&$samples, $resident) {
    for ($number = 1; $number <= 1_000_000; $number++) {
        if ($number % 100_000 === 0) {
            $samples[] = $resident();
        }
        yield $number;
    }
};
eachConcurrent($items(), function (int $number) use (&$sum) {
    suspend();
    $sum += $number;
}, 100);
same(500_000_500_000, $sum);
holds(end($samples) - $samples[0] < 1 << 20, implode(' ', $samples));

// The same number of cases in all, over a few wide selects and over many narrow ones.
$seconds = function (int $width) {
    $channels = array_map(fn () => channel(), range(1, $width));
    $rounds = range(1, intdiv(200_000, $width));
    $start = hrtime(true);
    spawn(fn () => array_map(fn () => [suspend(), end($channels)->send(1)], $rounds));
    array_map(fn () => same($width - 1, select($channels)->index), $rounds);
    return hrtime(true) - $start;
};
$best = fn (int $width) => min(array_map($seconds, [$width, $width, $width]));
holds($best(10_000) < 6 * $best(100));
echo "ok\n";
?>
--EXPECT--
ok
