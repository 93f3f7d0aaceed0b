--TEST--
A wait that times out in the tick of its grant loses nothing
--FILE--
<?php

use Async\TimeoutException;

use function Async\{channel, delay, spawn, suspend, timeout};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/waits.php';

foreach (waits() as $name => $make) {
    [$wait, $grant, $check] = $make();
    $task = spawn(fn () => timeout(slack(0.05), $wait));
    settleDown();
    same(false, $task->isDone(), $name);
    for ($end = microtime(true) + slack(0.06); microtime(true) < $end;) {
        // The deadline passes unseen, and the scheduler next finds both the grant and the timer.
    }
    $grant();
    $outcome = $task->join();
    same(str_ends_with($name, 'send') || in_array($name, ['join', 'awaitWithin']) ? null : TimeoutException::class, $outcome->ok ? null : $outcome->error::class, $name);
    $check($outcome->ok);
}

// A send that was in time does not excuse what follows it.
$channel = channel();
$task = spawn(fn () => timeout(0.01, function () use ($channel) {
    $channel->send(1);
    delay(5);
}));
suspend();
for ($end = microtime(true) + 0.02; microtime(true) < $end;) {
}
same(1, $channel->recv());
throws(TimeoutException::class, $task->await(...));
echo "ok\n";
?>
--EXPECT--
ok
