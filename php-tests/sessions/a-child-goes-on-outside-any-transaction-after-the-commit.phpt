--TEST--
A child goes on outside any transaction after the commit
--FILE--
<?php

use function Async\spawn;

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('kin_late');
    [$wrote, $committed] = [new Async\Deferred(), new Async\Deferred()];
    setMark($pdo, 7);
    $pdo->beginTransaction();
    $child = spawn(function () use ($db, $pdo, $wrote, $committed) {
        $insert = $pdo->prepare('insert into kin_late (v) values (?)');
        $wrote->complete($insert->execute([1]));
        $committed->await();
        same([false, 7], [$pdo->inTransaction(), markOf($pdo)]);
        $insert->execute([2]);
        same([1, 2], valuesIn($db->admin(), 'kin_late'));
        [$pdo->beginTransaction(), $insert->execute([3]), $pdo->rollBack()];
    });
    $unstarted = heldBack(fn () => [$pdo->inTransaction(), inTask($pdo->inTransaction(...))]);
    $wrote->await();
    $pdo->commit();
    $committed->complete();
    $child->await();

    $pdo->beginTransaction();
    same([false, false], $unstarted(), "its parent's next transaction is not the child's");
    $pdo->rollBack();
    same([1, 2], valuesIn($db->admin(), 'kin_late'));
}));
echo "ok\n";
?>
--EXPECT--
ok
