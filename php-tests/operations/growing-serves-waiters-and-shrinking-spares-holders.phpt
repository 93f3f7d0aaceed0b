--TEST--
Growing serves waiters and shrinking spares holders
--FILE--
<?php

use Async\Pool;

use function Async\await;
use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1);
    foreach ([new Pool(fn () => new stdClass(), 1), $db->pool(1), $pdo->getPool()] as $pool) {
        $first = $pool->acquire();
        $waiters = array_map(fn () => spawn(fn () => $pool->acquire()), range(1, 3));
        suspend();
        same('0 1 3 1 0', stats($pool));
        $pool->configure(max: 4);
        $held = [$first, ...awaitAll(...$waiters)];
        $pool->release(array_pop($held));

        $pool->configure(max: 1);
        same('0 3 0 4 1', stats($pool));
        $late = spawn(fn () => $pool->with(fn () => count($pool)));
        foreach ($held as $object) {
            delay(0.005);
            same([false, 1], [$late->isDone(), $object instanceof PDO ? (int) scalar($object, 'select 1') : 1]);
            $pool->release($object);
        }
        same([1, '1 0 0 4 3', 3], [await($late), stats($pool), $pool->metrics()['discards']['surplus']]);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
