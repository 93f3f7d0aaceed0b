--TEST--
A task that never pauses still leaves a retired connection
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    foreach ([fn (Pool $pool) => $pool->retireAll(), fn (Pool $pool) => $pool->configure(maxLifetime: 0.05)] as $retire) {
        $pdo = $db->pooled(1);
        $session = $db->sessionOf($pdo);
        $retire($pdo->getPool());
        within(2.0, function () use ($db, $pdo, $session) {
            for ($end = microtime(true) + slack(2.0); $db->sessionOf($pdo) === $session && microtime(true) < $end;) {
                continue;
            }
        });
    }
});
echo "ok\n";
?>
--EXPECT--
ok
