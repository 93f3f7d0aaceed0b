--TEST--
A setting that was rolled back is not inherited
--FILE--
<?php

require __DIR__ . '/sessions.inc';

// Only PostgreSQL rolls settings back.
Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $marks = fn () => [inTask(markOf(...), $pdo), markOf($pdo)];
    setMark($pdo, 1);
    $pdo->beginTransaction();
    setMark($pdo, 2);
    same([2, 2], $marks());
    $pdo->rollBack();
    same($db->pick([1, 1], [2, 2], [2, 2]), $marks());

    $pdo->beginTransaction();
    setMark($pdo, 3);
    $pdo->exec('savepoint inner_one');
    setMark($pdo, 4);
    same([4, 4], $marks());
    $pdo->exec('rollback to savepoint inner_one');
    same($db->pick([3, 3], [4, 4], [4, 4]), $marks());
    $pdo->commit();
    same($db->pick([3, 3], [4, 4], [4, 4]), $marks());
}));
Database::each('pgsql', fn (Database $db) => onEachPdo($db, function (PDO $pdo) {
    $marks = fn () => [inTask(markOf(...), $pdo), markOf($pdo)];
    setMark($pdo, 1);
    foreach (['set app.mark = 2; select 1 / 0', "select set_config('app.mark', '2', false), 1 / (random() * 0)::int", 'set app.mark = 2; set work_mem = nonsense'] as $sql) {
        throws(PDOException::class, fn () => $pdo->exec($sql));
        same([1, 1], $marks(), $sql);
    }
    $pdo->exec('begin; set app.mark = 2; rollback');
    same([1, 1], $marks(), 'in one text');

    $pdo->beginTransaction();
    setMark($pdo, 2);
    throws(PDOException::class, fn () => $pdo->exec('select 1 / 0'));
    $pdo->exec('commit');
    same([1, 1], $marks(), 'after the commit of a failed transaction');
}));
echo "ok\n";
?>
--EXPECT--
ok
