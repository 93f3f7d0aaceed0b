--TEST--
A wait that is cancelled in the tick of its grant loses nothing
--FILE--
<?php

use Async\CancelledException;

use function Async\{daemon, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/waits.php';

foreach (waits() as $name => $make) {
    foreach (['never cancelled', 'cancelled only', 'granted, then cancelled'] as $order) {
        [$wait, $grant, $check] = $make();
        $task = spawn($wait);
        settleDown();
        same(false, $task->isDone(), $name);
        if ($order !== 'cancelled only') {
            $grant();
        }
        if ($order !== 'never cancelled') {
            $task->cancel();
        }
        $outcome = $task->join();
        // A value that was taken cannot be taken back, so its sender returns. Nor can the work of a task that has returned.
        $isSend = str_ends_with($name, 'send');
        $mustReturn = $order === 'never cancelled' || ($isSend || in_array($name, ['join', 'awaitWithin'])) && $order !== 'cancelled only';
        same($mustReturn ? null : CancelledException::class, $outcome->ok ? null : $outcome->error::class, "$name, $order");
        if ($order === 'cancelled only' && !$isSend) {
            // With no receiver left, a send waits.
            $name === 'mutex' ? $grant() : daemon($grant);
            settleDown();
        }
        $check($outcome->ok);
    }
}
echo "ok\n";
?>
--EXPECT--
ok
