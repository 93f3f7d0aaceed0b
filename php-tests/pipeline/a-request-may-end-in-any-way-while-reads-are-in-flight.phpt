--TEST--
A request may end in any way while reads are in flight
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $start = '$pdo = Database::named("' . $db->driver . '")->pipelined(options: [PDO::ATTR_POOL_KEEP => 1]);
        $tasks = array_map(fn () => spawn(scalar(...), $pdo, "' . $db->pick('select 1 from pg_sleep($seconds)', 'select 1 + sleep($seconds)') . ' as in_flight"), range(1, 10));
        delay(slack(0.05));';
    $afterwards = 'register_shutdown_function(function () use (&$pdo) { echo scalar($pdo, "select 2"); });';
    $endings = ['exit(3);' => 3, 'throw new Error();' => 255, 'eval("class Error {}");' => 255, 'str_repeat("x", 1 << 30);' => 255];
    foreach ($endings as $ending => $status) {
        $ini = ['display_errors' => 0, 'log_errors' => 0] + (str_contains($ending, 'str_repeat') ? ['memory_limit' => '8M'] : []);
        [$actual, $output] = within(slack(3.0), fn () => script("\$seconds = 24; $afterwards $start $ending", $ini));
        same([$status, '2'], [$actual, $output], $ending);
        eventually(fn () => $db->running('in_flight') === 0, slack(5.0));
    }
    $fork = 'if ($child = pcntl_fork()) { pcntl_waitpid($child, $status); echo $status, implode(Async\awaitAll(...$tasks)); }
        else { echo implode(concurrently(3, fn ($task) => scalar($pdo, "select $task"))); }';
    same([0, '01201111111111'], array_slice(script("\$seconds = slack(0.05); $start $fork"), 0, 2));
});
echo "ok\n";
?>
--EXPECT--
ok
