--TEST--
A dump shows names, stacks, SQL and what has pinned a connection
--FILE--
<?php

use Async\Task;

use function Async\{awaitAllSettled, delay, dump, spawn, suspend, tasks};

require __DIR__ . '/../support/init.php';

function report(PDO $pdo, string $sql)
{
    $pdo->prepare($sql)->execute(['hunter2']);
}

Database::servers(function (Database $db) {
    [$pdo, $here] = [$db->pooled(2), preg_quote(__FILE__, '/')];
    $sql = $db->sleep(20) . ",\n    concat(cast(? as char(9)))";
    $line = __LINE__;
    $tasks = [
        spawn(function () use ($pdo, $db, $sql) {
            $pdo->beginTransaction();
            $pdo->exec($db->pick("set work_mem = '8MB'", 'set @mark = 1'));
            report($pdo, $sql);
        })->named("night\nreport"),
        spawn(fn () => [$pdo->exec('begin'), delay(20)]),
        spawn(fn () => $pdo->query('select 42')),
    ];
    eventually(fn () => $db->running('sleep(20)') === 1 && str_contains(dump(), 'a delay'));
    $expected = [
        "Task #\d+ \"night report\" \(spawned at $here:" . ($line + 2) . '\) waits for a socket .*',
        '  SQL: ' . preg_quote($db->sleep(20) . ', concat(cast(? as char(9)))'),
        '  holds an object from pool .*',
        "    pinned by a transaction since $here:" . ($line + 3) . ': BEGIN',
        "    pinned by session state since $here:" . ($line + 4) . ': set .*',
        "  in PDOStatement->execute\(\) at $here:\d+",
        "  in report\(\) at $here:" . ($line + 5),
        '  in \{closure.*',
        'Task .* waits for a delay .*',
        '  holds an object from pool .*',
        "    pinned by a transaction since $here:" . ($line + 7) . ': begin',
        'Task .* waits for an object from pool #\d+',
        '  SQL: select 42',
    ];
    same([1, false], [preg_match('/^' . implode('\n', $expected) . '$/m', dump()), str_contains(dump(), 'hunter2')], dump());

    same([Task::current(), ...$tasks], tasks());
    same(["night\nreport", null], [$tasks[0]->getName(), $tasks[1]->getName()]);
    [$execute, $report] = $tasks[0]->getTrace();
    same(['function' => 'execute', 'class' => 'PDOStatement', 'type' => '->'], array_slice($execute, 2));
    same(['file' => __FILE__, 'line' => $line + 5, 'function' => 'report'], $report);
    array_map(fn (Task $task) => $task->cancel(), $tasks);
    awaitAllSettled(...$tasks);
    same([[], []], [$tasks[0]->getTrace(), spawn(fn () => 1)->getTrace()]);
    suspend();
});

// Stacks that lead through a generator and a Fiber, and the caller's own.
function items()
{
    yield from (function () {
        yield (new Fiber(fn () => delay(0.01)))->start();
    })();
}
$task = spawn(fn () => iterator_to_array(items()));
suspend();
same(['Async\delay', 'start', 'iterator_to_array'], array_values(preg_grep('/closure|items/', array_column($task->getTrace(), 'function'), PREG_GREP_INVERT)));
same((fn () => debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS))()[0]['line'], (fn () => Task::current()->getTrace())()[0]['line']);
echo "ok\n";
?>
--EXPECT--
ok
