--TEST--
A signal ends the sleep of the main script
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

pcntl_signal(SIGUSR1, function () use (&$signals) {
    $signals++;
});
$others = [
    'waiting' => fn () => delay(60),
    'busy' => function () {
        while (true) {
            suspend();
        }
    },
];
foreach ([true, false] as $isAsync) {
    pcntl_async_signals($isAsync);
    foreach ($others as $name => $other) {
        $task = spawn($other);
        foreach ([fn () => sleep(20) > 10, fn () => usleep(20_000_000) === null, fn () => time_nanosleep(20, 0)['seconds'] > 10] as $sleep) {
            $signals = 0;
            $sender = proc_open(['sh', '-c', 'sleep 0.2; kill -USR1 ' . getmypid()], [], $pipes);
            holds(within(10, $sleep), "beside a $name task");
            pcntl_signal_dispatch();
            same([1, 0], [$signals, proc_close($sender)]);
        }
        $task->cancel();
    }
}

// A task's sleep, and delay(), go on.
$start = microtime(true);
$sleeper = spawn(fn () => [usleep(300_000), microtime(true) - $start][1]);
spawn(fn () => posix_kill(getmypid(), SIGUSR1));
delay(0.3);
holds(min(await($sleeper), microtime(true) - $start) >= 0.3);
echo "ok\n";
?>
--EXPECT--
ok
