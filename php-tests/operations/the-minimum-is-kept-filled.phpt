--TEST--
The minimum is kept filled
--FILE--
<?php

use Async\Pool;

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(5);
    foreach ([new Pool(fn () => new stdClass(), 5), $db->pool(5), $pdo->getPool()] as $pool) {
        $pool->configure(min: 3);
        eventually(fn () => stats($pool) === '3 0 0 3 0');
        $pool->discard($pool->acquire());
        eventually(fn () => stats($pool) === '3 0 0 4 1');
        $pool->retireAll();
        eventually(fn () => stats($pool) === '3 0 0 7 4');
        $pool->configure(idleTimeout: 0.01, healthcheckInterval: 0.01);
        delay(0.06);
        same(7, $pool->stats()['created'], 'idleness replaces nothing within the minimum');
        $pool->configure(min: 0);
        eventually(fn () => count($pool) === 0);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
