--TEST--
Context gives values, deadlines and cancellation to the code inside
--FILE--
<?php

use Async\Context;
use Async\TaskGroup;
use Async\TimeoutException;

use function Async\{async, daemon, delay, group, shield, spawn, suspend, timeout};

require __DIR__ . '/../support/init.php';

same([null, null, false], [Context::value('id'), Context::remaining(), Context::isCancelled()]);
$seen = concurrently(3, fn ($id) => Context::withValue('id', $id, function () {
    suspend();
    $inner = Context::withValue('id', null, fn () => inTask(Context::value(...), 'id'));
    return [Context::withValue('other', 1, fn () => inTask(inTask(...), Context::value(...), 'id')), $inner, daemon(Context::value(...), 'id')->await()];
}));
same([[0, null, 0], [1, null, 1], [2, null, 2]], $seen);
$task = Context::withValue('id', 'late', fn () => spawn(fn () => [delay(0.001), Context::value('id')][1]));
same([true, 'late', null], [$task->isDone(), $task->await(), Context::value('id')]);

timeout(50, fn () => timeout(100, function () {
    $remaining = inTask(Context::remaining(...));
    holds($remaining > 40 && $remaining < 50 && Context::token()->remaining() <= $remaining, "$remaining");
    same(null, shield(Context::remaining(...)));
}));

// Code that never waits sees the deadline too, however deep it is.
$spin = function () {
    while (!Context::isCancelled()) {
    }
    same([0.0, false], [Context::remaining(), shield(Context::isCancelled(...))]);
    Context::throwIfCancelled();
    throw new LogicException();
};
throws(TimeoutException::class, fn () => timeout(0.01, $spin));
throws(TimeoutException::class, fn () => timeout(0.01, fn () => inTask(async(...), fn () => inTask($spin))));
throws(Error::class, fn () => new Context(), 'Cannot directly construct');

// A task has its spawner's values, not those of the group that it is spawned in.
same('bob', Context::withValue('user', 'alice', fn () => group(
    fn (TaskGroup $group) => Context::withValue('user', 'bob', fn () => $group->spawn(Context::value(...), 'user'))->await()
)));

// Values that end out of order leave nothing behind.
$fibers = array_map(fn () => new Fiber(Context::withValue(...)), [1, 2]);
array_map(fn (Fiber $fiber) => $fiber->start('user', 'inside', Fiber::suspend(...)), $fibers);
array_map(fn (Fiber $fiber) => $fiber->resume(), $fibers);
same(null, Context::value('user'));
echo "ok\n";
?>
--EXPECT--
ok
