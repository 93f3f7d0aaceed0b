--TEST--
The last error is its task's
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$failures = [
    [fn () => @file('/no/such/file'), fn () => error_get_last() !== null],
    [fn () => json_decode('{'), fn () => json_last_error() !== JSON_ERROR_NONE],
    [fn () => preg_match('/./u', "\xff"), fn () => preg_last_error() !== PREG_NO_ERROR],
    [fn () => strtok('a b', ' '), fn () => @strtok(' ') === 'b'],
];
foreach ($failures as $number => [$fail, $hasFailed]) {
    $succeed = fn () => [error_clear_last(), json_decode('1'), preg_match('/./', 'a'), strtok('x', ' ')];
    $tasks = [spawn(fn () => [$fail(), suspend(), suspend(), $hasFailed()][3]), spawn($hasFailed), spawn($fail), spawn($hasFailed), spawn($succeed)];
    same([true, false, false], [await($tasks[0]), await($tasks[1]), await($tasks[3])], "case $number");
    awaitAll(...$tasks);
    same(false, $hasFailed());
}
echo "ok\n";
?>
--EXPECT--
ok
