--TEST--
A cancel that overtakes its MySQL query still stops it
--FILE--
<?php

use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $db->table('overtaken');
    // The query stays in the proxy, while the cancel goes over a new connection. No session may be left for the query to reach.
    [$proxy, $proxied] = $db->proxied();
    $pdo = $proxied->pooled(1);
    $pdo->getPool()->configure(checkTimeout: slack(0.3));
    $session = $db->sessionOf($pdo);
    $proxy->stall();
    throws(PDOException::class, fn () => timeout(0.05, fn () => $pdo->exec('insert into overtaken (v) values (1)')), '08007');
    eventually(fn () => !in_array($session, $db->column('select id from information_schema.processlist')));
    same([], $db->column('select v from overtaken'));
});
echo "ok\n";
?>
--EXPECT--
ok
