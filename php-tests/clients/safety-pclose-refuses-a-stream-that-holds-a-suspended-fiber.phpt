--TEST--
Safety pclose refuses a stream that holds a suspended Fiber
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
$fiber = new Fiber(fn () => fwrite($near, "line\n"));
await(spawn(fn () => $fiber->start()));
throws(Error::class, fn () => pclose($near), 'Fiber');
$fiber->resume();
pclose($near);
same("LINE\n", stream_get_contents($far));
echo "ok\n";
?>
--EXPECT--
ok
