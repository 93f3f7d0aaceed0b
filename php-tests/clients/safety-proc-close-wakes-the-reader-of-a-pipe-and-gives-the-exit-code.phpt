--TEST--
Safety proc_close wakes the reader of a pipe and gives the exit code
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$process = proc_open(['sh', '-c', 'cat; exit 7'], [['socket'], ['file', '/dev/null', 'w']], $pipes);
$reader = spawn(throws(...), Error::class, fn () => fgets($pipes[0]), 'closed');
suspend();
same(7, proc_close($process));
await($reader);
echo "ok\n";
?>
--EXPECT--
ok
