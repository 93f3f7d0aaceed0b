--TEST--
A deliberate read only transaction retires nothing
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('read_only_writes');
    $insert = fn (PDO $pdo) => $pdo->exec('insert into read_only_writes (v) values (1)');
    [$explicit, $pdo] = [$db->pool(2), $db->pooled(2)];
    foreach ([[$explicit, $explicit->with(...)], [$pdo->getPool(), fn ($body) => await(spawn($body, $pdo))]] as [$pool, $use]) {
        array_map($pool->release(...), [$pool->acquire(), $pool->acquire()]);
        foreach (['start transaction read only', $db->pick('set default_transaction_read_only = on', 'set session transaction read only')] as $sql) {
            $use(function (PDO $pdo) use ($sql, $insert) {
                $pdo->exec($sql);
                throws(PDOException::class, fn () => $insert($pdo), '25006');
            });
            same([1, '2 0 0 2 0'], [$use($insert), stats($pool)], $sql);
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
