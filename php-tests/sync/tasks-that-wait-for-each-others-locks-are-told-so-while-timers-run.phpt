--TEST--
Tasks that wait for each other's locks are told so while timers run
--FILE--
<?php

use Async\DeadlockException;
use Async\Mutex;
use Async\Once;
use Async\Pool;

use function Async\{awaitAll, awaitAllSettled, daemon, delay, spawn, suspend};

require __DIR__ . '/../support/init.php';

daemon(function () {
    while (true) {
        delay(0.01);
    }
});
$pool = new Pool(fn () => new stdClass(), 1);
foreach ([(new Mutex())->withLock(...), $pool->with(...), (new Once())->run(...)] as $other) {
    $locked = (new Mutex())->withLock(...);
    $cross = fn ($outer, $inner) => spawn($outer, fn () => [suspend(), $inner(fn () => 1)]);
    $outcomes = awaitAllSettled($cross($locked, $other), $cross($other, $locked));
    $errors = array_values(array_filter(array_column($outcomes, 'error')));
    holds($errors[0] instanceof DeadlockException && str_contains($errors[0]->getMessage(), 'wait for each other'));
}

// A holder that only takes long is no deadlock.
$mutex = new Mutex();
same([1, 2], awaitAll(spawn($mutex->withLock(...), fn () => [delay(1), 1][1]), spawn($mutex->withLock(...), fn () => 2)));

inTask($mutex->lock(...));
throws(DeadlockException::class, $mutex->lock(...), 'held when it ended');
echo "ok\n";
?>
--EXPECT--
ok
