--TEST--
Safety removing a filter waits for the task inside it
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

require __DIR__ . '/slow-filter.inc';

[$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
$filter = stream_filter_append($near, 'slow', STREAM_FILTER_WRITE);

Slow::$pause = fn () => delay(0.02);
$writer = spawn(fwrite(...), $near, "first\n");
suspend();
holds(stream_filter_remove($filter));
fwrite($near, "second\n");
same([6, "FIRST\n", "second\n"], [await($writer), fgets($far), fgets($far)]);
echo "ok\n";
?>
--EXPECT--
ok
