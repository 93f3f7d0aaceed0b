--TEST--
A deadlock says who waits for what
--FILE--
<?php

use Async\DeadlockException;
use Async\Pool;
use Async\Task;

use function Async\delay;
use function Async\dump;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$pool = (new Pool(fn () => new stdClass(), 1))->configure(healthcheckInterval: 0.001);
$nested = spawn(fn () => $pool->with(fn () => $pool->with(fn () => 1)));
echo throws(DeadlockException::class, $nested->await(...))->getMessage();
throws(DeadlockException::class, fn () => Task::current()->await());
throws(DeadlockException::class, fn () => delay(INF));
spawn(fn () => delay(0.01));
suspend();
echo dump();
?>
--EXPECTF--
Deadlock: no task can run again.
Task #0 (the main script) waits for task #2
Task #1 (internal) waits for its next round
Task #2 (spawned at %s:%d) waits for an object from pool #1
  holds an object from pool #1, acquired at %s:%d %f s ago
Task #0 (the main script) is running
Task #1 (internal) %s
Task #3 (spawned at %s:%d) waits for a delay (%f s left)
