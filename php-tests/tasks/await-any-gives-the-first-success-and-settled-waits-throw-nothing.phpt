--TEST--
AwaitAny gives the first success and settled waits throw nothing
--FILE--
<?php

use Async\AggregateError;
use Async\CancelledException;
use Async\TimeoutException;

use function Async\{awaitAllSettled, awaitAny, delay, shield, spawn};

require __DIR__ . '/../support/init.php';

$after = fn (float $seconds, $outcome) => spawn(function () use ($seconds, $outcome) {
    delay($seconds);
    return $outcome instanceof Throwable ? throw $outcome : $outcome;
});
[$first, $second] = [new DomainException('first'), new RangeException('second')];

// Neither the earlier failure nor the later one ends the script.
same('fast', awaitAny($after(0, $first), $slow = $after(0.03, 'slow'), $after(0.01, 'fast'), $after(0.02, $second)));
same('slow', $slow->await());

$error = throws(AggregateError::class, fn () => awaitAny($after(0.002, $first), $after(0.001, $second)), 'All 2 tasks have failed, the first with DomainException: first');
same([[$first, $second], $first], [$error->errors(), $error->getPrevious()]);
same([], (new AggregateError())->errors());
throws(ValueError::class, fn () => awaitAny(), 'at least one task');
throws(TypeError::class, fn () => awaitAny($slow, 5), 'Argument #2 must be of type Async\Task, int given');

($cancelled = $after(5, 1))->cancel();
[$good, $bad, $gone] = awaitAllSettled($after(0.002, null), $after(0.001, $second), $cancelled);
same([['ok' => true, 'value' => null, 'error' => null], ['ok' => false, 'value' => null, 'error' => $second]], [(array) $good, (array) $bad]);
holds($gone->error instanceof CancelledException);
same($first, $after(0, $first)->join()->error);

same('in time', $after(0.001, 'in time')->awaitWithin(5));
same('slow', $slow->awaitWithin(0));
throws(RangeException::class, fn () => $after(0, $second)->awaitWithin(5));
$log = new ArrayObject();
$task = spawn(function () use ($log) {
    try {
        delay(5);
    } finally {
        shield(fn () => [delay(0.01), $log[] = 'cleaned up']);
    }
})->named('slow');
throws(TimeoutException::class, fn () => $task->awaitWithin(0.01), '"slow"');
same([true, ['cleaned up']], [$task->isDone(), (array) $log]);
echo "ok\n";
?>
--EXPECT--
ok
