--TEST--
A fetch from a cursor that a rollback has taken throws in the fetching task, and another task's transaction still commits
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('pgsql', fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('intruded');
    $open = function () use ($pdo) {
        ($cursor = $pdo->prepare('select generate_series(1, 3)', [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL]))->execute();
        return $cursor;
    };
    $held = $open();
    $pdo->beginTransaction();
    $lost = $open();
    $pdo->rollBack();

    $pdo->beginTransaction();
    add($pdo, 'intruded', 1);
    $reader = Async\daemon(fn () => [throws(PDOException::class, $lost->fetch(...))->getCode(), $held->fetchColumn()]);
    Async\delay(slack(0.05));
    $pdo->commit();
    same([['34000', 1], [1]], [$reader->await(), valuesIn($db->admin(), 'intruded')]);
}));
echo "ok\n";
?>
--EXPECT--
ok
