--TEST--
A scope waits for its tasks and runs in the caller
--FILE--
<?php

use Async\CancelledException;
use Async\Task;

use function Async\async;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$log = [];
same('value', async(function () use (&$log) {
    same(0, Task::current()->getId());
    spawn(function () use (&$log) {
        spawn(function () use (&$log) {
            delay(0.01);
            $log[] = 'grandchild';
        });
    });
    return 'value';
}));
same(['grandchild'], $log);

$owner = spawn(function () use (&$child) {
    async(function () use (&$child) {
        $child = spawn(fn () => delay(20));
    });
});
delay(0.01);
$owner->cancel();
throws(CancelledException::class, $owner->await(...));
same(true, $child->isDone());
echo "ok\n";
?>
--EXPECT--
ok
