--TEST--
A sandbox refuses what it cannot roll back, and never goes on without its transaction
--FILE--
<?php

use Async\DeadlockException;
use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('sandboxed');
    $pdo = $db->pooled();
    $open = fn (bool $isOn = true) => $pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, $isOn);
    $insert = fn () => $pdo->exec('insert into sandboxed (v) values (1)');
    throws(PDOException::class, fn () => $db->plain()->setAttribute(PDO::ATTR_POOL_SANDBOX, true), 'ATTR_POOL_ENABLED');
    throws(ValueError::class, fn () => $db->pooled(options: [PDO::ATTR_POOL_SANDBOX => true]), 'setAttribute()');
    $pdo->beginTransaction();
    throws(PDOException::class, fn () => inTask($open), 'Cannot open a sandbox');
    $pdo->rollBack();

    $open();
    $insert();
    foreach ($db->pick(['commit and chain', "prepare transaction 'x'"], ['truncate sandboxed', 'Create Table other (v int)', 'lock tables sandboxed write']) as $sql) {
        throws(PDOException::class, fn () => $pdo->exec($sql), 'would end the transaction');
        throws(PDOException::class, fn () => $pdo->prepare($sql)->execute(), 'would end the transaction');
    }
    $pdo->beginTransaction();
    $insert();
    throws(DeadlockException::class, fn () => Async\request($insert), 'its turn on a connection');
    same(1, inTask($insert));
    $pdo->rollBack();
    same(1, scalar($pdo, 'select count(*) from sandboxed'));

    $db->kill($db->sessionOf($pdo));
    throws(PDOException::class, $insert);
    throws(PDOException::class, fn () => inTask($insert), 'has ended');
    $open(false);

    $open();
    throws(TimeoutException::class, fn () => timeout(slack(0.05), fn () => $pdo->query($db->sleep(30))));
    throws(PDOException::class, $insert, 'has ended');
    $open(false);
    same([[], 1], [$db->column('select v from sandboxed'), $insert()]);
});
echo "ok\n";
?>
--EXPECT--
ok
