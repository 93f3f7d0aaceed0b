--TEST--
A lost connection never commits half a transaction
--FILE--
<?php


require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('halves');
    foreach ([fn ($pdo) => $pdo->rollBack(), fn ($pdo) => $pdo->exec('ROLLBACK')] as $rollBack) {
        $pdo = $db->pooled(2);
        $db->kill($db->sessionOf($pdo));
        $pdo->beginTransaction();
        $insert = $pdo->prepare('insert into halves (v) values (1)');
        $insert->execute();
        $db->kill($db->sessionOf($pdo));
        throws(PDOException::class, $insert->execute(...));
        foreach ([$insert->execute(...), fn () => $pdo->query('select 1'), $pdo->commit(...), $pdo->lastInsertId(...)] as $call) {
            throws(PDOException::class, $call, 'rollBack()');
        }
        same([true, 1], [$pdo->inTransaction(), Async\request(fn () => scalar($pdo, 'select 1'))]);
        $rollBack($pdo);
        same([false, 0, '1 0 0 3 2'], [$pdo->inTransaction(), scalar($pdo, 'select count(*) from halves'), stats($pdo->getPool())]);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
