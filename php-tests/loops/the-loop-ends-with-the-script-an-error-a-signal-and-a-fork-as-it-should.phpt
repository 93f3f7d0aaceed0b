--TEST--
The loop ends with the script, an error, a signal and a fork as it should
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

use Async\Task;
use Revolt\EventLoop;

use function Async\{delay, select, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

$load = 'require "' . __DIR__ . '/../support/event-loops.php";';
$script = fn (string $code) => script("use Revolt\\EventLoop; $load $code");

// A callback that is at work finishes, and so does a task that it has spawned. One that is suspended only runs its finally.
same([0, 'end task work finally'], within(10, fn () => $script('EventLoop::repeat(0.001, fn () => delay(0.01));
    Amp\async(function () { Task::current(); try { Amp\delay(500); } catch (Throwable) { echo " caught"; } finally { echo " finally"; } });
    Amp\async(fn () => [spawn(fn () => [delay(slack(0.1)), print(" task")]), delay(slack(0.2)), print(" work"), Amp\delay(500), print(" never")]);
    Amp\delay(0.005); echo "end";')));
same([0, 'late'], $script('Amp\async(fn () => 1); register_shutdown_function(fn () => print(Amp\async(fn () => "late")->await()));'));
same([4, ''], $script('EventLoop::defer(fn () => [Amp\delay(0.001), exit(4)]); EventLoop::repeat(0.001, fn () => delay(5)); EventLoop::run();'));

// With nobody to take it, an exception of a callback ends the script.
[$code, $output] = $script('EventLoop::defer(fn () => throw new DomainException("Broken")); delay(5);');
same([255, true], [$code, str_contains($output, 'DomainException: Broken')], $output);
$failures = new ArrayObject();
EventLoop::setErrorHandler(fn (Throwable $failure) => $failures->append($failure::class));
EventLoop::defer(fn () => [delay(0.001), throw new DomainException()]);
EventLoop::run();
same([DomainException::class], (array) $failures);

$watcher = EventLoop::onSignal(SIGALRM, fn ($id, $signal) => [EventLoop::cancel($id), $failures->append($signal)][0]);
pcntl_alarm(1);
EventLoop::run();
same(SIGALRM, $failures[1]);
EventLoop::onSignal(SIGKILL, fn () => null);
throws(EventLoop\UnsupportedFeatureException::class, EventLoop::run(...));

// The child goes on with the streams that its parent was watching, and with none of its busy callbacks.
same([0, 'child x parent'], $script('[$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
    $reader = EventLoop::onReadable($near, function ($id) use ($near) { echo fread($near, 1), " "; EventLoop::cancel($id); });
    EventLoop::defer(fn () => delay(0.2));
    delay(0.01);
    if (pcntl_fork() === 0) { echo "child "; fwrite($far, "x"); EventLoop::run(); exit; }
    pcntl_wait($status); echo "parent";'));

// More descriptors than select() can take.
same([0, '600'], $script('posix_setrlimit(POSIX_RLIMIT_NOFILE, 2048, 2048); $count = 0;
    foreach (range(1, 600) as $number) {
        [$near, $far] = $pairs[] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        EventLoop::onReadable($near, function ($id) use (&$count) { $count++; EventLoop::cancel($id); });
        spawn(fn () => [delay(0.01), fwrite($far, ".")]);
    }
    EventLoop::run(); echo $count;'));
[$code, $output] = $script('EventLoop::onReadable($stream = tmpfile(), fn () => null); fclose($stream); EventLoop::run();');
same([255, true], [$code, str_contains($output, 'a stream that is closed')], $output);
echo "ok\n";
?>
--EXPECT--
ok
