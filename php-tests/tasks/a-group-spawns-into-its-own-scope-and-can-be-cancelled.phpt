--TEST--
A group spawns into its own scope and can be cancelled
--FILE--
<?php

use Async\CancelledException;
use Async\Context;
use Async\TaskGroup;
use Async\TimeoutException;

use function Async\{async, delay, group, spawn, suspend, timeout};

require __DIR__ . '/../support/init.php';

$log = new ArrayObject();
$result = group(function (TaskGroup $group) use ($log) {
    $group->token()->onCancel(fn () => $log[] = 'callback');
    $slow = $group->spawn(delay(...), 5);
    // A task of an inner scope spawns one that outlives that scope.
    $fast = async(fn () => inTask(fn () => $group->spawn(fn (string $word) => [delay(0.001), $word][1], word: 'fast')));
    same([false, 'fast'], [$fast->isDone(), $fast->await()]);
    $group->cancel();
    same([['callback'], true, true], [(array) $log, $group->token()->isCancelled(), Context::isCancelled()]);
    throws(CancelledException::class, $group->token()->throwIfCancelled(...));
    $group->token()->onCancel(fn () => $log[] = 'late');
    holds($slow->join()->error instanceof CancelledException && !$group->spawn(fn () => 1)->join()->ok);
    return $group;
});
same([['callback', 'late'], false], [(array) $log, Context::isCancelled()]);
throws(LogicException::class, fn () => $result->spawn(fn () => 1), 'has ended');
$result->cancel();

same(null, TaskGroup::run(fn (TaskGroup $group) => $group->spawn(fn () => [$group->cancel(), delay(5)])->await()));
throws(DomainException::class, fn () => group(function (TaskGroup $group) {
    $group->token()->onCancel(fn () => throw new DomainException());
    $group->cancel();
    delay(5);
}));

// Whatever cancels it, the callback runs once, may wait, and is over before the scope is.
$causes = [
    fn ($watch) => throws(TimeoutException::class, fn () => timeout(0.001, fn () => group(fn () => [$watch(), delay(5)]))),
    fn ($watch) => throws(DomainException::class, fn () => async(fn () => [$watch(), spawn(fn () => throw new DomainException()) && delay(5)])),
    fn ($watch) => throws(DomainException::class, fn () => async(fn () => [$watch(), throw new DomainException()])),
    fn ($watch) => async(fn () => [$task = spawn(fn () => [$watch(), delay(5)]), suspend(), $task->cancel(), $task->cancel()]),
];
foreach ($causes as $number => $cause) {
    $log = new ArrayObject();
    $cause(fn () => Context::token()->onCancel(fn () => [delay(0.001), $log[] = 'once']));
    same(['once'], (array) $log, "cause $number");
}
$task = spawn(fn () => [async(fn () => Context::token()->onCancel(fn () => $log[] = 'never')), delay(5)]);
suspend();
$task->cancel();
same([false, 1], [$task->join()->ok, count($log)]);
echo "ok\n";
?>
--EXPECT--
ok
