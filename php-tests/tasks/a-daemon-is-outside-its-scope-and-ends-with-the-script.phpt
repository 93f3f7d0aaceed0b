--TEST--
A daemon is outside its scope and ends with the script
--FILE--
<?php

use Async\DeadlockException;
use Async\TimeoutException;

use function Async\{async, channel, daemon, delay, spawn, suspend, timeout};

require __DIR__ . '/../support/init.php';

$ticker = 'Async\daemon(function () { spawn(fn () => delay(50)); try { while (true) { delay(0.001); } } finally { shield(fn () => [delay(0.001), print(" stopped")]); } });';
same([0, 'out work stopped end'], within(10, fn () => script("async(function () { $ticker }); echo 'out';
    spawn(fn () => [delay(0.02), print(' work')]); register_shutdown_function(fn () => print(' end'));")));
same([0, ''], script("$ticker suspend(); exit;", ['log_errors' => 1]));

[$code, $output] = script('Async\daemon(fn () => throw new DomainException("Lost")); delay(50);');
same([255, true], [$code, str_contains($output, 'Uncaught DomainException: Lost')]);
[$code, $output] = script('$kept = Async\daemon(fn () => throw new DomainException("Lost")); suspend();');
same([255, true], [$code, str_contains($output, 'Uncaught DomainException: Lost')]);

$start = function () use (&$daemon) {
    $daemon = daemon(fn (string $word) => [delay(0.01), $word][1], 'survived');
    delay(5);
};
throws(TimeoutException::class, fn () => timeout(0.001, $start));
same('survived', $daemon->await());

// A deadlock is thrown in the task that is stuck, not in a daemon that waits for work.
$jobs = channel();
$daemon = daemon($jobs->recv(...));
throws(DeadlockException::class, channel()->recv(...));
$jobs->send('job');
same('job', $daemon->await());
echo "ok\n";
?>
--EXPECT--
ok
