--TEST--
Semaphores and locks serve in order and refuse misuse
--FILE--
<?php

use Async\DeadlockException;
use Async\Mutex;
use Async\Semaphore;

use function Async\{awaitAll, delay, spawn, suspend};

require __DIR__ . '/../support/init.php';

$semaphore = new Semaphore(2);
[$inside, $most, $order] = [0, 0, []];
concurrently(8, function ($number) use ($semaphore, &$inside, &$most, &$order) {
    same($number, $semaphore->withPermit(function () use ($number, &$inside, &$most, &$order) {
        [$most, $order[]] = [max($most, ++$inside), $number];
        delay(0.001);
        $inside--;
        return $number;
    }));
});
same([2, range(0, 7), 2], [$most, $order, $semaphore->available()]);
throws(DomainException::class, fn () => $semaphore->withPermit(fn () => throw new DomainException()));
throws(LogicException::class, $semaphore->release(...), 'none is taken');
throws(ValueError::class, fn () => new Semaphore(0), 'greater than or equal to 1');

$mutex = new Mutex();
throws(LogicException::class, $mutex->unlock(...), 'it is not locked');
same([true, false, true], [$mutex->tryLock(), $mutex->tryLock(), $mutex->isLocked()]);
throws(LogicException::class, $mutex->lock(...), 'not reentrant');
throws(LogicException::class, fn () => inTask($mutex->unlock(...)), 'task #0 holds it');
$order = new ArrayObject();
$tasks = array_map(fn ($number) => spawn($mutex->withLock(...), fn () => [suspend(), $order[] = $number]), range(0, 3));
suspend();
$mutex->unlock();
same(false, $mutex->tryLock(), 'the lock has gone to the first waiter');
awaitAll(...$tasks);
throws(DomainException::class, fn () => $mutex->withLock(fn () => throw new DomainException()));
same([range(0, 3), false], [(array) $order, $mutex->isLocked()]);

inTask($mutex->lock(...));
throws(DeadlockException::class, $mutex->lock(...), 'held when it ended');
$mutex->unlock();
echo "ok\n";
?>
--EXPECT--
ok
