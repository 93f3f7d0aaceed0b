--TEST--
Signals can be awaited, stop a scope and ask for a dump
--FILE--
<?php

use Async\Context;
use Async\TimeoutException;

use function Async\{async, awaitAll, awaitSignal, delay, dumpOn, group, shield, shutdownOn, spawn, suspend, timeout};

require __DIR__ . '/../support/init.php';

$send = fn (int $signal) => posix_kill(getmypid(), $signal);

// One that comes between two waits is kept, and a cancelled wait loses none.
$both = [spawn(awaitSignal(...), SIGUSR1, SIGUSR2), spawn(fn () => [awaitSignal(SIGUSR2), $send(SIGUSR2), awaitSignal(SIGUSR2)])];
suspend();
$send(SIGUSR2);
same([SIGUSR2, [SIGUSR2, true, SIGUSR2]], awaitAll(...$both));
inTask(function () use ($send) {
    throws(DomainException::class, fn () => async(function () use ($send) {
        spawn(fn () => [$send(SIGHUP), throw new DomainException()]);
        awaitSignal(SIGHUP);
    }));
    same(SIGHUP, awaitSignal(SIGHUP));
});

// It wakes a process that has nothing else to wait for. The script's own handlers still run, whichever came first.
$handled = new ArrayObject();
pcntl_async_signals(true);
pcntl_signal(SIGALRM, fn () => $handled[] = 'before');
pcntl_alarm(1);
same(SIGALRM, inTask(awaitSignal(...), SIGALRM));
$task = spawn(awaitSignal(...), SIGUSR1);
suspend();
pcntl_signal(SIGUSR1, fn () => $handled[] = 'after');
$send(SIGUSR1);
same(SIGUSR1, $task->await());
$send(SIGUSR1);
same(['before', 'after', 'after'], (array) $handled);

$log = new ArrayObject();
same(null, async(function () use ($send, $log) {
    spawn(function () use ($log) {
        try {
            delay(INF);
        } finally {
            shield(fn () => [delay(0.001), $log[] = 'cleaned up']);
        }
    });
    inTask(group(...), fn () => shutdownOn(SIGTERM, SIGINT));
    spawn($send, SIGTERM);
    delay(INF);
}));
same([['cleaned up'], false], [(array) $log, Context::isCancelled()]);
same(null, async(function () use ($send) {
    for (shutdownOn(SIGINT), $send(SIGINT); !Context::isCancelled();) {
    }
    return 'stopped';
}));
same('whole', async(fn () => [shutdownOn(SIGTERM), 'whole'][1]));

// Afterwards, and in the child of another task's fork, the signal has its own effect again.
$kill = 'posix_kill(getmypid(), SIGTERM); delay(5); echo "alive";';
$status = fn (string $code) => script("if (pcntl_fork() === 0) { $code } else { pcntl_wait(\$status); echo pcntl_wtermsig(\$status); }")[1];
same('15', $status("async(fn () => Async\shutdownOn(SIGTERM)); $kill"));
same('15', $status("\$task = spawn(Async\awaitSignal(...), SIGTERM); suspend(); \$task->cancel(); suspend(); $kill"));
same('15', $status("throws(Exception::class, fn () => timeout(0, fn () => Async\awaitSignal(SIGTERM))); $kill"));
same([0, '15'], script("\$task = spawn(Async\awaitSignal(...), SIGTERM); suspend();
    if (pcntl_fork() === 0) { $kill } pcntl_wait(\$status); echo pcntl_wtermsig(\$status); \$task->cancel();"));

// A dump comes even from a task that never waits.
[$code, $output] = script('Async\dumpOn(SIGQUIT); spawn(fn () => delay(0.01))->named("sleeper");
    function spin() { posix_kill(getmypid(), SIGQUIT); for ($i = 0; $i < 9; $i++); }
    inTask(spin(...));');
same([0, 1], [$code, preg_match('/"sleeper" .* waits for a delay.*\nTask #2 .* is running\n  at \S+:2\n(?:  in posix_kill.*\n)?  in spin\(\)/', $output)], $output);

throws(LogicException::class, fn () => shutdownOn(SIGTERM), 'must be called inside async()');
throws(ValueError::class, fn () => awaitSignal(), 'needs one or more signals');
foreach ([SIGKILL, SIGSEGV, 0, -1, 1000] as $signal) {
    throws(ValueError::class, fn () => dumpOn(SIGHUP, $signal), "Argument #2 must be a signal that a script may handle, $signal given");
}
echo "ok\n";
?>
--EXPECT--
ok
