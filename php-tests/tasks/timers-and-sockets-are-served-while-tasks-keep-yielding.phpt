--TEST--
Timers and sockets are served while tasks keep yielding
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

[$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
$reader = spawn(fn () => fread($near, 1));
spawn(fn () => [delay(0.01), fwrite($far, 'x')]);
concurrently(2, function () use ($reader) {
    while (!$reader->isDone()) {
        suspend();
    }
});
same('x', await($reader));
echo "ok\n";
?>
--EXPECT--
ok
