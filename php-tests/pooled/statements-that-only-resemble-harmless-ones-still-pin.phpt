--TEST--
Statements that only resemble harmless ones still pin
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('resembling');
    [$table, $cursor, $write] = ["select to_regclass('staying')", "select count(*) from pg_cursors where name = 'walk'", 'delete from resembling'];
    $cases = $db->pick([
        [['begin', 'create temp table staying (n int) on commit delete rows', 'commit'], $table],
        [['begin', "create temp table staying as select 'on commit drop' /* on commit drop */", 'commit'], $table],
        [['begin', 'create temp table passing (n int) on commit drop; create temp table staying (n int)', 'commit'], $table],
        [['begin', 'declare walk cursor with hold for select 1', 'commit'], $cursor],
        [['begin', 'declare walk scroll cursor WITH /* without */ HOLD for select 1', 'commit'], $cursor],
    ], [
        [['set transaction read only'], $write],
        [['set transaction read only', 'select 1'], $write],
        [['begin', 'commit', 'set transaction read only'], $write],
        [['set session transaction read only', 'begin', 'commit'], $write],
        [['select /*!40001 SQL_NO_CACHE @mine := */ 1'], 'select @mine'],
        [['select /*!40001 SQL_NO_CACHE */ @mine := 1'], 'select @mine'],
    ]);
    foreach ($cases as [$statements, $probe]) {
        $send = fn (PDO $pdo) => array_map(fn ($sql) => str_starts_with($sql, 'select') ? scalar($pdo, $sql) : $pdo->exec($sql), $statements);
        $send($stock = $db->plain());
        [$changed, $clean] = [outcome($stock, $probe), outcome($db->plain(), $probe)];
        holds($changed !== $clean, implode('; ', $statements) . ' matters');
        $pdo = $db->pooled(1);
        $owner = spawn(fn () => [$send($pdo), delay(0.02), outcome($pdo, $probe)][2]);
        same([$changed, $clean], awaitAll($owner, spawn(outcome(...), $pdo, $probe)), implode('; ', $statements));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
