--TEST--
The acquire timeout bounds every wait without its own
--FILE--
<?php

use Async\Pool;
use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1);
    foreach ([new Pool(fn () => new stdClass(), 1), $db->pool(1), $pdo->getPool()] as $pool) {
        $held = $pool->acquire();
        $pool->configure(acquireTimeout: 0.02);
        $waits = [$pool->acquire(...), fn () => $pool->with(fn () => null), ...($pool === $pdo->getPool() ? [fn () => $pdo->query('select 1'), $pdo->beginTransaction(...)] : [])];
        foreach ($waits as $wait) {
            within(1.0, fn () => throws(TimeoutException::class, $wait, 'within 0.02 s'));
        }
        same(count($waits), $pool->metrics()['timeouts']);
        $patient = spawn(fn () => $pool->release($pool->acquire(INF)));
        delay(0.05);
        $pool->release($held);
        await($patient);
        same('1 0 0 1 0', stats($pool));
    }
    same([false, 1], [$pdo->inTransaction(), (int) scalar($pdo, 'select 1')]);
});
echo "ok\n";
?>
--EXPECT--
ok
