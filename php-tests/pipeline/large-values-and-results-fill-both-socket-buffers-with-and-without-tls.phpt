--TEST--
Large values and results fill both socket buffers, with and without TLS
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$size = slack(1) > 1 ? 1 << 20 : 12 << 20;
ini_set('memory_limit', '1G');
foreach (['', ';sslmode=require', ';host=' . setting('TEST_PGSQL_SOCKET')] as $transport) {
    $pdo = (new Database('pgsql', $db->dsn . $transport, $db->user, $db->password))->pipelined();
    concurrently(6, function (int $task) use ($pdo, $size) {
        foreach ([$task % 3 ? $size : 10, 8180 + $task, 16380 + $task, 100_000] as $length) {
            holds([[$text = str_repeat(chr(65 + $task), $length)]] === outcome($pdo, 'select ?::text', $text), "$length bytes");
        }
        same(50_000, count(outcome($pdo, 'select n from generate_series(1, ?::int) n', 50_000)));
    });
    same('1 0 0 1 0', stats($pdo->getPool()));
}

// A task that is cancelled while its values are still being sent leaves the line in order.
$db->table('gate');
$db->admin()->beginTransaction();
$db->admin()->exec('lock gate');
$tasks = [spawn(scalar(...), $pdo, 'select count(*) from gate'), spawn(outcome(...), $pdo, 'select ?::text', str_repeat('x', $size)), spawn(scalar(...), $pdo, 'select 2')];
delay(0.05);
$tasks[1]->cancel();
$db->admin()->commit();
same([0, 2], awaitAll($tasks[0], $tasks[2]));

// What libpq refuses to send costs only its own task.
$many = 'select ' . implode(' + ', array_fill(0, 66_000, '?'));
same([[[0]], 'error HY000', [[2]]], concurrently(3, fn (int $task) => $task === 1 ? outcome($pdo, $many, ...range(1, 66_000)) : outcome($pdo, "select $task")));
echo "ok\n";
?>
--EXPECT--
ok
