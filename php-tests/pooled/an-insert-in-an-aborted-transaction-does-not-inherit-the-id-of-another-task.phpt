--TEST--
An insert in an aborted transaction does not inherit the id of another task
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('pgsql', function (Database $db) {
    $db->table('inherited');
    $pdo = $db->pooled(1);
    $insert = fn () => $pdo->exec('insert into inherited (v) values (1)');
    await(spawn($insert));
    $pdo->beginTransaction();
    throws(PDOException::class, fn () => $pdo->exec('select 1 / 0'));
    throws(PDOException::class, $insert, '25P02');
    $pdo->rollBack();
    await(spawn(fn () => scalar($pdo, 'select 1')));
    throws(PDOException::class, $pdo->lastInsertId(...));
});
echo "ok\n";
?>
--EXPECT--
ok
