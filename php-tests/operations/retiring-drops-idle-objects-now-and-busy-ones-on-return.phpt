--TEST--
Retiring drops idle objects now and busy ones on return
--FILE--
<?php

use Async\Pool;

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(3);
    foreach ([new Pool(fn () => new stdClass(), 3), $db->pool(3), $pdo->getPool()] as $pool) {
        concurrently(3, fn () => $pool->with(fn () => eventually(fn () => $pool->stats()['created'] === 3)));
        $old = $pool->acquire();
        $pool->retireAll();
        same('0 1 0 3 2', stats($pool));
        $pool->with(fn () => null);
        $pool->release($old);
        same(['1 0 0 4 3', ['retired' => 3]], [stats($pool), array_filter($pool->metrics()['discards'])]);
    }
    $db->table('retired_writes');
    $pdo->beginTransaction();
    $pdo->getPool()->retireAll();
    $pdo->exec('insert into retired_writes (v) values (1)');
    $pdo->commit();
    delay(0.001);
    same([1, '1 0 0 5 4'], [(int) scalar($pdo, 'select v from retired_writes'), stats($pdo->getPool())]);
});
echo "ok\n";
?>
--EXPECT--
ok
