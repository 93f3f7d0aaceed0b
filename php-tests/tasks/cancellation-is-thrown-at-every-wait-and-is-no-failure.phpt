--TEST--
Cancellation is thrown at every wait and is no failure
--FILE--
<?php

use Async\CancelledException;
use Async\Task;
use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\shield;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$task = spawn(function () {
    foreach ([fn () => delay(20), suspend(...), fn () => await(spawn(fn () => 1)), fn () => usleep(1)] as $wait) {
        throws(CancelledException::class, $wait);
    }
    shield(fn () => [delay(0.001), same(5, await(spawn(fn () => delay(0.001) ?? 5)))]);
    throws(TimeoutException::class, fn () => shield(fn () => timeout(0.001, fn () => delay(20))));
    return 'finished';
});
suspend();
$task->cancel();
same('finished', await($task));
$task->cancel();

$unstarted = spawn(fn () => print('never'));
$unstarted->cancel();
throws(CancelledException::class, $unstarted->await(...));
spawn(fn () => [Task::current()->cancel(), delay(20)]);
same(false, is_a(CancelledException::class, Exception::class, true));
echo "ok\n";
?>
--EXPECT--
ok
