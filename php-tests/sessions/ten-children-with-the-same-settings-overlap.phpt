--TEST--
Ten children with the same settings overlap
--FILE--
<?php

use function Async\{awaitAll, spawn};

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    $db->table('overlap_gate');
    add($holder = $db->plain(), 'overlap_gate', 1);
    $pdo = $db->pooled(10);
    setMark($pdo, 7);
    $holder->beginTransaction();
    $holder->exec('update overlap_gate set v = 2');
    $children = array_map(fn () => spawn(row(...), $pdo, 'select ' . markSql($pdo) . ' from overlap_gate for update'), range(1, 10));
    eventually(fn () => $db->running('from overlap_gate') === 10);
    $holder->commit();
    same(array_fill(0, 10, [7]), awaitAll(...$children));
});
// Ten transactions at once show ten connections on SQLite too.
Database::all(function (Database $db) {
    $pdo = $db->pooled(10);
    setMark($pdo, 7);
    same(array_fill(0, 10, [7, 10]), byTurns(10, function (int $number, Closure $pass) use ($pdo) {
        $pdo->beginTransaction();
        $mark = markOf($pdo);
        $pass();
        $seen = [$mark, count($pdo->getPool())];
        $pdo->commit();
        return $seen;
    }));
});
echo "ok\n";
?>
--EXPECT--
ok
