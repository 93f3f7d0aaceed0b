--TEST--
Health checks replace dead connections unasked
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $pdo = $db->pooled(1);
    foreach ([new Pool(fn () => $db->plain(), 1, ping: fn ($pdo) => $pdo->ping()), $db->pool(1), $pdo->getPool()] as $pool) {
        $session = $pool->with($db->sessionOf(...));
        $pool->configure(min: 1, healthcheckInterval: 0.02);
        $db->kill($session);
        eventually(fn () => stats($pool) === '1 0 0 2 1');
        same([1, 1], [$pool->metrics()['discards']['ping'], $pool->metrics()['acquires']]);
        holds($session !== $pool->with($db->sessionOf(...)));
        $pool->close();
    }
});
echo "ok\n";
?>
--EXPECT--
ok
