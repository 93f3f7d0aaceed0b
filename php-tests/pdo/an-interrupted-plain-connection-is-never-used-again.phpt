--TEST--
An interrupted plain connection is never used again
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $pdo = $db->plain([PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT]);
    $pdo->beginTransaction();
    throws(TimeoutException::class, fn () => timeout(0.05, fn () => $pdo->query($db->sleep(23))));
    throws(PDOException::class, fn () => $pdo->query('select 1'), 'cancelled or timed out');
    same([false, false, true], [$pdo->ping(), $pdo->inTransaction(), $pdo->rollBack()]);
    eventually(fn () => $db->running('sleep(23)') === 0, 1.0);
});
echo "ok\n";
?>
--EXPECT--
ok
