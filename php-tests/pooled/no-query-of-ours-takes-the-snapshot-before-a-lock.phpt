--TEST--
No query of ours takes the snapshot before a lock
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('pgsql', function (Database $db) {
    [$pdo, $other] = [$db->pooled(1, [PDO::ATTR_POOL_INIT => ["set default_transaction_isolation = 'repeatable read'"]]), $db->plain()];
    $db->table('locked');
    $beginnings = [fn () => $pdo->exec('begin isolation level repeatable read'), fn () => $pdo->exec('begin'), $pdo->beginTransaction(...)];
    $beginnings[] = fn () => [$pdo->beginTransaction(), $pdo->exec('set transaction isolation level serializable')];
    foreach ($beginnings as $round => $begin) {
        inTask(fn () => [$pdo->exec('insert into locked (v) values (1)'), $pdo->exec('delete from locked')]);
        // After a second, the pool asks whether stored code has changed.
        Async\delay($round === 2 ? 1.1 : 0);
        $other->beginTransaction();
        $other->exec('insert into locked (v) values (5)');
        $update = Async\spawn(fn () => [$begin(), $pdo->exec('lock table locked; update locked set v = v + 1'), $pdo->exec('commit')][1]);
        eventually(fn () => scalar($db->admin(), 'select count(*) from pg_locks where not granted') > 0);
        $other->commit();
        same(1, Async\await($update), "round $round");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
