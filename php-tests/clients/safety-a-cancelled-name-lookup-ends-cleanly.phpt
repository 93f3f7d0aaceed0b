--TEST--
Safety a cancelled name lookup ends cleanly
--FILE--
<?php

use Async\CancelledException;

use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

foreach ([fn () => gethostbyname('localhost'), fn () => gethostbynamel('localhost'), fn () => gethostbyaddr('127.0.0.1')] as $lookup) {
    $task = spawn(function () use ($lookup) {
        while (true) {
            $lookup();
        }
    });
    suspend();
    $task->cancel();
    throws(CancelledException::class, $task->await(...));
}
same(['127.0.0.1', '127.0.0.1'], concurrently(2, fn () => gethostbyname('localhost')));
echo "ok\n";
?>
--EXPECT--
ok
