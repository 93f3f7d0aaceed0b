--TEST--
Many reads, handles and dropped pools cost no more than their number
--FILE--
<?php

use function Async\suspend;

require __DIR__ . '/../support/init.php';

$time = function (Closure $work, int $size) {
    $start = hrtime(true);
    inTask($work, $size);
    return hrtime(true) - $start;
};
$reads = function (int $size) {
    for ([$pdo, $kept] = [new PDO('sqlite::memory:'), []]; count($kept) < $size;) {
        $kept[] = $pdo->query('select 1 union all select 2');
    }
};
$handles = function (int $size) {
    for ($kept = []; count($kept) < $size;) {
        ($kept[] = new PDO('sqlite::memory:'))->exec('select 1');
    }
    array_map(fn () => suspend(), range(1, 10 * $size));
};
foreach (['reads' => [$reads, 4000], 'handles' => [$handles, 500]] as $name => [$work, $size]) {
    // Eight times the size would take 64 times as long if the cost were quadratic.
    $ratio = min(array_map(fn () => $time($work, 8 * $size) / $time($work, $size), range(1, 3)));
    holds($ratio < 24, "$name take $ratio times as long");
}

$before = memory_get_usage();
for ($left = 5000; $left > 0; $left--) {
    $pool = new Async\Pool(fn () => new stdClass(), 2, close: fn () => null);
    $pool->configure(min: 1, healthcheckInterval: 10, leakThreshold: 10)->with(fn () => null);
}
holds(substr_count(Async\dump(), 'internal') <= 3, 'the dropped pools have left tasks');
holds(memory_get_usage() - $before < 500_000, 'the dropped pools have left memory');
echo "ok\n";
?>
--EXPECT--
ok
