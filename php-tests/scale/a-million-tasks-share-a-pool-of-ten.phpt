--TEST--
A million tasks share a pool of ten
--INI--
memory_limit=-1
--FILE--
<?php

use Async\Pool;

use function Async\async;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

[$pool, $done] = [new Pool(fn () => new stdClass(), 10), 0];
$use = function () use (&$done) {
    suspend();
    $done++;
};
$work = fn () => $pool->with($use);
async(function () use ($work) {
    for ($count = 0; $count < 1_000_000; $count++) {
        spawn($work);
    }
});
same([1_000_000, '10 0 0 10 0'], [$done, stats($pool)]);
holds(getrusage()['ru_maxrss'] < 1.5 * 1024 * 1024, getrusage()['ru_maxrss'] . ' KiB');
echo "ok\n";
?>
--EXPECT--
ok
