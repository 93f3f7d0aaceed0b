--TEST--
Grants follow arrival order
--FILE--
<?php

use Async\Pool;

use function Async\suspend;

require __DIR__ . '/../support/init.php';

$pool = new Pool(fn () => new stdClass(), 5);
[$arrived, $served] = [[], []];
concurrently(16, function ($number) use ($pool, &$arrived, &$served) {
    for ($round = 0; $round < 20; $round++) {
        $arrived[] = $number;
        $object = $pool->acquire();
        $served[] = $number;
        suspend();
        $pool->release($object);
        $round < 15 && same(null, $pool->tryAcquire());
    }
});
same($arrived, $served);
echo "ok\n";
?>
--EXPECT--
ok
