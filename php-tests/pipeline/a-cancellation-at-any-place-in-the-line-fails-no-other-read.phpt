--TEST--
A cancellation at any place in the line fails no other read
--FILE--
<?php

use Async\CancelledException;
use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$pdo = $db->pipelined();
$session = $db->sessionOf($pdo);
$blocked = function (int $count) use ($db, $pdo) {
    $db->table('gate');
    $db->admin()->beginTransaction();
    $db->admin()->exec('lock gate');
    $tasks = array_map(fn (int $task) => spawn(outcome(...), $pdo, "select ?::int + $task, count(*) from gate", 100), range(0, $count - 1));
    eventually(fn () => $db->column("select count(*) from pg_locks where not granted") === [1]);
    return $tasks;
};
foreach ([[0], [1], [2], [0, 1], [0, 2], [0, 1, 2]] as $places) {
    $tasks = $blocked(4);
    foreach ($places as $place) {
        $tasks[$place]->cancel();
        within(1.0, fn () => throws(CancelledException::class, fn () => await($tasks[$place])));
    }
    $db->admin()->commit();
    foreach (array_diff_key($tasks, array_flip($places)) as $place => $task) {
        same([[100 + $place, 0]], await($task));
    }
    same($session, $db->sessionOf($pdo));
    // The plans that the abandoned reads have made are closed.
    same(0, scalar($pdo, "select count(*) - count(distinct statement) from pg_prepared_statements where statement like '%gate'"));
}

// Once nobody else waits, the last reads are stopped on the server, however many there are.
$slow = array_map(fn (int $task) => spawn(scalar(...), $pdo, $task < 1 ? 'select 1 from pg_sleep(0.2)' : 'select pg_sleep(22)'), range(0, 5));
delay(0.05);
array_map(fn ($task) => $task->cancel(), array_slice($slow, 1));
same(1, await($slow[0]));
eventually(fn () => !in_array($session, $db->sessions()), 5.0);
same([0, 1, 2], concurrently(3, fn (int $task) => scalar($pdo, "select $task")));

// No new read lines up behind one that has been given up, and its statement can be used again.
$pdo = $db->pipelined();
$statement = $pdo->prepare('select 7 from pg_sleep(?)');
$first = spawn(scalar(...), $pdo, 'select 1 from pg_sleep(0.08)');
suspend();
throws(TimeoutException::class, fn () => timeout(0.01, fn () => $statement->execute([22])));
same(false, $statement->fetch());
within(2.0, fn () => $statement->execute([0]));
same([7, 1], [$statement->fetchColumn(), await($first)]);
echo "ok\n";
?>
--EXPECT--
ok
