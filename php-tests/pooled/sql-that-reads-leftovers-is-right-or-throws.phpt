--TEST--
Sql that reads leftovers is right or throws
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('left_behind');
    $pdo = $db->pooled(1);
    $lastId = $db->pick('select lastval()', 'select LAST_INSERT_ID ()', 'select last_insert_rowid()');
    $interfere = fn () => await(spawn(fn () => $pdo->exec('insert into left_behind (v) values (1), (2)')));
    $interfere();
    $db->driver === 'pgsql' ? throws(PDOException::class, fn () => scalar($pdo, $lastId), '55000') : same(0, scalar($pdo, $lastId));
    $pdo->exec('insert into left_behind (v) values (0)');
    same(3, scalar($pdo, $lastId));
    $interfere();
    $db->driver === 'pgsql' ? throws(PDOException::class, fn () => scalar($pdo, $lastId), 'another task') : same(3, scalar($pdo, $lastId));

    if ($db->driver === 'pgsql') {
        return throws(PDOException::class, fn () => $pdo->lastInsertId('left_behind_id_seq'), 'another task');
    }
    $changed = $db->pick('', 'select row_count()', 'select changes()');
    $pdo->exec('delete from left_behind where v = 0');
    same(1, scalar($pdo, $changed));
    $interfere();
    throws(PDOException::class, fn () => scalar($pdo, $changed), 'another task');
});
Database::each('mysql', function (Database $db) {
    $pdo = $db->pooled(1);
    await(spawn(fn () => $pdo->query("select cast('secret' as signed) from ({$db->series(9)}) s")));
    throws(PDOException::class, fn () => $pdo->query('show warnings'), 'another task');
    throws(PDOException::class, fn () => $pdo->query('select found_rows()'), 'another task');
    $pdo->query('select 1');
    same([], $pdo->query('show warnings')->fetchAll());
    $pdo->query("select sql_calc_found_rows n from ({$db->series(7)}) s limit 1");
    delay(0.01);
    same(7, scalar($pdo, 'select found_rows()'));
});
echo "ok\n";
?>
--EXPECT--
ok
