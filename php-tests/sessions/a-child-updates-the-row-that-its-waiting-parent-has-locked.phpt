--TEST--
A child updates the row that its waiting parent has locked
--FILE--
<?php

use function Async\timeout;

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('kin_stock');
    add($pdo, 'kin_stock', 0);
    $raise = fn () => $pdo->exec('update kin_stock set v = v + 1');
    $pdo->beginTransaction();
    $raise();
    same([1, 1, 1], timeout(slack(5), fn () => concurrently(3, fn () => inTask($raise))));
    same([true, true], inTask(fn () => [$pdo->inTransaction(), inTask($pdo->inTransaction(...))]));
    $pdo->commit();
    same([4], valuesIn($db->admin(), 'kin_stock'));
}));
echo "ok\n";
?>
--EXPECT--
ok
