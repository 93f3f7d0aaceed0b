--TEST--
A task that keeps catching its cancellation lets others run and is stopped
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$loop = <<<'PHP'
    function poll(Closure $wait) {
        try {
            while (true) {
                try { $wait(); } catch (Throwable) { $GLOBALS['caught']++; }
            }
        } finally {
            echo "finally ";
        }
    }
    $caught = 0;
    PHP;
$run = fn (string $code) => script("$loop $code", ['error_log' => '/dev/stderr']);
$stopped = 'is stopped, because it has caught its cancellation 100 times';

foreach (['delay(0.05)', 'usleep(50000)', '(new Async\Channel())->recv()', '[Async\Context::throwIfCancelled(), delay(0.05)]'] as $wait) {
    [$code, $output] = $run("\$task = spawn(poll(...), fn () => $wait)->named('poller');" . <<<'PHP'
        suspend();
        $task->cancel();
        for ($turns = 0; !$task->isDone(); $turns++) { suspend(); }
        echo $caught, $turns > 90 ? ' fair ' : ' unfair ', $task->join()->error::class;
        PHP);
    holds($code === 0 && preg_match("/Task #1 \"poller\" .* $stopped.*finally 100 fair Async.CancelledException$/s", $output), $output);
}

// Only the code inside the timeout is stopped.
[$code, $output] = $run(<<<'PHP'
    throws(Async\TimeoutException::class, fn () => timeout(0.01, fn () => poll(fn () => delay(1))));
    delay(0.001);
    echo 'goes on';
    PHP);
holds($code === 0 && str_contains($output, $stopped) && str_ends_with($output, 'finally goes on'), $output);

[$code, $output] = $run(<<<'PHP'
    $task = spawn(poll(...), function () { try { delay(1); } finally { throw new Exception(); } });
    suspend();
    $task->cancel();
    echo $task->join()->error::class;
    PHP);
holds($code === 0 && str_ends_with($output, 'Async\CancelledException'), $output);

[$code, $output] = $run(<<<'PHP'
    Task::current()->cancel();
    poll(fn () => delay(1));
    PHP);
holds($code === 255 && str_contains($output, "(the main script) $stopped"), $output);
echo "ok\n";
?>
--EXPECT--
ok
