--TEST--
Tasks and futures await and cancel each other
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

use Async\CancelledException;
use Async\Deferred;
use Async\TimeoutException;
use Revolt\EventLoop;

use function Async\{delay, spawn, timeout};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

same(6, inTask(fn () => Amp\async(fn () => inTask(fn () => Amp\async(fn () => [Amp\delay(0.001), 6][1])->await()))->await()));
throws(DomainException::class, fn () => inTask(fn () => Amp\async(inTask(...), fn () => throw new DomainException())->await()));

// Either side wakes the other while it sleeps with nothing due.
$far = EventLoop::delay(500, fn () => null);
$future = new Amp\DeferredFuture();
spawn(fn () => [delay(0.01), $future->complete('from a task')]);
same('from a task', within(2, $future->getFuture()->await(...)));
$deferred = new Deferred();
EventLoop::delay(0.01, fn () => $deferred->complete('from a timer'));
same('from a timer', within(2, $deferred->await(...)));
[$near, $other] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
$deferred = new Deferred();
spawn(fn () => [delay(0.01), EventLoop::onReadable($near, fn ($id) => [EventLoop::cancel($id), fclose($near), $deferred->complete()][2]), fwrite($other, '.')]);
within(2, $deferred->await(...));
EventLoop::cancel($far);

// A result that comes after the timeout does not end a later wait, in the main script, a task or a future.
$waitTwice = function () {
    $late = Amp\async(fn () => [Amp\delay(0.1), 'late'][1]);
    throws(TimeoutException::class, fn () => timeout(0.01, $late->await(...)));
    return [Amp\async(fn () => [Amp\delay(0.2), 'second'][1])->await(), $late->await()];
};
same(array_fill(0, 3, ['second', 'late']), [$waitTwice(), inTask($waitTwice), Amp\async($waitTwice)->await()]);

$task = spawn(fn () => Amp\delay(500));
delay(0.001);
$task->cancel();
holds($task->join()->error instanceof CancelledException);
same([], EventLoop::getIdentifiers());

$ticks = new ArrayObject();
$ticker = EventLoop::repeat(0.001, fn () => $ticks->append(1));
throws(TimeoutException::class, fn () => timeout(0.02, EventLoop::run(...)));
$ticks->exchangeArray([]);
eventually(fn () => count($ticks) > 2);
EventLoop::cancel($ticker);

// AMPHP's own deadline is an unreferenced timer, and holds while a task is at work.
$slow = Amp\async(delay(...), 0.5);
throws(Amp\CancelledException::class, fn () => $slow->await(new Amp\TimeoutCancellation(0.01)));
$slow->await();

// A timer or a stream whose callback is at work is not called again, unless that callback is suspended.
[$near, $other] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
fwrite($other, '.');
foreach ([fn ($callback) => EventLoop::repeat(0.001, $callback), fn ($callback) => EventLoop::onReadable($near, $callback)] as $watch) {
    $overlaps = function (Closure $wait) use ($watch) {
        [$inside, $most, $calls] = [0, 0, 0];
        $watch(function ($id) use ($wait, &$inside, &$most, &$calls) {
            ++$calls < 4 || EventLoop::cancel($id);
            [$most = max($most, ++$inside), $wait(0.05), $inside--];
        });
        EventLoop::run();
        return [$calls, $most > 1];
    };
    same([[4, false], [4, true], [4, true]], array_map($overlaps, [delay(...), Amp\delay(...), fn ($seconds) => [delay(0), Amp\delay($seconds)]]));
}

// A loop that never has to wait does not starve tasks.
$task = spawn(fn () => delay(0.01));
EventLoop::defer($spin = function () use (&$spin, $task) {
    $task->isDone() || EventLoop::defer($spin);
});
EventLoop::run();

// Unreferenced callbacks hide no deadlock.
$ticker = EventLoop::unreference(EventLoop::repeat(0, fn () => null));
EventLoop::unreference(EventLoop::onReadable($idle = stream_socket_server('tcp://127.0.0.1:0'), fn () => null));
EventLoop::unreference(EventLoop::onSignal(SIGUSR1, fn () => null));
throws(Error::class, ($never = new Amp\DeferredFuture())->getFuture()->await(...), 'Event loop terminated without resuming');
echo "ok\n";
?>
--EXPECT--
ok
