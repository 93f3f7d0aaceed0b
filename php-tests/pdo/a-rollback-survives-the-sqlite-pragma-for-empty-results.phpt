--TEST--
A rollback survives the SQLite pragma for empty results
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('sqlite', function (Database $db) {
    $pdo = $db->plain();
    await(spawn(fn () => [$pdo->exec('pragma empty_result_callbacks = 1'), $pdo->beginTransaction()]));
    same([false, 1], [$pdo->inTransaction(), scalar($pdo, 'select 1')]);
});
echo "ok\n";
?>
--EXPECT--
ok
