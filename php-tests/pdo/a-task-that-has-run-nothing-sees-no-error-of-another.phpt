--TEST--
A task that has run nothing sees no error of another
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = await(spawn(fn () => $db->plain([PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT])));
    same(false, await(spawn(fn () => $pdo->exec('select * from no_such_table'))));
    same([['00000', null, null], '00000'], await(spawn(fn () => [$pdo->errorInfo(), $pdo->errorCode()])));
});
echo "ok\n";
?>
--EXPECT--
ok
