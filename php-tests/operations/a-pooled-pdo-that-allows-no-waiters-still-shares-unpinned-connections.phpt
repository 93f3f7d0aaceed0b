--TEST--
A pooled pdo that allows no waiters still shares unpinned connections
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    foreach ([['maxWaiters' => 0], ['acquireTimeout' => 0.0]] as $settings) {
        $pdo = $db->pooled(1);
        $pdo->getPool()->configure(...$settings);
        $statement = $pdo->query('select 1');
        $statement->fetchAll();
        same([2, 3], [await(spawn(fn () => (int) scalar($pdo, 'select 2'))), (int) scalar($pdo, 'select 3')]);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
