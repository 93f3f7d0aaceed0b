--TEST--
A connection that is lost at any place in the line fails only the reads that were not answered
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$read = function (PDO $pdo, string $sql) {
    try {
        return scalar($pdo, $sql);
    } catch (PDOException $error) {
        holds(str_contains($error->getMessage(), 'server closed the connection unexpectedly'), $error->getMessage());
        return $error->getCode();
    }
};
$pdo = $db->pipelined();
for ($place = 0; $place < 4; $place++) {
    $session = $db->sessionOf($pdo);
    $tasks = array_map(fn (int $task) => spawn($read, $pdo, $task === $place ? 'select pg_sleep(23)' : "select $task"), range(0, 3));
    eventually(fn () => $db->running('pg_sleep(23)') === 1);
    $db->kill($session);
    same(array_map(fn (int $task) => $task < $place ? $task : 'HY000', range(0, 3)), awaitAll(...$tasks));
}
same(4, $pdo->getPool()->stats()['discarded']);

// A reply that breaks off never becomes a short one.
[$proxy, $proxied] = $db->proxied();
$pdo = $proxied->pipelined();
$sql = fn (int $task) => "select repeat('$task', 100)";
inTask($read, $pdo, 'select 1');
$seen = [];
for ($bytes = 1; $bytes < 650; $bytes += slack(1) > 1 ? 131 : 13) {
    $pdo->ping();
    $proxy->cutAfter($bytes);
    $results = concurrently(4, fn (int $task) => $read($pdo, $sql($task)));
    $seen[$answered = count(array_diff($results, ['HY000']))] = true;
    same(array_map(fn (int $task) => $task < $answered ? str_repeat("$task", 100) : 'HY000', range(0, 3)), $results, "after $bytes bytes");
}
same([0, 1, 2, 3], array_keys($seen));
echo "ok\n";
?>
--EXPECT--
ok
