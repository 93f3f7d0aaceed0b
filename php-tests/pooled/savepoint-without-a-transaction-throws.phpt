--TEST--
Savepoint without a transaction throws
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(2, [PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT]);
    foreach ([$pdo->exec(...), $pdo->query(...), fn ($sql) => $pdo->prepare($sql)->execute()] as $run) {
        throws(PDOException::class, fn () => $run(' /* x */ SavePoint a'), "framework's connection object");
        $pdo->beginTransaction();
        holds($run('savepoint a') !== false);
        $pdo->rollBack();
    }
    holds($pdo->exec('begin; savepoint a; rollback') !== false);
});
echo "ok\n";
?>
--EXPECT--
ok
