--TEST--
No callback sees what another has done to its task
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

use Async\Context;
use Async\DeadlockException;
use Async\Mutex;
use Async\Pool;
use Async\Task;
use Revolt\EventLoop;

use function Async\{delay, isolate};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

class Flag
{
    public static $value = 'initial';
}

// No callback here waits, so only what it does can give it a task of its own.
$seen = new ArrayObject();
$pairs = function (Closure $first, Closure $second) use ($seen) {
    EventLoop::queue($first);
    EventLoop::queue(fn () => $seen->append($second()));
    EventLoop::run();
    return $seen->exchangeArray([])[0];
};
$tasks = new WeakMap();
same(false, $pairs(fn () => $tasks[Task::current()] = 1, fn () => isset($tasks[Task::current()])));
same(false, $pairs(fn () => Task::current()->cancel(), Context::isCancelled(...)));
same(ob_get_level(), $pairs(fn () => ob_start(), ob_get_level(...)));
$mutex = new Mutex();
same(DeadlockException::class, $pairs($mutex->lock(...), fn () => throws(Exception::class, $mutex->lock(...))::class));
$local = new EventLoop\FiberLocal(fn () => 'none');
same('none', $pairs(fn () => [$local->set('first'), delay(0.01)], $local->get(...)));

// A lease stays with its future, so waiting for it is no deadlock.
$pool = new Pool(fn () => new stdClass(), 1);
same([1, 1], Amp\Future\await(array_map(fn () => Amp\async($pool->with(...), fn () => [Amp\delay(0.7), 1][1]), [1, 2])));

// The task that happens to start the loop hands nothing down to it.
isolate(Flag::class, 'value');
same(['initial', null], Context::withValue('user', 'first', fn () => inTask(function () {
    Flag::$value = 'changed';
    return Amp\async(fn () => [Flag::$value, Context::value('user')])->await();
})));
same('initial', $pairs(fn () => Flag::$value = 'changed', fn () => Flag::$value));
same([0, 1, 2], Amp\Future\await(array_map(fn ($number) => Amp\async(function () use ($number, $local) {
    [Flag::$value = $number, $local->set($number), Amp\delay(0.001), delay(0.001)];
    return $local->get() === $number ? Flag::$value : 'mixed up';
}), [0, 1, 2])));
echo "ok\n";
?>
--EXPECT--
ok
