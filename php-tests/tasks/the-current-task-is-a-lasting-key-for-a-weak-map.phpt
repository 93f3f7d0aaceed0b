--TEST--
The current task is a lasting key for a weak map
--FILE--
<?php

use Async\Task;

use function Async\async;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$locals = new WeakMap();
$work = function (int $number) use ($locals) {
    $locals[Task::current()] = $number;
    suspend();
    gc_collect_cycles();
    same($number, $locals[Task::current()]);
};
async(fn () => [array_map(function (int $number) use ($work) {
    spawn($work, $number);
}, [1, 2, 3]), $work(0)]);
same(1, count($locals));
throws(DomainException::class, fn () => async(function () {
    spawn(fn () => throw new DomainException((string) Task::current()->getId()));
    delay(10);
}));
echo "ok\n";
?>
--EXPECT--
ok
