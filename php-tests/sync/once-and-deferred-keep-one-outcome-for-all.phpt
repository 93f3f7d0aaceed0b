--TEST--
Once and Deferred keep one outcome for all
--FILE--
<?php

use Async\Deferred;
use Async\Once;
use Async\TimeoutException;

use function Async\{awaitAll, delay, spawn, suspend, timeout};

require __DIR__ . '/../support/init.php';

[$once, $runs] = [new Once(), new ArrayObject()];
$build = fn () => [$runs[] = 1, delay(0.005), new stdClass()][2];
$values = concurrently(5, fn () => $once->run($build));
same([1, array_fill(0, 5, $values[0]), true], [count($runs), $values, $once->hasRun()]);

$once = new Once();
$failure = throws(DomainException::class, fn () => $once->run(fn () => throw new DomainException()));
same($failure, throws(DomainException::class, fn () => $once->run(fn () => 1)));

// A run that is cancelled or timed out leaves the work to the next caller.
$once = new Once();
throws(TimeoutException::class, fn () => timeout(0.001, fn () => $once->run(fn () => delay(5))));
[$first, $second] = [spawn($once->run(...), fn () => delay(5)), spawn($once->run(...), fn () => 'second')];
suspend();
$first->cancel();
same([false, 'second'], [$once->hasRun(), $second->await()]);
$once = new Once();
throws(LogicException::class, fn () => $once->run(fn () => $once->run(fn () => 1)), 'not reentrant');

$deferred = new Deferred();
$tasks = array_map(fn () => spawn($deferred->await(...)), range(1, 3));
suspend();
same(false, $deferred->isDone());
inDestructor(fn () => $deferred->complete('done'));
same([['done', 'done', 'done'], 'done', true], [awaitAll(...$tasks), $deferred->await(), $deferred->isDone()]);
throws(LogicException::class, $deferred->complete(...), 'completed already');
throws(LogicException::class, fn () => $deferred->fail($failure), 'completed already');

$deferred = new Deferred();
throws(TypeError::class, fn () => $deferred->fail('text'), 'must be of type Throwable, string given');
$deferred->fail($failure);
same($failure, throws(DomainException::class, $deferred->await(...)));

// With a handler installed, waiting for nothing else is no deadlock.
$deferred = new Deferred();
pcntl_async_signals(true);
pcntl_signal(SIGALRM, fn ($signal) => $deferred->complete($signal));
pcntl_alarm(1);
same(SIGALRM, $deferred->await());
echo "ok\n";
?>
--EXPECT--
ok
