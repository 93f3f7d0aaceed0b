--TEST--
fetchAll() reports an error that comes after some rows
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('sqlite', function (Database $db) {
    await(spawn(fn () => null));
    foreach ([$db->plain(), $db->pooled()] as $pdo) {
        $rows = $pdo->query("select abs(-9223372036854775805 - n) from ({$db->series(5)})");
        throws(PDOException::class, fn () => $rows->fetchAll(), 'integer overflow');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
