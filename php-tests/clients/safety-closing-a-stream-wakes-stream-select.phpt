--TEST--
Safety closing a stream wakes stream select
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

[$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
$task = spawn(function () use ($near) {
    [$read, $none] = [[$near], null];
    return stream_select($read, $none, $none, 3);
});
delay(0.02);
fclose($near);
within(1.0, fn () => throws(Error::class, $task->await(...)));
echo "ok\n";
?>
--EXPECT--
ok
