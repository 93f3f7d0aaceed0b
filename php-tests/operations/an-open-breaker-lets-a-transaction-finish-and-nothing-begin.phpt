--TEST--
An open breaker lets a transaction finish and nothing begin
--FILE--
<?php

use Async\ServiceUnavailableException;

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('breaker_writes');
    $pdo = $db->pooled(2);
    $pdo->beginTransaction();
    $pdo->getPool()->deactivate();
    $pdo->exec('insert into breaker_writes (v) values (1)');
    $pdo->commit();
    same([1], $db->column('select v from breaker_writes'));
    delay(0.001);
    throws(ServiceUnavailableException::class, fn () => $pdo->query('select 1'));
    $pdo->getPool()->activate();
    same(1, (int) scalar($pdo, 'select 1'));
    $pdo->getPool()->deactivate();
    delay(0.001);
    throws(ServiceUnavailableException::class, $pdo->beginTransaction(...));
});
echo "ok\n";
?>
--EXPECT--
ok
