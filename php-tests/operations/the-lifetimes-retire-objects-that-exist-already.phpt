--TEST--
The lifetimes retire objects that exist already
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    foreach (['maxLifetime' => 'lifetime', 'idleTimeout' => 'idle'] as $setting => $reason) {
        $pdo = $db->pooled(2);
        foreach ([new Pool(fn () => new stdClass(), 2), $db->pool(2), $pdo->getPool()] as $pool) {
            $held = $pool->acquire();
            $pool->with(fn () => null);
            $pool->configure(...[$setting => 0.03, 'healthcheckInterval' => 0.01]);
            eventually(fn () => stats($pool) === '0 1 0 2 1');
            $pool->release($held);
            eventually(fn () => count($pool) === 0);
            same([$reason => 2], array_filter($pool->metrics()['discards']));
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
