--TEST--
A lazy row is safe whatever its statement does
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$reads = [fn ($row) => $row->a, fn ($row) => $row['a'], fn ($row) => isset($row->a), fn ($row) => isset($row['a']), fn ($row) => print_r($row, true)];

// The statement is prepared again, and fails before it has columns.
Database::each('pgsql sqlite', function (Database $db) use ($reads) {
    $pdo = $db->pooled();
    $statement = $pdo->prepare('select cast(? as int) as a');
    $statement->execute([1]);
    $row = $statement->fetch(PDO::FETCH_LAZY);
    same(1, $row->a);
    $statement->closeCursor();
    $pdo->getPool()->retireAll();
    throws(PDOException::class, fn () => $statement->execute([1, 2]));
    same([null, null, false, false], array_map(fn ($read) => $read($row), array_slice($reads, 0, 4)));
    holds(str_contains($reads[4]($row), 'queryString'));
});

// Another task is waiting inside the statement.
Database::servers(function (Database $db) use ($reads) {
    foreach ([$db->plain(), $db->pooled()] as $pdo) {
        $statement = $pdo->prepare($db->sleep(0.05) . ' as a', [PDO::ATTR_CURSOR => $db->pick(PDO::CURSOR_SCROLL, PDO::CURSOR_FWDONLY)]);
        $row = await(spawn(fn () => $statement->execute() ? $statement->fetch(PDO::FETCH_LAZY) : null));
        $task = spawn($statement->execute(...));
        suspend();
        foreach ($reads as $read) {
            throws(PDOException::class, fn () => $read($row), 'another task is using');
        }
        holds(await($task));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
