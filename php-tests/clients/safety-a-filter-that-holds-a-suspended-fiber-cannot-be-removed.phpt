--TEST--
Safety a filter that holds a suspended Fiber cannot be removed
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

require __DIR__ . '/slow-filter.inc';

[$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
$filter = stream_filter_append($near, 'slow', STREAM_FILTER_WRITE);

Slow::$pause = Fiber::suspend(...);
[$ended, $own] = [new Fiber(fn () => fwrite($near, "first\n")), new Fiber(fn () => fwrite($near, "second\n"))];
await(spawn(fn () => $ended->start()));
throws(Error::class, fn () => stream_filter_remove($filter), 'Fiber');
$ended->resume();
await(spawn(function () use ($own, $filter) {
    $own->start();
    throws(Error::class, fn () => stream_filter_remove($filter), 'Fiber');
    $own->resume();
}));
same([true, "FIRST\n", "SECOND\n"], [stream_filter_remove($filter), fgets($far), fgets($far)]);
echo "ok\n";
?>
--EXPECT--
ok
