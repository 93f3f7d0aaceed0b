--TEST--
A recovering pool lets one trial through at a time
--FILE--
<?php

use Async\CircuitBreakerState;
use Async\Pool;
use Async\ServiceUnavailableException;
use Async\TimeoutException;

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(3);
    foreach ([new Pool(fn () => new stdClass(), 3), $db->pool(3), $pdo->getPool()] as $pool) {
        $pool->recover();
        foreach ([$pool->release(...), $pool->discard(...)] as $giveBack) {
            $trial = $pool->acquire();
            throws(ServiceUnavailableException::class, $pool->acquire(...), 'trial');
            $giveBack($trial);
        }
        throws(TimeoutException::class, fn () => timeout(0.001, fn () => $pool->with(fn () => delay(60))));
        same([1, CircuitBreakerState::RECOVERING], [$pool->with(fn () => 1), $pool->getState()], 'without a strategy the state stays');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
