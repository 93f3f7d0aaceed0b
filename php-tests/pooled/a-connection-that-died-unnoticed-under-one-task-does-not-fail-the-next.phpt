--TEST--
A connection that died unnoticed under one task does not fail the next
--FILE--
<?php

use function Async\{await, delay, spawn};

require __DIR__ . '/../support/init.php';

// The rows are read from a buffer, so reading them says nothing of the server.
Database::each('mysql', function (Database $db) {
    foreach (['fetchAll', 'closeCursor', 'drop'] as $ending) {
        foreach ([true, false] as $isWaiting) {
            $pdo = $db->pooled(1, [constant(PHP_VERSION_ID >= 80400 ? 'Pdo\Mysql::ATTR_USE_BUFFERED_QUERY' : 'PDO::MYSQL_ATTR_USE_BUFFERED_QUERY') => false]);
            $session = $db->sessionOf($pdo);
            $statement = $pdo->query('select 1 union select 2');
            $waiter = $isWaiting ? spawn($db->sessionOf(...), $pdo) : null;
            $db->kill($session);
            delay(slack(0.02));
            $ending === 'drop' ? $statement = null : $statement->$ending();
            holds(await($waiter ?? spawn($db->sessionOf(...), $pdo)) !== $session, $ending);
            same(1, $pdo->getPool()->metrics()['discards']['lost']);
        }
    }
});

// While others wait, a task keeps its connection as long as it computes.
Database::servers(function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    $pdo = $proxied->pooled(1);
    $pdo->beginTransaction();
    $session = $db->sessionOf($pdo);
    $waiter = Async\daemon($db->sessionOf(...), $pdo);
    eventually(fn () => $pdo->getPool()->stats()['waiting'] === 1);
    $pdo->commit();
    ini_set('async_pool.yield', '0');
    $proxy->reset();
    usleep(20_000);
    ini_restore('async_pool.yield');
    holds(await($waiter) !== $session);
});
echo "ok\n";
?>
--EXPECT--
ok
