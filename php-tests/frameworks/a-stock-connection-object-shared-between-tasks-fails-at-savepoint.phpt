--TEST--
A stock connection object shared between tasks fails at savepoint
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/stock.inc';

$refusesSavepoint = fn (object $shared) => Async\request(fn () => throws(Exception::class, $shared->beginTransaction(...), 'SAVEPOINT in a task that has no transaction'));
Database::all(function (Database $db) use ($refusesSavepoint) {
    $db->table('fw_shared');
    $laravel = stockConnection('Laravel', $db, $db->pooled(3));
    $laravel->transaction(fn () => [$laravel->table('fw_shared')->insert(['v' => 1]), $refusesSavepoint($laravel)]);
    same([[1], 0], [$db->column('select v from fw_shared'), $laravel->transactionLevel()]);

    // DBAL counts the level that was refused, so only the PDO can still commit.
    $doctrine = stockConnection('Doctrine with savepoints', $db, $pdo = $db->pooled(3));
    $doctrine->beginTransaction();
    $doctrine->insert('fw_shared', ['v' => 2]);
    $refusesSavepoint($doctrine);
    $pdo->commit();
    same([1, 2], $db->column('select v from fw_shared order by v'));
});
echo "ok\n";
?>
--EXPECT--
ok
