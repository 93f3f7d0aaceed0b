--TEST--
A long succession of scopes keeps no chain
--FILE--
<?php

use function Async\async;
use function Async\await;
use function Async\shield;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

function relay(int $left)
{
    $GLOBALS['steps']++;
    $left && shield(fn () => [spawn(relay(...), $left - 1), suspend()]);
}

$steps = 0;
within(10.0, fn () => async(fn () => spawn(relay(...), 100_000)));
same(100_001, $steps);

await(spawn(function () {
    for ($round = 0; $round < 60_000; $round++) {
        ($fiber = new Fiber(fn () => timeout(100, Fiber::suspend(...))))->start();
        ($previous ?? null)?->resume();
        $previous = $fiber;
    }
    $previous->resume();
}));
echo "ok\n";
?>
--EXPECT--
ok
