--TEST--
Every wait shows in a dump and counts in a deadlock
--FILE--
<?php

use Async\DeadlockException;
use Async\Task;

use function Async\{spawn, tasks};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/waits.php';

$words = [
    'recv' => 'a value from a channel', 'send' => 'a channel to take its value', 'select to send' => 'one of the channels of a select',
    'semaphore' => 'a permit of a semaphore', 'mutex' => 'an Async\Mutex, which task #0 holds', 'deferred' => 'a Deferred', 'once' => 'an Async\Once, which task #',
];
foreach (waits() as $name => $make) {
    [$wait] = $make();
    $task = spawn($wait)->named($name);
    $message = throws(DeadlockException::class, $task->await(...))->getMessage();
    same(1, preg_match('/^Task #\d+ "' . $name . '" \(spawned at .*\) waits for ' . preg_quote($words[$name] ?? '') . '/m', $message), $message);
    array_map(fn (Task $left) => $left->cancel(), array_slice(tasks(), 1));
    settleDown();
}

foreach (waits() as $name => $make) {
    throws(Error::class, fn () => inTask(withoutSwitching(...), $make()[0]), 'Cannot wait for');
    array_map(fn (Task $left) => $left->cancel(), array_slice(tasks(), 1));
    settleDown();
}
echo "ok\n";
?>
--EXPECT--
ok
