--TEST--
The half-done work of a child is never committed
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('half_done');
    $hasRoom = $pdo->getAttribute(PDO::ATTR_POOL_ENABLED) && $pdo->getAttribute(PDO::ATTR_POOL_MAX) > 1;
    $start = fn () => [$pdo->exec('savepoint half'), add($pdo, 'half_done', 2)];
    $pdo->beginTransaction();
    add($pdo, 'half_done', 1);
    throws(DomainException::class, fn () => inTask(fn () => [$start(), $hasRoom && $pdo->beginTransaction(), throw new DomainException()]));
    inTask(fn () => throws(Async\TimeoutException::class, fn () => Async\timeout(slack(0.2), fn () => [$start(), Async\delay(20)])));
    $pdo->commit();
    same([1], valuesIn($db->admin(), 'half_done'));

    // A sibling that waits for the savepoint to end does not keep a statement from its owner.
    $pdo->beginTransaction();
    $insert = $pdo->prepare('insert into half_done (v) values (?)');
    Async\awaitAll(
        Async\spawn(fn () => [$pdo->exec('savepoint half'), Async\delay(0.01), $insert->execute([3]), $pdo->exec('release savepoint half')]),
        Async\spawn(fn () => $insert->execute([4])),
    );
    $pdo->commit();
    same([1, 3, 4], valuesIn($db->admin(), 'half_done'));

    if ($db->driver === 'pgsql') {
        $pdo->beginTransaction();
        inTask(fn () => throws(PDOException::class, fn () => $pdo->lastInsertId('no_such_sequence')));
        throws(PDOException::class, $pdo->commit(...), 'cannot commit');
        same(false, $pdo->inTransaction());
    }
}));
echo "ok\n";
?>
--EXPECT--
ok
