--TEST--
Commands and pipes yield
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$children = fn () => trim(file_get_contents('/proc/self/task/' . getmypid() . '/children'));
$commands = [
    fn ($command) => exec($command),
    fn ($command) => shell_exec($command),
    fn ($command) => system($command),
    fn ($command) => passthru($command),
    fn ($command) => pclose(popen($command, 'r')),
    fn ($command) => proc_close(proc_open($command, [], $pipes)),
];
foreach ($commands as $run) {
    yields(fn ($seconds) => $run("sleep $seconds"));
    same('', $children(), 'no child is left, and no zombie');
}
same([['b', ['kept', 'a', 'b'], 3], "x\n", 4, 5], inTask(function () {
    $lines = ['kept'];
    return [[exec('echo a; sleep 0.01; echo b; exit 3', $lines, $code), $lines, $code], shell_exec('echo x'), pclose(popen('cat; exit 4', 'w')), proc_close(proc_open('exit 5', [], $pipes))];
}));

// Another task replaces the array that exec() is filling.
$task = spawn(function () use (&$lines) {
    exec('echo a; sleep 0.05; echo b', $lines);
});
delay(0.02);
$lines = 7;
await($task);
same(['a', 'b'], $lines);

// A pipeline ends with its shell, and a command that ignores SIGTERM is killed.
$mark = scratch() . '/mark';
throws(Async\TimeoutException::class, fn () => timeout(0.1, fn () => exec("(sleep 0.5; touch $mark) | cat")));
within(3, fn () => throws(Async\TimeoutException::class, fn () => timeout(0.1, fn () => exec("trap '' TERM; sleep 20; true"))));
same([false, ''], [file_exists($mark), $children()]);
same([3, ''], within(5, fn () => script('spawn(fn () => exec("sleep 20")); delay(0.05); exit(3);')));

// More than a pipe holds, in both directions at once.
$process = proc_open(['cat'], [['pipe', 'r'], ['pipe', 'w'], ['file', '/dev/null', 'w']], $pipes);
$text = random_bytes(1 << 20);
same([1 << 20, $text], awaitAll(spawn(fwrite(...), $pipes[0], $text), spawn(stream_get_contents(...), $pipes[1], 1 << 20)));

// An interrupted read loses nothing, or else the pipe is at its end.
throws(Async\TimeoutException::class, fn () => timeout(0.02, fn () => fgets($pipes[1])));
fwrite($pipes[0], "whole\nhalf");
same("whole\n", fgets($pipes[1]));
throws(Async\TimeoutException::class, fn () => timeout(slack(0.05), fn () => fgets($pipes[1])));
fwrite($pipes[0], " of a line\n");
same(false, fgets($pipes[1]));
proc_close($process);
echo "ok\n";
?>
--EXPECT--
ok
