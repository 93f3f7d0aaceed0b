--TEST--
Each task in a transaction has its own insert id, error and rows
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('kin_ids');
    $pdo->beginTransaction();
    add($pdo, 'kin_ids', 0);
    $ids = byTurns(3, fn (int $number, Closure $pass) => [add($pdo, 'kin_ids', $number + 1), $pass(), (int) $pdo->lastInsertId()][2]);
    same([1, 2, 3, 4], [(int) $pdo->lastInsertId(), ...$ids]);

    $read = function (int $least, ?Closure $meanwhile = null) use ($pdo) {
        $rows = $pdo->query("select v from kin_ids where v >= $least order by v");
        return [$rows->fetchColumn(), $meanwhile ? $meanwhile() : null, ...$rows->fetchAll(PDO::FETCH_COLUMN)];
    };
    same([0, [2, null, 3], 1, 2, 3], $read(0, fn () => inTask($read, 2)), 'a child reads between two fetches of its parent');

    // An error spoils a transaction of PostgreSQL, for a child as for a call.
    $pdo->exec('savepoint before_error');
    $failed = new Async\Deferred();
    $asked = new Async\Deferred();
    $child = Async\spawn(function () use ($pdo, $failed, $asked) {
        $failed->complete(throws(PDOException::class, fn () => $pdo->exec('delete from kin_missing'))->errorInfo);
        $asked->await();
        return $pdo->errorInfo();
    });
    $error = $failed->await();
    same('00000', $pdo->errorCode());
    same($db->pick('error 25P02', [[1]], [[1]]), outcome($pdo, 'select 1'));
    $pdo->exec('rollback to savepoint before_error');
    $asked->complete();
    same($error, $child->await());
    $pdo->commit();
    same([0, 1, 2, 3], valuesIn($db->admin(), 'kin_ids'));
}));
echo "ok\n";
?>
--EXPECT--
ok
