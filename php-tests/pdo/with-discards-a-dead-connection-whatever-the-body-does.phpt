--TEST--
With discards a dead connection whatever the body does
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    foreach ([$db->pool(1), new Pool($db->plain(...), 1)] as $pool) {
        $pool->with(function (PDO $pdo) use ($db) {
            $db->kill($db->sessionOf($pdo));
            throws(PDOException::class, fn () => $pdo->query('select 1'));
        });
        same('0 0 0 1 1', stats($pool));
        throws(PDOException::class, fn () => $pool->with(fn (PDO $pdo) => $pdo->query('select nonsense')));
        same('1 0 0 2 1', stats($pool));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
