--TEST--
Statements that leave nothing behind pin nothing
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $cases = $db->pick([
        ['begin', 'create temp table passing (n int) on commit drop', 'insert into passing values (1)', 'commit'],
        ['begin', 'CREATE LOCAL TEMPORARY TABLE passing ON COMMIT DROP AS SELECT 1', 'rollback'],
        ['begin', 'declare walk cursor for select 1', 'commit'],
        ['begin', 'declare walk no scroll cursor without hold for select 1', 'fetch all from walk', 'close walk', 'commit'],
    ], [
        ['set transaction isolation level serializable', 'begin', 'select 1', 'commit'],
        ['set transaction read only', 'start transaction', 'rollback'],
        ['select /*!40001 SQL_NO_CACHE */ 1'],
    ]);
    foreach ($cases as $statements) {
        $pdo = $db->pooled(1);
        inTask(function () use ($db, $pdo, $statements) {
            $session = $db->sessionOf($pdo);
            array_map(fn ($sql) => $pdo->query($sql)->fetchAll(), $statements);
            $other = spawn($db->sessionOf(...), $pdo);
            eventually($other->isDone(...));
            same($session, await($other), implode('; ', $statements));
        });
    }
});
echo "ok\n";
?>
--EXPECT--
ok
