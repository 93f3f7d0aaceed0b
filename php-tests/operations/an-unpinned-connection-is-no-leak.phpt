--TEST--
An unpinned connection is no leak
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1);
    same(1, (int) scalar($pdo, 'select 1'));
    $pdo->getPool()->configure(leakThreshold: slack(0.2));
    same([], warnings(function () use ($pdo) {
        scalar($pdo, 'select 1');
        delay(slack(0.3));
        scalar($pdo, 'select 1');
    }));
});
echo "ok\n";
?>
--EXPECT--
ok
